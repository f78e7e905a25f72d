"""Our own convolution kernels against float64, on each instruction set that the processor has."""

import platform
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxnet as mx
from convolutions import DIRECT_ERROR, WINOGRAD_ERROR, assert_accurate, operands, results
from mxnet import gluon, nd


def test_direct_convolutions_of_any_geometry(isa):
    choose = random.Random(0)
    with mx.config.override(MXNET_CPU_WINOGRAD=False):
        for _ in range(40):
            rank = choose.choice([1, 2, 2, 3])
            kernel, stride, dilate = (
                [choose.randint(1, n) for _ in range(rank)] for n in (3, 2, 2)
            )
            last = choose.random() < 0.3
            values = operands(
                choose.randint(1, 3),
                choose.choice([1, 3, 17, 70, 400 // rank]),
                choose.choice([1, 7, 16, 33, 70, 130]),
                [choose.randint(5, 21 // rank) for _ in range(rank)],
                kernel,
                last,
            )
            assert_accurate(
                values,
                DIRECT_ERROR,
                kernel=kernel,
                stride=stride,
                dilate=dilate,
                pad=[choose.randrange(size) for size in kernel],
                layout=["NWC", "NHWC", "NDHWC"][rank - 1] if last else None,
            )


# From one tile to hundreds, so that each way of transforming the filters has its turn.
IMAGES = [
    (1, 4, 4),
    (1, 7, 7),
    (1, 13, 14),
    (3, 5, 6),
    (7, 2, 2),
    (2, 17, 19),
    (4, 15, 16),
    (3, 29, 27),
]


@pytest.mark.parametrize("batch, height, width", IMAGES)
@pytest.mark.parametrize("train", [False, True])
def test_winograd_on_sizes_that_fill_no_tile_or_vector(isa, train, batch, height, width):
    for channels, filters, pad in ((64, 64, 1), (37, 131, 2), (99, 45, int(height < 3))):
        values = operands(batch, channels, filters, (height, width), (3, 3))
        assert_accurate(values, WINOGRAD_ERROR, train=train, kernel=(3, 3), pad=(pad, pad))


def output_of(values, dtype="float32", **params):
    arrays = [nd.array(value, dtype=dtype) for value in values]
    return nd.Convolution(*arrays, num_filter=len(values[1]), **params).asnumpy()


# Batch, channels, filters, image, kernel, stride and padding.
WIDER_FILTERS = [
    (2, 3, 64, (61, 58), (7, 7), (2, 2), (3, 3)),
    (1, 4, 70, (47, 52), (8, 7), (2, 2), (0, 6)),
    (2, 3, 96, (67, 71), (11, 11), (4, 4), (2, 1)),
    (1, 20, 45, (33, 40), (6, 3), (2, 1), (1, 1)),
    (3, 17, 33, (27, 25), (5, 5), (2, 2), (2, 2)),
    (3, 150, 70, (12, 11), (4, 4), (1, 1), (1, 3)),
    (2, 48, 64, (19, 20), (5, 5), (1, 1), (2, 4)),
    (2, 300, 40, (13, 13), (5, 5), (1, 1), (2, 2)),
]


@pytest.mark.parametrize("batch, channels, filters, image, kernel, stride, pad", WIDER_FILTERS)
def test_winograd_with_wider_filters_and_strides(
    isa, batch, channels, filters, image, kernel, stride, pad
):
    params = {"kernel": kernel, "stride": stride, "pad": pad}
    for train, layout in ((True, "NCHW"), (False, "NHWC"), (False, "NCHW")):
        values = operands(batch, channels, filters, image, kernel, layout == "NHWC")
        assert_accurate(values, WINOGRAD_ERROR, train=train, layout=layout, **params)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the choice depends on the registers")
@pytest.mark.parametrize("batch, channels, filters, image, kernel, stride, pad", WIDER_FILTERS)
def test_those_wider_filters_do_use_winograd(batch, channels, filters, image, kernel, stride, pad):
    values = operands(batch, channels, filters, image, kernel)
    outputs = []
    for uses_winograd in (True, False):
        with mx.config.override(MXNET_MAX_CPU_ISA="baseline", MXNET_CPU_WINOGRAD=uses_winograd):
            outputs.append(output_of(values, kernel=kernel, stride=stride, pad=pad))
    assert (outputs[0] != outputs[1]).any()


def test_one_weight_serves_several_strides(isa):
    values = operands(1, 8, 64, (96, 96), (9, 9))
    arrays = [nd.array(value) for value in values]
    for stride in ((3, 4), (4, 3), (3, 3), (1, 1)):  # Each wants a packed copy of its own.
        actual = nd.Convolution(*arrays, num_filter=64, kernel=(9, 9), stride=stride).asnumpy()
        expected = output_of(values, "float64", kernel=(9, 9), stride=stride)
        assert np.abs(actual - expected).max() <= WINOGRAD_ERROR * np.abs(expected).max()


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_a_value_that_is_not_finite_stays_in_its_windows_with_a_stride(isa, special):
    for place in ((0, 0), (20, 21), (59, 59)):
        values = operands(1, 3, 64, (60, 60), (7, 7))
        values[0][0, 1][place] = special
        actual, expected = (
            output_of(values, dtype, kernel=(7, 7), stride=(2, 2), pad=(3, 3))
            for dtype in ("float32", "float64")
        )
        for kind in (np.isnan, np.isposinf, np.isneginf):
            assert_array_equal(kind(actual), kind(expected))


def test_winograd_can_be_turned_off_and_both_repeat_bit_for_bit():
    values = operands(2, 64, 64, (20, 20), (3, 3))
    outcomes = []
    for uses_winograd in (True, True, False, False):
        with mx.config.override(MXNET_CPU_WINOGRAD=uses_winograd):
            outcomes.append([part.tobytes() for part in results(values, "float32", kernel=(3, 3))])
    assert outcomes[0] == outcomes[1]
    assert outcomes[2] == outcomes[3]
    assert all(outcomes[0][part] != outcomes[2][part] for part in range(3))


@pytest.mark.parametrize("special", [np.nan, np.inf])
@pytest.mark.parametrize("image", [(7, 7), (22, 22), (40, 40)])
def test_a_value_that_is_not_finite_reaches_its_own_outputs_only(isa, special, image):
    values = operands(1, 64, 64, image, (3, 3))
    values[0][0, 5, 3, 4] = special
    actual, expected = (results(values, dtype, kernel=(3, 3)) for dtype in ("float32", "float64"))
    for kind in (np.isnan, np.isposinf, np.isneginf):
        for ours, exact in zip(actual, expected, strict=True):
            assert_array_equal(kind(ours), kind(exact))


def block():
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Conv2D(64, 3, padding=1), gluon.nn.BatchNorm(), gluon.nn.Activation("relu"))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    return net


def test_a_fused_relu_keeps_a_nan(isa):
    data = nd.ones((1, 64, 9, 9))
    data[0, 0, 4, 4] = np.nan
    assert np.isnan(block()(data).asnumpy()).sum() == 64 * 9


@pytest.mark.parametrize("size", [7, 20, 40])
def test_the_next_call_sees_any_new_parameter(size):
    net, data = block(), nd.random.normal(shape=(1, 64, size, size))
    before = net(data).asnumpy()
    for parameter in net.collect_params().values():
        parameter.data().reshape(-1)[1:2] += 0.5  # Through a view.
        after = net(data).asnumpy()
        with mx.config.override(MXNET_MKLDNN_ENABLED=False, MXNET_EXEC_OPTIMIZE=False):
            expected = net(data).asnumpy()
        assert np.abs(after - expected).max() < 1e-4 < np.abs(after - before).max()
        before = after
