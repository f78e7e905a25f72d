"""The exporter's public functions."""

from __future__ import annotations

import json
import logging
import re
from pathlib import PurePath
from typing import Any, TypeVar

import numpy as np

from .. import _core, _files
from ._package import require_onnx

_Path = TypeVar("_Path", bound=_files.AnyPath)

LOWEST_OPSET = 13
# The first with LayerNormalization, and old enough for every runtime that is in use.
DEFAULT_OPSET = 17
# An operator may change in a later opset, so one is added here once the tests pass on it.
HIGHEST_OPSET = 26


def export_model(
    sym: Any,
    params: Any,
    in_shapes: Any = None,
    in_types: Any = np.float32,
    onnx_file_path: _Path = "model.onnx",  # type: ignore[assignment]
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: Any = None,
    run_shape_inference: bool = False,
    input_type: Any = None,
    input_shape: Any = None,
    *,
    opset_version: int | None = None,
    external_data: bool | None = None,
) -> _Path:
    """Saves a model's inference graph as an ONNX file, and returns `onnx_file_path`.

    sym: A Symbol, or the path of one.
    params: A path, a dict of arrays, or a list of the dicts of arguments and auxiliary states.
    in_shapes, in_types: An entry for each input, in the order of `sym.list_inputs()` or by name.
        One dtype may stand for all. `input_shape` and `input_type` are their older names.
    verbose: Whether to log each node of the result.
    dynamic: Whether the file takes other sizes: those that `dynamic_input_shapes` gives as None
        or as a name, and without it the first of each input.
    run_shape_inference: Whether the file also records the shapes of intermediate values.
    opset_version: 17 by default.
    external_data: Whether the weights go into a second file, whose name ends in ".data". By
        default they do if the model is too large for one.
    """
    opset = _checked_opset(opset_version, require_onnx().defs.onnx_opset_version())
    from ._export import arguments
    from ._export.files import Model
    from ._export.model import translate_model
    from ._export.structure import Structure

    if input_shape is not None and in_shapes is not None:
        raise ValueError("input_shape is the older name of in_shapes; give only one")
    if input_type is not None and in_types is not np.float32:
        raise ValueError("input_type is the older name of in_types; give only one")
    if dynamic not in (None, False, True):  # Up to MXNet 1.8, the opset came in this place.
        raise ValueError(f"dynamic is {dynamic!r}; expected a bool. Give opset_version by name")
    symbol, arrays = arguments.read_symbol(sym), arguments.read_params(params)
    structure = Structure(json.loads(symbol._graph.to_json(False)))
    inputs = arguments.describe_inputs(
        structure,
        arrays,
        in_shapes if input_shape is None else input_shape,
        in_types if input_type is None else input_type,
        dynamic,
        dynamic_input_shapes,
    )
    output_names = [re.sub(r"_output(\d*)$", r"\1", name) for name in symbol.list_outputs()]
    graph, inputs = translate_model(structure, arrays, inputs, output_names, opset)
    name = PurePath(_files.path_text(onnx_file_path)).stem or "model"
    model = Model(graph, [given.dims for given in inputs], name, opset)
    if run_shape_inference:
        model.infer_shapes()
    if verbose:
        for node in model.proto.graph.node:
            logging.info("%s = %s(%s)", ", ".join(node.output), node.op_type, ", ".join(node.input))
    model.save(onnx_file_path, external_data)
    return onnx_file_path


def get_operator_support(opset_version: int | None = None) -> list[str]:
    """The operators that `export_model` takes, and their aliases, if it has the opset."""
    from ._export import translators  # noqa: F401
    from ._export.node import TRANSLATORS

    if opset_version is not None and not LOWEST_OPSET <= opset_version <= HIGHEST_OPSET:
        return []
    operators = [op for op in _core.list_operators() if op.name in TRANSLATORS]
    return sorted(["null", *(name for op in operators for name in (op.name, *op.aliases))])


def _checked_opset(opset: int | None, newest_installed: int) -> int:
    highest = min(HIGHEST_OPSET, newest_installed)
    if opset is None:
        return min(DEFAULT_OPSET, highest)
    if opset not in range(LOWEST_OPSET, highest + 1):
        raise ValueError(f"opset_version is {opset!r}; expected {LOWEST_OPSET} to {highest}")
    return int(opset)
