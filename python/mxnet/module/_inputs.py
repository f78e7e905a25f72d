"""Checks of the names and descriptions of a module's inputs."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

from ..io import DataDesc
from ..io._protocol import Descriptions, as_descs
from ..symbol import Symbol

PARAMETER_ENDINGS = ("_weight", "_bias", "_gamma", "_beta")


def _complain(message: str, throw: bool) -> None:
    if throw:
        raise ValueError(message)
    warnings.warn(message, stacklevel=4)


def _check_input_names(symbol: Symbol, names: Sequence[str], typename: str, throw: bool) -> None:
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
    data, labels = as_descs(data_shapes), as_descs(label_shapes)
    _check_names_match(data_names, data, "data", throw=True)
    _check_names_match(label_names, labels, "label", throw=False)
    return data, None if label_shapes is None else labels
