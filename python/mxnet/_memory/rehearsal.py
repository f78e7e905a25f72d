"""Training, as the blocks that rank 0 takes from the pool and frees, in their order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .. import _core
from ..accelerate._zero import Options
from ..accelerate._zero.slots import portion_of
from .model import FLOAT32_BYTES, Variable
from .pool import Block, Pool
from .units import divided, planned


@dataclass(frozen=True)
class _Bucket:
    """Parameters that travel together."""

    members: list[Variable]
    shard: int  # The number of values that each rank has.

    @property
    def itemsize(self) -> int:
        return self.members[0].itemsize

    def own_parts(self) -> list[int]:
        parts, left = [], self.shard
        for member in self.members:
            parts.append(min(member.size, left))
            left -= parts[-1]
        return parts


class Rehearsal:
    """`states` has the size of each array that the optimizer keeps, relative to its weight's."""

    def __init__(
        self,
        graph: _core.Graph,
        variables: Sequence[Variable],
        states: Sequence[float],
        ranks: int,
        stage: int,
    ) -> None:
        self._variables, self._states, self._ranks, self._stage = variables, states, ranks, stage
        self._trained = [each for each in variables if each.is_trained]
        self._limit = portion_of(sum(each.size for each in self._trained))
        smallest = Options().param_persistence_threshold if stage == 3 else 0
        weights = {each.name: each.size for each in self._trained if each.size > smallest}
        self.units = (
            divided(graph, variables, weights, self._limit)
            if stage >= 2
            else [planned(graph, variables, is_train=True)]
        )
        # A shared parameter is in its first user's unit.
        self._of_units = [
            self._packed(each for each in unit.variables if weights.pop(each.name, 0))
            for unit in self.units
        ]
        self._others = self._packed(each for each in self._trained if each.size <= smallest)
        self._buckets = [
            bucket for buckets in [self._others, *self._of_units] for bucket in buckets
        ]
        self._pool = Pool()
        self._has_states = False

    def peak(self) -> int:
        self._set_up()
        for _ in range(2):  # The first step makes the optimizer's state.
            self._update(self._backward(self._forward()))
        return self._pool.peak

    def _packed(self, members: Iterable[Variable]) -> list[_Bucket]:
        groups: list[list[Variable]] = []
        for member in sorted(members, key=lambda each: each.itemsize):
            last = groups[-1] if groups else []
            fits = sum(each.size for each in last) + member.size <= self._limit
            if last and fits and last[0].itemsize == member.itemsize:
                last.append(member)
            else:
                groups.append([member])
        return [_Bucket(g, -(-sum(each.size for each in g) // self._ranks)) for g in groups]

    def _set_up(self) -> None:
        """The network is made whole and in float32, and only then cast and split."""
        pool, stage = self._pool, self._stage
        pool.take(each.bytes for each in self._variables if not each.is_trained)
        halves = [each for each in self._trained if each.itemsize < FLOAT32_BYTES]
        masters = pool.take(each.size * FLOAT32_BYTES for each in halves)
        pool.borrow(each.size * FLOAT32_BYTES for each in halves)  # Their first gradients.
        weights = {each.name: pool.take([each.bytes]) for each in self._trained}
        gradients = pool.take(each.bytes for each in self._trained)
        if stage == 0:
            return
        split = [bucket for buckets in self._of_units for bucket in buckets if stage == 3]
        for bucket in self._buckets:
            if bucket.itemsize < FLOAT32_BYTES or any(bucket is each for each in split):
                pool.take([bucket.shard * FLOAT32_BYTES])
        pool.free(masters)
        if stage >= 2:
            pool.free(gradients)
        for bucket in split:
            pool.free(block for each in bucket.members for block in weights[each.name])

    def _gather(self, *positions: int) -> list[Block]:
        """The whole weights of these units, at stage 3."""
        blocks = []
        for position in positions:
            if self._stage == 3 and 0 <= position < len(self.units):
                for bucket in self._of_units[position]:
                    blocks += self._pool.take(each.bytes for each in bucket.members)
                    self._pool.borrow([bucket.shard * self._ranks * bucket.itemsize])
        return blocks

    def _scatter(self, bucket: _Bucket) -> list[Block]:
        shard = self._pool.take([bucket.shard * bucket.itemsize])
        sums = [bucket.shard * FLOAT32_BYTES] if bucket.itemsize < FLOAT32_BYTES else []
        self._pool.borrow([bucket.shard * self._ranks * FLOAT32_BYTES, *sums])
        return shard

    def _forward(self) -> list[list[Block]]:
        """Returns what each unit keeps for the backward pass."""
        kept = []
        for position, unit in enumerate(self.units):
            weights = self._gather(position, position + 1)
            kept.append(self._pool.take([unit.footprint.saved, *unit.footprint.outputs]))
            for blocks in unit.footprint.forward:
                self._pool.borrow(blocks)
            self._pool.free(weights)
        return kept

    def _backward(self, kept: Sequence[list[Block]]) -> list[Block]:
        """Returns the shards of the gradients."""
        pool, are_sent = self._pool, self._stage >= 2
        shards: list[Block] = []
        travelling: list[Block] = []
        for position, unit in reversed(list(enumerate(self.units))):
            weights = self._gather(position, position - 1)
            passed = [each.bytes for each in unit.variables if each.is_data and each.has_gradient]
            edges = pool.take([*unit.footprint.outputs, *passed])
            gradients = pool.take(e.bytes for e in unit.variables if e.is_trained and are_sent)
            for blocks in unit.footprint.backward:
                pool.borrow(blocks)
            pool.free([*weights, *edges, *kept[position], *travelling])
            travelling = gradients
            for bucket in self._of_units[position] if self._stage > 0 else ():
                shards += self._scatter(bucket)
        for bucket in self._others:
            shards += self._scatter(bucket)
        pool.free(travelling)
        return shards

    def _update(self, gradient_shards: list[Block]) -> None:
        pool = self._pool
        for bucket in self._buckets:
            parts = bucket.own_parts() if self._stage > 0 else [m.size for m in bucket.members]
            if not self._has_states:
                pool.take(round(n * share) * FLOAT32_BYTES for n in parts for share in self._states)
            if bucket.itemsize < FLOAT32_BYTES:
                pool.borrow(part * FLOAT32_BYTES for part in parts)
        self._has_states = True
        pool.free(gradient_shards)
        if self._stage in (1, 2):
            # They are all put together before the first has been sent.
            shards = pool.take(bucket.shard * bucket.itemsize for bucket in self._buckets)
            for bucket in self._buckets:
                pool.borrow([bucket.shard * self._ranks * bucket.itemsize])
            pool.free(shards)
