"""Checkpoints that hold each gate's weights apart, for fused and unfused cells alike."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import symbol as sym
from .._recurrent import Step
from ..model import load_checkpoint, save_checkpoint
from ..ndarray import NDArray
from ..symbol import Symbol
from ._base import BaseRNNCell, Weights
from ._containers import pack_all, unpack_all

_Cells = BaseRNNCell | Sequence[BaseRNNCell]
_Prefix = str | os.PathLike[str]


def _listed(cells: _Cells) -> Sequence[BaseRNNCell]:
    return [cells] if isinstance(cells, BaseRNNCell) else cells


def rnn_unroll(
    cell: BaseRNNCell,
    length: int,
    inputs: Any = None,
    begin_state: Any = None,
    input_prefix: str = "",
    layout: str = "NTC",
) -> Step:
    """The old form of `cell.unroll`. Without `inputs`, each step gets a variable of its own."""
    warnings.warn("rnn_unroll is deprecated; use cell.unroll", stacklevel=2)
    if inputs is None:
        inputs = [sym.var(f"{input_prefix}t{i}_data") for i in range(length)]
    return cell.unroll(length, inputs, begin_state, layout)


def save_rnn_checkpoint(
    cells: _Cells,
    prefix: _Prefix,
    epoch: int,
    symbol: Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
) -> None:
    """As `mx.model.save_checkpoint`, with the weights of `cells` unpacked."""
    save_checkpoint(prefix, epoch, symbol, unpack_all(_listed(cells), arg_params), aux_params)


def load_rnn_checkpoint(
    cells: _Cells, prefix: _Prefix, epoch: int
) -> tuple[Symbol, Weights, Weights]:
    """As `mx.model.load_checkpoint`, with the weights packed for `cells`."""
    symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
    return symbol, pack_all(_listed(cells), arg_params), aux_params


def do_rnn_checkpoint(cells: _Cells, prefix: _Prefix, period: int = 1) -> Callable[..., None]:
    """Returns an `epoch_end_callback` that calls `save_rnn_checkpoint` every `period` epochs."""
    period = max(1, int(period))

    def save(iter_no: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (iter_no + 1) % period == 0:
            save_rnn_checkpoint(cells, prefix, iter_no + 1, sym, arg, aux)

    return save
