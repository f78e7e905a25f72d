"""Runs a registered `CustomOpProp` for the operator `Custom`."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import _core, autograd
from .._kinds import as_numpy
from ..base import MXNetError
from ..context import Context, current_context
from ..ndarray import NDArray, zeros
from ..ndarray._dtypes import BY_CODE, STORAGE_TYPES
from ..util import is_np_array, is_np_shape

# None is an unknown rank, and -1 an unknown size or dtype.
Sizes = list[int] | None
UNKNOWN = -1
StorageTypes = list[str]

registered: dict[str, Callable[..., Any]] = {}


def _storage_type(name: str) -> str:
    if name not in (*STORAGE_TYPES, "undefined"):
        raise ValueError(f"it gave {name!r}; expected 'default', 'row_sparse' or 'csr'")
    return "default" if name == "undefined" else name


def _padded(names: Sequence[str], count: int) -> StorageTypes:
    return [*map(_storage_type, names), *["default"] * count][:count]


def _storage_of(arrays: Sequence[NDArray]) -> StorageTypes:
    return [array.stype for array in arrays]


class Adapter:
    """One use of a custom operator: a node of a graph, or a direct call."""

    def __init__(self, op_type: str, keywords: dict[str, str]) -> None:
        if op_type not in registered:
            raise MXNetError(f"Custom: no operator is registered as {op_type!r}")
        self._op_type = op_type
        with self._blaming("__init__"):
            self._prop = registered[op_type](**keywords)
            self._argument_names = list(self._prop.list_arguments())
            self.aux_names = list(self._prop.list_auxiliary_states())
            self.output_names = list(self._prop.list_outputs())
        self.input_names = self._argument_names + self.aux_names
        # An operator may carry state from its forward to its backward, and from call to call. So it
        # serves one call at a time, and the next call of the same shapes gets it again.
        self._idle: dict[object, _Instance] = {}

    @contextlib.contextmanager
    def _blaming(self, method: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise MXNetError(f"{method} of the custom operator {self._op_type}: {cause}") from error

    def _infer(
        self, method: str, inputs: Sequence[Any], is_known: bool, convert: Callable[[Any], Any]
    ) -> tuple[list[Any], list[Any]] | None:
        """The inputs and outputs that the prop gives, or None if it cannot tell yet."""
        try:
            with self._blaming(method):
                result = getattr(self._prop, method)(list(inputs[: len(self._argument_names)]))
                arguments, outputs, states = result if len(result) == 3 else (*result, ())
                counts = len(arguments), len(outputs), len(states)
                wanted = len(self._argument_names), len(self.output_names), len(self.aux_names)
                if counts != wanted:
                    raise ValueError(f"it gave {counts} inputs, outputs and states, not {wanted}")
                return [*map(convert, [*arguments, *states])], [*map(convert, outputs)]
        except MXNetError:
            # Few props are written for unknown inputs. They are asked again when more is known.
            if is_known:
                raise
            return None

    def infer_shapes(self, inputs: list[Sizes]) -> tuple[list[Sizes], list[Sizes]]:
        def from_legacy(shape: Any) -> Sizes:
            return [int(size) if size > 0 else UNKNOWN for size in shape or ()] or None

        def from_numpy(shape: Any) -> Sizes:
            return None if shape is None else [max(int(size), UNKNOWN) for size in shape]

        is_known = all(sizes is not None and UNKNOWN not in sizes for sizes in inputs)
        if is_np_shape():
            inferred = self._infer("infer_shape", inputs, is_known, from_numpy)
        else:
            legacy = [[max(size, 0) for size in sizes or ()] for sizes in inputs]
            inferred = self._infer("infer_shape", legacy, is_known, from_legacy)
        return inferred or (inputs, [None] * len(self.output_names))

    def infer_types(self, inputs: list[int]) -> tuple[list[int], list[int]]:
        def to_code(dtype: Any) -> int:
            return UNKNOWN if dtype is None else _core.dtype_code(dtype)

        known = [code for code in inputs if code != UNKNOWN]
        if not known and inputs:
            return inputs, [UNKNOWN] * len(self.output_names)
        dtypes = [BY_CODE[known[0] if code == UNKNOWN else code] for code in inputs]
        inferred = self._infer("infer_type", dtypes, True, to_code)
        assert inferred is not None
        return inferred

    def infer_storage(self, inputs: StorageTypes) -> tuple[StorageTypes, StorageTypes]:
        count = len(self._argument_names)
        if not hasattr(self._prop, "infer_storage_type"):  # The older interfaces are dense.
            return _padded((), len(inputs)), _padded((), len(self.output_names))
        with self._blaming("infer_storage_type"):
            arguments, outputs, *states = self._prop.infer_storage_type(inputs[:count])
            return (
                _padded(arguments, count)
                + _padded(states[0] if states else (), len(self.aux_names)),
                _padded(outputs, len(self.output_names)),
            )

    def infer_gradient_storage(self, inputs: StorageTypes) -> StorageTypes:
        inputs, outputs = self.infer_storage(inputs)
        _, grads = self._backward_storage(["default"] * len(outputs), inputs, outputs)
        return _padded(grads, len(inputs))

    def _backward_storage(
        self, output_grads: StorageTypes, inputs: StorageTypes, outputs: StorageTypes
    ) -> tuple[StorageTypes, StorageTypes]:
        """How the operator wants its outputs' gradients, and how it stores its arguments'."""
        count = len(self._argument_names)
        if not hasattr(self._prop, "infer_storage_type_backward"):
            return _padded((), len(outputs)), _padded((), count)
        with self._blaming("infer_storage_type_backward"):
            wanted, _, _, grads, *_ = self._prop.infer_storage_type_backward(
                output_grads, inputs[:count], outputs, ["undefined"] * count, inputs[count:]
            )
            return _padded(wanted, len(self.output_names)), _padded(grads, count)

    def run(self, inputs: list[NDArray]) -> list[NDArray]:
        ctx = inputs[0].context if inputs else current_context()
        key = ctx, *((array.shape, array.dtype, array.stype) for array in inputs)
        instance = self._idle.pop(key, None) or self._create(ctx, inputs)
        call = _Call(self, key, instance, [array.detach() for array in inputs], ctx)
        outputs = call.forward()
        if autograd.is_recording():
            return _core.record_function(call.backward, inputs, outputs)
        return outputs

    def _create(self, ctx: Context, inputs: list[NDArray]) -> "_Instance":
        shapes = [list(array.shape) for array in inputs]
        codes = [array._dtype_code for array in inputs]
        input_shapes, output_shapes = self.infer_shapes([*shapes])
        _, output_codes = self.infer_types(codes)
        _, output_stypes = self.infer_storage(_storage_of(inputs))
        for name, given, wanted in zip(self.input_names, shapes, input_shapes, strict=True):
            if wanted is not None and [max(size, 0) for size in wanted] != given:
                raise MXNetError(
                    f"{self._op_type}: {name} has shape {tuple(given)}; expected {tuple(wanted)}"
                )
        specs = [
            ([max(size, 0) for size in shape or ()], BY_CODE.get(code, np.float32), stype)
            for shape, code, stype in zip(output_shapes, output_codes, output_stypes, strict=True)
        ]
        with self._blaming("create_operator"):
            return self._prop.create_operator(ctx, shapes, codes), specs


_Instance = tuple[Any, list[tuple[list[int], Any, str]]]  # An operator, and its outputs' specs.


class _Call:
    """Holds an operator from its forward pass until the tape lets go of it."""

    def __init__(
        self,
        adapter: Adapter,
        key: object,
        instance: _Instance,
        inputs: list[NDArray],
        ctx: Context,
    ) -> None:
        self._adapter, self._key, self._instance = adapter, key, instance
        self._is_numpy = is_np_array()  # The backward pass may run in another mode.
        count = len(inputs) - len(adapter.aux_names)
        self._arrays = {
            "in_data": inputs[:count],
            "out_data": [zeros(shape, ctx, dtype, stype) for shape, dtype, stype in instance[1]],
            "aux": inputs[count:],
        }

    def __del__(self) -> None:
        self._adapter._idle = {self._key: self._instance}

    def _invoke(self, method: str, count: int, **arguments: Any) -> None:
        arguments |= {name: list(arrays) for name, arrays in self._arrays.items()}
        if self._is_numpy:
            arguments = as_numpy(arguments)
        with autograd.pause(autograd.is_training()), self._adapter._blaming(method):
            getattr(self._instance[0], method)(req=["write"] * count, **arguments)

    def forward(self) -> list[NDArray]:
        outputs = self._arrays["out_data"]
        self._invoke("forward", len(outputs), is_train=autograd.is_training())
        return outputs

    def backward(self, output_grads: list[NDArray]) -> list[NDArray | None]:
        if autograd.is_recording():
            raise MXNetError(f"the custom operator {self._adapter._op_type} has only a first order")
        arguments, outputs, states = self._arrays.values()
        wanted, stypes = self._adapter._backward_storage(
            _storage_of(output_grads), _storage_of(arguments + states), _storage_of(outputs)
        )
        output_grads = [
            grad if grad.stype == stype else grad.tostype(stype)
            for grad, stype in zip(output_grads, wanted, strict=True)
        ]
        grads = [
            zeros(data.shape, data.context, data.dtype, stype)
            for data, stype in zip(arguments, stypes, strict=True)
        ]
        self._invoke("backward", len(grads), out_grad=output_grads, in_grad=list(grads))
        return [*grads, *[None] * len(states)]
