"""The peak memory of one rank on the CPU, as a sum of what it holds."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from .. import _core
from .. import ndarray as nd
from ..optimizer import Optimizer
from .model import Model, Variable

BITS = {"float32": 32, "float16": 16, "bfloat16": 16, "int8": 8, "int4": 4}
TRAINABLE = ("float32", "float16", "bfloat16")

_FLOAT32_BYTES = 4


@dataclass(frozen=True)
class Estimate:
    """In bytes."""

    weights: int = 0
    gradients: int = 0
    optimizer: int = 0  # With the float32 masters of 16-bit weights.
    activations: int = 0  # The batch, the outputs, and what the backward pass needs.
    working: int = 0  # Temporary values, the kernels' scratch, and packed weights.

    @property
    def peak(self) -> int:
        return sum(astuple(self))


def _for_calls(model: Model, dtype: str, is_train: bool) -> tuple[Estimate, list[Variable]]:
    """What running the graph takes, apart from gradients; and the parameters to be trained."""
    graph, variables = model.in_dtype(dtype)
    specs = [(each.shape, each.dtype, is_train and each.is_trained) for each in variables]
    footprint = _core.Footprint.of(graph, specs, is_train)
    batch = _bytes([each for each in variables if each.is_data])
    estimate = Estimate(
        weights=_bytes(variables) - batch,
        activations=batch + footprint.saved + footprint.outputs,
        working=footprint.working + footprint.packed,
    )
    return estimate, [each for each in variables if each.is_trained]


def for_inference(model: Model, dtype: str = "float32") -> Estimate:
    """For a hybridized or bound network whose parameters have no gradients."""
    return _for_calls(model, dtype, is_train=False)[0]


def for_training(
    model: Model, optimizer: Optimizer, dtype: str = "float32", ranks: int = 1, stage: int = 0
) -> Estimate:
    """For a hybridized or bound network, at a stage of ZeRO."""
    calls, trained = _for_calls(model, dtype, is_train=True)
    whole = _bytes(trained)
    values = sum(each.size for each in trained)
    masters = sum(each.size for each in trained if np.dtype(each.dtype).itemsize < _FLOAT32_BYTES)
    state = round((values * _states_per_value(optimizer) + masters) * _FLOAT32_BYTES)

    def split(size: int, from_stage: int) -> int:
        return -(-size // ranks) if stage >= from_stage else size

    return Estimate(
        weights=calls.weights - whole + split(whole, 3),
        gradients=split(whole, 2),
        optimizer=split(state, 1),
        activations=calls.activations,
        working=calls.working,
    )


def _bytes(variables: Sequence[Variable]) -> int:
    return sum(each.bytes for each in variables)


def _states_per_value(optimizer: Optimizer) -> float:
    """Asks the optimizer for the state of a small weight."""

    def count(state: Any) -> int:
        if isinstance(state, list | tuple):
            return sum(map(count, state))
        return state.size if isinstance(state, nd.NDArray) else 0

    weight = nd.zeros((1, 1024))
    return count(copy.deepcopy(optimizer).create_state(0, weight)) / weight.size
