"""Where a test runs: its device, its environment and its retries."""

import contextlib
import functools
import os
import platform
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..context import Context, current_context, num_gpus
from ..runtime import Features
from ..util import getenv, setenv

__all__ = [
    "default_context", "default_dtype", "discard_stderr", "environment", "has_tvm_ops",
    "is_aarch64_run", "is_op_runnable", "list_gpus", "retry", "set_default_context",
]  # fmt: skip


def default_context() -> Context:
    """The context that the checks run in unless told otherwise: the current one."""
    return current_context()


def set_default_context(ctx: Context) -> None:
    """Makes `ctx` this thread's current context."""
    Context._default_ctx.value = ctx


def default_dtype() -> type[np.float32]:
    """The dtype of random inputs."""
    return np.float32


def list_gpus() -> range:
    """The numbers of the GPUs that the library can use."""
    return range(num_gpus())


def has_tvm_ops() -> bool:
    """Whether this build has operators compiled by TVM."""
    return Features().is_enabled("TVM_OP")


def is_op_runnable() -> bool:
    """Whether the current context can run operators."""
    context = current_context()
    return context.device_type != "gpu" or context.device_id in list_gpus()


def is_aarch64_run() -> bool:
    """Whether this is a 64-bit ARM machine."""
    return platform.machine() == "aarch64"


@contextlib.contextmanager
def environment(*args: Any) -> Iterator[None]:
    """Sets environment variables for a `with` statement, as `mx.util.setenv` does.

    It takes a name and a value, or a dict of them. A value of None removes the variable.
    """
    if not (len(args) == 2 or (len(args) == 1 and isinstance(args[0], dict))):
        raise ValueError(f"expected a name and a value, or a dict; got {args}")
    with contextlib.ExitStack() as restore:
        for name, value in [args] if len(args) == 2 else args[0].items():
            restore.callback(setenv, name, getenv(name))
            setenv(name, value)
        yield


@contextlib.contextmanager
def discard_stderr() -> Iterator[None]:
    """Drops what the process writes to its standard error during a `with` statement."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere, contextlib.redirect_stderr(nowhere):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def retry(n: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Makes a decorator that gives a test `n` tries at passing its assertions."""
    if n < 1:
        raise AssertionError(f"a test needs at least one try; got {n}")

    def decorate(test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def try_it(*args: Any, **kwargs: Any) -> Any:
            for _ in range(n - 1):
                with contextlib.suppress(AssertionError):
                    return test(*args, **kwargs)
            return test(*args, **kwargs)

        return try_it

    return decorate
