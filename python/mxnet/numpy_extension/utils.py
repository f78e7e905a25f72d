"""Saving and loading the arrays of `mx.np`."""

from typing import Any

from .. import ndarray as nd
from .._kinds import as_numpy
from .._modes import np_shape
from ..ndarray.utils import Path

__all__ = ["load", "save"]


def save(file: Path, arr: Any) -> None:
    """As `mx.nd.save`, in the form that MXNet's `npx.load` reads."""
    with np_shape():
        nd.save(file, arr)


def load(file: Path) -> Any:
    """As `mx.nd.load`, but gives arrays of `mx.np`, whichever kind was saved."""
    return as_numpy(nd.load(file))
