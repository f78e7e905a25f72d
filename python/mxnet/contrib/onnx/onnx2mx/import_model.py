"""ONNX files as symbols."""

from ....onnx import get_model_metadata, import_model
from .import_onnx import GraphProto

__all__ = ["GraphProto", "get_model_metadata", "import_model"]
