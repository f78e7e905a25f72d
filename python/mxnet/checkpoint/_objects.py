"""Python objects as JSON. What JSON lacks becomes `{"$KIND": ...}`, a pickle if nothing else."""

import base64
import io
import json
import math
import pickle
from collections import OrderedDict
from typing import Any

import numpy as np
from numpy.lib import format as npy

from ..context import cpu
from ..ndarray import NDArray
from . import _shards
from ._errors import CheckpointError


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _plain(value: Any) -> Any:
    kind = type(value)  # Exactly, since a subclass would not come back as itself.
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"$float": repr(value)}
    if kind is list:
        return [_plain(item) for item in value]
    if kind in (tuple, set):
        return {f"${kind.__name__}": [_plain(item) for item in value]}
    if kind is dict and all(type(key) is str and not key.startswith("$") for key in value):
        return {key: _plain(item) for key, item in value.items()}
    if kind in (dict, OrderedDict):
        return {f"${kind.__name__}": [_plain(list(pair)) for pair in value.items()]}
    if kind is bytes:
        return {"$bytes": _text(value)}
    if isinstance(value, NDArray):
        return {"$NDArray": _text(value.as_in_context(cpu())._encode())}
    if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
        np.save(file := io.BytesIO(), value, allow_pickle=False)
        return {"$npy" if kind is np.ndarray else "$npy_scalar": _text(file.getvalue())}
    return {"$pickle": _text(pickle.dumps(value, protocol=4))}


def encode(value: Any, what: str) -> bytes:
    try:
        return json.dumps(_plain(value)).encode()
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise CheckpointError(
            f"{what} can be saved neither as JSON nor pickled: {error}"
        ) from error


def _from_npy(text: str) -> Any:
    file = io.BytesIO(contents := base64.b64decode(text))
    # NumPy would allocate whatever the header claims.
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if math.prod(shape) * dtype.itemsize != len(contents) - file.tell():
        raise ValueError(f"its bytes are not those of {dtype} {shape}")
    return np.load(io.BytesIO(contents), allow_pickle=False)


_DECODERS: dict[str, Any] = {
    "$float": float,
    "$tuple": tuple,
    "$set": set,
    "$dict": dict,
    "$OrderedDict": OrderedDict,
    "$bytes": base64.b64decode,
    "$NDArray": lambda text: _shards.decode(base64.b64decode(text)),
    "$npy": _from_npy,
    "$npy_scalar": lambda text: _from_npy(text)[()],
}


def decode(contents: bytearray, where: str, allow_pickle: bool) -> Any:
    def revive(members: dict[str, Any]) -> Any:
        kind = next(iter(members), "")
        if kind in _DECODERS:
            try:
                return _DECODERS[kind](members[kind])
            except Exception as error:  # Each decoder has errors of its own.
                raise CheckpointError(f"{where} has a damaged {kind}: {error}") from None
        if kind != "$pickle":
            return members
        if not allow_pickle:
            raise CheckpointError(
                f"{where} holds a pickled object, and unpickling can run any code; "
                "pass allow_pickle=True if you trust the checkpoint"
            )
        return pickle.loads(base64.b64decode(members[kind]))

    try:
        return json.loads(contents, object_hook=revive)
    except (ValueError, RecursionError) as error:
        raise CheckpointError(f"{where} cannot be decoded: {error}") from error
