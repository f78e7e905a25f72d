"""Finding the weights in a file of arrays that a description lists."""

import re

from .. import ndarray as nd
from .._files import shown
from .._saved_models import untagged
from ..base import MXNetError
from ..context import cpu
from ..ndarray import NDArray
from . import _layout
from ._errors import CheckpointError
from ._shards import PIECE_PREFIX

_SECTION = re.compile(r"(module|model)([/:.])")
_VERSION = "checkpoint_version"


def refuse_pytorch(path: str, start: bytes) -> None:
    is_pickle = re.match(rb"\x80[\x02-\x05]", start)
    if is_pickle or (start.startswith(b"PK") and b"data.pkl" in start):
        raise CheckpointError(f"cannot read {shown(path)}: {_layout.PYTORCH_ADVICE}")


def named_arrays(path: str) -> dict[str, NDArray]:
    refuse_pytorch(path, _layout.read_start(path))
    try:
        arrays = nd.load(path)
    except MXNetError as error:
        raise CheckpointError(str(error)) from None
    if not isinstance(arrays, dict):
        raise CheckpointError(f"{shown(path)} has no arrays with names")
    return arrays


def read_weights(path: str, version: float) -> dict[str, NDArray]:
    arrays = named_arrays(path)
    if any(name.startswith(PIECE_PREFIX) for name in arrays):
        raise CheckpointError(
            f"{shown(path)} holds pieces of weights; load the {_layout.DESCRIPTION} that was "
            "saved with it"
        )
    if _VERSION in arrays:
        stated = arrays.pop(_VERSION).asnumpy().ravel().tolist()
        # Only version 0 is sliced differently from the rest.
        if len(stated) != 1 or (stated[0] == 0) != (version == 0):
            raise CheckpointError(
                f"{shown(path)} has the {_VERSION} {stated}, but the description has {version}"
            )
    weights = {}
    for full_name, array in _section(path, arrays).items():
        name = untagged(full_name)
        if name in weights:
            raise CheckpointError(f"{shown(path)} has two arrays for {name!r}")
        weights[name] = array.as_in_context(cpu())
    return weights


def _section(path: str, arrays: dict[str, NDArray]) -> dict[str, NDArray]:
    """The arrays under `module` or `model`, or all if there is no such section."""
    found = {name: match for name in arrays if (match := _SECTION.match(name))}
    if len({match[1] for match in found.values()}) > 1:
        raise CheckpointError(f"{shown(path)} has weights under both 'module' and 'model'")
    inside = {name: match for name, match in found.items() if match[2] != "."}
    # A dot also joins a block to its child, so beside other names it marks no section.
    if not inside and len(found) == len(arrays):
        inside = found
    return {name[match.end() :]: arrays[name] for name, match in inside.items()} or arrays
