"""Weights as the Hugging Face hub keeps them: one safetensors file, or shards and their index."""

from __future__ import annotations

import os

from .. import _files
from .._files import shown
from ..ndarray import NDArray
from . import _layout
from ._errors import CheckpointError
from ._weight_files import named_arrays

_FILE, _INDEX = ".safetensors", ".safetensors.index.json"


def is_named_so(path: str) -> bool:
    return path.lower().endswith((_FILE, _INDEX))


def find_in(folder: str) -> str | None:
    paths = (_files.join(folder, f"model{ending}") for ending in (_INDEX, _FILE))
    return next(filter(_files.is_file, paths), None)


def read(path: str) -> dict[str, NDArray]:
    """The names stay as they are: a shard's may all start with `model.` where another's do not."""
    if path.lower().endswith(_FILE):
        return named_arrays(path)
    index = _layout.parse_json(_layout.read_file(path), path)
    places = index.get("weight_map") if isinstance(index, dict) else None
    if not isinstance(places, dict) or not all(isinstance(file, str) for file in places.values()):
        raise CheckpointError(f"{shown(path)} has no 'weight_map' from names to files")
    weights: dict[str, NDArray] = {}
    for file in dict.fromkeys(places.values()):
        if os.path.basename(file) != file or not file.isprintable():
            raise CheckpointError(f"{shown(path)} names {file!r}; expected a file beside it")
        shard = _files.join(os.path.dirname(path), file)
        arrays = named_arrays(shard)
        listed = {name for name, place in places.items() if place == file}
        if differences := sorted(listed ^ arrays.keys()):
            raise CheckpointError(
                f"{shown(path)} and {shown(shard)} disagree on whether it has {differences[0]!r}"
            )
        weights |= arrays
    return {name: weights[name] for name in places}
