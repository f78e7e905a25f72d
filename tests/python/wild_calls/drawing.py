"""Draws calls: from an operator's description alone, or by spoiling a row of the tables."""

import collections
import dataclasses
import functools
import math
import random
from math import inf, nan

import mxnet as mx
from comparison.calls import LARGE, choices, other_values, parsed
from operators.harness import ALL, FLOATS, Case
from operators.running import Sample
from operators.table import ROWS
from sparse_arrays.harness import SparseSample
from sparse_arrays.table import ROWS as SPARSE_ROWS
from wild_calls.call import Call, Operand

HUGE = (2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**40, 2**62, 2**63 - 1)
ODD_INTEGERS = (*HUGE, -(2**31), -(2**31) - 1, -(2**63) + 1, -(2**63), 64, 257, -100)
ODD_REALS = (nan, inf, -inf, 1e-45, 1e-300, 3e38, -3e38, 1e300, 1e10, -1e10, 2.0**31, 2.0**63)
SIZES = (0, 1, 1, 2, 2, 3, 3, 4, 5, 8, 17)
STRINGS = ("", "None", "x", "ij,jk->ik", "...i,i", "ii->i", "->", "(1, 2)", "0", "-1", "constant")
SETTINGS = (
    {"MXNET_MKLDNN_ENABLED": False},
    {"MXNET_CPU_TILED_KERNELS": False},
    {"MXNET_MKLDNN_ENABLED": False, "MXNET_CPU_TILED_KERNELS": False},
    {"MXNET_MAX_CPU_ISA": "avx2"},
    {"MXNET_MAX_CPU_ISA": "baseline"},
    {"MXNET_EXEC_OPTIMIZE": False},
)
KEPT_VALUES = 200  # Of a row's input. They repeat after that, so that a report stays short.


@functools.cache
def rows_by_operator():
    rows = collections.defaultdict(list)
    for _, row in [*(pair for pair in ROWS if isinstance(pair[1], Case)), *SPARSE_ROWS]:
        rows[mx._core.get_operator(row.op).name].append(row)
    return rows


@functools.cache
def _valid_call(name, index):
    row = rows_by_operator()[name][index]
    if isinstance(row, Case):
        sample, stypes = Sample(row, row.dtypes[0]), ["default"] * len(row.inputs)
    else:
        sample, stypes = SparseSample(row, row.dtypes[0], 0.5), row.stypes
    inputs = [
        Operand(x.shape, dtype, _short(x.ravel()[:KEPT_VALUES].tolist()), stype)
        for x, dtype, stype in zip(sample.values, sample.dtypes, stypes, strict=True)
    ]
    params = {key: _plain(value) for key, value in row.params.items()}
    return Call(name, inputs, params)


def _short(values):
    return [float(f"{x:.4g}") if isinstance(x, float) and x % 1 else x for x in values]


def _plain(value):
    is_plain = value is None or type(value) in (bool, int, float, str)
    return value if is_plain else parsed(mx._core.attr_text(value))


def draw(name, seed, number):
    """The same call for the same arguments, whatever was drawn before."""
    return _Drawing(mx._core.get_operator(name), random.Random(f"{name} {seed} {number}")).draw()


class _Drawing:
    def __init__(self, op, rng):
        self.op, self.rng = op, rng
        self.pick = rng.choice
        self.inputs, self.params = [], {}

    def draw(self):
        rows = rows_by_operator()[self.op.name]
        if rows and self.chance(0.85):
            valid = _valid_call(self.op.name, self.rng.randrange(len(rows)))
            self.inputs = [dataclasses.replace(x) for x in valid.inputs]
            self.params = dict(valid.params)
            count = self.pick((1, 1, 1, 2, 2, 3))
        else:
            self.describe()
            count = self.pick((0, 0, 1))
        changes = [self.change_param] * min(3 * len(self.op.fields), 12) + [self.change_count]
        if self.inputs:
            changes += [self.change_size, self.change_values] * 3 + [self.change_dtype] * 2
            changes += [self.change_rank] * 2 + [self.change_one_shape, self.change_storage]
        if any(x.sparse_axis() is not None for x in self.inputs):
            changes += [self.make_vast] * 3
        for change in self.rng.choices(changes, k=count):
            if self.inputs or change == self.change_param:
                change()
        for x in self.inputs:
            if x.filled_shape() != _affordable(x.filled_shape()):
                x.shape = _affordable(x.shape)
        return Call(
            self.op.name,
            self.with_repeats(),
            self.params,
            train=self.chance(0.6),
            out=self.out(),
            told=[*(self.partial(x.shape) for x in self.inputs), self.told_result()],
            grad_req=self.pick(("write", "write", "add")),
            settings=self.pick(SETTINGS) if self.chance(0.3) else {},
        )

    def chance(self, probability):
        return self.rng.random() < probability

    def some_inputs(self):
        return self.inputs if self.chance(0.5) else [self.pick(self.inputs)]

    # Values of each kind.

    def integer(self, odd):
        return self.pick(ODD_INTEGERS if self.chance(odd) else (-2, -1, 0, 0, 1, 1, 1, 2, 2, 3, 5))

    def real(self, odd):
        if self.chance(odd):
            return self.pick(ODD_REALS + ODD_INTEGERS[:8])
        return self.pick((-1, -0.5, 0, 0.1, 0.5, 0.9, 1, 2, 7.5))

    def shape(self):
        rank = self.pick((0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 12))
        return tuple(self.pick(SIZES if rank < 5 else (1, 1, 2, 2, 3)) for _ in range(rank))

    def operand(self, shape, dtype):
        return Operand(shape, dtype, [self.pick((0, 0, 1, 1, 2, 0.5, -1)) for _ in range(7)])

    def value(self, field, odd):
        kind = field.expectation
        if kind.endswith(", or None") and self.chance(0.15):
            return None
        if kind.startswith("one of"):
            return self.pick(choices(field))
        if kind.startswith("a tuple"):
            length = self.pick((0, 1, 1, 2, 2, 2, 3, 4, 7, 40))
            return tuple(self.item(kind, odd / max(length, 1)) for _ in range(length))
        if kind.startswith(("an integer", "a number")):
            return self.item(kind, odd)
        if field.name == "dtype":
            return self.pick(ALL)
        if field.name == "ctx":
            return self.pick(("cpu(0)", "cpu(3)", "cpu(-1)", "", "x"))
        options = {"a bool": (False, True), "a dtype": ALL, "a string": STRINGS}
        return self.pick(options[kind.removesuffix(", or None")])

    def item(self, kind, odd):
        if "integers or None" in kind and self.chance(0.2):
            return None
        return self.integer(odd) if "integer" in kind else self.real(odd)

    # A call from the description alone.

    def describe(self):
        count = len(self.op.inputs)
        if self.op.is_variadic or (count > 1 and self.chance(0.2)):
            count = self.rng.randint(1, 4 if self.op.is_variadic else count)
        shape, dtype = self.shape(), self.pick(ALL) if self.chance(0.3) else "float32"
        for _ in range(count):
            self.inputs.append(self.operand(shape if self.chance(0.7) else self.shape(), dtype))
        for field in self.op.fields:
            if field.name != self.op.count_field and (field.default is None or self.chance(0.25)):
                self.params[field.name] = self.value(field, odd=0.15)

    # Changes to a call.

    def change_param(self):
        field = self.pick(self.op.fields)
        value = parsed(self.params.get(field.name, field.default))
        if field.name in self.params and self.chance(0.05):
            del self.params[field.name]
        elif isinstance(value, tuple) and value and "tuple" in field.expectation:
            self.params[field.name] = self.changed_tuple(field, value)
        else:
            self.params[field.name] = self.value(field, odd=0.5)

    def changed_tuple(self, field, items):
        if self.chance(0.4):
            near = other_values(field, items)
            return self.pick(near) if self.chance(0.5) else self.value(field, odd=0.5)
        item, place = self.item(field.expectation, odd=0.6), self.rng.randrange(len(items))
        return (item,) * len(items) if self.chance(0.25) else _with(items, place, item)

    def change_size(self):
        """Wherever it occurs, so that the sizes which had to agree still do."""
        old = self.pick([size for x in self.inputs for size in x.shape] or [1])
        new = self.pick((0, 0, 0, 1, 1, 2, old + 1, 2 * old, 16, 33, 64))

        def changed(value):
            if isinstance(value, tuple):
                return tuple(map(changed, value))
            return new if type(value) is int and value == old else value

        for x in self.inputs:
            x.shape = changed(x.shape)
        if self.chance(0.5):
            self.params = {key: changed(value) for key, value in self.params.items()}
        if new == 0 and self.chance(0.3):
            self.make_vast()

    def make_vast(self):
        """A sparse axis can have any size, and so can the other axes of an empty array."""
        old = self.pick([size for x in self.inputs for size in x.shape if size] or [1])
        new = self.pick((2**31, 2**40))
        for x in self.inputs:
            if old in x.shape and math.prod(filter(None, x.shape)) < 2**20:
                axis = x.sparse_axis()
                is_sparse = axis is not None and x.shape[axis] == old
                x.shape = _with(x.shape, axis if is_sparse else x.shape.index(old), new)

    def change_rank(self):
        added = self.pick(((1,), (2,), (0,), (1, 2, 1), (1, 2, 1, 1, 2, 1, 1)))
        change = self.pick(
            (
                lambda shape: added + shape,
                lambda shape: shape + added,
                lambda shape: shape[1:],
                lambda shape: shape[:-1],
                lambda shape: (),
            )
        )
        for x in self.some_inputs():
            x.shape = change(x.shape)

    def change_one_shape(self):
        x = self.pick(self.inputs)
        if x.shape and self.chance(0.7):
            x.shape = _with(x.shape, self.rng.randrange(len(x.shape)), self.pick(SIZES))
        else:
            x.shape = self.shape()

    def change_dtype(self):
        old, new = self.pick(self.inputs).dtype, self.pick(ALL)
        for x in self.inputs if self.chance(0.7) else [self.pick(self.inputs)]:
            x.dtype = new if x.dtype == old else x.dtype

    def change_storage(self):
        stype = self.pick(("row_sparse", "row_sparse", "csr", "csr", "default"))
        for x in self.some_inputs():
            x.stype = stype

    def change_values(self):
        for x in self.some_inputs():
            odd = ODD_REALS + HUGE if x.dtype in FLOATS else (*ODD_INTEGERS, 127, -128)
            near = (0, -1, -2, *x.shape, max(x.values, default=0) + 1)
            values = list(x.values[: math.prod(x.shape)] or [0])
            if self.chance(0.3):
                values = values[: self.pick((1, 2))]
            for _ in range(self.pick((1, 1, 2, 5))):
                values[self.rng.randrange(len(values))] = self.pick(self.pick((odd, odd, near)))
            x.values = values

    def change_count(self):
        if self.chance(0.5):
            del self.inputs[self.rng.randrange(len(self.inputs))]
        else:
            self.inputs.append(dataclasses.replace(self.pick(self.inputs)))

    # How the call is made.

    def with_repeats(self):
        inputs = list(self.inputs)
        if len(inputs) > 1 and self.chance(0.05):
            first, second = sorted(self.rng.sample(range(len(inputs)), 2))
            inputs[second] = first
        return inputs

    def out(self):
        if not self.inputs or self.chance(0.3):
            return self.pick((None, None, self.operand(_affordable(self.shape()), "float32")))
        if self.chance(0.7):
            return self.rng.randrange(len(self.inputs))
        first = self.inputs[0]
        like = self.operand(_affordable(first.shape), self.pick((first.dtype, *ALL)))
        return dataclasses.replace(like, stype=self.pick(("default", "row_sparse", "csr")))

    def partial(self, shape):
        if self.chance(0.25):
            return None
        if shape and self.chance(0.2):
            return _with(shape, self.rng.randrange(len(shape)), self.pick((*HUGE, *HUGE[-1:] * 4)))
        return tuple(-1 if self.chance(0.2) else size for size in shape)

    def told_result(self):
        if self.chance(0.6):
            return None
        return self.partial(
            self.inputs[0].shape if self.inputs and self.chance(0.6) else self.shape()
        )


def _with(items, place, item):
    return (*items[:place], item, *items[place + 1 :])


def _affordable(shape):
    """Halves the longest axis until the array is small, or is empty and can be addressed."""
    while math.prod(shape) > 5 * LARGE or math.prod(filter(None, shape)) > 2**60:
        shape = _with(shape, shape.index(max(shape)), min(max(shape) // 2, 256))
    return shape
