"""Reads a DeepSpeed-style configuration, and refuses whatever would not be honoured."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

from .._files import AnyPath, read_bytes, shown

AUTO = "auto"
ConfigSource = AnyPath | Mapping[str, Any]


class Kind(NamedTuple):
    """What a key's value may be."""

    expected: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any] = lambda value: value
    may_be_auto: bool = False

    def checked(self, name: str, value: Any) -> Any:
        if not self.accepts(value):
            raise ValueError(f"{name} is {value!r}; expected {self.expected}")
        return self.convert(value)


def _is_number(value: Any, least: float = 0, below: float = math.inf) -> bool:
    try:
        is_real = isinstance(value, Real) and not isinstance(value, bool)
        return is_real and least <= float(value) < below
    except OverflowError:  # JSON's integers have any number of digits.
        return False


def whole(least: int, below: float = math.inf) -> Kind:
    expected = f"at least {least}" if below == math.inf else f"{least} to {below - 1}"
    # Sizes are often written as 5e8.
    return Kind(
        f"a whole number, {expected}", lambda x: _is_number(x, least, below) and x % 1 == 0, int
    )


def one_of(*values: Any) -> Kind:
    def accepts(given: Any) -> bool:
        return any(type(given) is type(value) and given == value for value in values)

    return Kind(" or ".join(map(json.dumps, values)), accepts)


def _only(value: Any) -> Kind:
    """For a key that may state what happens anyway."""
    kind = one_of(value)
    return kind._replace(expected=f"{kind.expected}, as nothing else is supported")


def _auto(kind: Kind) -> Kind:
    return kind._replace(may_be_auto=True)


FLAG = one_of(True, False)
NUMBER = Kind("a number, at least 0", _is_number, float)
STAGE = whole(0, 4)
_FRACTION = Kind("a number from 0 to below 1", lambda x: _is_number(x, 0, 1), float)
_BETAS = Kind(
    "two numbers from 0 to below 1",
    lambda x: isinstance(x, list | tuple) and len(x) == 2 and all(map(_FRACTION.accepts, x)),
    tuple,
)

_RATE = {"lr": _auto(NUMBER), "weight_decay": _auto(NUMBER)}
_ADAM = _RATE | {"betas": _auto(_BETAS), "eps": _auto(NUMBER)}
_WARMUP = {"warmup_num_steps": _auto(whole(0)), "warmup_type": one_of("log", "linear")}
_WARMUP_RATES = _WARMUP | {"warmup_min_lr": _auto(NUMBER), "warmup_max_lr": _auto(NUMBER)}
_OFFLOAD = {"device": one_of("none", "cpu"), "pin_memory": FLAG}
_TOTAL = {"total_num_steps": _auto(whole(1))}

# For the sections of the form {type, params}, each type's params.
_TYPES: dict[str, dict[str, dict[str, Kind]]] = {
    "optimizer": {
        "Adam": _ADAM | {"adam_w_mode": FLAG, "bias_correction": _only(True)},
        "AdamW": _ADAM | {"bias_correction": _only(True)},
        "Lamb": _ADAM | {"bias_correction": FLAG, "min_coeff": NUMBER, "max_coeff": NUMBER},
        "Lion": _RATE | {"betas": _auto(_BETAS)},
        "Adagrad": _RATE | {"eps": _auto(NUMBER)},
        "SGD": _RATE | {"momentum": _auto(_FRACTION), "nesterov": FLAG},
    },
    "scheduler": {
        "WarmupLR": _WARMUP_RATES,
        "WarmupDecayLR": _WARMUP_RATES | _TOTAL,
        "WarmupCosineLR": _WARMUP
        | _TOTAL
        | {"warmup_min_ratio": _FRACTION, "cos_min_ratio": NUMBER},
        "OneCycle": {
            "cycle_min_lr": NUMBER,
            "cycle_max_lr": NUMBER,
            "cycle_first_step_size": whole(1),
            "cycle_second_step_size": whole(1),
            "decay_lr_rate": NUMBER,
            "decay_step_size": whole(0),
            "cycle_momentum": FLAG,
            "cycle_min_mom": _FRACTION,
            "cycle_max_mom": _FRACTION,
        },
        "LRRangeTest": {
            "lr_range_test_min_lr": NUMBER,
            "lr_range_test_step_size": whole(1),
            "lr_range_test_step_rate": NUMBER,
            "lr_range_test_staircase": FLAG,
        },
    },
}

_KEYS: dict[str, Any] = {
    "train_batch_size": _auto(whole(1)),
    "train_micro_batch_size_per_gpu": _auto(whole(1)),
    "gradient_accumulation_steps": _auto(whole(1)),
    "gradient_clipping": _auto(NUMBER),
    "steps_per_print": Kind(
        "a whole number, at least 1, or Infinity", lambda x: x == math.inf or whole(1).accepts(x)
    ),
    "wall_clock_breakdown": _only(False),
    "memory_breakdown": _only(False),
    "dump_state": _only(False),
    "prescale_gradients": _only(False),
    "sparse_gradients": _only(False),
    "fp16": {
        "enabled": _auto(FLAG),
        "loss_scale": NUMBER,
        "initial_scale_power": whole(0, 128),
        "loss_scale_window": whole(1),
        "hysteresis": whole(1),
        "consecutive_hysteresis": FLAG,
        "min_loss_scale": Kind("a number above 0", lambda x: _is_number(x) and x > 0, float),
    },
    "bf16": {"enabled": _auto(FLAG)},
    "zero_optimization": {
        "stage": _auto(STAGE),
        "reduce_bucket_size": _auto(whole(1)),
        "allgather_bucket_size": _auto(whole(1)),
        "overlap_comm": FLAG,
        "reduce_scatter": _only(True),
        "contiguous_gradients": _only(True),
        "round_robin_gradients": _only(False),
        "cpu_offload": _only(False),
        "sub_group_size": _auto(whole(1)),
        "stage3_max_live_parameters": _auto(whole(0)),
        # Weights are freed after each use, which is within any such bound.
        "stage3_max_reuse_distance": _auto(whole(0)),
        "allgather_partitions": _only(True),
        "stage3_prefetch_bucket_size": _auto(whole(0)),
        "stage3_param_persistence_threshold": _auto(whole(0)),
        "stage3_gather_16bit_weights_on_model_save": _auto(FLAG),
        "offload_optimizer": _OFFLOAD,
        "offload_param": _OFFLOAD,
    },
    "activation_checkpointing": {
        "partition_activations": _only(False),
        "cpu_checkpointing": _only(False),
        "contiguous_memory_optimization": _only(False),
        "synchronize_checkpoint_boundary": _only(False),
        "profile": _only(False),
        "number_checkpoints": _only(None),
    },
}


def read_config(source: ConfigSource) -> dict[str, Any]:
    """Returns a checked copy of a dict, or of the JSON file at a path."""
    if not isinstance(source, Mapping | str | bytes | os.PathLike):
        raise TypeError(f"deepspeed_config must be a path or a dict, got {source!r}")
    title = "deepspeed_config" if isinstance(source, Mapping) else shown(source)
    try:
        given = source
        if not isinstance(source, Mapping):
            given = json.loads(read_bytes(source), object_pairs_hook=_without_repeats)
        unsupported: list[str] = []
        config = _section(given, _KEYS, "", unsupported)
        if unsupported:
            raise ValueError(f"not supported: {', '.join(unsupported)}")
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"{title} is not JSON: {error}") from None
    except ValueError as error:
        raise ValueError(f"{title}: {error}") from None
    return config


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found and found[key] != value:
            raise ValueError(f"{key} is given twice, as {found[key]!r} and as {value!r}")
        found[key] = value
    return found


def _section(
    given: Any, keys: Mapping[str, Any], path: str, unsupported: list[str]
) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise ValueError(f"{path or 'the whole'} is {given!r}; expected an object with keys")
    section: dict[str, Any] = {}
    for key, value in given.items():
        name = f"{path}.{key}" if path else str(key)
        kind = _typed_keys(name, value) if name in _TYPES else keys.get(key)
        if kind is None:
            unsupported.append(name)
        elif value is None:
            continue
        elif not isinstance(kind, Kind):
            section[key] = _section(value, kind, name, unsupported)
        elif kind.may_be_auto and value == AUTO:
            section[key] = AUTO
        else:
            section[key] = kind.checked(name, value)
    return section


def _typed_keys(name: str, given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        return {}
    for known, params in _TYPES[name].items():
        if known.lower() == str(given.get("type")).lower():
            return {"type": Kind(known, bool, str.lower), "params": params}
    raise ValueError(
        f"{name}.type is {given.get('type')!r}; expected one of {', '.join(_TYPES[name])}"
    )
