"""The error types, the C API as `_LIB`, and constants and helpers that other packages import."""

import ctypes
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from . import _core

if TYPE_CHECKING:  # The checker cannot see into the extension, and needs a class to derive from.

    class MXNetError(RuntimeError): ...

else:
    MXNetError = _core.MXNetError
    MXNetError.__doc__ = "What the library raises for a bad call, a bad file or a failed operator."

string_types: Final = (str,)
integer_types: Final = (int, np.integer)
numeric_types: Final = (float, int, np.generic)
mx_real_t: Final = np.float32

# The C types that extensions name.
mx_int: Final = ctypes.c_int
mx_int64: Final = ctypes.c_int64
mx_uint: Final = ctypes.c_uint
mx_float: Final = ctypes.c_float
mx_float_p: Final = ctypes.POINTER(mx_float)
NDArrayHandle: Final = ctypes.c_void_p
SymbolHandle: Final = ctypes.c_void_p
ExecutorHandle: Final = ctypes.c_void_p
CachedOpHandle: Final = ctypes.c_void_p
OpHandle: Final = ctypes.c_void_p
FunctionHandle: Final = ctypes.c_void_p
DataIterCreatorHandle: Final = ctypes.c_void_p
DataIterHandle: Final = ctypes.c_void_p
KVStoreHandle: Final = ctypes.c_void_p
RecordIOHandle: Final = ctypes.c_void_p
RtcHandle: Final = ctypes.c_void_p
CudaModuleHandle: Final = ctypes.c_void_p
CudaKernelHandle: Final = ctypes.c_void_p
ProfileHandle: Final = ctypes.c_void_p

error_types: Final[dict[str, type[BaseException]]] = {
    kind.__name__: kind
    for kind in (AttributeError, IndexError, NotImplementedError, TypeError, ValueError)
}


def register_error(func_name: Any = None, cls: type[BaseException] | None = None) -> Any:
    """Lists an exception class in `error_types`, under a name or its own. Also a decorator."""
    if isinstance(func_name, type):
        func_name, cls = None, func_name
    if cls is None:
        return lambda decorated: register_error(func_name, decorated)
    error_types[func_name or cls.__name__] = cls
    return cls


@register_error
class NotImplementedForSymbol(MXNetError):
    """Raised by what only an array can do, when it is asked of a symbol."""

    def __init__(self, function: Callable[..., object] | str, alias: str | None, *args: object):
        super().__init__(getattr(function, "__name__", function), alias)

    def __str__(self) -> str:
        name, alias = self.args
        return f"{alias or name} works on an NDArray, but not on a Symbol, which has no values"


@register_error
class NotSupportedForSparseNDArray(MXNetError):
    """Raised by what only a dense array can do, when it is asked of a sparse one."""

    def __init__(self, function: Callable[..., object] | str, alias: str | None, *args: object):
        super().__init__(getattr(function, "__name__", function), alias)

    def __str__(self) -> str:
        function, alias = self.args
        return f"{alias or function} needs a dense array, which tostype('default') gives"


def data_dir_default() -> str:
    """The folder .mxnet in the user's home."""
    return str(Path.home() / ".mxnet")


def data_dir() -> str:
    """Where downloaded data sets and models are kept: $MXNET_HOME, or else ~/.mxnet."""
    return os.environ.get("MXNET_HOME") or data_dir_default()


class classproperty:
    """A decorator for a read-only property of a class."""

    def __init__(self, func: Callable[[Any], Any]) -> None:
        self._getter = getattr(func, "__func__", func)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self._getter(owner or type(instance))


def with_metaclass(meta: type, *bases: type) -> Any:
    """A class to derive from, in order to get these bases and this metaclass."""
    return type.__new__(meta, "WithMetaclass", bases, {})


def _as_list(obj: Any) -> Any:
    """A list or a tuple as it is, and anything else in a list of one."""
    return obj if isinstance(obj, list | tuple) else [obj]


@functools.cache
def _library() -> ctypes.CDLL:
    # A PyDLL keeps the GIL, which guards tapes, symbols' nodes and operators written in Python.
    # The library lets go of it by itself whenever it waits.
    library = ctypes.PyDLL(os.fsdecode(_core.library_name()), os.RTLD_NOLOAD)
    library.MXGetLastError.restype = ctypes.c_char_p
    return library


if TYPE_CHECKING:
    _LIB: ctypes.CDLL
else:

    def __getattr__(name: str) -> ctypes.CDLL:
        if name != "_LIB":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, _library())


def check_call(ret: int) -> None:
    """Raises MXNetError, with the library's message, unless a function of `_LIB` returned 0."""
    if ret == 0:
        return
    message = _library().MXGetLastError().decode(errors="backslashreplace")
    # Ctrl-C ends a wait, but only its traceback can cross the C API.
    if message.rstrip(": \n").rpartition("\n")[2] == "KeyboardInterrupt":
        raise KeyboardInterrupt
    raise MXNetError(message)


def _handle_to(owner: object, address: int) -> ctypes.c_void_p:
    """A handle that keeps its owner alive, so that a temporary's handle is safe to pass."""
    handle = ctypes.c_void_p(address)
    vars(handle)["_owner"] = owner
    return handle


class _HandleProperty:
    """Unlike a property, it gives way to an attribute of the same name that a subclass sets."""

    def __init__(self, getter: Callable[[Any], ctypes.c_void_p]) -> None:
        self._getter = getter
        self.__doc__ = getter.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else self._getter(instance)


def _address_in(handle: ctypes.c_void_p) -> int:
    if handle.value is None:
        raise ValueError("the handle is null")
    return handle.value


def c_handle_array(objs: Iterable[Any]) -> Any:
    """A C array of the handles of arrays, symbols or the like. It keeps the objects alive."""
    handles = [obj.handle for obj in objs]
    array = c_array(ctypes.c_void_p, handles)
    array._handles = handles
    return array


def py_str(x: bytes) -> str:
    """Decodes a C string."""
    return x.decode()


def c_str(string: str) -> ctypes.c_char_p:
    """A C string with this text, in UTF-8."""
    return ctypes.c_char_p(string.encode())


def c_array(ctype: Any, values: Sequence[Any]) -> Any:
    """A new C array of these values."""
    return (ctype * len(values))(*values)


def c_str_array(strings: Sequence[str]) -> Any:
    """A C array of C strings."""
    return c_array(ctypes.c_char_p, [string.encode() for string in strings])


def c_array_buf(ctype: Any, buf: Any) -> Any:
    """A C array that shares the memory of `buf`, such as an `array.array`."""
    return (ctype * len(buf)).from_buffer(buf)


def ctypes2buffer(cptr: Any, length: int) -> bytearray:
    """A copy of the bytes that a C pointer points to."""
    return bytearray(ctypes.string_at(cptr, length))


def ctypes2numpy_shared(cptr: Any, shape: Sequence[int]) -> np.ndarray:
    """A NumPy array that shares the memory that a C pointer points to."""
    return np.ctypeslib.as_array(cptr, tuple(shape))
