"""Checks every row of the operator table. `harness.py` says how to write one."""

import numpy as np
import pytest

import mxnet as mx
from builds import HAS_OPENCV
from operators.harness import FLOATS, REFERENCE, Bad, Case
from operators.running import (
    TOLERANCES,
    PlannedSample,
    Sample,
    as_list,
    assert_close,
    dtype_name,
    to_array,
    to_numpy,
    widened,
)
from operators.table import ROWS
from sparse_arrays.table import ROWS as SPARSE_ROWS

STEP = 1e-6
# Central differences in float64 lose about 1e-16 / STEP of a value to rounding.
DIFFERENCE_TOLERANCE = 1e-7
# A gradient is a chain of operators, each of which rounds.
GRADIENT_ROUNDINGS = 4


def rows(kind, wanted=lambda row: True):
    chosen = [pytest.param(r, id=name) for name, r in ROWS if isinstance(r, kind) and wanted(r)]
    return pytest.mark.parametrize("case", chosen)


def is_differentiated(case):
    return case.grad != 0 and set(case.dtypes) & set(FLOATS) and Sample(case, "float64").wrt


def by_differences(case, order):
    return isinstance(case.grad, int) and case.grad >= order and is_differentiated(case)


def backends(dtype):
    """Runs the body of a loop with oneDNN on and, where that may matter, off."""
    yield "oneDNN"
    if dtype != "float64" and mx.runtime.Features().is_enabled("MKLDNN"):
        yield "plain"


def using(backend):
    return mx.config.override(MXNET_MKLDNN_ENABLED=backend == "oneDNN")


def tolerance(case, *dtypes):
    return case.tolerance * max(TOLERANCES.get(dtype, 0) for dtype in dtypes)


def output_dtype(case, dtype, index):
    wanted = case.out_dtype[index] if isinstance(case.out_dtype, list) else case.out_dtype
    return wanted(dtype) if callable(wanted) else wanted or dtype


def expected_results(sample, request):
    case = sample.case
    if case.oracle is REFERENCE:
        return sample.in_reference(request.getfixturevalue("reference"))
    with np.errstate(all="ignore"):
        results = as_list(case.oracle(*[x.copy() for x in sample.values]))
    is_scalar = sample.values and sample.values[0].ndim == 0
    return results if is_scalar else [np.atleast_1d(y) for y in results]


def check_results(sample, outputs, arrays, expected, what):
    case = sample.case
    for i, y in enumerate(outputs):
        assert dtype_name(y) == output_dtype(case, sample.dtype, i), f"{what}: output {i}"
    if case.check:
        case.check([to_numpy(y) for y in outputs], sample.values)
        return
    results = outputs + [arrays[i] for i in case.mutates]
    assert len(results) == len(expected), what
    for i, (actual, wanted) in enumerate(zip(results, expected, strict=True)):
        dtype = dtype_name(actual)
        limit = tolerance(case, dtype, "float32" if case.oracle is REFERENCE else dtype)
        assert_close(to_numpy(actual), widened(wanted, dtype), limit, f"{what}: result {i}")


@rows(Case)
def test_values(case, request):
    assert (case.oracle is None) != (case.check is None), "give either an oracle or a check"
    for dtype in case.dtypes:
        sample = Sample(case, dtype)
        expected = None if case.check else expected_results(sample, request)
        for backend in backends(dtype):
            what = f"{dtype}, {backend}"
            with using(backend):
                arrays = sample.arrays()
                outputs = sample.call(arrays)
                check_results(sample, outputs, arrays, expected, what)
                for i in set(range(len(arrays))) - set(case.mutates):
                    assert_close(to_numpy(arrays[i]), sample.values[i], 0, f"{what}: input {i}")

                specs = [(x.shape, x.dtype) for x in (*outputs, *arrays[:1])]
                if arrays and specs == [specs[0]] * 2 and 0 not in case.mutates:
                    arrays = sample.arrays()
                    sample.call(arrays, out=arrays[0])
                    check_results(sample, arrays[:1], arrays, expected, f"{what}, in place")


@rows(Case, lambda case: case.op != "reset_arrays")  # Without outputs, it makes no graph.
def test_plan(case):
    dtype = case.dtypes[0]
    eager, planned = Sample(case, dtype), PlannedSample(case, dtype)
    arrays = eager.arrays()
    expected = [to_numpy(y) for y in eager.call(arrays) + [arrays[i] for i in case.mutates]]
    arrays = planned.arrays()
    check_results(planned, planned.call(arrays), arrays, expected, "the plan")
    if dtype in FLOATS and is_differentiated(case) and not case.check:
        pairs = zip(
            planned.gradients(planned.arrays()), eager.gradients(eager.arrays()), strict=True
        )
        for i, (actual, wanted) in zip(eager.wrt, pairs, strict=True):
            limit = GRADIENT_ROUNDINGS * max(case.tolerance, 1) * TOLERANCES[dtype]
            assert_close(to_numpy(actual), to_numpy(wanted), limit, f"the gradient of input {i}")


@rows(Case, lambda case: case.infer is not None)
def test_inference(case):
    sample = Sample(case, case.dtypes[0])
    symbol = sample.symbol()
    given = {f"x{i}": shape for i, shape in enumerate(case.infer) if shape is not None}
    arguments, outputs, states = symbol.infer_shape(**given)
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    found = dict(zip(names, arguments + states, strict=True))
    assert found == {f"x{i}": x.shape for i, x in enumerate(sample.values)}
    assert outputs == [y.shape for y in sample.call(sample.arrays())]


def check_by_differences(function, point, gradients, rng):
    """`gradients` maps places in the list `point` to the gradients of the sum of `function`."""
    for place, gradient in gradients.items():
        for _ in range(2):
            direction = rng.normal(size=gradient.shape)
            ends = []
            for sign in (1, -1):
                moved = list(point)
                moved[place] = point[place] + sign * STEP * direction
                ends.append(np.concatenate([np.ravel(term) for term in function(moved)]))
            estimate = (ends[0] - ends[1]).sum() / (2 * STEP)
            terms = gradient * direction
            scale = np.abs(terms).sum() + np.linalg.norm(ends[0]) / 10
            assert abs(terms.sum() - estimate) <= DIFFERENCE_TOLERANCE * scale, (
                f"operand {place}: the slope is {terms.sum()}, but differences give {estimate}"
            )


@rows(Case, lambda case: by_differences(case, 1))
def test_first_derivative(case):
    sample = Sample(case, "float64")

    def weighted_outputs(values):
        outputs = sample.call(sample.arrays(values))
        return [to_numpy(y) * head for y, head in zip(outputs, sample.heads(outputs), strict=True)]

    gradients = map(to_numpy, sample.gradients(sample.arrays()))
    by_input = dict(zip(sample.wrt, gradients, strict=True))
    check_by_differences(weighted_outputs, sample.values, by_input, sample.rng)


@rows(Case, lambda case: by_differences(case, 2))
def test_second_derivative(case):
    """Differentiates a weighted sum of the gradients, by the inputs and by the head gradients."""
    sample = Sample(case, "float64")
    count = len(sample.values)
    weights = [sample.rng.normal(size=sample.values[i].shape) for i in sample.wrt]

    def weighted_gradients(point):
        arrays = sample.arrays(point[:count])
        outputs, heads = sample.record(arrays)
        heads = [to_array(x, dtype_name(h)) for x, h in zip(point[count:], heads, strict=True)]
        mx.autograd.backward(outputs, heads, train_mode=case.train)
        return [to_numpy(arrays[i].grad) * w for i, w in zip(sample.wrt, weights, strict=True)]

    arrays = sample.arrays()
    outputs, heads = sample.record(arrays)
    variables = {i: arrays[i] for i in sample.wrt}
    with mx.autograd.record(case.train):
        gradients = mx.autograd.grad(
            outputs, list(variables.values()), heads, create_graph=True, train_mode=case.train
        )
        terms = [g * to_array(w, "float64") for g, w in zip(gradients, weights, strict=True)]
        variables |= {count + i: h for i, h in enumerate(heads) if dtype_name(h) == "float64"}
        # Keeps every variable on the tape, even where the gradients do not depend on it.
        total = sum(term.sum().reshape(1) for term in terms + [x * 0 for x in variables.values()])
    total.backward(train_mode=case.train)
    point = sample.values + sample.heads(outputs)
    second = {place: to_numpy(x.grad) for place, x in variables.items()}
    check_by_differences(weighted_gradients, point, second, sample.rng)


def expected_gradients(sample, request):
    grad = sample.case.grad
    if isinstance(grad, int):
        return [to_numpy(g) for g in sample.gradients(sample.arrays(dtype="float64"))]
    heads = sample.heads(sample.call(sample.arrays()))
    if grad is REFERENCE:
        return sample.in_reference(request.getfixturevalue("reference"), heads)
    with np.errstate(all="ignore"):
        return as_list(grad(heads[0], *sample.values))


@rows(Case, lambda case: is_differentiated(case) and not case.check)
def test_gradient_in_each_dtype(case, request):
    for dtype in FLOATS:
        if dtype not in case.dtypes or (dtype == "float64" and isinstance(case.grad, int)):
            continue
        sample = Sample(case, dtype)
        expected = expected_gradients(sample, request)
        coarsest = max(TOLERANCES[dtype], TOLERANCES["float32"] if case.grad is REFERENCE else 0)
        limit = GRADIENT_ROUNDINGS * max(case.tolerance, 1) * coarsest
        for backend in backends(dtype):
            with using(backend):
                gradients = sample.gradients(sample.arrays())
            for i, actual, wanted in zip(sample.wrt, gradients, expected, strict=True):
                what = f"{dtype}, {backend}: input {i}"
                assert_close(to_numpy(actual), widened(wanted, dtype), limit, what)


@rows(Bad)
def test_bad_input(case):
    assert case.error, "say what the error must match"
    arrays = Sample(case, case.dtype).arrays()
    function = getattr(mx.nd._internal, case.op)
    with pytest.raises(mx.MXNetError, match=case.error) as raised:
        outputs = function(*arrays, **case.params)
        if case.deferred:
            as_list(outputs)[0].asnumpy()
    assert mx._core.get_operator(case.op).name in str(raised.value)


def test_every_operator_has_a_row():
    covered = {mx._core.get_operator(row.op).name for _, row in ROWS if isinstance(row, Case)}
    covered |= {mx._core.get_operator(row.op).name for _, row in SPARSE_ROWS}
    # Driven operators have subgraphs, Python code or open shapes, and test files of their own.
    wanted = {op.name for op in mx._core.list_operators() if not op.is_driven}
    wanted = {name for name in wanted if not name.startswith("_sg_")}  # These have subgraphs too.
    if not HAS_OPENCV:
        wanted -= {"_cvcopyMakeBorder", "_cvimresize", "_image_resize"}
    wanted.remove("_write_back")  # It is reached through the rows that fall back and mutate.
    assert sorted(wanted - covered) == []


def test_arguments_are_in_the_order_of_the_reference(reference):
    ours = {
        name: [input.name for input in op.inputs] + [field.name for field in op.fields]
        for op in mx._core.list_operators()
        for name in (op.name, *op.aliases)
        if not op.is_variadic and not name.startswith("_backward_")
    }
    del ours["_linspace"]  # There it lists the parameters of _arange, which it does not take.
    # There these have no arguments for their auxiliary states.
    del ours["BatchNorm_v1"][3:5], ours["IdentityAttachKLSparseReg"][1]
    for name in ("linalg_potrf", "linalg_potri", "_linalg_potrf", "_linalg_potri"):
        ours[name].remove("lower")  # There it takes this without listing it.
    theirs = reference(
        """
        import inspect
        functions = {**vars(mx.nd.op), **vars(mx.nd._internal)}
        result = {
            name: list(inspect.signature(functions[name]).parameters)
            for name in names
            if name in functions
        }
        """,
        names=list(ours),
    )
    common = ("out", "name", "kwargs")
    theirs = {name: [arg for arg in args if arg not in common] for name, args in theirs.items()}
    assert {name: ours[name] for name in theirs} == theirs


def test_differences_catch_a_slightly_wrong_gradient():
    x, rng = np.linspace(1, 2, 20), np.random.default_rng(0)
    check_by_differences(lambda point: [point[0] ** 2], [x], {0: 2 * x}, rng)
    with pytest.raises(AssertionError, match="differences give"):
        check_by_differences(lambda point: [point[0] ** 2], [x], {0: 2.0001 * x}, rng)
