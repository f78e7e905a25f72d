"""MXNet's interface to mixed precision: one policy for the process, and a scaler for a Trainer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ... import _core, autograd
from ...ndarray import NDArray
from ...ndarray._arguments import listed, widened
from ...ndarray._dtypes import BFLOAT16
from ._conversion import (
    convert_bucketing_module,
    convert_hybrid_block,
    convert_model,
    convert_symbol,
)
from ._policy import Conditions, Names, half_name, list_for, make_casts
from ._scaling import Scaling
from .lists import symbol_bf16
from .loss_scaler import LossScaler

if TYPE_CHECKING:
    from ...gluon import Trainer

__all__ = [
    "bfloat16",
    "convert_bucketing_module",
    "convert_hybrid_block",
    "convert_model",
    "convert_symbol",
    "init",
    "init_trainer",
    "list_conditional_fp32_ops",
    "list_fp32_ops",
    "list_loss_output_functions",
    "list_lp16_fp32_ops",
    "list_lp16_ops",
    "list_lp16_use_fp32_params",
    "list_widest_type_cast",
    "scale_loss",
    "unscale",
]

bfloat16 = BFLOAT16

_amp_initialized = False  # Other projects read it.


def init(
    target_dtype: Any = "float16",
    target_precision_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    fp32_ops: Names = None,
) -> None:
    """From now on, every thread runs in mixed precision wherever no `autocast` says otherwise.

    `target_precision_ops` replaces the list of operators that run in 16 bits. `fp32_ops` adds to
    those that run in float32, and so does `conditional_fp32_ops`, as (operator, parameter, values).
    """
    global _amp_initialized
    casts = make_casts(target_dtype, target_precision_ops, conditional_fp32_ops, fp32_ops)
    _core.amp.set_for_process(casts)
    _amp_initialized = True


def init_trainer(optimizer_or_trainer: Trainer, loss_scaler: LossScaler | None = None) -> None:
    """Has the trainer skip the steps whose gradients overflow, and readies it for `scale_loss`.

    Without a `loss_scaler`, it gets one with MXNet's rule, and `init` must have been called.
    """
    trainer = _checked_trainer(optimizer_or_trainer)
    if loss_scaler is None and not _amp_initialized:
        raise AssertionError("call amp.init() before init_trainer, or give it a loss_scaler")
    if loss_scaler is not None and not isinstance(loss_scaler, LossScaler):
        raise TypeError(f"loss_scaler must be a LossScaler, got {type(loss_scaler).__name__}")
    store = trainer._kvstore_params["kvstore"]
    if trainer._compression_params or getattr(store, "_compression", None):
        raise ValueError("gradient compression would hide overflows, so it cannot scale losses")
    if trainer._amp_scaling is None:
        trainer._amp_original_scale = trainer._scale
        trainer._amp_scaling = Scaling()
    trainer._amp_loss_scaler = loss_scaler or LossScaler()


@contextmanager
def scale_loss(loss: NDArray | Sequence[NDArray], optimizer_or_trainer: Trainer) -> Iterator[Any]:
    """Gives the loss, or a list of them, times the scale, which the next step then divides by."""
    trainer = _scaling_trainer(optimizer_or_trainer)
    losses = listed(loss)
    if not isinstance(losses, list | tuple) or not all(isinstance(one, NDArray) for one in losses):
        raise TypeError(f"the loss must be an array or a list of them, got {type(loss).__name__}")
    scale = trainer._amp_scaling.scale(trainer)
    with autograd.record(autograd.is_training()):
        scaled = [widened(one) * scale for one in losses]
    yield scaled[0] if isinstance(loss, NDArray) else scaled


def unscale(optimizer_or_trainer: Trainer) -> None:
    """Divides the gradients by the scale now, so that they can be clipped before the step."""
    trainer = _scaling_trainer(optimizer_or_trainer)
    trainer._amp_scaling.unscale(trainer)


def _checked_trainer(trainer: Any) -> Any:
    from ...gluon import Trainer  # Gluon is loaded on first use.

    if not isinstance(trainer, Trainer):
        raise TypeError(f"loss scaling needs a gluon.Trainer, got {type(trainer).__name__}")
    return trainer


def _scaling_trainer(trainer: Any) -> Any:
    if _checked_trainer(trainer)._amp_scaling is None:
        raise AssertionError("the trainer does not scale losses; call amp.init_trainer on it first")
    return trainer


def list_lp16_ops(target_dtype: Any) -> Any:
    """The operators that run in 16 bits."""
    return list_for(target_dtype, "LP16_FUNCS")


def list_fp32_ops(target_dtype: Any) -> Any:
    """The operators that run in float32."""
    return list_for(target_dtype, "FP32_FUNCS")


def list_lp16_fp32_ops(target_dtype: Any) -> Any:
    """The operators that run in the dtype of their data."""
    return list_for(target_dtype, "LP16_FP32_FUNCS")


def list_conditional_fp32_ops(target_dtype: Any) -> Any:
    """The calls that run in float32 because of a parameter, as (operator, parameter, values)."""
    return list_for(target_dtype, "CONDITIONAL_FP32_FUNCS")


def list_widest_type_cast(target_dtype: Any) -> Any:
    """The operators whose inputs are widened until they agree."""
    return list_for(target_dtype, "WIDEST_TYPE_CASTS")


def list_loss_output_functions(target_dtype: Any) -> Any:
    """The operators that make or apply gradients by themselves, and so suspend loss scaling."""
    return list_for(target_dtype, "LOSS_OUTPUT_FUNCTIONS")


def list_lp16_use_fp32_params(target_dtype: Any) -> dict[str, list[str]] | None:
    """By operator, the inputs that stay float32 beside bfloat16 data. None for float16."""
    return symbol_bf16.BF16_USE_FP32_PARAMS if half_name(target_dtype) == "bfloat16" else None
