"""Where the native library and its headers are, and which version of MXNet's interface it has."""

from pathlib import Path

# The API level, which programs compare. The distribution's own version is in its metadata.
__version__ = "1.9.1"


def find_lib_path(prefix: str = "libmxnet") -> list[str]:
    """The paths of the shared library of that name, beside the package or in its build folder."""
    package = Path(__file__).parent
    candidates = [folder / f"{prefix}.so" for folder in (package, package.parent.parent)]
    found = [str(path) for path in candidates if path.is_file()]
    if not found:
        raise RuntimeError(f"found none of {', '.join(map(str, candidates))}")
    return found


def find_include_path() -> str:
    """The folder to give a compiler, so that it finds mxnet/c_api.h and the other headers."""
    folder = Path(__file__).parent / "include"
    if not (folder / "mxnet" / "c_api.h").is_file():
        raise RuntimeError(f"found no headers in {folder}")
    return str(folder)
