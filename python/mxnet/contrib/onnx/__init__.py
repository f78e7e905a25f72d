"""`mx.onnx`, under its older name."""

from ...onnx import export_model, get_model_metadata, import_model, import_to_gluon
from . import onnx2mx
