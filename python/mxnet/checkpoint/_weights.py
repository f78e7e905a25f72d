"""Loading weights by a description: whole, or as one tensor-parallel rank has them."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import _files, autograd
from .._files import AnyPath, shown
from ..ndarray import NDArray
from ..ndarray._dtypes import dtype_name, numpy_dtype
from . import _description, _layout, _safetensors, _slicing
from ._description import Description
from ._errors import CheckpointError, blaming
from ._pieces import info_of
from ._reading import Checkpoint
from ._weight_files import read_weights

Named = Iterator[tuple[str, NDArray]]


class _Found(NamedTuple):
    path: str
    array: NDArray


def load(
    source: AnyPath | Mapping[str, Any],
    *,
    tag: str | int | None = None,
    mp_rank: int = 0,
    mp_size: int = 1,
) -> dict[str, NDArray]:
    """A checkpoint's weights by name, on `cpu(0)`. It is not collective, and unpickles nothing.

    `source` is a directory, in which `tag` may choose a checkpoint; or the path of a JSON
    description; or that description as a dict. Tensor-parallel slices are merged into whole
    weights, or else merged or split into those of rank `mp_rank` among `mp_size`.

    It may also be a `.safetensors` file, a `.safetensors.index.json`, or a directory that has
    either under the name `model`. Those are loaded whole.
    """
    if not 0 <= operator.index(mp_rank) < operator.index(mp_size):
        raise ValueError(f"mp_rank is {mp_rank} and mp_size {mp_size}; expected 0 <= rank < size")
    if tag is None and (file := _find_safetensors(source)):
        if mp_size > 1:
            raise ValueError(
                f"mp_size is {mp_size}; to split {shown(file)}, list it in a description"
            )
        return _safetensors.read(file)
    description = _describe(source, tag)
    weights: dict[str, _Found] = {}
    with autograd.pause():
        for path in description.unsliced_files:
            _add_whole(weights, path, read_weights(path, description.version))
        for name, array in _for_rank(description, mp_rank, mp_size):
            if name in weights:
                raise CheckpointError(f"{description.name}: {name!r} is in both non_tp and tp")
            weights[name] = _Found("", _cast(array, description.dtype))
        for pattern in description.axes:
            if not any(_slicing.matches(name, pattern) for name in weights):
                raise CheckpointError(f"{description.name}: no weight matches {pattern!r} in axes")
        return {name: _cast(found.array, description.dtype) for name, found in weights.items()}


def _find_safetensors(source: object) -> str | None:
    if not isinstance(source, str | bytes | os.PathLike):
        return None
    path = _files.path_text(source)  # Not resolved: in the hub's cache, every file is a link.
    with blaming(path):
        if _layout.is_on_web(path) or not _files.is_folder(path):
            return path if _safetensors.is_named_so(path) else None
        return None if _layout.find_description(path, None) else _safetensors.find_in(path)


def _describe(source: AnyPath | Mapping[str, Any], tag: str | int | None) -> Description:
    if isinstance(source, Mapping):
        description = _description.parse(source)
    elif not isinstance(source, str | bytes | os.PathLike):
        raise TypeError(f"source is a {type(source).__name__}; expected a path or a dict")
    else:
        # A link to a description means the files beside the link.
        folder, name = os.path.split(_files.path_text(source))
        with blaming(path := _layout.absolute(source)):
            is_file = ".json" in name if _layout.is_on_web(path) else _files.is_file(path)
            if not is_file:
                return _description.read(_layout.require_description(path, tag))
        description = _description.read(_files.join(_layout.absolute(folder or "."), name))
    if tag is not None:
        raise ValueError(f"tag is {tag!r}, but only a directory has tags")
    return description


def _cast(array: NDArray, dtype: str | None) -> NDArray:
    if dtype is None or "float" not in dtype_name(array.dtype):
        return array
    return array.astype(numpy_dtype(dtype), copy=False)


def _for_rank(description: Description, rank: int, size: int) -> Named:
    if description.shards:
        whole: Mapping[str, NDArray] = Checkpoint._described_by(description).weights
    elif _holds_slices(description):
        yield from _from_slices(description, rank, size)
        return
    else:
        found: dict[str, _Found] = {}
        for path in description.files:
            _add_whole(found, path, read_weights(path, description.version))
        whole = {name: each.array for name, each in found.items()}
    for name, array in whole.items():
        if size > 1 and (slicing := _slicing_of(description, name)):
            array = _slicing.split(name, array, slicing, rank, size)
        yield name, array


def _slicing_of(description: Description, name: str) -> _slicing.Slicing | None:
    return _slicing.slicing_of(name, description.axes, description.version)


def _holds_slices(description: Description) -> bool:
    if description.mp_size == 1:
        return False
    if description.is_tensor_parallel or description.mp_size < len(description.files):
        return True
    if not description.is_megatron:
        return False
    # Megatron's descriptions list slices without saying so. Those have the same names, where the
    # stages of a pipeline do not.
    first, second = (set(read_weights(path, description.version)) for path in description.files[:2])
    return first == second


def _add_whole(weights: dict[str, _Found], path: str, arrays: Mapping[str, NDArray]) -> None:
    for name, array in arrays.items():
        if name in weights:
            advice = "; if they are slices, set the parallelization 'tp'"
            _require_equal(name, weights[name], _Found(path, array), advice)
        else:
            weights[name] = _Found(path, array)


def _require_alike(name: str, first: _Found, other: _Found, advice: str = "") -> None:
    if info_of(first.array) != info_of(other.array):
        raise CheckpointError(
            f"{name!r} is {info_of(first.array)} in {shown(first.path)}, "
            f"but {info_of(other.array)} in {shown(other.path)}{advice}"
        )


def _require_equal(name: str, first: _Found, other: _Found, advice: str) -> None:
    _require_alike(name, first, other, advice)
    if first.array.asnumpy().tobytes() != other.array.asnumpy().tobytes():
        raise CheckpointError(
            f"{name!r} differs between {shown(first.path)} and {shown(other.path)}{advice}"
        )


def _refuse_copies(name: str, found: list[_Found]) -> None:
    """Some programs keep whole on each rank what is usually sliced, such as the embeddings."""
    if len(found) < 2:
        return
    first = found[0].array.asnumpy()
    is_constant = first.size == 0 or (first == first.flat[0]).all()  # As a new bias is.
    if not is_constant and all(np.array_equal(first, each.array.asnumpy()) for each in found[1:]):
        raise CheckpointError(
            f"{name!r} is usually sliced, but is the same in {shown(found[0].path)} and "
            f'{shown(found[1].path)}; state its axis in "axes", or null if it is whole in each'
        )


def _from_slices(description: Description, rank: int, size: int) -> Named:
    stored = description.mp_size
    if stored % size and size % stored:
        raise CheckpointError(
            f"{description.name}: cannot share {stored} slices among {size} ranks; "
            "one count must divide the other"
        )
    first = rank * stored // size
    wanted = range(first, first + max(stored // size, 1))
    files, expected = description.files, stored
    if len(files) == stored:  # Each rank saved one file, so the others need not be read.
        files, expected, wanted = files[first : wanted.stop], len(wanted), range(len(wanted))
        if size == stored:
            yield from read_weights(files[0], description.version).items()
            return

    # A weight's slices are in the order of the files that hold it, however those are interleaved.
    slices: dict[str, list[_Found]] = {}
    holders: dict[str, list[str]] = {}
    for path in files:
        for name, array in read_weights(path, description.version).items():
            earlier = holders.setdefault(name, [])
            if len(earlier) in wanted or _slicing_of(description, name) is None:
                slices.setdefault(name, []).append(_Found(path, array))
            earlier.append(path)

    for name, paths in holders.items():
        slicing = _slicing_of(description, name)
        if slicing and len(paths) != expected:
            raise CheckpointError(
                f"{name!r} should have a slice in {expected} of the {len(files)} files that were "
                f"read, but is in {', '.join(map(shown, paths))}"
            )
        found = slices.pop(name)
        for other in found[1:]:
            if slicing:
                _require_alike(name, found[0], other)
            else:
                _require_equal(name, found[0], other, '; if it is sliced, state its axis in "axes"')
        if slicing and not any(_slicing.matches(name, pattern) for pattern in description.axes):
            _refuse_copies(name, found)
        array = found[0].array
        if slicing and size <= stored:
            array = _slicing.merge(name, [each.array for each in found], slicing)
        elif slicing:
            array = _slicing.split(name, array, slicing, rank % (size // stored), size // stored)
        yield name, array
