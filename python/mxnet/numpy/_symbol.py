"""The symbols of `mx.sym.np`."""

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as onp

from .._kinds import of_numpy_kind
from ..symbol import Symbol
from ..symbol._calls import call
from . import _methods, _symbol_indexing


@of_numpy_kind
class _Symbol(Symbol):
    """A symbol with NumPy's semantics. One with several outputs is only a list of them."""

    __slots__ = ()
    __module__ = "mxnet.symbol.numpy"
    _package = "mxnet.symbol.numpy"

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        of_numpy_kind(cls)

    def as_np_ndarray(self) -> "_Symbol":
        """The symbol itself."""
        return self

    def as_nd_ndarray(self) -> Symbol:  # type: ignore[override]
        """The same graph, with the semantics of `mx.sym`."""
        return Symbol(self._graph)

    def __repr__(self) -> str:
        if self.num_outputs > 1:
            return f"<_Symbol group {self._outputs()}>"
        return f"<_Symbol {self.name}>"

    def astype(
        self,
        dtype: Any,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> "_Symbol":
        """The values in another type. A symbol never changes, so `copy` makes no difference."""
        _methods.check_conversion(order, casting, subok)
        return _Symbol(call("Cast", self, dtype=onp.float32 if dtype is None else dtype)._graph)

    def sort(self, axis: int = -1, kind: str | None = None, order: Any = None) -> NoReturn:
        """Only for arrays, which it sorts in place."""
        raise NotImplementedError("a symbol cannot be sorted in place; use F.np.sort")

    # Outputs and indexing.

    @property
    def num_outputs(self) -> int:
        """How many arrays the symbol stands for."""
        return len(self._graph)

    def _outputs(self) -> list["_Symbol"]:
        return [_Symbol(self._graph.output(index)) for index in range(self.num_outputs)]

    def __len__(self) -> int:
        if self.num_outputs == 1:
            raise TypeError(f"{self} has no length: its shape is known only when it runs")
        return self.num_outputs

    def __iter__(self) -> Iterator["_Symbol"]:
        if self.num_outputs == 1:
            raise TypeError(f"cannot iterate over {self}: its shape is known only when it runs")
        return iter(self._outputs())

    def __getitem__(self, key: Any) -> "_Symbol":
        """Indexes the values as an array's are indexed, or picks among several outputs."""
        plain = self.as_nd_ndarray()
        part = plain[key] if self.num_outputs > 1 else _symbol_indexing.read(plain, key)
        return _Symbol(part._graph)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise NotImplementedError("a symbol cannot be changed; use F.np.where or F.np.concatenate")

    def get_internals(self) -> Symbol:  # type: ignore[override]
        """A group of every variable and every operator's output, with the semantics of `mx.sym`."""
        return self.as_nd_ndarray().get_internals()

    def get_children(self) -> Symbol | None:  # type: ignore[override]
        """A group of the inputs of this symbol's operator, with the semantics of `mx.sym`."""
        return self.as_nd_ndarray().get_children()


_methods.add_methods(_Symbol)
