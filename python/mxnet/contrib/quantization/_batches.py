"""Calibration data, in the forms in which people have it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ... import ndarray as nd
from ...context import cpu
from ...io import DataBatch, DataIter
from ...ndarray import NDArray


def _array(item: Any) -> NDArray:
    if isinstance(item, np.ndarray):
        return nd.array(item, cpu(), np.float32 if item.dtype == np.float64 else item.dtype)
    if not isinstance(item, NDArray):
        raise ValueError(f"a batch of calib_data must hold arrays; got {type(item).__name__}")
    return item.as_in_context(cpu())


def _items(batch: Any) -> list[Any]:
    if isinstance(batch, DataBatch):
        return [*batch.data, *(batch.label or ())]
    if isinstance(batch, list | tuple):
        return [item for part in batch for item in _items(part)]
    return [batch]


class Batches:
    """The batches of a DataIter, a DataLoader or any other iterable, to be read once.

    A batch is an array or a list. The model's inputs come first in it, and the labels after them.
    """

    def __init__(self, source: Any, most_examples: int | None) -> None:
        if source is None:
            raise ValueError("calibration needs calib_data; only calib_mode='none' does without")
        if isinstance(source, NDArray | np.ndarray):
            raise ValueError("calib_data must give batches; for one array, pass [array]")
        if most_examples is not None and most_examples < 1:
            raise ValueError(f"num_calib_examples is {most_examples}; expected at least 1, or None")
        self._most_examples = most_examples
        self._described: list[Any] = []
        if isinstance(source, DataIter):
            source.reset()
            self._described = list(getattr(source, "provide_data", None) or ())
        self._rest = iter(source)
        self._first = next(self._rest, None)
        if self._first is None:
            raise ValueError("calib_data has no batches")

    @property
    def most_inputs(self) -> int:
        """How many items of a batch may be inputs."""
        first = self._first
        return len(first.data if isinstance(first, DataBatch) else _items(first))

    def shapes(self, names: Sequence[str]) -> dict[str, tuple[int, ...]]:
        return {name: array.shape for name, array in self.first(names).items()}

    def first(self, names: Sequence[str]) -> dict[str, NDArray]:
        return self._named(self._first, names, ())

    def _named(self, batch: Any, names: Sequence[str], labels: Sequence[str]) -> dict[str, NDArray]:
        items = _items(batch)
        if len(items) < len(names):
            raise ValueError(
                f"the model takes {len(names)} inputs, but a batch of calib_data has {len(items)}"
            )
        own_names = [described[0] for described in self._described]
        order = own_names if sorted(own_names) == sorted(names) else names
        return {name: _array(item) for name, item in zip([*order, *labels], items, strict=False)}

    def named(
        self, names: Sequence[str], labels: Sequence[str] = ()
    ) -> Iterator[dict[str, NDArray]]:
        """Whole batches, until there have been enough examples."""
        layout = getattr(self._described[0], "layout", None) if self._described else None
        axis = max((layout or "").find("N"), 0)
        examples = 0
        for batch in itertools.chain([self._first], self._rest):
            arrays = self._named(batch, names, labels)
            yield arrays
            examples += next(iter(arrays.values())).shape[axis]
            if self._most_examples is not None and examples >= self._most_examples:
                return
        if examples == 0:
            raise ValueError("calib_data has only empty batches")
