"""Turning the arguments of `bind` and `simple_bind` into the arrays of an executor."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, MutableMapping, Sequence
from typing import TYPE_CHECKING, Any

from .. import _core
from ..base import MXNetError
from ..context import Context
from ..executor import Executor
from ..ndarray import NDArray, zeros
from ..ndarray._dtypes import BY_CODE
from ._inference import UNKNOWN_CODE, is_known, listing, split_inputs, to_code, to_sizes

if TYPE_CHECKING:
    from .symbol import Symbol

Arrays = Sequence[NDArray] | Mapping[str, NDArray]
OptionalArrays = Sequence[NDArray | None] | Mapping[str, NDArray | None]
GradReq = str | Sequence[str] | Mapping[str, str]


def ordered_arrays(
    role: str, given: OptionalArrays, names: Sequence[str], *, optional: bool = False
) -> list[Any]:
    if isinstance(given, Mapping):
        if not optional and (missing := [name for name in names if name not in given]):
            raise ValueError(f"{role} lacks {listing(missing)}")
        arrays = [given.get(name) for name in names]
    elif isinstance(given, list | tuple):
        if len(given) != len(names):
            raise ValueError(
                f"{role} has {len(given)} arrays; expected {len(names)} ({listing(names)})"
            )
        arrays = list(given)
    else:
        raise TypeError(f"{role} is a {type(given).__name__}; expected a list or a dict")
    for name, array in zip(names, arrays, strict=True):
        if not isinstance(array, NDArray) and not (optional and array is None):
            raise TypeError(f"{role} has a {type(array).__name__} for {name}; expected an NDArray")
    return arrays


def ordered_grad_reqs(grad_req: GradReq, names: Sequence[str]) -> list[str]:
    if isinstance(grad_req, str):
        reqs = [grad_req] * len(names)
    elif isinstance(grad_req, Mapping):
        reqs = [grad_req.get(name, "null") for name in names]
    else:
        reqs = list(grad_req)
    if len(reqs) != len(names):
        raise ValueError(f"grad_req has {len(reqs)} entries; expected {len(names)}")
    for req in reqs:
        if req not in ("null", "write", "add"):
            raise ValueError(f"grad_req is {req!r}; expected 'null', 'write' or 'add'")
    return reqs


def check_dense(symbol: Symbol, stype_dict: Mapping[str, str] | None) -> None:
    attrs = symbol.attr_dict()
    for name in symbol.list_inputs():
        hinted = attrs.get(name, {}).get("__storage_type__", "0")
        if (stype_dict or {}).get(name, hinted) not in ("default", "0", "-1"):
            raise MXNetError(f"simple_bind: {name} is sparse; only dense arrays are supported")


def _input_shapes(symbol: Symbol, given: Mapping[str, Any]) -> list[tuple[int, ...]]:
    # Names that the symbol lacks are allowed: callers give a label's shape to graphs without one.
    names = symbol.list_inputs()
    shapes, _ = symbol._graph.infer_shapes([to_sizes(name, given.get(name)) for name in names])
    if unknown := [name for name, sizes in zip(names, shapes, strict=True) if not is_known(sizes)]:
        strangers = sorted(given.keys() - names)
        note = f"; the symbol has no input named {listing(strangers)}" if strangers else ""
        raise MXNetError(f"simple_bind: cannot infer the shape of {listing(unknown)}{note}")
    return [tuple(sizes) for sizes in shapes]


def _input_dtypes(symbol: Symbol, given: Mapping[str, Any]) -> list[Any]:
    graph = symbol._graph
    codes, _ = graph.infer_types([to_code(given.get(name)) for name in symbol.list_inputs()])
    while UNKNOWN_CODE in codes:
        # One at a time, because a cast may lead from it to other dtypes further on.
        codes[codes.index(UNKNOWN_CODE)] = _core.dtype_code("float32")
        codes, _ = graph.infer_types(codes)
    return [BY_CODE[code] for code in codes]


class Allocator:
    """Makes the arrays of `simple_bind`, or finds those that it is to share."""

    def __init__(
        self,
        contexts: Mapping[str, Context],
        shared_exec: Executor | None,
        shared_arg_names: Collection[str] | None,
        shared_buffer: MutableMapping[str, NDArray] | None,
    ) -> None:
        self._contexts = contexts
        self._buffer = shared_buffer
        self._parameters = set(shared_arg_names or ())
        self._shared: dict[str, NDArray | None] = {}
        if shared_exec is not None:
            args, grads = shared_exec.arg_dict, shared_exec.grad_dict
            self._shared |= shared_exec.aux_dict
            for name in self._parameters & args.keys():
                self._shared |= {name: args[name], f"grad of {name}": grads[name]}

    def state(self, name: str, key: str, shape: tuple[int, ...], dtype: Any) -> NDArray:
        """The other executor's array, or else a new one."""
        array = self._shared.get(key)
        if array is None:
            return zeros(shape, self._contexts[name], dtype)
        if array.shape != shape or array.dtype != dtype:
            raise MXNetError(
                f"simple_bind: cannot share {key}, which is {array.shape} {array.dtype} in "
                f"shared_exec and {shape} {dtype} here"
            )
        return array

    def argument(self, name: str, key: str, shape: tuple[int, ...], dtype: Any) -> NDArray:
        """As `state` for a shared parameter. Others take from the buffer, which grows to fit."""
        if name in self._parameters or self._buffer is None:
            return self.state(name, key, shape, dtype)
        size = math.prod(shape)
        pooled = self._buffer.get(key)
        if pooled is not None and pooled.size >= size and pooled.dtype == dtype:
            return pooled.reshape(-1)[:size].reshape(shape)
        self._buffer[key] = zeros(shape, self._contexts[name], dtype)
        return self._buffer[key]


def allocate(
    symbol: Symbol,
    shapes: Mapping[str, Any],
    dtypes: Mapping[str, Any],
    grad_reqs: Sequence[str],
    allocator: Allocator,
) -> tuple[list[NDArray], list[NDArray | None], list[NDArray]]:
    """The arguments, their gradients and the auxiliary states."""
    specs = zip(
        symbol.list_inputs(),
        _input_shapes(symbol, shapes),
        _input_dtypes(symbol, dtypes),
        strict=True,
    )
    arguments, states = split_inputs(symbol._graph, list(specs))
    args = [allocator.argument(name, name, shape, dtype) for name, shape, dtype in arguments]
    grads = [
        None if req == "null" else allocator.argument(name, f"grad of {name}", shape, dtype)
        for (name, shape, dtype), req in zip(arguments, grad_reqs, strict=True)
    ]
    return args, grads, [allocator.state(name, name, *spec) for name, *spec in states]
