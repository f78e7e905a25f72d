"""ONNX files as Gluon blocks."""

from ....onnx import import_to_gluon
from .import_onnx import GraphProto

__all__ = ["GraphProto", "import_to_gluon"]
