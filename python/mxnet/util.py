"""Small helpers: the environment, the GPUs, and the switches for NumPy's semantics."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from . import _core, config
from ._ufunc_options import (  # noqa: F401
    np_ufunc_legal_option,
    wrap_np_binary_func,
    wrap_np_unary_func,
)
from .context import Context, gpu_memory_info, num_gpus

_Function = TypeVar("_Function", bound=Callable[..., Any])


def getenv(name: str) -> str | None:
    """The value of an environment variable, or None."""
    return os.environ.get(name)


def setenv(name: str, value: str | None) -> None:
    """Sets an environment variable, or with None removes it.

    If it names one of the library's settings that can change while running, that follows.
    """
    for setting in config.settings():
        if setting.name == name and not setting.fixed_at_start:
            config.set(name, value or setting.default)
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def set_module(module: str | None) -> Callable[[_Function], _Function]:
    """Makes a decorator that has a function or a class say that it comes from `module`."""

    def decorate(function: _Function) -> _Function:
        if module is not None:
            function.__module__ = module
        return function

    return decorate


def get_gpu_count() -> int:
    """How many GPUs the library can use."""
    return num_gpus()


def get_gpu_memory(gpu_dev_id: int) -> tuple[int, int]:
    """The free and the total bytes of a GPU."""
    return gpu_memory_info(gpu_dev_id)


def get_cuda_compute_capability(ctx: Context) -> int:
    """Of a GPU, such as 90 for 9.0."""
    if ctx.device_type != "gpu":
        raise ValueError(f"got {ctx}; expected a GPU")
    return _core.gpu_capability(ctx.device_id)


class _Semantics(threading.local):
    shape = False
    array = False


_semantics = _Semantics()


def is_np_shape() -> bool:
    """Whether a size of 0 means empty, as in NumPy, instead of unknown."""
    return _semantics.shape


def is_np_array() -> bool:
    """Whether Gluon makes arrays of `mx.np` instead of `mx.nd`."""
    return _semantics.array


def set_np_shape(active: bool) -> bool:
    """Turns NumPy's meaning of shapes on or off, and returns how it was."""
    before, _semantics.shape = _semantics.shape, bool(active)
    return before


def set_np(shape: bool = True, array: bool = True) -> None:
    """Turns NumPy's meaning of shapes, and its arrays, on or off."""
    if array and not shape:
        raise ValueError("the arrays of mx.np need NumPy's meaning of shapes")
    set_np_shape(shape)
    _semantics.array = bool(array)


def reset_np() -> None:
    """Turns NumPy's semantics off."""
    set_np(shape=False, array=False)


@contextlib.contextmanager
def _switched(name: str, active: bool) -> Iterator[None]:
    before = getattr(_semantics, name)
    setattr(_semantics, name, bool(active))
    try:
        yield
    finally:
        setattr(_semantics, name, before)


def np_shape(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A scope with or without NumPy's meaning of shapes."""
    return _switched("shape", active)


def np_array(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """A scope with or without the arrays of `mx.np`."""
    return _switched("array", active)


def use_np(func: _Function) -> _Function:
    """Marks a function or a class as needing NumPy's semantics."""
    if isinstance(func, type):
        func.__init__ = use_np(func.__init__)  # type: ignore[misc]
        return func

    @functools.wraps(func)
    def in_numpy_mode(*args: Any, **kwargs: Any) -> Any:
        with np_shape(), np_array():
            return func(*args, **kwargs)

    return cast(_Function, in_numpy_mode)


def use_np_shape(func: _Function) -> _Function:
    """As `use_np`, for what needs only NumPy's meaning of shapes."""
    return use_np(func)


def use_np_array(func: _Function) -> _Function:
    """As `use_np`, for what needs only the arrays of `mx.np`."""
    return use_np(func)
