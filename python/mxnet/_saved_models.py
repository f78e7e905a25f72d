"""Saved models: a graph in PREFIX-symbol.json, and its parameters in PREFIX-EPOCH.params."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Mapping

from . import _files
from . import ndarray as nd
from . import symbol as sym
from ._files import shown
from .base import MXNetError
from .context import cpu
from .ndarray import NDArray
from .symbol import Symbol

Path = str | os.PathLike[str]
Params = dict[str, NDArray]


def symbol_path(prefix: Path) -> str:
    return f"{os.fspath(prefix)}-symbol.json"


def epoch_path(prefix: Path, epoch: int, extension: str = "params") -> str:
    return f"{os.fspath(prefix)}-{int(epoch):04d}.{extension}"


def params_to_write(prefix: Path, epoch: int, params_format: str) -> str:
    if params_format not in ("params", "safetensors"):
        raise ValueError(f"params_format is {params_format!r}; expected 'params' or 'safetensors'")
    path, usual = epoch_path(prefix, epoch, params_format), epoch_path(prefix, epoch)
    if path != usual and _files.exists(usual):
        warnings.warn(
            f"{shown(usual)} is there too, and loading by prefix prefers it to {shown(path)}",
            stacklevel=3,
        )
    return path


def params_to_read(prefix: Path, epoch: int) -> str:
    """The `.params` file, unless there is only one in another format."""
    paths = [epoch_path(prefix, epoch, ending) for ending in ("params", "safetensors", "npz")]
    try:
        return next(filter(_files.exists, paths), paths[0])
    except OSError:  # A server may let a file be read, and yet not say whether it is there.
        return paths[0]


def with_tags(arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]) -> Params:
    return {
        f"{tag}:{name}": array.as_in_context(cpu())
        for tag, params in (("arg", arg_params), ("aux", aux_params))
        for name, array in params.items()
    }


def untagged(name: str) -> str:
    """Drops the `arg:` or `aux:` that `with_tags` puts before a name."""
    return name[4:] if name.startswith(("arg:", "aux:")) else name


def write_params(
    path: Path, arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]
) -> None:
    nd.save(path, with_tags(arg_params, aux_params))


def read_params(path: Path) -> tuple[Params, Params]:
    arrays = nd.load(path)
    if arrays and not isinstance(arrays, dict):
        raise MXNetError(f"{shown(path)}: its arrays have no names; expected a checkpoint")
    tagged: dict[str, Params] = {"arg": {}, "aux": {}}
    for key, array in dict(arrays).items():
        tag, colon, name = key.partition(":")
        if not colon:
            raise ValueError(
                f"{shown(path)}: the name {key!r} lacks 'arg:' or 'aux:', so it is not a "
                "checkpoint; a file from save_parameters loads with a block's load_parameters"
            )
        if tag in tagged:
            tagged[tag][name] = array
    return tagged["arg"], tagged["aux"]


def save_checkpoint(
    prefix: Path,
    epoch: int,
    symbol: Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    remove_amp_cast: bool = True,
    *,
    params_format: str = "params",
) -> None:
    """Saves the parameters for `epoch`, and the symbol unless it is None.

    `params_format` is 'params' or 'safetensors', and is also the file's extension.
    """
    path = params_to_write(prefix, epoch, params_format)
    with _files.save_together():
        # The larger goes first, for S3, which cannot hold a file back.
        write_params(path, arg_params, aux_params)
        if symbol is not None:
            symbol.save(symbol_path(prefix), remove_amp_cast)
    logging.info('Saved checkpoint to "%s"', path)


def load_params(prefix: Path, epoch: int) -> tuple[Params, Params]:
    """Reads a checkpoint's arguments and auxiliary states, each as a dict by name."""
    return read_params(params_to_read(prefix, epoch))


def load_checkpoint(prefix: Path, epoch: int) -> tuple[Symbol, Params, Params]:
    """Reads a checkpoint's symbol, arguments and auxiliary states."""
    return sym.load(symbol_path(prefix)), *load_params(prefix, epoch)
