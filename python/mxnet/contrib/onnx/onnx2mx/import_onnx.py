"""The importer for a graph that is already in memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ....onnx import get_model_metadata, import_model, import_to_gluon
from ....onnx._package import require_onnx

if TYPE_CHECKING:
    import onnx

    from ....gluon import SymbolBlock
    from ....gluon._parameter import Contexts
    from ....ndarray import NDArray
    from ....symbol import Symbol


def _model_of(graph: onnx.GraphProto, opset_version: int) -> onnx.ModelProto:
    helper = require_onnx().helper
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset_version)])


class GraphProto:
    """The functions of `mx.onnx`, for an `onnx.GraphProto` in place of a file."""

    def from_onnx(
        self, graph: onnx.GraphProto, opset_version: int
    ) -> tuple[Symbol, dict[str, NDArray], dict[str, NDArray]]:
        """As `import_model`."""
        return import_model(_model_of(graph, opset_version))

    def graph_to_gluon(
        self, graph: onnx.GraphProto, ctx: Contexts, opset_version: int
    ) -> SymbolBlock:
        """As `import_to_gluon`."""
        return import_to_gluon(_model_of(graph, opset_version), ctx)

    def get_graph_metadata(self, graph: onnx.GraphProto) -> dict[str, Any]:
        """As `get_model_metadata`."""
        return get_model_metadata(require_onnx().helper.make_model(graph))
