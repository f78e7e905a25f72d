"""Where MXNet also offers the exporter."""

from ._exporting import export_model, get_operator_support

__all__ = ["export_model", "get_operator_support"]
