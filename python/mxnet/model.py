"""Checkpoints: a graph in PREFIX-symbol.json, and its parameters in PREFIX-EPOCH.params."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping

from . import ndarray as nd
from . import symbol as sym
from .base import MXNetError
from .context import cpu
from .ndarray import NDArray
from .symbol import Symbol

__all__ = ["load_checkpoint", "load_params", "save_checkpoint"]

_Prefix = str | os.PathLike[str]
_Params = dict[str, NDArray]


def _symbol_path(prefix: _Prefix) -> str:
    return f"{os.fspath(prefix)}-symbol.json"


def _params_path(prefix: _Prefix, epoch: int) -> str:
    return f"{os.fspath(prefix)}-{int(epoch):04d}.params"


def save_checkpoint(
    prefix: _Prefix,
    epoch: int,
    symbol: Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    remove_amp_cast: bool = True,
) -> None:
    """Saves the parameters for `epoch`, and the symbol unless it is None."""
    arrays = {
        f"{tag}:{name}": array.as_in_context(cpu())
        for tag, params in (("arg", arg_params), ("aux", aux_params))
        for name, array in params.items()
    }
    path = _params_path(prefix, epoch)
    # The parameters go first: theirs is the save that may fail, and earlier epochs need the symbol.
    nd.save(path, arrays)
    if symbol is not None:
        symbol.save(_symbol_path(prefix), remove_amp_cast)
    logging.info('Saved checkpoint to "%s"', path)


def load_params(prefix: _Prefix, epoch: int) -> tuple[_Params, _Params]:
    """Reads a checkpoint's arguments and auxiliary states, each as a dict by name."""
    path = _params_path(prefix, epoch)
    arrays = nd.load(path)
    if arrays and not isinstance(arrays, dict):
        raise MXNetError(f"{path}: its arrays have no names; expected a checkpoint")
    tagged: dict[str, _Params] = {"arg": {}, "aux": {}}
    for key, array in dict(arrays).items():
        tag, colon, name = key.partition(":")
        if not colon:
            raise ValueError(
                f"{path}: the name {key!r} lacks 'arg:' or 'aux:', so it is not a checkpoint; "
                "a file from save_parameters loads with a block's load_parameters"
            )
        if tag in tagged:
            tagged[tag][name] = array
    return tagged["arg"], tagged["aux"]


def load_checkpoint(prefix: _Prefix, epoch: int) -> tuple[Symbol, _Params, _Params]:
    """Reads a checkpoint's symbol, arguments and auxiliary states."""
    return sym.load(_symbol_path(prefix)), *load_params(prefix, epoch)
