"""One call of an operator, in plain values, and the ways to run it.

The `repr` of a call is its source, so one that a search reports can be run again:

    from wild_calls.call import *
    Call("relu", [Operand((2, 3), "int8", [1, -1])]).directly()
"""

import dataclasses
import math
from math import inf, nan
from typing import Any

import numpy as np

import mxnet as mx
from operators.running import as_list, dtype_name, to_array

__all__ = ["Call", "Operand", "inf", "nan"]

WAYS = ("directly", "into_out", "with_backward", "inferred", "as_plan")
# A larger array is waited for, and not copied out.
LARGEST_READ = 1 << 20


def _without_defaults(self):
    shown = []
    for field in dataclasses.fields(self):
        value = getattr(self, field.name)
        if field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
            shown.append(repr(value))
        elif value != field.default and value != {}:
            shown.append(f"{field.name}={value!r}")
    return f"{type(self).__name__}({', '.join(shown)})"


@dataclasses.dataclass
class Operand:
    shape: tuple[int, ...]
    dtype: str
    values: list[float]  # Repeated to fill the shape.
    stype: str = "default"

    __repr__ = _without_defaults

    def sparse_axis(self):
        """The axis that costs no memory. None if it is dense, or its shape cannot be sparse."""
        if self.stype == "csr":
            return 1 if len(self.shape) == 2 else None
        return 0 if self.stype == "row_sparse" and self.shape else None

    def filled_shape(self):
        """The part that `values` fill. The rest of a sparse array is zeros."""
        axis = self.sparse_axis()
        return tuple(min(n, 64) if i == axis else n for i, n in enumerate(self.shape))

    def array(self):
        shape = self.filled_shape()
        with np.errstate(all="ignore"):
            values = np.resize(np.array(self.values or [0]), math.prod(shape))
            values = values.astype("float32" if self.dtype == "bfloat16" else self.dtype)
        array = mx.nd._internal._view(to_array(values, self.dtype), shape=shape)
        if self.sparse_axis() is None or max(shape) > LARGEST_READ:
            return array
        array = array.tostype(self.stype)
        if shape == self.shape:
            return array
        parts = [array.data, array.indices, *([array.indptr] if self.stype == "csr" else [])]
        return mx.nd._internal._assemble_sparse(*parts, shape=self.shape, stype=self.stype)


def read(arrays):
    arrays = list(arrays)
    for array in arrays:
        array.wait_to_read()
        if max([array.size, *array.shape]) > LARGEST_READ:
            continue
        if array.stype != "default":
            array = array.tostype("default")  # This follows every index.
        if dtype_name(array) != "bfloat16":
            array.asnumpy()
    return arrays


def _is_real(array):
    return "float" in dtype_name(array)


@dataclasses.dataclass
class Call:
    op: str
    inputs: list[Operand | int]  # A number stands for the very array of that earlier input.
    params: dict[str, Any] = dataclasses.field(default_factory=dict)
    train: bool = False
    # For the first output. A number picks an input, of its shape if possible. None makes one.
    out: Operand | int | None = None
    # What inference is told of each input, and then of the first output. -1 and None are unknown.
    told: list[tuple[int, ...] | None] | None = None
    grad_req: str = "write"
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)

    __repr__ = _without_defaults

    def operands(self):
        return _resolved(self.inputs, lambda operand: operand)

    def shapes(self):
        """Of the inputs and the outputs, as far as inference finds them."""
        given = {f"x{i}": x.shape for i, x in enumerate(self.inputs) if isinstance(x, Operand)}
        with mx.np_shape():
            return [*given.values(), *self._symbol().infer_shape_partial(**given)[1]]

    def directly(self):
        arrays = self._arrays()
        with self._settings(), self._mode():
            return read([*self._invoke(arrays), *arrays])

    def into_out(self):
        arrays = self._arrays()
        with self._settings(), self._mode():
            out = self._invoke(arrays)
            read(out)
            if isinstance(self.out, Operand):
                out[:1] = [self.out.array()]
            elif self.out is not None and out:
                fitting = [x for x in arrays if x.shape == out[0].shape] or [out[0], *arrays]
                out[0] = fitting[self.out % len(fitting)]
            return read([*self._invoke(arrays, out=out), *arrays])

    def with_backward(self):
        arrays = self._arrays()
        variables = list(filter(_is_real, arrays))
        for array in variables:
            array.attach_grad(self.grad_req, array.stype)
        with self._settings():
            with mx.autograd.record(self.train):
                outputs = self._invoke(arrays)
            read(outputs)
            if variables and outputs:
                mx.autograd.backward(outputs, train_mode=self.train)
                return read(array.grad for array in variables)
        return []

    def inferred(self):
        operands = self.operands()
        *shapes, result = self.told or [*(x.shape for x in operands), None]
        with mx.np_shape():
            symbol = self._symbol()
            if result is not None and len(symbol) > 0:
                other = mx.sym.var("y", shape=result)
                symbol = mx.sym.elemwise_add(symbol[0], other, name=f"after_{self.op}")
            names = symbol.list_inputs()
            told = {f"x{i}": pair for i, pair in enumerate(zip(shapes, operands, strict=True))}
            told = {name: pair for name, pair in told.items() if name in names}
            symbol.infer_shape_partial(**{name: shape for name, (shape, _) in told.items()})
            dtypes = {name: x.dtype for name, (shape, x) in told.items() if shape is not None}
            symbol.infer_type_partial(**dtypes)

    def as_plan(self):
        arrays = {f"x{i}": array for i, array in enumerate(self._arrays())}
        with self._settings(), mx.np_shape():
            symbol = self._symbol()
            if not set(symbol.list_inputs()) <= set(arrays):
                return  # It made variables for the inputs that are missing.
            reals = [name for name in symbol.list_arguments() if _is_real(arrays[name])]
            grads = {name: arrays[name].copy() for name in reals if self.train}
            bound = symbol.bind(mx.cpu(), arrays, grads or None, self.grad_req, arrays)
            read(bound.forward(is_train=self.train))
            if grads:
                bound.backward(bound.outputs)
                read(grads.values())

    def _arrays(self):
        return _resolved(self.inputs, Operand.array)

    def _settings(self):
        return mx.config.override(**self.settings)

    def _mode(self):
        return mx.autograd.train_mode() if self.train else mx.autograd.predict_mode()

    def _invoke(self, arrays, **extra):
        return as_list(getattr(mx.nd._internal, self.op)(*arrays, **self.params, **extra))

    def _symbol(self):
        variables = []
        for i, operand in enumerate(self.inputs):
            variables.append(
                variables[operand] if isinstance(operand, int) else mx.sym.var(f"x{i}")
            )
        return getattr(mx.sym._internal, self.op)(*variables, **self.params)


def _resolved(inputs, make):
    made = []
    for operand in inputs:
        made.append(made[operand] if isinstance(operand, int) else make(operand))
    return made
