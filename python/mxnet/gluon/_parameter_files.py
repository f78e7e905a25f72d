"""Matches the arrays of a parameter file with parameters."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from .. import ndarray as nd
from .._files import shown
from ..base import MXNetError
from ..ndarray import NDArray
from ._parameter import Contexts, Parameter

FileName = str | os.PathLike[str]

_NAMES_SHOWN = 6


def brief_list(names: Iterable[str]) -> str:
    """Quotes the first few names, and counts the rest."""
    quoted = [repr(name) for name in names]
    hidden = len(quoted) - _NAMES_SHOWN
    return ", ".join(quoted[:_NAMES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")


def read_arrays(filename: FileName) -> dict[str, NDArray]:
    """Returns the named arrays of a file."""
    arrays = nd.load(os.fspath(filename))
    if arrays and not isinstance(arrays, dict):
        raise MXNetError(f"{shown(filename)} is not a parameter file: its arrays have no names")
    return dict(arrays)


def assign(
    params: Mapping[str, Parameter],
    arrays: Mapping[str, NDArray],
    source: str,
    *,
    ctx: Contexts,
    allow_missing: bool,
    ignore_extra: bool,
    cast_dtype: bool,
    dtype_source: str,
) -> None:
    """Gives each parameter the array of its name. After an error, none has changed."""
    source = shown(source)
    matches = [(params[name], array) for name, array in arrays.items() if name in params]
    # A shared parameter has several names, of which one is enough.
    found = {param for param, _ in matches}
    missing = [name for name, param in params.items() if param not in found]
    if missing and not allow_missing:
        raise AssertionError(
            f"{source} lacks {brief_list(missing)}; it has {brief_list(arrays) or 'no arrays'}. "
            "allow_missing=True would load the rest"
        )
    extra = [name for name in arrays if name not in params]
    if extra and not ignore_extra:
        raise UnexpectedArrayError(
            f"{source} has {brief_list(extra)}, for which there is no parameter among "
            f"{brief_list(params) or 'none'}. ignore_extra=True would load the rest"
        )
    for param, array in matches:
        try:
            param._check_loadable(array, ctx, cast_dtype, dtype_source)
        except AssertionError as error:
            raise AssertionError(f"cannot load {source}: {error}") from None
    for param, array in matches:
        param._load_init(array, ctx, cast_dtype, dtype_source)


class UnexpectedArrayError(AssertionError, ValueError):
    """MXNet raises one base or the other, depending on how the file names its arrays."""
