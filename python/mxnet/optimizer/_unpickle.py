"""Reads pickled optimizer states without letting the file choose what code runs."""

from __future__ import annotations

import io
import pickle
import sys
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from ..base import MXNetError
from ._base import Optimizer

# Instances of these classes, and of subclasses that the program has imported, may be loaded.
_TRUSTED_BASES = (
    ("mxnet.context", "Context"),
    ("mxnet.initializer", "Initializer"),
    ("mxnet.lr_scheduler", "LRScheduler"),
    ("mxnet.ndarray", "NDArray"),
    ("mxnet.optimizer", "Optimizer"),
    ("mxnet.symbol", "Symbol"),
)
_RENAMED_MODULES = {
    "__builtin__": "builtins",
    "copy_reg": "copyreg",
    "numpy.core.multiarray": "numpy._core.multiarray",
}

# Hashing a tuple goes through all of it by recursion, with no check of the stack.
_MAX_TUPLE_NESTING = 100
_MAX_TUPLE_ITEMS = 1 << 24
_TUPLE_CODES = (pickle.TUPLE, pickle.TUPLE1, pickle.TUPLE2, pickle.TUPLE3)


class _Discarded:
    """Stands in for an object that loading throws away."""


def _bytearray(content: bytes | str = b"", encoding: str = "latin-1") -> bytearray:
    # The real constructor would also take a size, and allocate it.
    return bytearray(_bytes(content, encoding) if isinstance(content, str) else memoryview(content))


def _bytes(text: str = "", encoding: str = "latin-1") -> bytes:
    if encoding not in ("latin1", "latin-1"):
        raise pickle.UnpicklingError(f"bytes cannot be spelled in the encoding {encoding!r}")
    return text.encode("latin-1")


def _new_object(klass: type, base: object, state: object) -> object:
    return object.__new__(klass)


def _numeric_dtype(code: str, *flags: bool) -> np.dtype[Any]:
    dtype = np.dtype(code, copy=True)
    if dtype.kind not in "biufc":
        raise pickle.UnpicklingError(f"NumPy data must be numbers, got dtype {dtype}")
    return dtype


def _numpy_scalar(dtype: np.dtype[Any], content: bytes | str) -> object:
    return np.frombuffer(_bytearray(content), dtype)[0]


_SUBSTITUTES: dict[tuple[str, str], object] = {
    ("_codecs", "encode"): _bytes,
    ("builtins", "bytearray"): _bytearray,
    ("builtins", "bytes"): _bytes,
    ("builtins", "frozenset"): frozenset,
    ("builtins", "object"): _Discarded,
    ("builtins", "set"): set,
    ("collections", "OrderedDict"): OrderedDict,
    ("copyreg", "_reconstructor"): _new_object,
    # Early Trainers saved their parameters inside the optimizer.
    ("mxnet.gluon.parameter", "Parameter"): _Discarded,
    ("numpy", "dtype"): _numeric_dtype,
    ("numpy", "ndarray"): _Discarded,
    ("numpy._core.multiarray", "_reconstruct"): lambda *_: np.empty(0),
    ("numpy._core.multiarray", "scalar"): _numpy_scalar,
}


def _imported(module: str, qualified_name: str) -> object:
    """Looks a name up without importing anything, since an import runs code."""
    found: object = sys.modules.get(module)
    for part in qualified_name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found


def _is_trusted(klass: type) -> bool:
    bases = (_imported(*base) for base in _TRUSTED_BASES)
    return (
        any(isinstance(base, type) and issubclass(klass, base) for base in bases)
        or issubclass(klass, np.number | np.bool_)
        or klass in Optimizer.opt_registry.values()
    )


# Only the unpickler written in Python lets a subclass watch state being applied.
class _Unpickler(pickle._Unpickler):
    stack: list[Any]
    read: Callable[[int], bytes]
    dispatch = dict(pickle._Unpickler.dispatch)  # noqa: RUF012

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, encoding="latin-1")
        self._size = len(stream.getbuffer())
        # By id: each tuple, which keeps that id its own, its nesting and all the items in it.
        self._tuples: dict[int, tuple[object, int, int]] = {}

    def find_class(self, module: str, name: str) -> Any:
        module = _RENAMED_MODULES.get(module, module)
        if (module, name) in _SUBSTITUTES:
            return _SUBSTITUTES[module, name]
        found = _imported(module, name)
        if isinstance(found, type) and _is_trusted(found):
            return found
        raise pickle.UnpicklingError(
            f"they refer to {module}.{name}, which is not a known class; if it is one that you "
            "trust, import it and give it to mxnet.optimizer.register first"
        )

    def _checked_build(self) -> None:
        target, state = self.stack[-2:]
        if isinstance(target, type | FunctionType):
            raise pickle.UnpicklingError(f"they try to alter {target.__name__}")
        # Past its version and byte order, a dtype's state could disguise numbers as pointers.
        if isinstance(target, np.dtype) and state[2:] != target.__reduce__()[2][2:]:
            raise pickle.UnpicklingError(f"they hold a damaged description of dtype {target}")
        pickle._Unpickler.dispatch[pickle.BUILD[0]](self)  # type: ignore[arg-type]

    dispatch[pickle.BUILD[0]] = _checked_build  # type: ignore[assignment]

    def _checked_bytearray(self) -> None:
        # The base class would allocate whatever size is claimed, before it reads.
        size = int.from_bytes(self.read(8), "little")
        if size > self._size or len(content := self.read(size)) < size:
            raise pickle.UnpicklingError(f"they are cut short: an array claims {size} bytes")
        self.stack.append(bytearray(content))

    dispatch[pickle.BYTEARRAY8[0]] = _checked_bytearray  # type: ignore[assignment]

    def _checked_tuple(self, code: bytes) -> None:
        pickle._Unpickler.dispatch[code[0]](self)  # type: ignore[arg-type]
        made = self.stack[-1]
        parts = [self._tuples.get(id(item), (item, 0, 1)) for item in made]
        nesting = 1 + max((part[1] for part in parts), default=0)
        items = 1 + sum(part[2] for part in parts)
        if nesting > _MAX_TUPLE_NESTING:
            raise pickle.UnpicklingError(
                f"tuples are nested too deeply; the limit is {_MAX_TUPLE_NESTING}"
            )
        if items > _MAX_TUPLE_ITEMS:
            raise pickle.UnpicklingError(
                f"a tuple holds too many items; the limit is {_MAX_TUPLE_ITEMS}"
            )
        self._tuples[id(made)] = made, nesting, items


for _code in _TUPLE_CODES:
    _Unpickler.dispatch[_code[0]] = partial(_Unpickler._checked_tuple, code=_code)


def restricted_loads(data: bytes) -> object:
    """Unpickles plain data and trusted classes. Anything else raises MXNetError."""
    stream = io.BytesIO(data)
    try:
        return _Unpickler(stream).load()
    except pickle.UnpicklingError as error:
        raise MXNetError(f"cannot load the optimizer states: {error}") from error
    except Exception as error:  # A damaged pickle can fail in any way at all.
        raise MXNetError(
            f"cannot load the optimizer states: they are cut short, damaged or not a pickle "
            f"(at byte {stream.tell()} of {len(data)}: {error!r})"
        ) from error
