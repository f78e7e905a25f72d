"""Checks every row of the sparse table. `harness.py` says how to write one."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from operators.harness import FLOATS
from operators.running import (
    TOLERANCES,
    as_list,
    assert_close,
    dtype_name,
    to_array,
    to_numpy,
    widened,
)
from operators_run import falling_back
from sparse_arrays.harness import DENSITIES, SparseSample
from sparse_arrays.table import ROWS

STYPES = ("default", "row_sparse", "csr")
GRADIENT_ROUNDINGS = 4


def rows(wanted=lambda row: True):
    return pytest.mark.parametrize("case", [pytest.param(r, id=n) for n, r in ROWS if wanted(r)])


def values_of(array):
    if array.stype != "default":
        array.check_format()
    return to_numpy(array.detach().tostype("default"))


def expected_results(sample):
    case = sample.case
    if case.oracle is not None:
        with np.errstate(all="ignore"):
            return [np.atleast_1d(y) for y in as_list(case.oracle(*map(np.copy, sample.values)))]
    arrays = sample.dense_arrays()
    return [to_numpy(y) for y in sample.call_dense(arrays) + [arrays[i] for i in case.mutates]]


def check_values(sample, outputs, arrays, expected, what):
    results = outputs + [arrays[i] for i in sample.case.mutates]
    for i, (actual, wanted) in enumerate(zip(results, expected, strict=True)):
        dtype = dtype_name(actual)
        limit = sample.case.tolerance * TOLERANCES.get(dtype, 0)
        assert_close(values_of(actual), widened(wanted, dtype), limit, f"{what}: result {i}")


@rows()
def test_values_and_storage_types(case):
    for dtype in case.dtypes:
        for density in DENSITIES:
            sample = SparseSample(case, dtype, density)
            expected = expected_results(sample)
            for call in (sample.call, sample.call_plan):
                what = f"{dtype}, density {density}, {call.__name__}"
                arrays = sample.arrays()
                with falling_back(case.falls_back):
                    outputs = call(arrays)
                assert [y.stype for y in outputs] == as_list(case.stype), what
                check_values(sample, outputs, arrays, expected, what)
                for i in set(range(len(arrays))) - set(case.mutates):
                    assert_close(values_of(arrays[i]), sample.values[i], 0, f"{what}: input {i}")


@rows(lambda case: isinstance(case.stype, str))
def test_out(case):
    sample = SparseSample(case, case.dtypes[0], DENSITIES[0])
    expected = expected_results(sample)
    (output,) = sample.call(sample.arrays())
    for stype in STYPES if output.ndim == 2 else STYPES[:2]:
        arrays = sample.arrays()
        out = to_array(np.ones(output.shape), dtype_name(output)).tostype(stype)
        sample.call(arrays, out=out)
        check_values(sample, [out], arrays, expected, f"into {stype}")
    arrays = sample.arrays()
    if [(x.shape, x.dtype) for x in arrays[:1]] == [(output.shape, output.dtype)]:
        sample.call(arrays, out=arrays[0])
        check_values(sample, arrays[:1], arrays, expected, "in place")


@rows(lambda case: "row_sparse" in case.stypes and case.dtypes[0] in FLOATS)
def test_results_do_not_share_values_with_inputs(case):
    sample = SparseSample(case, case.dtypes[0], 1)
    arrays = sample.arrays()
    outputs = sample.call(arrays)
    before = [values_of(y) for y in outputs]
    for x in arrays:
        if x.stype == "row_sparse" and dtype_name(x) in FLOATS:
            ones = to_array(np.ones(x.shape), dtype_name(x)).tostype("row_sparse")
            mx.nd.sgd_update(x, ones, lr=1, out=x)  # The one call that changes values in place.
    for y, values in zip(outputs, before, strict=True):
        assert_close(values_of(y), values, 0, "after an update of the inputs")


def is_differentiated(case):
    return case.dtypes[0] in FLOATS and SparseSample(case, case.dtypes[0], 1).wrt


def gradients(sample, arrays, call):
    outputs, heads = sample.record(arrays, call)
    variables = [arrays[i] for i in sample.wrt]
    heads = [head.detach() for head in heads]
    return mx.autograd.grad(outputs, variables, heads, train_mode=sample.case.train)


@rows(is_differentiated)
def test_gradients(case):
    dtype = case.dtypes[0]
    limit = GRADIENT_ROUNDINGS * max(case.tolerance, 1) * TOLERANCES[dtype]
    for density in DENSITIES:
        sample = SparseSample(case, dtype, density)
        expected = gradients(sample, sample.dense_arrays(), sample.call_dense)
        for call in (sample.call, sample.call_plan):
            what = f"density {density}, {call.__name__}"
            arrays = sample.arrays()
            with falling_back(False) if case.grad_stypes else contextlib.nullcontext():
                found = gradients(sample, arrays, call)
            if case.grad_stypes:
                assert [grad.stype for grad in found] == list(case.grad_stypes), what
            for i, actual, wanted in zip(sample.wrt, found, expected, strict=True):
                assert_close(values_of(actual), to_numpy(wanted), limit, f"{what}: input {i}")


_IN_REFERENCE = """
arrays = [mx.nd.array(x, dtype=x.dtype).tostype(stype) for x, stype in zip(values, stypes)]
family, _, short_name = op[1:].partition("_")
places = [(mx.nd._internal, op), (mx.nd.op, op), (getattr(mx.nd, family, None), short_name)]
function = next(getattr(module, name) for module, name in places if hasattr(module, name))
with mx.autograd.train_mode() if train else mx.autograd.predict_mode():
    outputs = function(*arrays, **params)
outputs = outputs if isinstance(outputs, list) else [outputs]
result = [y.stype for y in outputs], [y.asnumpy() for y in outputs + [arrays[i] for i in mutates]]
"""


@rows(lambda case: not case.differs)
def test_against_the_reference(case, reference):
    sample = SparseSample(case, "float32" if "float32" in case.dtypes else case.dtypes[0], 0.4)
    stypes, expected = reference(
        "import os; os.environ['MXNET_STORAGE_FALLBACK_LOG_VERBOSE'] = '0'" + _IN_REFERENCE,
        op=case.op,
        params=dict(case.params),
        values=[x.astype(name) for x, name in zip(sample.values, sample.dtypes, strict=True)],
        stypes=case.stypes,
        train=case.train,
        mutates=list(case.mutates),
    )
    assert as_list(case.stype) == stypes
    arrays = sample.arrays()
    check_values(sample, sample.call(arrays), arrays, expected, "the reference")


def test_each_difference_has_its_line_in_the_manual():
    page = Path(__file__).resolve().parents[3] / "docs" / "differences.md"
    text = " ".join(page.read_text().split())
    assert {row.differs for _, row in ROWS if row.differs not in text} == set()


def test_every_sparse_form_has_a_row():
    covered = {mx._core.get_operator(row.op).name for _, row in ROWS}
    wanted = {op.name for op in mx._core.list_operators() if op.has_sparse_form}
    assert sorted(wanted - covered) == ["_write_back"]  # The rows that fall back reach that one.
