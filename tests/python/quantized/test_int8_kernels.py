"""The 8-bit kernels on every kind of processor, and what plans keep for them."""

import os
import sys

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from int8_arithmetic import check_random_convolution, sums
from operators_run import operators_run

PROPERTY = """
from int8_arithmetic import check_random_convolution
for seed in range(100):
    check_random_convolution(np.random.default_rng(seed))
print("agreed")
"""


@pytest.mark.parametrize("onednn", [0, 1])
def test_random_convolutions(onednn):
    with mx.config.override(MXNET_MKLDNN_ENABLED=onednn):
        for seed in range(200 if onednn else 40):
            check_random_convolution(np.random.default_rng(seed))


@pytest.mark.parametrize("isa", ["SSE41", "AVX2", "AVX512_CORE"])
def test_nothing_saturates_without_vnni(isa):
    path = os.pathsep.join(sys.path)
    assert output_of(PROPERTY, ONEDNN_MAX_CPU_ISA=isa, PYTHONPATH=path) == "agreed"


def test_float_weights_are_rounded_filter_by_filter():
    data = np.random.randint(0, 256, (1, 32, 6, 6)).astype("uint8")
    sizes = np.float32([1e-6, 1, 1e6, 0]).reshape(-1, 1, 1, 1)
    weight = np.random.normal(size=(4, 32, 3, 3)).astype("float32") * sizes
    got = mx.nd._internal._int8_convolution(
        mx.nd.array(data, dtype="uint8"),
        mx.nd.array(weight),
        mx.nd.ones(4),
        mx.nd.zeros(4),
        kernel=(3, 3),
        num_filter=4,
    ).asnumpy()
    exact = sums(data, weight)
    # Each of 288 weights is off by up to half of a 64th of the largest.
    spread = np.abs(weight).max(axis=(1, 2, 3)) / 64 * np.sqrt(288 / 12) * 148
    assert np.all(np.abs(got - exact).max(axis=(0, 2, 3)) <= 4 * spread)


def scaled_layer():
    data, weight, gamma, step = map(mx.sym.var, ["data", "weight", "gamma", "step"])
    scale = mx.sym.broadcast_mul(mx.sym.sqrt(gamma), step)
    return mx.sym._internal._int8_convolution(
        data, weight, scale, gamma + 1, kernel=(1,), num_filter=2
    )


def test_a_plan_remembers_scales_until_their_inputs_change():
    lent = np.float32([0.5])
    arrays = {
        "data": mx.nd.array([[[1, 2], [3, 4]]], dtype="uint8"),
        "weight": mx.nd.array([[[1], [0]], [[0], [1]]], dtype="int8"),
        "gamma": mx.nd.array([4, 9]),
        "step": mx.nd.array([2]),
    }
    graph = mx.nd.CachedOp(scaled_layer())

    def check():
        data, _, gamma, step = (each.asnumpy() for each in arrays.values())
        expected = data * (np.sqrt(gamma) * step)[:, None] + (gamma + 1)[:, None]
        np.testing.assert_array_equal(graph(*arrays.values()).asnumpy(), expected)

    check()
    with operators_run() as report:
        check()
    assert "fused:remembered" in report
    assert "sqrt" not in report
    arrays["gamma"][1] = 16
    check()
    arrays["step"] = mx.nd.array([3])
    check()
    pair = mx.nd.array([5, 7])
    for arrays["step"] in (pair[0:1], pair[1:2]):
        check()
    arrays["step"] = mx.nd.from_numpy(lent)
    check()
    lent.setflags(write=True)
    lent[0] = 8
    check()
