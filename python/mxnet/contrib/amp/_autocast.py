"""The scope in which operators convert their inputs."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import Any


def autocast(dtype: Any) -> AbstractContextManager[None]:
    """A scope in which this thread's operators, hybridized or not, run in mixed precision.

    `dtype` is float16, bfloat16, or None for no conversions. Weights and their gradients keep their
    dtypes; results may be 16-bit. The backward pass follows the forward one, wherever it is called.
    """
    if dtype is not None:
        raise NotImplementedError("operators do not convert their inputs yet")
    return nullcontext()


def current_autocast() -> AbstractContextManager[None]:
    """A scope that brings back this thread's present conversions, to run a forward pass again."""
    return nullcontext()
