"""The symbols of `mx.sym.np`."""

from ..symbol import Symbol


class _Symbol(Symbol):
    """A symbol with NumPy's semantics."""

    __slots__ = ()
    _package = "mxnet.symbol.numpy"

    def as_np_ndarray(self) -> "_Symbol":
        """The symbol itself."""
        return self

    def as_nd_ndarray(self) -> Symbol:
        """The same graph, with the semantics of `mx.sym`."""
        return Symbol(self._graph)
