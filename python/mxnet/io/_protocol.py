"""What every iterator has in common: descriptions of inputs, batches, and the base class."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

# A DataDesc, or a plain pair of a name and a shape.
Descriptions = Iterable[Any]


class DataDesc(namedtuple("DataDesc", ["name", "shape"])):
    """An input's name and shape, as a pair that also has a `dtype` and a `layout`.

    The layout has a letter for each axis, and `N` marks the one along which examples lie.
    """

    __module__ = "mxnet.io.io"  # Pickles name it, and MXNet must find it.

    dtype: Any
    layout: str | None

    def __new__(
        cls, name: str, shape: Any, dtype: Any = np.float32, layout: str | None = "NCHW"
    ) -> Self:
        desc = super().__new__(cls, name, shape)
        desc.dtype = dtype
        desc.layout = layout
        return desc

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """The place of `N` in `layout`: -1 if it has none, and 0 if there is no layout."""
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(shapes: Descriptions, types: Iterable[tuple[str, Any]] | None) -> list[DataDesc]:
        """Descriptions from pairs of name and shape, and optional pairs of name and dtype."""
        if types is None:
            return [DataDesc(name, shape) for name, shape in shapes]
        dtypes = dict(types)
        return [DataDesc(name, shape, dtypes[name]) for name, shape in shapes]


def as_descs(descriptions: Descriptions | None) -> list[DataDesc]:
    return [item if isinstance(item, DataDesc) else DataDesc(*item) for item in descriptions or ()]


class DataBatch:
    """Lists of `data` and `label` arrays for one step.

    The last `pad` examples only fill the batch. `index` identifies the examples. A batch for a
    `BucketingModule` has a `bucket_key`, and describes itself in `provide_data` and
    `provide_label`.
    """

    __module__ = "mxnet.io.io"

    def __init__(
        self,
        data: Any,
        label: Any = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: Any = None,
        provide_label: Any = None,
    ) -> None:
        for role, arrays in (("data", data), ("label", label)):
            if not isinstance(arrays, list | tuple | None):
                raise AssertionError(
                    f"a batch's {role} must be a list of arrays, got {type(arrays).__name__}"
                )
        self.data = data
        self.label = label
        self.pad = pad
        self.index = index
        self.bucket_key = bucket_key
        self.provide_data = provide_data
        self.provide_label = provide_label

    def __str__(self) -> str:
        data = [array.shape for array in self.data]
        label = [array.shape for array in self.label] if self.label else None
        return f"{type(self).__name__}: data shapes: {data} label shapes: {label}"


class DataIter:
    """The base of iterators over batches.

    A subclass has `provide_data` and `provide_label`, which are lists of `DataDesc`. It defines
    `reset`, and either `next` or else `iter_next` with the four getters.
    """

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def reset(self) -> None:
        """Starts the next epoch."""

    def next(self) -> DataBatch:
        """The next batch. Raises `StopIteration` at the end of the epoch."""
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def iter_next(self) -> bool | None:
        """Moves to the next batch, and tells whether there is one."""

    def getdata(self) -> Any:
        """The current batch's data arrays."""

    def getlabel(self) -> Any:
        """The current batch's label arrays."""

    def getindex(self) -> Any:
        """What identifies the current batch's examples, or None."""

    def getpad(self) -> Any:
        """How many examples of the current batch only fill it."""
