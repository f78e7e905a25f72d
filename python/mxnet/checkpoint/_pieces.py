"""Pieces of arrays, and the check that those of all the ranks make whole arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..ndarray import NDArray
from ..ndarray._dtypes import dtype_name
from ._errors import CheckpointError


class Piece(NamedTuple):
    """The elements from `start` on, in row-major order, of an array whose whole shape is `shape`.

    `values` is dense, of any shape and in any context. It may be empty.
    """

    values: NDArray
    start: int
    shape: Sequence[int]


Arrays = Mapping[str, NDArray | Piece | Sequence[Piece]]


class ArrayInfo(NamedTuple):
    """What a whole array is like. `dtype` is a name, such as 'bfloat16'."""

    shape: tuple[int, ...]
    dtype: str
    stype: str

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def __str__(self) -> str:
        return f"{self.dtype} {self.shape}" + ("" if self.stype == "default" else f" {self.stype}")


class Span(NamedTuple):
    """What a rank has of an array, without the values."""

    group: str
    name: str
    info: ArrayInfo
    start: int
    stop: int
    is_piece: bool


def info_of(array: NDArray) -> ArrayInfo:
    return ArrayInfo(array.shape, dtype_name(array.dtype), array.stype)


def spans_of(weights: Arrays, state: Arrays | None) -> list[tuple[Span, NDArray]]:
    """Checks what the caller gave, and lists it."""
    spans = []
    for group, arrays in (("weights", weights), ("state", {} if state is None else state)):
        if not isinstance(arrays, Mapping):
            raise CheckpointError(f"{group} is a {type(arrays).__name__}; expected a dict")
        for name, value in arrays.items():
            if not isinstance(name, str):
                raise CheckpointError(f"the names in {group} must be strings; got {name!r}")
            if isinstance(value, NDArray):
                spans.append((Span(group, name, info_of(value), 0, value.size, False), value))
                continue
            is_many = isinstance(value, list | tuple) and not isinstance(value, Piece)
            pieces: Any = value if is_many else [value]
            spans += [(_span_of(group, name, piece), piece.values) for piece in pieces]
    return spans


def _span_of(group: str, name: str, piece: object) -> Span:
    if not isinstance(piece, Piece):
        raise CheckpointError(
            f"{name!r} is a {type(piece).__name__}; expected an NDArray, a Piece or a list of them"
        )
    if not isinstance(piece.values, NDArray) or piece.values.stype != "default":
        raise CheckpointError(f"a piece of {name!r} must hold a dense NDArray")
    shape = tuple(map(operator.index, piece.shape))
    info = ArrayInfo(shape, dtype_name(piece.values.dtype), "default")
    start = operator.index(piece.start)
    stop = start + piece.values.size
    if min((start, *shape)) < 0 or (start < stop and stop > info.size):
        raise CheckpointError(
            f"a piece of {name!r} has the elements {start} to {stop}, outside the shape {shape}"
        )
    return Span(group, name, info, start, stop, True)


def choose_writers(spans_by_rank: Sequence[Sequence[Span]]) -> dict[Span, int]:
    """The first rank that has each span. Raises unless they cover every array exactly."""
    writers: dict[Span, int] = {}
    arrays: dict[tuple[str, str], list[Span]] = {}
    for rank, spans in enumerate(spans_by_rank):
        for span in spans:
            if span not in writers:
                writers[span] = rank
                arrays.setdefault((span.group, span.name), []).append(span)
    for spans in arrays.values():
        _check_cover(spans, writers)
    return writers


def _check_cover(spans: list[Span], ranks: dict[Span, int]) -> None:
    first = previous = spans[0]
    name, covered = first.name, 0
    for span in spans:
        if span.info != first.info:
            raise CheckpointError(
                f"{name!r} is {first.info} on rank {ranks[first]}, "
                f"but {span.info} on rank {ranks[span]}"
            )
    for span in sorted(spans, key=lambda span: span.start):
        if span.start == span.stop:
            continue
        if span.start > covered:
            raise CheckpointError(f"no rank has the elements {covered} to {span.start} of {name!r}")
        if span.start < covered:
            raise CheckpointError(
                f"pieces of {name!r} overlap: {previous.start} to {previous.stop} on rank "
                f"{ranks[previous]}, and {span.start} to {span.stop} on rank {ranks[span]}"
            )
        previous, covered = span, span.stop
    if covered < (size := first.info.size):
        raise CheckpointError(f"no rank has the elements {covered} to {size} of {name!r}")
