"""A convolution computes only the pixels that strided 1x1 convolutions read."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from graph_runs import check_against_float64, normal, run, run_plainly, steps_of
from mxnet import sym


def convolution(x, name, kernel, **window):
    weight = sym.var(name)
    return sym.Convolution(x, weight, kernel=kernel, num_filter=8, no_bias=True, **window)


def bottleneck(ones):
    x = sym.var("x")
    wide = convolution(x, "a", tuple(3 * one for one in ones), pad=ones)
    return sym.relu(convolution(sym.relu(wide), "b", ones) + x)


def values_for(image):
    ones = (1,) * len(image)
    pointwise = dict.fromkeys("bcd", (8, 8, *ones))
    return normal(x=(2, 8, *image), a=(8, 8, *(3,) * len(image)), **pointwise)


@pytest.mark.parametrize("is_train", [False, True])
@pytest.mark.parametrize(
    ("image", "stride"),
    [((9, 8), (2, 2)), ((7, 11), (1, 3)), ((2, 1), (4, 4)), ((10,), (2,)), ((4, 5, 6), (2, 2, 2))],
)
def test_results_stay(image, stride, is_train):
    ones = (1,) * len(image)
    block = bottleneck(ones)
    graph = sym.Group([convolution(block, name, ones, stride=stride) for name in "cd"])
    check_against_float64(graph, values_for(image), is_train)


@pytest.mark.parametrize(
    ("other", "skips"),
    [
        (lambda x: convolution(x, "d", (1, 1), stride=(2, 2)), True),
        (lambda x: convolution(x, "d", (1, 1), stride=(3, 3)), False),
        (lambda x: convolution(x, "d", (1, 1), stride=(2, 2), pad=(1, 1)), False),
        (lambda x: convolution(x, "a", (3, 3), stride=(2, 2)), False),
        (sym.sum, False),
        (lambda x: x, False),
    ],
)
def test_any_other_reader_keeps_all_pixels(other, skips):
    block = bottleneck((1, 1))
    graph = sym.Group([convolution(block, "c", (1, 1), stride=(2, 2)), other(block)])
    values = values_for((9, 8))
    steps = steps_of(lambda: check_against_float64(graph, values))
    if "fused:convolution" in steps:  # Only that has a residual to sample.
        assert ("slice" in steps) == skips


def test_8_bit_layers_change_no_bit():
    scale, shift, half = sym.full((8,), 1 / 256), sym.ones((8,)), sym.full((1,), 0.5)

    def layer(x, name, *residual, **window):
        inputs = [x, sym.var(name), scale, shift, *residual]
        return sym._internal._int8_convolution(
            *inputs, num_filter=8, dtype="int8", has_residual=bool(residual), **window
        )

    x = sym.var("x")
    block = layer(layer(x, "a", kernel=(3, 3), pad=(1, 1)), "b", x, half, kernel=(1, 1))
    graph = layer(block, "c", kernel=(1, 1), stride=(2, 2))
    values = {name: np.rint(value * 30) for name, value in values_for((9, 8)).items()}
    expected = run_plainly(graph, values, "int8")
    assert len(np.unique(expected)) > 20
    assert "slice" in steps_of(lambda: assert_array_equal(run(graph, values, "int8"), expected))
