"""ONNX models, in and out. The `onnx` package is imported when a function first needs it."""

from ._errors import UnsupportedModelError
from ._importing import get_model_metadata, import_model, import_to_gluon
from ._exporting import export_model, get_operator_support
