"""The arguments of `bind` and `simple_bind`, checked and in the forms that the core takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..base import MXNetError
from ..ndarray import NDArray
from ._inference import listing, to_sizes

if TYPE_CHECKING:
    from .symbol import Symbol

Arrays = Sequence[NDArray] | Mapping[str, NDArray]
OptionalArrays = Sequence[NDArray | None] | Mapping[str, NDArray | None]
GradReq = str | Sequence[str] | Mapping[str, str]

# As a variable's `__storage_type__` has them.
STORAGE_CODES = {"undefined": -1, "default": 0, "row_sparse": 1, "csr": 2}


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


def _of_inputs(symbol: Symbol, given: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name: given[name] for name in symbol.list_inputs() if name in given} if given else {}


def input_shapes(symbol: Symbol, given: Mapping[str, Any]) -> dict[str, Any]:
    """A name that the symbol lacks stays, without its shape, so that an error can point to it."""
    shapes = {name: to_sizes(name, shape) for name, shape in _of_inputs(symbol, given).items()}
    return dict.fromkeys(given) | shapes


def input_dtypes(symbol: Symbol, given: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name: dtype for name, dtype in _of_inputs(symbol, given).items() if dtype is not None}


def input_stypes(symbol: Symbol, given: Mapping[str, str] | None) -> dict[str, int]:
    stypes = _of_inputs(symbol, given)
    for name, stype in stypes.items():
        if stype not in STORAGE_CODES:
            raise MXNetError(
                f"the stype of {name} is {stype!r}; expected 'default', 'row_sparse' or 'csr'"
            )
    return {name: STORAGE_CODES[stype] for name, stype in stypes.items()}
