"""Where the native library and its headers are, and which version of MXNet's interface it has.

This is a package so that it survives an installation of Apache MXNet over mxweave. It then hides
that one's libinfo.py, which is imported before the library is loaded, and can explain the clash.
"""

from pathlib import Path

# The API level, which programs compare. The distribution's own version is `mxweave.__version__`.
__version__ = "1.9.1"

_PACKAGE = Path(__file__).parents[1]

if (_PACKAGE / "symbol_doc.py").exists():  # Only Apache MXNet has this file.
    from mxweave._installation import report_mixture as _report_mixture

    _report_mixture(_PACKAGE)


def find_lib_path(prefix: str = "libmxnet") -> list[str]:
    """The paths of the shared library of that name, beside the package or in its build folder."""
    candidates = [folder / f"{prefix}.so" for folder in (_PACKAGE, _PACKAGE.parent.parent)]
    found = [str(path) for path in candidates if path.is_file()]
    if not found:
        raise RuntimeError(f"found none of {', '.join(map(str, candidates))}")
    return found


def find_include_path() -> str:
    """The folder to give a compiler, so that it finds mxnet/c_api.h and the other headers."""
    folder = _PACKAGE / "include"
    if not (folder / "mxnet" / "c_api.h").is_file():
        raise RuntimeError(f"found no headers in {folder}")
    return str(folder)
