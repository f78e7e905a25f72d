"""The two interfaces for Python operators that came before `CustomOp`, built on it."""

import itertools
import warnings
import weakref
from typing import Any

from .. import symbol
from ..symbol._calls import call
from . import _custom

_numbers = itertools.count()


class PythonOp:
    """An operator that describes and computes itself. Calling it makes a symbol."""

    def __init__(self, need_top_grad: bool = True) -> None:
        warnings.warn(f"{type(self).__name__}: prefer CustomOp to PythonOp", stacklevel=2)
        self.need_top_grad_ = need_top_grad

    def __call__(self, *args: Any, **kwargs: Any) -> symbol.Symbol:
        return self.get_symbol(*args, **kwargs)

    def get_symbol(self, *args: Any, **kwargs: Any) -> symbol.Symbol:
        """Applies the operator to symbols. The graph only runs in this process."""
        raise NotImplementedError("subclass NumpyOp or NDArrayOp")

    def forward(self, in_data: list[Any], out_data: list[Any]) -> None:
        """Writes into `out_data`. By default it copies the first input."""
        out_data[0][:] = in_data[0]

    def backward(
        self, out_grad: list[Any], in_data: list[Any], out_data: list[Any], in_grad: list[Any]
    ) -> None:
        """Writes into `in_grad`. By default the first input's gradient is 1."""
        in_grad[0][:] = 1

    def infer_shape(self, in_shape: list[list[int]]) -> tuple[Any, Any]:
        """The shapes of the inputs and of the outputs."""
        return in_shape, [in_shape[0]]

    def list_arguments(self) -> list[str]:
        """The names of the inputs."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return ["output"]

    def need_top_grad(self) -> bool:
        """Whether `backward` reads the gradients of the outputs."""
        return self.need_top_grad_


class NumpyOp(PythonOp):
    """A `PythonOp` whose methods get NumPy arrays."""

    def get_symbol(self, *args: Any, **kwargs: Any) -> symbol.Symbol:
        """Applies the operator to symbols. The graph only runs in this process."""
        return _Bridge(self, uses_numpy=True).apply(args, kwargs)


class NDArrayOp(PythonOp):
    """A `PythonOp` whose methods get NDArrays."""

    def get_symbol(self, *args: Any, **kwargs: Any) -> symbol.Symbol:
        """Applies the operator to symbols. The graph only runs in this process."""
        return _Bridge(self, uses_numpy=False).apply(args, kwargs)

    def declare_backward_dependency(
        self, out_grad: list[int], in_data: list[int], out_data: list[int]
    ) -> list[int]:
        """Those of the given ids whose arrays `backward` reads. Here it always gets them all."""
        return [*(out_grad if self.need_top_grad() else ()), *in_data, *out_data]


class _Bridge:
    """Plays both the `CustomOpProp` and the `CustomOp`."""

    def __init__(self, op: PythonOp, uses_numpy: bool) -> None:
        self._op = op
        self._uses_numpy = uses_numpy
        self.list_arguments = op.list_arguments
        self.list_outputs = op.list_outputs
        self.infer_shape = op.infer_shape

    def apply(self, args: Any, kwargs: Any) -> symbol.Symbol:
        # Registered only for as long as some graph holds the bridge.
        op_type = f"_python_op{next(_numbers)}"
        _custom.registered[op_type] = weakref.ref(self)
        weakref.finalize(self, _custom.registered.pop, op_type)
        return call("Custom", *args, op_type=op_type, **kwargs)

    def list_auxiliary_states(self) -> list[str]:
        return []

    def infer_type(self, in_type: list[Any]) -> tuple[Any, Any]:
        return in_type, [in_type[0]] * len(self.list_outputs())

    def create_operator(self, *specs: Any) -> "_Bridge":
        return self

    def forward(self, in_data: Any, out_data: Any, **modes: Any) -> None:
        self._run(self._op.forward, "out_data", in_data=in_data, out_data=out_data)

    def backward(self, req: Any, aux: Any, **arrays: Any) -> None:
        self._run(self._op.backward, "in_grad", **arrays)

    def _run(self, method: Any, written: str, **arrays: list[Any]) -> None:
        if not self._uses_numpy:
            method(**arrays)
            return
        copies = {name: [array.asnumpy() for array in group] for name, group in arrays.items()}
        method(**copies)
        for array, values in zip(arrays[written], copies[written], strict=True):
            array[:] = values
