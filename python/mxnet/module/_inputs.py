"""The names and descriptions of a module's inputs, and their checks."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from ..io import DataDesc
from ..io._protocol import Descriptions, as_descs
from ..symbol import Symbol
from ._sharding import resized

PARAMETER_ENDINGS = ("_weight", "_bias", "_gamma", "_beta")


def _complain(message: str, throw: bool) -> None:
    if throw:
        raise ValueError(message)
    warnings.warn(message, stacklevel=4)


def _check_input_names(symbol: Symbol, names: Sequence[str], typename: str, throw: bool) -> None:
    """Warns of a name that is no argument of the symbol, or with `throw` refuses it."""
    arguments = symbol.list_arguments()
    for name in names:
        if name not in arguments:
            likely = [
                argument
                for argument in arguments
                if argument.endswith(PARAMETER_ENDINGS) == (typename == "fixed_param")
            ]
            _complain(
                f"{typename}_names has {name!r}, but the symbol has no such argument; "
                f"it does have {likely}",
                throw,
            )


def _check_names_match(
    data_names: Sequence[str], data_shapes: Descriptions, name: str, throw: bool
) -> None:
    """Warns unless the descriptions are of just these names, or with `throw` refuses them."""
    described = [desc[0] for desc in data_shapes]
    if sorted(described) != sorted(data_names):
        _complain(
            f"{name}_shapes describes {described}, but {name}_names is {list(data_names)}", throw
        )


def _parse_data_desc(
    data_names: Sequence[str],
    label_names: Sequence[str],
    data_shapes: Descriptions,
    label_shapes: Descriptions | None,
) -> tuple[list[DataDesc], list[DataDesc] | None]:
    """The shapes of the data and of the labels as `DataDesc`s, checked against their names."""
    data, labels = as_descs(data_shapes), as_descs(label_shapes)
    _check_names_match(data_names, data, "data", throw=True)
    _check_names_match(label_names, labels, "label", throw=False)
    return data, None if label_shapes is None else labels


def describe_batch(parts: Sequence[Any], kind: str, bound: Sequence[DataDesc]) -> list[DataDesc]:
    """The 'data' or 'label' of a batch, which may come in a part for each device."""
    by_part = [getattr(part, kind, None) or () for part in parts]
    descs = []
    for desc, *arrays in zip(bound, *by_part, strict=False):
        shape = tuple(arrays[0].shape)
        if len(arrays) > 1 and (axis := DataDesc.get_batch_axis(desc.layout)) >= 0:
            shape = resized(shape, axis, sum(array.shape[axis] for array in arrays))
        descs.append(DataDesc(desc.name, shape, desc.dtype, desc.layout))
    return descs
