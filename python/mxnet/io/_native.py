"""The iterators that are written in C++, and the functions that make them."""

from __future__ import annotations

import difflib
import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._fronts.operators import describe_field, field_default
from ._protocol import DataBatch, DataDesc
from ._wrappers import _Relay

_NAMES = {"data_name": "data", "label_name": "softmax_label"}


def _describe(name: str, spec: tuple[tuple[int, ...], str]) -> list[DataDesc]:
    shape, dtype = spec
    return [DataDesc(name, shape, dtype if dtype == "bfloat16" else np.dtype(dtype).type)]


class MXDataIter(_Relay):
    """A native iterator, as `CSVIter` and its like return. It reads ahead on a thread of its own.

    Every batch has new arrays, so a batch may be kept. An error is raised when its batch is due,
    and again until `reset`.
    """

    __module__ = "mxnet.io.io"

    def __init__(
        self, handle: Any, data_name: str = "data", label_name: str = "softmax_label", **_: Any
    ) -> None:
        self.handle = handle
        self.provide_data = _describe(data_name, handle.data_spec)
        self.provide_label = _describe(label_name, handle.label_spec)
        super().__init__(self.provide_data[0].shape[0])
        self._is_peeked = False  # `current_batch` has been shown by a getter, but is still to come.
        self._repeats = False

    @property
    def num_skipped(self) -> int:
        """How many different damaged records have been left out so far."""
        return self.handle.skipped

    def debug_skip_load(self) -> None:
        """Repeats one batch without end, to time a model apart from its input."""
        self._repeats = True

    def reset(self) -> None:
        """Starts the next epoch."""
        self.handle.reset()
        self.current_batch = None
        self._is_peeked = False

    def iter_next(self) -> bool:
        """Moves to the next batch, and tells whether there is one."""
        if self._is_peeked or (self._repeats and self.current_batch is not None):
            self._is_peeked = False
            return True
        parts = self.handle.next()
        if parts is None:
            return False
        data, label, index, pad = parts
        self.current_batch = DataBatch([data], [label], pad, np.frombuffer(index, np.uint64))
        return True

    def _batch(self) -> DataBatch:
        """The current batch. Programs look at the first one before they ask for it."""
        if self.current_batch is None:
            self._is_peeked = self.iter_next()
            if not self._is_peeked:
                raise _core.MXNetError("the iterator has no batches")
        return self.current_batch

    def getdata(self) -> Any:
        """The current batch's data, as one array."""
        return self._batch().data[0]

    def getlabel(self) -> Any:
        """The current batch's labels, as one array."""
        return self._batch().label[0]

    def getindex(self) -> Any:
        """What identifies the current batch's examples."""
        return self._batch().index

    def getpad(self) -> Any:
        """How many examples of the current batch only fill it."""
        return self._batch().pad


def _make_function(kind: Any) -> Callable[..., MXDataIter]:
    defaults = {field.name: field_default(field) for field in kind.fields} | _NAMES

    def create(*args: Any, **kwargs: Any) -> MXDataIter:
        if args:
            raise TypeError(f"{kind.name} takes its arguments by keyword only")
        # MXNet takes any keyword, and programs in use pass some that mean nothing.
        for key in [key for key in kwargs if key not in defaults]:
            hints = [f"; is {name} meant?" for name in difflib.get_close_matches(key, defaults, 1)]
            message = f"{kind.name} has no parameter {key}, so it has no effect{''.join(hints)}"
            warnings.warn(message, stacklevel=2)
            del kwargs[key]
        names = {key: kwargs.pop(key, default) for key, default in _NAMES.items()}
        given = {key: value for key, value in kwargs.items() if value is not None}
        return MXDataIter(kind.create(given), **names)

    function: Any = create
    function.__name__ = function.__qualname__ = kind.name
    function.__module__ = MXDataIter.__module__
    function.__signature__ = inspect.Signature(
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in defaults.items()
        ]
    )
    names_doc = "data_name, label_name: The names in `provide_data` and `provide_label`."
    function.__doc__ = "\n".join([kind.doc, "", *map(describe_field, kind.fields), names_doc])
    return function


FUNCTIONS = {kind.name: _make_function(kind) for kind in _core.list_iterators()}
