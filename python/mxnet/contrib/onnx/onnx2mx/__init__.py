"""The modules from which MXNet programs import the ONNX importer."""

from . import import_model, import_onnx, import_to_gluon
