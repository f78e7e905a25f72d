"""The training state as a checkpoint holds it: by name, and whole, however it was split.

The weights have the dtypes that the network was declared with. Each other array is named
`master/NAME`, `gradient/NAME` or `optimizer/NAME/NUMBER`. The counters say where the last go.
"""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...checkpoint import Checkpoint, CheckpointError, Piece, StoredArrays
from ...gluon._parameter import merge_shapes
from ...ndarray import NDArray
from ...optimizer import Optimizer, Updater
from .slots import Slot
from .updates import state_of

VERSION = 1

Arrays = dict[str, NDArray | Piece]


def _piece(slot: Slot, values: NDArray) -> NDArray | Piece:
    return values if slot.bucket is None else Piece(values, slot.start, slot.array.shape)


def _describe(state: Any, slot: Slot, stem: str, found: Arrays) -> Any:
    """Moves the arrays in a state to `found`, and returns its nesting as plain data."""
    if isinstance(state, NDArray):
        key = f"{stem}/{len(found)}"
        found[key] = _piece(slot, state)
        return {"array": len(found) - 1}
    if isinstance(state, dict):
        return {"dict": [[key, _describe(item, slot, stem, found)] for key, item in state.items()]}
    if isinstance(state, list | tuple):
        kind = "list" if isinstance(state, list) else "tuple"
        return {kind: [_describe(item, slot, stem, found) for item in state]}
    return {"value": state}


def _settings(optimizer: Optimizer) -> dict[str, Any]:
    """Its rates and its counters. Only the caller of an update knows the scale."""
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in vars(optimizer).items()
        if isinstance(value, numbers.Real | str | None)
        and name not in ("rescale_grad", "lr_scheduler")
        and (name != "lr" or optimizer.lr_scheduler is None)
    }


def collect(
    slots: Sequence[Slot], updater: Updater, with_gradients: Sequence[Slot], prefix: str
) -> tuple[Arrays, Arrays, dict[str, Any]]:
    """Returns the weights, the other arrays and the counters."""
    optimizer = updater.optimizer
    weights: Arrays = {}
    others: Arrays = {f"{prefix}gradient/{s.name}": _piece(s, s.gradient) for s in with_gradients}
    params = {}
    for slot in slots:
        weight = slot.weight
        weights[slot.name] = _piece(slot, weight.astype(slot.declared_dtype, copy=False))
        if np.dtype(weight.dtype).itemsize > np.dtype(slot.declared_dtype).itemsize:
            others[f"{prefix}master/{slot.name}"] = _piece(slot, weight)
        found: Arrays = {}
        state = _describe(state_of(updater, slot), slot, f"{prefix}optimizer/{slot.name}", found)
        others |= found
        params[slot.name] = {"state": state, "count": optimizer._index_update_count.get(slot.index)}
    name, settings = type(optimizer).__name__, _settings(optimizer)
    counters = {"version": VERSION, "optimizer": name, "settings": settings, "parameters": params}
    return weights, others, counters


@dataclass
class Saved:
    """What was read for a slot: its own elements, or all if it has no bucket."""

    weight: NDArray
    whole: NDArray | None  # If this rank keeps all of a parameter that is in a bucket.
    gradient: NDArray | None
    count: int | None
    state: dict[str, Any]


class Reader:
    """Reads from a checkpoint, and changes nothing."""

    def __init__(self, checkpoint: Checkpoint, counters: dict[str, Any], prefix: str) -> None:
        self._checkpoint, self._counters, self._prefix = checkpoint, counters, prefix

    def settings(self, optimizer: Optimizer) -> dict[str, Any]:
        """The saved attributes for an optimizer of the same class."""
        if (version := self._counters["version"]) > VERSION:
            self._refuse(f"its training state has version {version}, from a later release")
        if (saved := self._counters["optimizer"]) != (name := type(optimizer).__name__):
            self._refuse(f"it has the state of the optimizer {saved}, not of {name}")
        return dict(self._counters["settings"])

    def read(self, slot: Slot) -> Saved | None:
        """None for a parameter that has no values, neither here nor there."""
        weights, others, name = self._checkpoint.weights, self._checkpoint.state, slot.name
        if name not in weights or name not in self._counters["parameters"]:
            if slot.param._data is None:
                return None
            self._refuse(f"it has no parameter {name!r}")
        if merge_shapes(slot.param.shape, shape := weights.info(name).shape) is None:
            self._refuse(f"{name!r} has the shape {shape} there, but {slot.param.shape} here")
        master, gradient = (f"{self._prefix}{kind}/{name}" for kind in ("master", "gradient"))
        source, key = (others, master) if master in others else (weights, name)
        whole = source[key] if slot.bucket is not None and not slot.param._is_split else None
        entry = self._counters["parameters"][name]
        return Saved(
            self._own(slot, source, key) if whole is None else slot.cut(whole),
            whole,
            self._own(slot, others, gradient) if gradient in others else None,
            entry["count"],
            self._rebuilt(entry["state"], slot),
        )

    def _refuse(self, reason: str) -> None:
        raise CheckpointError(f"cannot resume from {self._checkpoint.path}: {reason}")

    def _own(self, slot: Slot, arrays: StoredArrays, key: str) -> NDArray:
        if key not in arrays:
            self._refuse(f"it has no array {key!r}")
        if slot.bucket is None:
            return arrays[key]
        if (shape := arrays.info(key).shape) != slot.array.shape:
            self._refuse(f"{key!r} has the shape {shape}, so it cannot be split as its weight is")
        return arrays.read(key, slot.start, slot.stop)

    def _rebuilt(self, description: dict[str, Any], slot: Slot) -> Any:
        ((kind, content),) = description.items()
        if kind == "array":
            key = f"{self._prefix}optimizer/{slot.name}/{content}"
            return self._own(slot, self._checkpoint.state, key)
        if kind == "dict":
            return {key: self._rebuilt(item, slot) for key, item in content}
        if kind == "value":
            return content
        items = [self._rebuilt(item, slot) for item in content]
        return items if kind == "list" else tuple(items)
