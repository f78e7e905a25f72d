"""Running an optimizer on this rank's parts of the weights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ... import _core, distributed
from ... import ndarray as nd
from ... import optimizer as optimizers
from ...gluon._nesting import map_arrays
from ...ndarray import NDArray
from ...ndarray._dtypes import is_half
from ...optimizer import Optimizer, Updater
from ...optimizer._base import Index
from ...optimizer._sgd import MomentumOptimizer
from .slots import Slot, converted, portion_of

# These treat each element by itself, or ask `Optimizer._wholes` for the rest.
_SPLITTABLE = {
    getattr(optimizers, name)
    for name in (
        *("AdaDelta", "AdaGrad", "Adam", "Adamax", "DCASGD", "FTML", "Ftrl", "LAMB", "LARS"),
        *("LBSGD", "NAG", "Nadam", "RMSProp", "SGD", "SGLD", "Signum", "Test", "ccSGD"),
    )
}
_RULES = {"update", "update_multi_precision", "create_state", "create_state_multi_precision"}


def require_splittable(optimizer: Optimizer, stage: int) -> None:
    for holder in (optimizer, *type(optimizer).__mro__):
        if vars(holder).get("is_elementwise") or holder in _SPLITTABLE:
            return
        if _RULES & vars(holder).keys() or "is_elementwise" in vars(holder):
            break
    raise ValueError(
        f"{type(optimizer).__name__} cannot be used at ZeRO stage {stage}, where a rank updates "
        "only some elements of a weight. Use stage 0; or, if its update needs neither a weight's "
        "shape nor its norm, give its class `is_elementwise = True`"
    )


def sum_over_ranks(sums: NDArray, slots: Sequence[Slot], op: str = "sum") -> NDArray:
    """From a non-negative number for each slot's part, that for its whole parameter."""
    is_part = [slot.bucket is not None for slot in slots]
    if not any(is_part):
        return sums
    total = nd.empty(sums.shape, sums.context, sums.dtype)
    distributed.all_reduce(sums, op, out=total, names=["the sums over parts of parameters"])
    return total if all(is_part) else nd.where(nd.array(is_part, sums.context), total, sums)


class _Wholes:
    def __init__(self, slots: Sequence[Slot]) -> None:
        self._slots: dict[Index, Slot] = {slot.index: slot for slot in slots}

    def is_part(self, index: Index) -> bool:
        return self._slots[index].bucket is not None

    def total(self, indices: Sequence[Index], sums: NDArray) -> NDArray:
        return sum_over_ranks(sums, [self._slots[index] for index in indices])

    def noise(self, index: Index, deviation: float) -> NDArray:
        slot = self._slots[index]
        weight = slot.weight
        noise = nd.random.normal(0, deviation, slot.array.shape or 1, weight.dtype, weight.context)
        distributed.broadcast(noise, names=[f"the noise for {slot.name}"])
        return slot.cut(noise._view(slot.array.shape))


def state_of(updater: Updater, slot: Slot) -> dict[str, Any]:
    """All that is kept for one weight. LBSGD has a part of that in the optimizer itself."""
    tables = _tables(updater).items()
    return {name: table[slot.index] for name, table in tables if slot.index in table}


def set_state(updater: Updater, slot: Slot, state: dict[str, Any]) -> None:
    for name, table in _tables(updater).items():
        table.pop(slot.index, None)
        if name in state:
            table[slot.index] = state[name]
    updater.states_synced[slot.index] = False


def cut_state(updater: Updater, slot: Slot) -> None:
    """Keeps only this rank's part of a state from before the slot had a bucket."""
    own = map_arrays(lambda whole: slot.cut(whole).copy(), state_of(updater, slot))
    set_state(updater, slot, own)


def _tables(updater: Updater) -> dict[str, dict[Index, Any]]:
    tables = {"state": updater.states}
    if isinstance(updater.optimizer, optimizers.LBSGD):
        tables["tally"] = updater.optimizer.cumgrads
    return tables


def take_master(updater: Updater, slot: Slot) -> None:
    """Moves the master out of a state that `multi_precision` made before."""
    if slot.index in updater.states and updater.optimizer._has_master(slot.array):
        pair = updater.states[slot.index]
        is_last = isinstance(updater.optimizer, MomentumOptimizer)
        slot.master, updater.states[slot.index] = pair[::-1] if is_last else pair


def share_counts(optimizer: Optimizer, slots: Sequence[Slot]) -> None:
    """An optimizer counts for each device apart, but here no weight is on two."""
    devices = {slot.weight._context_codes[1] for slot in slots}
    optimizer._all_index_update_counts = dict.fromkeys(devices, optimizer._index_update_count)


def scaled_gradient(slot: Slot, like: NDArray) -> NDArray:
    """The gradient times its factor, in the dtype of `like`. It may change the gradient itself."""
    gradient, factor = converted(slot.gradient, like), slot.factor
    if factor is None:
        return gradient
    if isinstance(factor, NDArray):
        factor = converted(factor, gradient)
    if gradient.stype != "default":
        return _times_sparse(gradient, factor)
    gradient *= factor
    return gradient


def _times_sparse(gradient: NDArray, factor: float | NDArray) -> NDArray:
    if not isinstance(factor, NDArray):
        return gradient * factor
    # Of the products with an array, only this one keeps the rows.
    return nd.elemwise_mul(gradient, factor.reshape((1,) * gradient.ndim).broadcast_like(gradient))


def update(updater: Updater, slots: Sequence[Slot], group_size: float) -> None:
    """Takes a step with each slot's `weight`, and passes it on if that is a whole master."""
    optimizer = updater.optimizer
    optimizer._wholes = _Wholes(slots)
    weights: list[NDArray] = []
    try:
        for group in _portions(slots, group_size):
            if weights:  # Or the engine would make all the float32 copies at once.
                _core.regions.hold_back([slot.gradient for slot in group], weights)
            weights = [slot.weight for slot in group]
            gradients = list(map(scaled_gradient, group, weights))
            updater([slot.index for slot in group], gradients, weights)
    finally:
        del optimizer._wholes
    for slot in slots:
        if slot.master is not None:
            slot.param._overwrite(slot.master)
            slot.known_writes += 1


def _portions(slots: Sequence[Slot], group_size: float) -> Iterator[list[Slot]]:
    """Bounds the float32 copies of 16-bit gradients, alike on every rank and at every stage."""
    limit = portion_of(sum(slot.array.size for slot in slots))
    group, size, widened = [], 0, 0
    for slot in slots:
        group.append(slot)
        size += slot.array.size
        widened += slot.array.size * is_half(slot.array.dtype)
        if widened >= limit or size >= group_size:
            yield group
            group, size, widened = [], 0, 0
    if group:
        yield group
