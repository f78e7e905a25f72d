"""The table that `Block.summary` prints."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from ..ndarray import NDArray
from ..symbol import Symbol
from ._nesting import first_tensor
from ._parameter import Parameter

if TYPE_CHECKING:
    from ._block import Block

_WIDTH = 80


def _shapes(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(_shapes(part) for part in value)
    return str(value.shape if isinstance(value, NDArray) else value)


def _size(params: Iterable[Parameter]) -> int:
    return sum(math.prod(param.shape or (0,)) for param in params)


def _row(layer: str, shapes: str, count: object) -> str:
    return f"{layer:>20}  {shapes:>42} {count:>15}"


def summarize(network: Block, inputs: tuple[Any, ...]) -> str:
    """Runs `network`, and lists the output shapes and the parameters of each layer that ran."""
    from .nn import HybridSequential, Sequential  # They import this module.

    rows: list[str] = []
    used: list[Parameter] = []

    def record(block: Block, args: tuple[Any, ...], output: Any) -> None:
        if isinstance(first_tensor(args), Symbol):  # It is being traced to find shapes.
            return
        params = block.params.values()
        used.extend(params)
        rows.append(_row(f"{type(block).__name__}-{len(rows) + 1}", _shapes(output), _size(params)))

    blocks: dict[int, Block] = {}
    network.apply(lambda block: blocks.setdefault(id(block), block))
    with ExitStack() as hooks:
        for block in blocks.values():
            if getattr(block, "_active", False):
                raise AssertionError(
                    f"summary cannot see inside {block.name}, which is hybridized; call it before "
                    "hybridize(), or after hybridize(False)"
                )
            if not isinstance(block, Sequential | HybridSequential):
                hooks.enter_context(block.register_forward_hook(record))
        network(*inputs)

    total, unique = _size(used), _size(set(used))
    trainable = _size(param for param in used if param.grad_req != "null")
    return "\n".join(
        [
            "-" * _WIDTH,
            _row("Layer (type)", "Output Shape", "Param #"),
            "=" * _WIDTH,
            _row("Input", _shapes(inputs), 0),
            *rows,
            "=" * _WIDTH,
            f"Total params: {total}",
            f"Trainable params: {trainable}",
            f"Non-trainable params: {total - trainable}",
            f"Shared params: {total - unique}",
            f"Unique params: {unique}",
            "-" * _WIDTH,
        ]
    )
