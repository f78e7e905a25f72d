"""Deciding which parameters get masters, buckets and units."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ... import distributed
from ...context import cpu, cpu_pinned
from ...gluon import Block, HybridBlock, Parameter, SymbolBlock, Trainer
from ...gluon._frozen_statistics import batch_norm_parameters
from ...gluon._wrappers import walk
from ...gluon.contrib.nn import TableBatchedEmbedding
from ...gluon.nn._normalization import _BatchNorm
from ...ndarray._dtypes import canonical, is_half
from . import updates
from .gathering import Gatherer
from .options import Options
from .scattering import Scatterer
from .slots import Bucket, Slot, packed, portion_of
from .units import into_units, parameters_in


class Layout:
    """The slots of a Trainer's parameters, and the buckets of those that are split."""

    def __init__(
        self,
        trainer: Trainer,
        networks: Sequence[Block],
        options: Options,
        names: Mapping[Parameter, str] | None,
    ) -> None:
        self._trainer, self._networks, self._options = trainer, list(networks), options
        for param in trainer._params:
            _check(param)
        for network in networks:
            _refuse_own_updates(network)
        names = _structural_names(networks) if names is None else names
        declared = [param for network in networks for param in parameters_in(network)]
        self._in_networks = set(declared)
        # In the Trainer's order, which is that of the updates, and then in the network's.
        self.slots = [Slot(p, i, names.get(p, p.name)) for i, p in enumerate(trainer._params)]
        by_param = {slot.param: slot for slot in self.slots}
        self.declared = [
            by_param[p] for p in dict.fromkeys([*declared, *by_param]) if p in by_param
        ]
        self.buckets: list[Bucket] = []
        self.scatterer = Scatterer(options.overlap_comm) if options.stage >= 2 else None
        self.gatherer = Gatherer(options) if options.stage == 3 else None

        for slot in self.slots:
            if slot.param._data is not None:
                updates.take_master(trainer._updaters[0], slot)
                slot.param.zero_grad()
                slot.variable._fresh_grad = False
        if options.dtype is not None:
            self._cast(canonical(options.dtype))
        for slot in self.slots:
            slot.param._keeper = slot

    def _cast(self, dtype: object) -> None:
        blocks = [block for network in self._networks for block in walk(network)]
        wide = {param for block in blocks for param in _batch_norm_parameters(block)}
        for slot in self.slots:
            param = slot.param
            is_plain = param._differentiable and param._stype == "default" and param not in wide
            if is_plain and np.dtype(param.dtype) == np.float32:
                slot.master = slot.array.detach() if slot.is_trained else None
                param.cast(dtype)
        for block in blocks:
            if isinstance(block, HybridBlock):
                block._clear_cached_op()

    def settle(self) -> None:
        """Places the parameters that have got values, or begun to be trained, since last time."""
        for bucket in self.buckets:
            if bucket.values is not None and is_half(bucket.values.dtype) and bucket.is_trained:
                bucket.values = bucket.values.astype(np.float32)
        new = [s for s in self.declared if s.bucket is None and s.param._data is not None]
        for slot in new:
            if slot.master is None and slot.is_trained and is_half(slot.array.dtype):
                slot.master = slot.array.astype(np.float32)
        if self._options.stage > 0:
            new = [s for s in new if s.is_dense and (s.is_trained or self._is_worth_splitting(s))]
            if new:
                self._place(new)

    def _is_worth_splitting(self, slot: Slot) -> bool:
        return (
            self.gatherer is not None
            and slot.array.size > self._options.param_persistence_threshold
            and slot.param in self._in_networks
            and not slot.param._may_be_statistic()
        )

    def _place(self, slots: list[Slot]) -> None:
        options = self._options
        total = sum(slot.array.size for slot in slots) + sum(b.size for b in self.buckets)
        # The default sizes alone would put most networks in one bucket.
        limit = int(
            min(portion_of(total), options.reduce_bucket_size, options.allgather_bucket_size)
        )
        units = []
        if options.stage >= 2:
            weighed = {
                s.param: s for s in slots if options.stage == 2 or self._is_worth_splitting(s)
            }
            units = into_units(self._networks, weighed, limit, self.gatherer) if weighed else []
        in_units = {slot for unit in units for slot in unit}
        others = [slot for slot in slots if slot not in in_units]
        is_split = self.gatherer is not None
        of_units = [
            self._bucket(group, is_split) for unit in units for group in packed(unit, limit)
        ]
        buckets = [*(self._bucket(group, False) for group in packed(others, limit)), *of_units]

        places = {slot: place for place, slot in enumerate(slots)}
        buckets.sort(key=lambda bucket: places[bucket.slots[0]])
        self.buckets += buckets
        if self.scatterer is not None:
            self.scatterer.add(buckets)
        if self.gatherer is not None:
            self.gatherer.add(of_units)

    def _bucket(self, slots: list[Slot], is_split: bool) -> Bucket:
        offloads, updater = self._options.offload_optimizer, self._trainer._updaters[0]
        host = cpu_pinned() if self._options.pin_memory else cpu()
        home = host if offloads else slots[0].array.context
        keeps_values = is_split or offloads or slots[0].master is not None
        bucket = Bucket(slots, home, keeps_values=keeps_values)
        for slot in slots:
            updates.cut_state(updater, slot)
        return bucket


def _check(param: Parameter) -> None:
    if param._keeper is not None:
        raise ValueError(f"parameter {param.name!r} belongs to a Trainer that is prepared already")
    if len(contexts := param.list_ctx()) > 1:
        raise ValueError(
            f"parameter {param.name!r} is on {contexts}; each rank must have it on one context"
        )


def _refuse_own_updates(network: Block) -> None:
    for block in walk(network):
        is_table = isinstance(block, TableBatchedEmbedding)
        trigger = block._reg_params.get("trigger") if is_table else None
        if trigger is not None and trigger.grad_req != "null" and distributed.size() > 1:
            raise ValueError(
                f"{block.name} updates its tables in the backward pass, so each rank's copy would "
                "learn from its own batches only; use nn.Embedding with sparse_grad=True"
            )


def _structural_names(networks: Sequence[Block]) -> dict[Parameter, str]:
    names: dict[Parameter, str] = {}
    for number, network in enumerate(networks):
        paths = network._collect_params_with_prefix(str(number) if len(networks) > 1 else "")
        for path, param in paths.items():
            names.setdefault(param, path)
    return names


def _batch_norm_parameters(block: Block) -> list[Parameter]:
    if isinstance(block, SymbolBlock):
        names = batch_norm_parameters(block._graph.output)
        return [param for name, param in block.params.items() if name in names]
    return list(block.params.values()) if isinstance(block, _BatchNorm) else []
