"""Reading index.json. Its checksum shows that it has not changed, but not who wrote it."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from .._files import shown
from ..ndarray._dtypes import BY_CODE, STORAGE_TYPES, dtype_name, numpy_dtype
from . import _layout
from ._errors import CheckpointError
from ._pieces import ArrayInfo
from ._shards import FileInfo, Record

_DTYPES = [dtype_name(dtype) for dtype in BY_CODE.values()]
_MOST_AXES = 64  # NumPy's limit.


class Entry(NamedTuple):
    """The records lie inside their files, and hold each element once, in order."""

    info: ArrayInfo
    records: list[Record]


class Index(NamedTuple):
    ranks: int
    step: int
    weights: dict[str, Entry]
    state: dict[str, Entry]
    files: dict[str, FileInfo]


def parse(contents: bytes, path: str) -> Index:
    try:
        match _layout.parse_json(contents, path):
            case {
                "ranks": int(ranks),
                "step": int(step),
                "weights": dict(weights),
                "state": dict(state),
                "files": dict(listed),
            }:
                files = {name: _file(name, numbers) for name, numbers in listed.items()}
                return Index(ranks, step, _entries(weights, files), _entries(state, files), files)
        raise ValueError("expected the keys ranks, step, weights, state and files")
    except ValueError as error:
        raise CheckpointError(f"{shown(path)} is damaged: {error}") from None


def _are_counts(values: list[Any]) -> bool:
    return all(type(value) is int and value >= 0 for value in values)


def _file(name: str, numbers: Any) -> FileInfo:
    if not _layout.OUR_FILE.fullmatch(name):
        raise ValueError(f"no save writes a file named {name!r}")
    match numbers:
        case [size, _, first, end] if _are_counts(numbers) and first <= end <= size:
            return FileInfo(*numbers)
    raise ValueError(f"{name} has {numbers!r}; expected its size, its checksum and two offsets")


def _entries(group: dict[str, Any], files: dict[str, FileInfo]) -> dict[str, Entry]:
    entries = {}
    for name, keys in group.items():
        try:
            info = _info(keys)
            entries[name] = Entry(info, _records(info, keys.get("records"), files))
        except ValueError as error:
            raise ValueError(f"{name!r} {error}") from None
    return entries


def _info(keys: Any) -> ArrayInfo:
    match keys:
        case {"shape": list(shape), "dtype": dtype, "stype": stype} if (
            _are_counts(shape) and dtype in _DTYPES and stype in STORAGE_TYPES
        ):
            # An empty array has no records to bear out its other sizes.
            width = numpy_dtype(dtype).itemsize if stype == "default" else 1
            if len(shape) > _MOST_AXES or width * math.prod(filter(None, shape)) >= 2**63:
                raise ValueError("has a shape that is too large for an array")
            return ArrayInfo(tuple(shape), dtype, stype)
    raise ValueError("lacks a valid shape, dtype or stype")


def _records(info: ArrayInfo, listed: Any, files: dict[str, FileInfo]) -> list[Record]:
    if not isinstance(listed, list):
        raise ValueError("has no list of records")
    records = sorted(_record(info, fields, files) for fields in listed)
    starts = [record.start for record in records]
    if [*starts, info.size] != [0, *(record.stop for record in records)]:
        raise ValueError(f"has records that do not hold each of its {info.size} elements once")
    if info.stype != "default" and len(records) != 1:
        raise ValueError(f"is {info.stype}, but has {len(records)} records; expected one")
    return records


def _record(info: ArrayInfo, fields: Any, files: dict[str, FileInfo]) -> Record:
    width = numpy_dtype(info.dtype).itemsize if info.stype == "default" else 0
    match fields:
        case [start, stop, str(file), offset, size, crc32] if (
            _are_counts([start, stop, offset, size, crc32])
            and file in files
            and start <= stop
            and (stop - start) * width <= size <= files[file].end_of_records - offset
        ):
            return Record(*fields)
    raise ValueError(f"has the record {fields!r}, which none of the files can hold")
