"""Arrays that are made from handles of the C API."""

import ctypes
import functools
from typing import Any, NoReturn

from .. import _core
from .._kinds import is_numpy
from ..base import _address_in

_WRITERS = "__setitem__ __iadd__ __isub__ __imul__ __itruediv__ __idiv__ __imod__"
_VIEWS = "_part _view reshape"


def array_from(handle: ctypes.c_void_p, cls: Any, writable: bool) -> Any:
    """An instance of `cls`, or of its subclass for the storage type, that owns the handle."""
    from .sparse import BaseSparseNDArray, CSRNDArray, RowSparseNDArray

    address = _address_in(handle)
    stype = _core.stype_at(address)
    sparse_class = {"csr": CSRNDArray, "row_sparse": RowSparseNDArray}.get(stype)
    if sparse_class is not None and issubclass(sparse_class, cls):
        cls = sparse_class
    elif stype and issubclass(cls, BaseSparseNDArray) and not issubclass(cls, sparse_class or ()):
        raise TypeError(f"cannot make a {cls.__name__} from the handle of a {stype!r} array")
    return _core.array_at(cls if writable else _read_only(cls), address)


def finish(array: Any, handle: ctypes.c_void_p | None, writable: bool) -> None:
    """Sets up an array unless `array_from` made it: a subclass may find its handle only later."""
    if _core.is_set_up(array):
        return
    if not writable:
        raise ValueError("writable=False needs a handle as the first argument of the class")
    _core.Array.__init__(array)
    if handle is not None:
        _core.share_array(array, _core.array_at(_core.Array, _address_in(handle)))


def _refuse_write(self: Any, *args: Any) -> NoReturn:
    raise ValueError("cannot change an array that was made with writable=False")


def _read_only_view(method: Any) -> Any:
    @functools.wraps(method)
    def make_view(self: Any, *args: Any, **kwargs: Any) -> Any:
        view = method(self, *args, **kwargs)
        if is_numpy(self):
            view = view.as_np_ndarray()
        return array_from(view.handle, type(view), writable=False)

    return make_view


@functools.cache
def _read_only(cls: Any) -> Any:
    """A class of its own, so that writing to other arrays costs no check."""
    members = dict.fromkeys(_WRITERS.split(), _refuse_write)
    members |= {name: _read_only_view(getattr(cls, name)) for name in _VIEWS.split()}
    own = {"__slots__": (), "__module__": cls.__module__, "writable": False}
    return type(cls)(cls.__name__, (cls,), members | own)
