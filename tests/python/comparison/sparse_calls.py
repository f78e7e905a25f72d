"""Turns each row of the operator table into calls on sparse arrays."""

import dataclasses
import itertools

import numpy as np

import mxnet as mx
from comparison.calls import LARGE, calls_of
from comparison.observing import is_of_numpy
from operators.harness import as_input

STYPES = ("default", "row_sparse", "csr")
MATRIX = (5, 4)
# Every mix of storage types is tried for so many inputs. Any others follow the last of them.
MIXED_INPUTS = 3


def _thinned(values, stype, rng):
    if stype == "default":
        return values
    units = values.shape if stype == "csr" else values.shape[:1] + (1,) * (values.ndim - 1)
    return np.where(rng.random(units) < 0.5, values, np.zeros((), values.dtype))


def _mixes(call):
    """For an operator that is not known to take sparse arrays, only those all of one kind."""
    op = mx._core.get_operator(call.op)
    count = len(call.values)
    takes_sparse = op.has_sparse_form or any(name.startswith("_sparse_") for name in op.aliases)
    heads = itertools.product(STYPES, repeat=min(count, MIXED_INPUTS if takes_sparse else 1))
    for head in heads:
        wanted = head + head[-1:] * (count - len(head))
        pairs = zip(wanted, call.values, strict=True)
        mix = tuple("default" if stype == "csr" and x.ndim != 2 else stype for stype, x in pairs)
        if set(mix) - {"default"}:
            yield mix


def sparse_calls_of(name, row, seed):
    """The row as it is, and on matrices if its inputs could as well be those."""
    if is_of_numpy(row.op):  # The arrays of mx.np are dense.
        return
    specs = [as_input(spec) for spec in row.inputs]
    rows = [row]
    base = next(calls_of(name, row, seed, 0), None)
    if base is None or any(x.size > LARGE or x.size == 0 or x.ndim == 0 for x in base.values):
        return
    if len(set(base.shapes)) == 1 and len(base.shapes[0]) != 2 and all(s.reshaped for s in specs):
        rows.append(dataclasses.replace(row, inputs=[spec.reshaped(MATRIX) for spec in specs]))
    rng = np.random.default_rng(seed)
    for call in (next(calls_of(name, each, seed, 0)) for each in rows):
        for mix in dict.fromkeys(_mixes(call)):
            values = [_thinned(*pair, rng) for pair in zip(call.values, mix, strict=True)]
            label = f"{name} on {', '.join(mix)}"
            yield dataclasses.replace(
                call, label=label, values=values, varied="storage", stypes=mix
            )
