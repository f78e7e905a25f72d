"""Runs a row of the operator table: at once, as a plan, or in MXNet 1.9.1."""

import numpy as np

import mxnet as mx
from operators.harness import FLOATS, as_input

# Relative to the largest expected value: a few units in the last place, and for the wide types
# some room for the order of a sum.
TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "float16": 2e-3, "bfloat16": 1.6e-2}


def dtype_name(array):
    dtype = np.dtype(array.dtype)
    return dtype.names[0] if dtype.names else dtype.name


def widened(values, dtype):
    """The values rounded or wrapped to `dtype`, and then held in the widest type of its kind."""
    values = np.asarray(values)
    with np.errstate(all="ignore"):
        if dtype == "bfloat16":
            bits = values.astype(np.float32).view(np.uint32).astype(np.uint64)
            bits = (bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000
            return np.asarray(bits.astype(np.uint32).view(np.float32), np.float64)
        if dtype in FLOATS:
            return values.astype(dtype).astype(np.float64)
        if dtype == "bool":
            return values.astype(bool)
        return values.astype(np.int64).astype(dtype).astype(np.int64)


def to_array(values, dtype):
    values = np.asarray(values)
    if dtype == "bfloat16":
        return to_array(values, "float32").astype(dtype)
    array = mx.nd.array(values.reshape(-1), dtype=dtype)
    return mx.nd._internal._view(array, shape=values.shape)  # Keeps empty and scalar shapes.


def to_numpy(array):
    dtype = dtype_name(array)
    return widened((array.astype("float32") if dtype == "bfloat16" else array).asnumpy(), dtype)


def as_list(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def assert_close(actual, expected, tolerance, what):
    assert actual.shape == expected.shape, what
    if tolerance == 0 or expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, err_msg=what)
    else:
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, 0, tolerance * scale, err_msg=what)


class Sample:
    """A row's inputs in one dtype. `values` are the exact values, as float64, int64 or bool."""

    def __init__(self, case, dtype):
        self.case = case
        self.dtype = dtype
        self.rng = np.random.default_rng(0)
        inputs = [as_input(spec) for spec in case.inputs]
        self.follows = [spec.dtype is None for spec in inputs]
        self.dtypes = [spec.dtype or dtype for spec in inputs]
        self.values = [
            widened(spec.draw(self.rng, name), name)
            for spec, name in zip(inputs, self.dtypes, strict=True)
        ]

    @property
    def wrt(self):
        if self.case.wrt is not None:
            return list(self.case.wrt)
        return [
            i for i, follows in enumerate(self.follows) if follows and i not in self.case.mutates
        ]

    def dtypes_as(self, dtype):
        pairs = zip(self.follows, self.dtypes, strict=True)
        return [dtype if follows else own for follows, own in pairs]

    def arrays(self, values=None, dtype=None):
        pairs = zip(values or self.values, self.dtypes_as(dtype or self.dtype), strict=True)
        return [to_array(*pair) for pair in pairs]

    def call(self, arrays, **extra):
        mx._core.seed_random(1, None)
        with mx.autograd.train_mode() if self.case.train else mx.autograd.predict_mode():
            return as_list(self._invoke(arrays, **extra))

    def _invoke(self, arrays, **extra):
        return getattr(mx.nd._internal, self.case.op)(*arrays, **self.case.params, **extra)

    def symbol(self):
        variables = [mx.sym.var(f"x{i}") for i in range(len(self.values))]
        return getattr(mx.sym._internal, self.case.op)(*variables, **self.case.params)

    def heads(self, outputs):
        """Gradients for the outputs, the same on each call and exact in every float type."""
        rng = np.random.default_rng(1)
        return [widened(rng.uniform(0.5, 1.5, y.shape), "bfloat16") for y in outputs]

    def record(self, arrays, call=None):
        """Returns the outputs, and the gradients that reach them, which are variables too."""
        for i in self.wrt:
            arrays[i].attach_grad()
        with mx.autograd.record(self.case.train):
            outputs = (call or self.call)(arrays)
        pairs = zip(self.heads(outputs), outputs, strict=True)
        heads = [to_array(head, dtype_name(y)) for head, y in pairs]
        for head in heads:
            head.attach_grad()
        return outputs, heads

    def gradients(self, arrays, call=None):
        outputs, heads = self.record(arrays, call)
        mx.autograd.backward(outputs, heads, train_mode=self.case.train)
        return [arrays[i].grad for i in self.wrt]

    def in_reference(self, reference, heads=None):
        """Its outputs and mutated inputs or, given `heads`, its gradients."""
        dtypes = self.dtypes_as("float32") if self.dtype in FLOATS else self.dtypes
        return reference(
            _IN_REFERENCE,
            op=self.case.op,
            params=dict(self.case.params),
            values=[x.astype(name) for x, name in zip(self.values, dtypes, strict=True)],
            train=self.case.train,
            mutates=list(self.case.mutates),
            wrt=self.wrt,
            heads=heads,
        )


class PlannedSample(Sample):
    """Runs the operator as a symbol, in a plan."""

    def _invoke(self, arrays):
        symbol = self.symbol()
        return mx.nd.CachedOp(symbol)(*[arrays[int(name[1:])] for name in symbol.list_inputs()])


_IN_REFERENCE = """
arrays = [mx.nd.array(x, dtype=x.dtype) for x in values]
if op.startswith(("_contrib_", "_image_")):
    _, family, short_name = op.split("_", 2)
    function = getattr(getattr(mx.nd, family), short_name)
else:
    function = getattr(mx.nd._internal if op.startswith("_") else mx.nd.op, op)
if heads is None:
    scope = mx.autograd.train_mode() if train else mx.autograd.predict_mode()
else:
    scope = mx.autograd.record(train)
    for i in wrt:
        arrays[i].attach_grad()
with scope:
    outputs = function(*arrays, **params)
outputs = outputs if isinstance(outputs, list) else [outputs]
if heads is None:
    result = [y.asnumpy() for y in outputs + [arrays[i] for i in mutates]]
else:
    heads = [mx.nd.array(head, dtype=y.dtype) for head, y in zip(heads, outputs)]
    mx.autograd.backward(outputs, heads, train_mode=train)
    result = [arrays[i].grad.asnumpy() for i in wrt]
"""
