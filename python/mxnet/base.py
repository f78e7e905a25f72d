"""The error type and the few constants that the rest of the package shares."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Final

import numpy as np

from . import _core

if TYPE_CHECKING:  # The checker cannot see into the extension, and needs a class to derive from.

    class MXNetError(RuntimeError): ...

else:
    MXNetError = _core.MXNetError

string_types: Final = (str,)
integer_types: Final = (int, np.integer)
numeric_types: Final = (float, int, np.generic)
mx_real_t: Final = np.float32


class NotImplementedForSymbol(MXNetError):
    """Raised by what only an array can do, when it is asked of a symbol."""

    def __init__(self, function: Callable[..., object] | str, alias: str | None, *args: object):
        super().__init__(getattr(function, "__name__", function), alias)

    def __str__(self) -> str:
        name, alias = self.args
        return f"{alias or name} works on an NDArray, but not on a Symbol, which has no values"


def data_dir_default() -> str:
    return str(Path.home() / ".mxnet")


def data_dir() -> str:
    """Where downloaded data sets and models are kept: $MXNET_HOME, or else ~/.mxnet."""
    return os.environ.get("MXNET_HOME") or data_dir_default()
