"""Small helpers: the environment, the GPUs, safe saving, and the switches for NumPy's semantics."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

from .. import _core, config
from .._files import atomic_write, save_together
from .._modes import (
    is_np_array,
    is_np_shape,
    np_array,
    np_shape,
    reset_np,
    set_np,
    set_np_shape,
    use_np,
    use_np_array,
    use_np_shape,
)
from ..context import Context, gpu_memory_info, num_gpus
from ._ufunc_options import (
    np_ufunc_legal_option,
    wrap_np_binary_func,
    wrap_np_unary_func,
)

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
