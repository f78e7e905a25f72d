"""Turns each row of the operator table into calls: in every dtype, and with seeded variations."""

import ast
import dataclasses
import re
import zlib
from typing import Any

import numpy as np

import mxnet as mx
from operators.harness import Case, as_input
from operators.running import widened
from operators.table import ROWS

# Not bfloat16, which few of MXNet's operators take.
DTYPES = ("float32", "float64", "float16", "uint8", "int8", "int32", "int64", "bool")
# Rows larger than this are there to test threads. They run once, and are not varied.
LARGE = 20000
OMITTED = object()
DIFFERENTIATED = {row.op for _, row in ROWS if isinstance(row, Case) and row.grad != 0}


@dataclasses.dataclass
class Call:
    row: Case
    label: str  # The row's name, and what was varied.
    dtype: str
    params: dict[str, Any]
    values: list[np.ndarray]
    train: bool
    varied: str = ""  # A parameter's name, 'shape', 'storage', or nothing.
    stypes: tuple[str, ...] = ()  # Of the first inputs. The rest are dense.

    @property
    def op(self):
        return mx._core.get_operator(self.row.op).name

    @property
    def shapes(self):
        return [x.shape for x in self.values]

    @property
    def wrt(self):
        """The inputs to differentiate by."""
        row = self.row
        # If no row has a gradient, MXNet is still asked whether there is one.
        is_left_out = row.grad == 0 and (row.op in DIFFERENTIATED or row.mutates or row.check)
        if is_left_out or not self.dtype.startswith("float"):
            return []
        follow = [i for i, spec in enumerate(row.inputs) if as_input(spec).dtype is None]
        return [i for i in follow if i not in row.mutates] if row.wrt is None else list(row.wrt)

    def param(self, name):
        """A parameter's value, or its default."""
        field = next(f for f in mx._core.get_operator(self.op).fields if f.name == name)
        return parsed(self.params.get(name, field.default))

    def as_dtype(self, dtype):
        """The same values, in another dtype."""
        with np.errstate(over="ignore"):
            values = [x.astype(dtype) if x.dtype == self.dtype else x for x in self.values]
        return dataclasses.replace(self, dtype=dtype, values=values)

    def message(self):
        """In plain values, for the other process."""
        return {
            "op": self.row.op,
            "params": self.params,
            "values": self.values,
            "stypes": self.stypes,
            "train": self.train,
            "wrt": self.wrt,
            "is_variadic": mx._core.get_operator(self.op).is_variadic,
        }

    def __str__(self):
        inputs = [f"{x.dtype}{list(x.shape)}" for x in self.values]
        params = [f"{name}={value!r}" for name, value in self.params.items()]
        mode = ", training" if self.train else ""
        return f"{self.label}{mode}: {self.row.op}({', '.join(inputs + params)})"


def parsed(value):
    try:
        return ast.literal_eval(value) if isinstance(value, str) else value
    except (ValueError, SyntaxError):
        return value


def choices(field):
    return re.findall(r"'([^']*)'", field.expectation)


def fields(op):
    """The parameters that a call may vary."""
    operator = mx._core.get_operator(op)
    return [f for f in operator.fields if f.name not in (operator.count_field, "ctx")]


def _neighbours(number):
    if number is None:
        return [0, 1, -1]
    if isinstance(number, int):
        return [number + 1, number - 1, -number, 0]
    return [number * 0.5, number * 1.25 + 0.125, 0.0, -number]


def other_values(field, value):
    """What else to try for a parameter that the row gives `value`."""
    kind = field.expectation
    others = [None] if kind.endswith("or None") else []
    if kind.startswith("one of"):
        others += choices(field)
    elif kind.startswith("a bool"):
        others += [False, True]
    elif kind.startswith("a dtype"):
        others += DTYPES
    elif kind.startswith("an integer"):
        others += _neighbours(value)
    elif kind.startswith("a number"):
        others += _neighbours(1.0 if value is None else float(value))
    elif kind.startswith("a tuple"):
        items = () if value in (None, "") else tuple(value) if np.ndim(value) else (value,)
        others += [(), items[::-1], items[1:], (*items, 1), (*items, -1)]
        for i, item in enumerate(items):
            others += [(*items[:i], other, *items[i + 1 :]) for other in _neighbours(item)[:3]]
    return [other for other in dict.fromkeys(others) if other != value]


def _other_shapes(shapes):
    """Each changes the inputs alike, so that sizes which had to agree still do."""
    for size in sorted({size for shape in shapes for size in shape}):
        for other in {1, size + 1, 2 * size + 3} - {size}:
            yield [tuple(other if n == size else n for n in shape) for shape in shapes]
    yield [(2, *shape) for shape in shapes]
    yield [(*shape, 1) for shape in shapes]
    yield [shape[1:] or shape for shape in shapes]
    yield [(3, *shapes[0]), *shapes[1:]]


def _draw(specs, dtype, rng):
    dtypes = [spec.dtype or dtype for spec in specs]
    pairs = zip(specs, dtypes, strict=True)
    with np.errstate(all="ignore"):
        return [np.asarray(widened(spec.draw(rng, name), name), name) for spec, name in pairs]


def _some(options, count, rng):
    return [options[i] for i in sorted(rng.permutation(len(options))[:count])]


def calls_of(name, row, seed, variations):
    """Up to `variations` of the row's shapes, and as many of each of its parameters."""
    specs = [as_input(spec) for spec in row.inputs]
    dtypes = [dtype for dtype in DTYPES if dtype in row.dtypes]
    if not dtypes or "bfloat16" in [
        *(spec.dtype for spec in specs),
        *map(str, row.params.values()),
    ]:
        return
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    base = Call(row, name, dtypes[0], dict(row.params), _draw(specs, dtypes[0], rng), row.train)
    yield base
    if any(x.size > LARGE or x.size == 0 or x.ndim == 0 for x in base.values):
        return
    yield dataclasses.replace(base, train=not row.train)

    def varied(label, **changes):
        train = bool(rng.integers(2))
        return dataclasses.replace(base, label=f"{name} {label}", train=train, **changes)

    # Drawn values suit every dtype, but those that a row spells out may not.
    follow = [spec for spec in specs if spec.dtype is None]
    for dtype in DTYPES if all(spec.reshaped for spec in follow) else dtypes:
        if follow and dtype != base.dtype:
            try:
                values = _draw(specs, dtype, rng)
            except ValueError:  # The row's range holds no integer.
                continue
            yield varied(f"in {dtype}", dtype=dtype, values=values)

    resizable = [i for i, spec in enumerate(specs) if spec.reshaped]
    options = list(_other_shapes([base.shapes[i] for i in resizable])) if resizable else []
    for shapes in _some(options, variations, rng):
        resized = list(specs)
        for i, shape in zip(resizable, shapes, strict=True):
            resized[i] = specs[i].reshaped(shape)
        values = _draw(resized, base.dtype, rng)
        yield varied("reshaped", values=values, varied="shape")

    for field in fields(row.op):
        others = other_values(field, base.param(field.name))
        others += [OMITTED] * (field.name in row.params)
        for other in _some(others, variations, rng):
            params = {**base.params, field.name: other}
            params = {key: value for key, value in params.items() if value is not OMITTED}
            yield varied(f"with another {field.name}", params=params, varied=field.name)
