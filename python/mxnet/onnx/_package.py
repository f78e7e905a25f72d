"""The `onnx` package, which is an optional extra."""

from types import ModuleType


def require_onnx() -> ModuleType:
    """Call this before importing a module that imports `onnx`."""
    try:
        import onnx
    except ImportError as error:
        raise ImportError(
            "reading and writing ONNX files needs the onnx package: pip install 'mxweave[onnx]'"
        ) from error
    return onnx
