"""Runs a row of the operator table on a GPU and on the CPU, and compares."""

import mxnet as mx
from gpu.devices import GPU
from operators.harness import FLOATS
from operators.running import (
    TOLERANCES,
    PlannedSample,
    Sample,
    assert_close,
    dtype_name,
    to_numpy,
)

# Each side may be off by the table's tolerance, and a gradient is a chain of operators.
SIDES = 2
GRADIENT_ROUNDINGS = 4


def assert_same(actual, expected, scale, what):
    assert len(actual) == len(expected), what
    for i, (x, y) in enumerate(zip(actual, expected, strict=True)):
        assert (x.context, dtype_name(x)) == (GPU, dtype_name(y)), f"{what} {i}"
        limit = SIDES * scale * TOLERANCES.get(dtype_name(y), 0)
        assert_close(to_numpy(x), to_numpy(y), limit, f"{what} {i}")


def compare_values(sample):
    case = sample.case
    on_cpu = sample.arrays()
    expected = sample.call(on_cpu)
    with GPU:
        arrays = sample.arrays()
        # Those operators take neither an input nor a context.
        needs_out = case.op in ("_constant", "_integers", "_set_value")
        where = {"out": mx.nd.zeros_like(expected[0]).copyto(GPU)} if needs_out else {}
        outputs = sample.call(arrays, **where)
        if case.check:
            assert [(y.shape, y.dtype) for y in outputs] == [(y.shape, y.dtype) for y in expected]
            case.check([to_numpy(y) for y in outputs], sample.values)
            return
        assert_same(outputs, expected, case.tolerance, f"{sample.dtype}: output")
        for i, (x, y) in enumerate(zip(arrays, on_cpu, strict=True)):
            scale = case.tolerance if i in case.mutates else 0
            assert_same([x], [y], scale, f"{sample.dtype}: input {i},")

        specs = [(x.shape, x.dtype) for x in (*outputs, *arrays[:1])]
        fits = arrays and specs == [specs[0]] * 2 and 0 not in case.mutates
        if fits and not isinstance(sample, PlannedSample):
            arrays = sample.arrays()
            sample.call(arrays, out=arrays[0])
            assert_same(arrays[:1], expected, case.tolerance, f"{sample.dtype}, in place: output")


def compare_gradients(sample):
    case = sample.case
    if case.grad == 0 or case.check or sample.dtype not in FLOATS or not sample.wrt:
        return
    expected = sample.gradients(sample.arrays())
    with GPU:
        gradients = sample.gradients(sample.arrays())
    scale = GRADIENT_ROUNDINGS * max(case.tolerance, 1)
    assert_same(gradients, expected, scale, f"{sample.dtype}: gradient")


def compare(case, dtypes=None):
    """Values and gradients, in each dtype and in a plan. Returns whether the host had to help."""
    before = mx._core.host_detour_count()
    samples = [Sample(case, dtype) for dtype in dtypes or case.dtypes]
    if case.inputs and case.op != "reset_arrays":  # Without outputs, that makes no graph.
        samples.append(PlannedSample(case, samples[0].dtype))
    for sample in samples:
        compare_values(sample)
        compare_gradients(sample)
    return mx._core.host_detour_count() > before
