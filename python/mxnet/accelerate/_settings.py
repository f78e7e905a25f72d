"""Settles how to train, from the arguments, the launcher's variables and the configuration."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from ._config import AUTO, NUMBER, STAGE, ConfigSource, Kind, one_of, read_config, whole

_PRECISION = one_of("no", "fp16", "bf16")
_DTYPES = {"no": None, "fp16": "float16", "bf16": "bfloat16"}
_TRUTHS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_DEFAULT_CLIPPING = 1.0  # Of a configuration.

_TOTAL, _MICRO = "train_batch_size", "train_micro_batch_size_per_gpu"
_STEPS = "gradient_accumulation_steps"


@dataclass(frozen=True)
class Settings:
    mixed_precision: str
    accumulation_steps: int
    zero_stage: int
    # Whether the weights themselves are 16-bit under mixed precision, beside float32 masters.
    narrow_weights: bool
    gradient_clipping: float
    recompute: bool
    use_cpu: bool
    micro_batch_size: int | None
    config: dict[str, Any] | None

    @property
    def dtype(self) -> str | None:
        return _DTYPES[self.mixed_precision]


def settle(
    ranks: int,
    *,
    mixed_precision: str | None,
    accumulation_steps: int | None,
    zero_stage: int | None,
    gradient_clipping: float | None,
    recompute: bool | None,
    cpu: bool,
    source: ConfigSource | None,
) -> Settings:
    """An argument is None if it was not given. It must not contradict the configuration."""
    precision = _checked(_PRECISION, "mixed_precision", mixed_precision)
    precision = precision or _variable(_PRECISION, "ACCELERATE_MIXED_PRECISION")
    steps = _checked(whole(1), _STEPS, accumulation_steps)
    steps = _variable(whole(1), "ACCELERATE_GRADIENT_ACCUMULATION_STEPS") or steps
    stage = _checked(STAGE, "zero_stage", zero_stage)
    if stage is None:
        stage = _variable(STAGE, "ACCELERATE_DEEPSPEED_ZERO_STAGE")
    clipping = _checked(NUMBER, "gradient_clipping", gradient_clipping)
    if source is None:
        source = os.environ.get("ACCELERATE_DEEPSPEED_CONFIG_FILE") or None

    config = micro = None
    if source is not None:
        config = read_config(source)
        precision = _precision(config, precision)
        stage = (
            _agreed(
                config.get("zero_optimization", {}).get("stage"), stage, "zero_optimization.stage"
            )
            or 0
        )
        clipping = _agreed(config.get("gradient_clipping"), clipping, "gradient_clipping")
        clipping = _DEFAULT_CLIPPING if clipping is None else clipping
        micro, steps = _batch_sizes(config, _agreed(config.get(_STEPS), steps, _STEPS), ranks)
        if "activation_checkpointing" in config:
            recompute = _agreed(True, recompute, "activation_checkpointing")
    return Settings(
        mixed_precision=precision or "no",
        accumulation_steps=steps or 1,
        zero_stage=stage or 0,
        narrow_weights=stage is not None,
        gradient_clipping=clipping or 0.0,
        recompute=bool(recompute),
        use_cpu=cpu or _flag("ACCELERATE_USE_CPU"),
        micro_batch_size=micro,
        config=config,
    )


def _checked(kind: Kind, name: str, value: Any) -> Any:
    return None if value is None else kind.checked(name, value)


def _variable(kind: Kind, name: str) -> Any:
    text = os.environ.get(name, "").strip().lower()
    return _checked(kind, name, int(text) if text.isdecimal() else text or None)


def _flag(name: str) -> bool:
    text = os.environ.get(name, "").strip().lower() or "false"
    if text not in _TRUTHS:
        raise ValueError(f"{name} is {text!r}; expected true or false")
    return _TRUTHS[text]


def _agreed(configured: Any, asked: Any, key: str) -> Any:
    if configured in (None, AUTO):
        return asked
    if asked is not None and asked != configured:
        raise ValueError(
            f"the configuration's {key} is {configured!r}, but the program or its launcher asks "
            f"for {asked!r}; leave one of them out"
        )
    return configured


def _precision(config: dict[str, Any], asked: str | None) -> str | None:
    enabled = [
        name
        for name in ("fp16", "bf16")
        if _agreed(config.get(name, {}).get("enabled"), asked and asked == name, f"{name}.enabled")
    ]
    if len(enabled) > 1:
        raise ValueError("the configuration has both fp16.enabled and bf16.enabled")
    return enabled[0] if enabled else None


def _batch_sizes(config: dict[str, Any], steps: int | None, ranks: int) -> tuple[int | None, int]:
    """Returns a rank's batch size, unless that is left to the loader, and the steps."""
    if _TOTAL not in config and _MICRO not in config:
        raise ValueError(f'the configuration needs {_TOTAL} or {_MICRO}; either may be "auto"')
    total, micro = (
        None if config.get(key) == AUTO else config.get(key) for key in (_TOTAL, _MICRO)
    )
    if total is None:
        return micro, steps or 1
    steps = steps or (max(total // (micro * ranks), 1) if micro else 1)
    micro = micro or max(total // (steps * ranks), 1)
    if total != micro * steps * ranks:
        raise ValueError(
            f"{_TOTAL} is {total}, but must be {_MICRO} * {_STEPS} * the number of processes, "
            f"which is {micro} * {steps} * {ranks}"
        )
    return micro, steps
