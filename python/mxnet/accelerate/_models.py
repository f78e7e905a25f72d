"""What `prepare` does to a block: one device, rank 0's weights, and mixed precision."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from .. import autograd
from .. import distributed as dist
from ..context import Context
from ..contrib import amp
from ..gluon import Block, Constant, Parameter
from ..ndarray import NDArray
from ..ndarray._arguments import widened
from ._nested import map_leaves


def paths_of(block: Block) -> dict[Parameter, str]:
    """Names the parameters by their places, which unlike their prefixes are the same in any run."""
    paths = {param: path for path, param in block._collect_params_with_prefix().items()}
    for name, param in block.collect_params().items():
        paths.setdefault(param, name.removeprefix(block.prefix))  # It is no attribute.
    return paths


def place(params: Iterable[Parameter], device: Context | None) -> None:
    for param in params:
        contexts = param.list_ctx()
        if device is not None and contexts != [device]:
            param.reset_ctx(device)
        elif len(contexts) > 1:
            raise ValueError(
                f"parameter {param.name!r} is on {contexts}, but a process trains on one device; "
                "launch a process for each"
            )


def share_first_values(names: dict[Parameter, str]) -> None:
    """Gives every rank the values of rank 0: now, or when a parameter's shape becomes known."""
    if dist.size() == 1:
        return
    ready = {param: name for param, name in names.items() if not param._deferred_init}
    arrays = [param._table if param._table is not None else param.data() for param in ready]
    with autograd.pause():
        dist.broadcast(arrays, 0, list(ready.values()))
        for array in arrays:
            array.wait_to_read()  # If the ranks' networks differ, this is where to say so.
    for param in names.keys() - ready.keys():
        vars(param)["_init_impl"] = partial(_init_from_first_rank, param, names[param])


def _init_from_first_rank(param: Parameter, name: str, data: NDArray, ctx: list[Context]) -> None:
    del vars(param)["_init_impl"]
    with autograd.pause():
        shared = data.copy()
        dist.broadcast(shared, 0, [name])
    param._init_impl(shared, ctx)


def is_running_statistic(param: Parameter) -> bool:
    return not param._differentiable and not isinstance(param, Constant)


class AutocastForward:
    """Takes the place of a block's `forward`: runs it in mixed precision, for float32 results."""

    def __init__(self, block: Block, dtype: str) -> None:
        self._block = block
        self._dtype = dtype
        self._replaced = vars(block).get("forward")
        vars(block)["forward"] = self

    def remove(self) -> None:
        del vars(self._block)["forward"]
        if self._replaced is not None:
            vars(self._block)["forward"] = self._replaced

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        forward = self._replaced or partial(type(self._block).forward, self._block)
        with amp.autocast(self._dtype):
            output = forward(*args, **kwargs)
        return map_leaves(widened, output)
