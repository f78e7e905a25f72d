"""The peak memory of one rank on the CPU, as a sum of what it holds."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from typing import Any

from .. import ndarray as nd
from ..optimizer import Optimizer
from .model import FLOAT32_BYTES, Model, Variable
from .pool import Pool
from .units import planned

BITS = {"float32": 32, "float16": 16, "bfloat16": 16, "int8": 8, "int4": 4}
TRAINABLE = ("float32", "float16", "bfloat16")


@dataclass(frozen=True)
class Estimate:
    """In bytes."""

    weights: int = 0
    gradients: int = 0
    optimizer: int = 0  # With the float32 masters of 16-bit weights.
    activations: int = 0  # The batch, the outputs, and what the backward pass needs.
    working: int = 0  # Temporary values, scratch, packed weights, and what the pool keeps.

    @property
    def peak(self) -> int:
        return sum(astuple(self))


def for_inference(model: Model, dtype: str = "float32") -> Estimate:
    """For a hybridized or bound network whose parameters have no gradients."""
    graph, variables = model.in_dtype(dtype)
    footprint, pool = planned(graph, variables, is_train=False).footprint, Pool()
    for blocks in footprint.forward:
        pool.borrow(blocks)
    return Estimate(
        weights=_bytes(each for each in variables if not each.is_data),
        activations=_bytes(each for each in variables if each.is_data) + sum(footprint.outputs),
        working=pool.peak + footprint.packed,
    )


def for_training(
    model: Model, optimizer: Optimizer, dtype: str = "float32", ranks: int = 1, stage: int = 0
) -> Estimate:
    """For a hybridized or bound network, at a stage of ZeRO."""
    # Here, since every command imports this module, and that one imports Gluon.
    from .rehearsal import Rehearsal

    graph, variables = model.in_dtype(dtype)
    states = _states_of(optimizer)
    rehearsal = Rehearsal(graph, variables, states, ranks, stage)
    trained = [each for each in variables if each.is_trained]
    halves = [each for each in trained if each.itemsize < FLOAT32_BYTES]
    values = sum(each.size for each in trained) * sum(states) + sum(each.size for each in halves)

    def split(size: float, from_stage: int) -> int:
        return math.ceil(size / ranks if stage >= from_stage else size)

    # Stage 3 makes 16-bit weights from their masters whenever it needs them.
    kept = _bytes(trained) - (_bytes(halves) if stage == 3 else 0)
    held = Estimate(
        weights=_bytes(e for e in variables if not (e.is_data or e.is_trained)) + split(kept, 3),
        gradients=split(_bytes(trained), 2),
        optimizer=split(values * FLOAT32_BYTES, 1),
        activations=_bytes(each for each in variables if each.is_data)
        + sum(unit.footprint.saved + sum(unit.footprint.outputs) for unit in rehearsal.units),
    )
    return replace(held, working=max(rehearsal.peak() - held.peak, 0))


def _bytes(variables: Iterable[Variable]) -> int:
    return sum(each.bytes for each in variables)


def _states_of(optimizer: Optimizer) -> list[float]:
    """The size of each array in a weight's state, relative to the weight's."""
    weight = nd.zeros((1, 1024))

    def sizes(state: Any) -> list[float]:
        if isinstance(state, list | tuple):
            return [size for part in state for size in sizes(part)]
        return [state.size / weight.size] if isinstance(state, nd.NDArray) else []

    return sizes(copy.deepcopy(optimizer).create_state(0, weight))
