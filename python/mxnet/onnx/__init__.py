"""ONNX models, in and out. The `onnx` package is imported when a function first needs it."""

from . import mx2onnx
from ._errors import UnsupportedModelError
from ._exporting import export_model, get_operator_support
from ._importing import get_model_metadata, import_model, import_to_gluon
