"""A model of the library's memory pool."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from .. import _core, config


@dataclass(eq=False)
class Block:
    size_class: int
    touched: int = 0  # The pages beyond the largest request are never resident.


class Pool:
    """A freed block stays resident, and serves only requests of about its size."""

    def __init__(self) -> None:
        self._free: dict[int, list[Block]] = defaultdict(list)
        self._resident = self._in_use = self._most_in_use = 0

    def take(self, sizes: Iterable[int]) -> list[Block]:
        blocks = []
        for size in filter(None, sizes):
            size_class = _core.size_class(min(size, 2**62))
            block = free.pop() if (free := self._free[size_class]) else Block(size_class)
            self._resident += max(size - block.touched, 0)
            block.touched = max(block.touched, size)
            self._in_use += block.touched
            blocks.append(block)
        self._most_in_use = max(self._most_in_use, self._in_use)
        return blocks

    def free(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self._in_use -= block.touched
            self._free[block.size_class].append(block)

    def borrow(self, sizes: Iterable[int]) -> None:
        self.free(self.take(sizes))

    @property
    def peak(self) -> int:
        allowance = int(config.get("MXNET_CPU_POOL_MB")) << 20
        return min(self._resident, self._most_in_use + allowance)
