"""Where the native library is, and which version of MXNet's interface it has."""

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
