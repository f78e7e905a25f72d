"""Operators written in Python. Register one, and call it as `Custom(..., op_type=name)`.

Its methods run on the calling thread, when the call is made, and may use any other operator.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from .. import _core, context, symbol  # Programs take the last two from here too, as in MXNet.
from ..context import Context
from ..ndarray import NDArray
from . import _custom, _legacy
from ._legacy import NDArrayOp, NumpyOp, PythonOp

__all__ = [
    "CustomOp",
    "CustomOpProp",
    "NDArrayOp",
    "NumpyOp",
    "OperatorArguments",
    "PythonOp",
    "get_all_registered_operators",
    "get_operator_arguments",
    "register",
]

sys.modules["mxnet._legacy_operator"] = _legacy  # Stored pickles know it by this name.

Arrays = list[NDArray]


class CustomOp:
    """The computation. Each result starts as zeros, and is set with `assign`."""

    def __init__(self) -> None:
        pass

    def forward(
        self, is_train: bool, req: list[str], in_data: Arrays, out_data: Arrays, aux: Arrays
    ) -> None:
        """Sets `out_data` from `in_data`. It may also change `aux`."""

    def backward(
        self,
        req: list[str],
        out_grad: Arrays,
        in_data: Arrays,
        out_data: Arrays,
        in_grad: Arrays,
        aux: Arrays,
    ) -> None:
        """Sets `in_grad`, given the gradients of the outputs."""

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Writes `src` to `dst`, adds it, or does nothing, as `req` says."""
        whole = slice(None) if dst.ndim else ()
        if req == "add":
            dst[whole] += src
        elif req != "null":
            dst[whole] = src


class CustomOpProp:
    """Describes a custom operator. Its constructor gets the call's other keywords, as strings.

    A loss passes `need_top_grad=False`, to say that `backward` does not read `out_grad`.
    """

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        """The names of the inputs."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return ["output"]

    def list_auxiliary_states(self) -> list[str]:
        """The names of the states that `forward` may change, and that get no gradient."""
        return []

    def infer_shape(self, in_shape: list[list[int]]) -> tuple[Any, ...]:
        """The shapes of the inputs, outputs and states. An unknown input's shape is empty."""
        return in_shape, (in_shape[0],) * len(self.list_outputs()), ()

    def infer_type(self, in_type: list[Any]) -> tuple[Any, ...]:
        """The dtypes of the inputs, outputs and states. By default they follow the first input."""
        outputs, states = self.list_outputs(), self.list_auxiliary_states()
        return in_type, [in_type[0]] * len(outputs), [in_type[0]] * len(states)

    def infer_storage_type(self, in_stype: list[str]) -> tuple[list[str], ...]:
        """The storage types of the inputs, outputs and states. By default all are dense.

        A sparse input that is stored in another way is converted, with the fallback's warning.
        """
        return _dense(in_stype, self.list_outputs(), self.list_auxiliary_states())

    def infer_storage_type_backward(
        self,
        ograd_stype: list[str],
        in_stype: list[str],
        out_stype: list[str],
        igrad_stype: list[str],
        aux_stype: list[str],
    ) -> tuple[list[str], ...]:
        """The storage types of the arrays of `backward`. By default all are dense.

        `out_grad` is converted to the first list, and `in_grad`, which arrives as 'undefined', is
        made as the fourth says. The other arrays stay as `forward` had them.
        """
        return _dense(ograd_stype, in_stype, out_stype, igrad_stype, aux_stype)

    def declare_backward_dependency(
        self, out_grad: list[int], in_data: list[int], out_data: list[int]
    ) -> list[int]:
        """Those of the given ids whose arrays `backward` reads. Here it always gets them all."""
        return [*(out_grad if self.need_top_grad_ else ()), *in_data, *out_data]

    def create_operator(
        self, ctx: Context, in_shapes: list[list[int]], in_dtypes: list[int]
    ) -> CustomOp:
        """An operator for inputs of these shapes and dtype codes."""
        return CustomOp()


def _dense(*groups: Sequence[str]) -> tuple[list[str], ...]:
    return tuple(["default"] * len(group) for group in groups)


_Prop = TypeVar("_Prop", bound=type[CustomOpProp])


def register(reg_name: str) -> Callable[[_Prop], _Prop]:
    """A decorator that makes a subclass of `CustomOpProp` available as `op_type=reg_name`."""

    def add(prop_class: _Prop) -> _Prop:
        _custom.registered[reg_name] = prop_class
        _core.unregister_native_custom_operator(str(reg_name))  # The latest registration counts.
        return prop_class

    return add


class OperatorArguments(NamedTuple):
    """The inputs and parameters of a built-in operator."""

    narg: int
    names: list[str]
    types: list[str]


def get_all_registered_operators() -> list[str]:
    """The names and aliases of the built-in operators."""
    return sorted(name for op in _core.list_operators() for name in (op.name, *op.aliases))


def get_operator_arguments(op_name: str) -> OperatorArguments:
    """The names of an operator's inputs and parameters, and what each expects."""
    op = _core.get_operator(op_name)
    types = {item.name: "NDArray-or-Symbol" + "[]" * op.is_variadic for item in op.inputs}
    for field in op.fields:
        need = "required" if field.default is None else f"optional, default={field.default}"
        types[field.name] = f"{field.expectation}, {need}"
    return OperatorArguments(len(types), list(types), list(types.values()))
