"""Makes the objects that a configuration describes."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from ..contrib.amp import LossScaler
from ..lr_scheduler import LRScheduler
from ..optimizer import NAG, SGD, Optimizer
from . import _schedules
from ._config import AUTO
from ._optimizers import AdamW, BoundedLAMB, CoupledAdaGrad, Lion
from ._settings import Settings
from ._zero import Options

_OPTIMIZERS: dict[str, Callable[..., Optimizer]] = {
    "adam": AdamW,
    "adamw": AdamW,
    "lamb": BoundedLAMB,
    "lion": Lion,
    "adagrad": CoupledAdaGrad,
    "sgd": lambda nesterov=False, **options: (NAG if nesterov else SGD)(**options),
}
_ARGUMENTS = {
    "lr": "learning_rate",
    "weight_decay": "wd",
    "eps": "epsilon",
    "adam_w_mode": "decoupled",
}
_TUNING = (
    "reduce_bucket_size",
    "allgather_bucket_size",
    "overlap_comm",
    "sub_group_size",
    "stage3_prefetch_bucket_size",
    "stage3_max_live_parameters",
    "stage3_param_persistence_threshold",
)
_SCHEDULES = {
    schedule.__name__.lower(): schedule
    for schedule in (
        _schedules.WarmupLR,
        _schedules.WarmupDecayLR,
        _schedules.WarmupCosineLR,
        _schedules.OneCycle,
        _schedules.LRRangeTest,
    )
}


def loss_scaler(settings: Settings) -> LossScaler | None:
    if settings.mixed_precision != "fp16":
        return None
    if settings.config is None:
        return LossScaler()
    keys = settings.config.get("fp16", {})
    return LossScaler.deepspeed(**{key: value for key, value in keys.items() if key != "enabled"})


def zero_options(settings: Settings) -> Options:
    section = (settings.config or {}).get("zero_optimization", {})
    options = {
        key.removeprefix("stage3_"): section[key]
        for key in _TUNING
        if section.get(key, AUTO) != AUTO
    }
    offloaded = {
        key
        for key in ("offload_optimizer", "offload_param")
        if section.get(key, {}).get("device") == "cpu"
    }
    if offloaded and settings.zero_stage == 0:
        raise ValueError(f"zero_optimization.{min(offloaded)} is not supported at stage 0")
    if "offload_param" in offloaded and (settings.zero_stage < 3 or len(offloaded) < 2):
        raise ValueError("zero_optimization.offload_param needs stage 3 and offload_optimizer")
    return Options(
        stage=settings.zero_stage,
        dtype=settings.dtype if settings.narrow_weights else None,
        offload_optimizer=bool(offloaded),
        pin_memory=any(section[key].get("pin_memory") for key in offloaded),
        **options,
    )


def optimizer_for(config: Mapping[str, Any], own: Optimizer) -> Optimizer:
    """Returns what to use in place of a Trainer's `own` optimizer, whose values "auto" takes."""
    optimizer = _optimizer(config["optimizer"], own) if "optimizer" in config else own
    if "scheduler" in config:
        optimizer.lr_scheduler = _schedule(config["scheduler"], optimizer)
    return optimizer


def _params(name: str, section: Mapping[str, Any], known: Mapping[str, Any]) -> dict[str, Any]:
    params = dict(section.get("params", {}))
    for key, value in params.items():
        if value == AUTO:
            if known[key] is None:
                raise ValueError(
                    f'{name}.params.{key} is "auto", but the Trainer\'s {name} has no such value'
                )
            params[key] = known[key]
    return params


def _base_rate(optimizer: Optimizer) -> float:
    return optimizer.lr if optimizer.lr_scheduler is None else optimizer.lr_scheduler.base_lr


def _optimizer(section: Mapping[str, Any], own: Optimizer) -> Optimizer:
    held = vars(own)
    known = {
        "lr": _base_rate(own),
        "weight_decay": own.wd,
        "betas": (held["beta1"], held["beta2"]) if "beta2" in held else None,
        "eps": held.get("epsilon", held.get("float_stable_eps")),
        "momentum": held.get("momentum"),
    }
    params = _params("optimizer", section, known)
    options = {_ARGUMENTS.get(key, key): value for key, value in params.items()}
    if "betas" in options:
        options["beta1"], options["beta2"] = options.pop("betas")
    if section["type"] != "lamb":
        options.pop("bias_correction", None)  # It can only be true.
    optimizer = _OPTIMIZERS[section["type"]](
        rescale_grad=own.rescale_grad,
        clip_gradient=own.clip_gradient,
        begin_num_update=own.num_update,
        multi_precision=own.multi_precision,
        **options,
    )
    if own.lr_scheduler is not None and params.get("lr", known["lr"]) != known["lr"]:
        raise ValueError(
            f"optimizer.params.lr is {params['lr']}, but the Trainer's schedule starts from "
            f'{known["lr"]}; make it "auto"'
        )
    optimizer.lr_scheduler = own.lr_scheduler
    if not section["type"].startswith(type(own).__name__.lower()):
        warnings.warn(
            f"the configuration's {section['type']} replaces the Trainer's {type(own).__name__}",
            stacklevel=2,
        )
    return optimizer


def _schedule(section: Mapping[str, Any], optimizer: Optimizer) -> LRScheduler:
    own, rate = optimizer.lr_scheduler, _base_rate(optimizer)
    known = {
        "warmup_min_lr": getattr(own, "warmup_begin_lr", 0.0),
        "warmup_max_lr": rate,
        "warmup_num_steps": getattr(own, "warmup_steps", None),
        "total_num_steps": getattr(own, "max_update", None),
    }
    params = _params("scheduler", section, known)
    schedule = _SCHEDULES[section["type"]]
    if schedule is _schedules.WarmupCosineLR:
        params["base_lr"] = rate
    for key, argument in inspect.signature(schedule).parameters.items():
        if argument.default is argument.empty and key not in params:
            raise ValueError(f"{schedule.__name__} needs scheduler.params.{key}")
    try:
        return schedule(**params)
    except ValueError:
        raise ValueError("scheduler.params.warmup_min_lr exceeds warmup_max_lr") from None
