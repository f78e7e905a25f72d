"""The importer's public functions."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..ndarray import NDArray
from ..symbol import Symbol
from ._package import require_onnx

if TYPE_CHECKING:
    from onnx import ModelProto

    from ..gluon import SymbolBlock
    from ..gluon._parameter import Contexts
    from ._import.model import Imported

    ModelFile = str | os.PathLike[str] | ModelProto


def _imported(model_file: ModelFile, trainable: Iterable[str]) -> Imported:
    require_onnx()
    from ._import.model import translate_model

    names = [trainable] if isinstance(trainable, str) else trainable
    return translate_model(model_file, frozenset(names))


def import_model(
    model_file: ModelFile, *, trainable: Iterable[str] = ()
) -> tuple[Symbol, dict[str, NDArray], dict[str, NDArray]]:
    """The symbol, arguments and auxiliary states of an ONNX file, or of an `onnx.ModelProto`.

    `trainable` names initializers of one number that are to be parameters, and not constants.
    """
    model = _imported(model_file, trainable)
    return model.symbol, model.arg_params, model.aux_params


def import_to_gluon(
    model_file: ModelFile, ctx: Contexts = None, *, trainable: Iterable[str] = ()
) -> SymbolBlock:
    """An ONNX model as a block with its parameters on `ctx`. It takes the inputs in their order."""
    from ..gluon import SymbolBlock

    model = _imported(model_file, trainable)
    block = SymbolBlock(model.symbol, model.inputs)
    block.collect_params().load_dict(
        model.arg_params | model.aux_params, ctx, cast_dtype=True, dtype_source="saved"
    )
    return block


def get_model_metadata(model_file: ModelFile) -> dict[str, list[tuple[str, tuple[Any, ...]]]]:
    """The names and shapes under "input_tensor_data" and "output_tensor_data".

    A size that the model leaves open is 0.
    """
    require_onnx()
    from ._import.files import describe_model

    return describe_model(model_file)
