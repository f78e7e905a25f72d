"""The kernels and passes around dense convolutions, against plain float64 calls."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import autograd, nd
from mxnet.gluon import HybridBlock, nn
from operators_run import operators_run

pytestmark = pytest.mark.skipif(
    not mx.runtime.Features().is_enabled("MKLDNN"), reason="the build has plain kernels only"
)


def assert_close(actual, exact):
    exact = exact.asnumpy()
    assert_allclose(actual.asnumpy(), exact, rtol=0, atol=1e-5 * np.abs(exact).max())


def random_window(choose, rank):
    """The parameters of a depthwise convolution, and the size of images that it fits."""
    kernel = [choose.choice([1, 2, 3, 3, 3, 3, 5]) for _ in range(rank)]
    dilate = [choose.choice([1, 1, 1, 2]) for _ in kernel]
    extents = [(k - 1) * d + 1 for k, d in zip(kernel, dilate, strict=True)]
    pad = [choose.randrange(extent) for extent in extents]
    stride = [choose.choice([1, 1, 2, 2, 3]) for _ in kernel]
    image = [
        max(extent - 2 * p, choose.choice([1, 2, 7, 13, 38]))
        for extent, p in zip(extents, pad, strict=True)
    ]
    return {"kernel": kernel, "stride": stride, "pad": pad, "dilate": dilate}, image


def test_depthwise_convolutions_and_their_gradients(isa):
    for seed in range(40):
        choose, generator = random.Random(seed), np.random.default_rng(seed)
        window, image = random_window(choose, choose.choice([1, 2, 2, 2]))
        channels = choose.choice([2, 16, 19, 70])
        shapes = (choose.randint(1, 3), channels, *image), (channels, 1, *window["kernel"])
        values = [generator.normal(size=shape) for shape in (*shapes, channels)]
        results = []
        for dtype in "float32", "float64":
            data, *weights = (nd.array(value, dtype=dtype) for value in values)
            data.attach_grad()
            with autograd.record():
                output = nd.Convolution(
                    data, *weights, num_filter=channels, num_group=channels, **window
                )
            output.backward(nd.sin(output))
            results.append((output, data.grad))
        for actual, exact in zip(*results, strict=True):
            assert_close(actual, exact)


class Block(HybridBlock):
    """Layers in a row. Their input may be added at the end, and a middle value returned too."""

    def __init__(self, layers, adds=False, exposes=None):
        super().__init__()
        self.adds, self.exposes = adds, exposes
        self.layers = nn.HybridSequential()
        self.layers.add(*layers)

    def hybrid_forward(self, F, data):
        values = [data]
        for layer in self.layers:
            values.append(layer(values[-1]))
        output = values[-1] + data if self.adds else values[-1]
        return [output] if self.exposes is None else [output, values[self.exposes]]


def randomize(block, data, seed=0):
    generator = np.random.default_rng(seed)
    block.initialize(force_reinit=True)
    block(data)
    for name, parameter in block.collect_params().items():
        values = generator.normal(size=parameter.shape) / np.sqrt(np.prod(parameter.shape[1:]))
        parameter.set_data(nd.array(np.abs(values) + 0.5 if name.endswith("var") else values))


def check_plan(block, shape, seed=0):
    """Returns the operators that the plan runs."""
    data = nd.array(np.random.default_rng(seed).normal(size=shape))
    block.hybridize()
    randomize(block, data, seed)
    with operators_run() as counts:
        outputs = block(data)
    block.hybridize(False)
    block.cast("float64")
    for actual, exact in zip(outputs, block(data.astype("float64")), strict=True):
        assert_close(actual, exact)
    return counts


def random_finish(choose):
    bounds = [[], [nn.Activation("relu")], [nn.HybridLambda(lambda F, x: F.clip(x, -0.3, 0.7))]]
    return choose.choice([[], [nn.BatchNorm()]]) + choose.choice(bounds)


def test_blocks_of_any_shape(isa):
    for seed in range(30):
        choose = random.Random(seed)
        window, image = random_window(choose, 2)
        adds = choose.random() < 0.3
        if adds:
            window = {"kernel": 3, "stride": 1, "pad": 1, "dilate": 1}
        inputs = choose.choice([3, 21])
        expands, projects = choose.choice([(1, 1), (1, 1), (1, 0), (0, 1), (0, 0)])
        middle = choose.choice([5, 150]) if expands and (projects or not adds) else inputs
        bias = {"use_bias": choose.random() < 0.5}
        layers = [nn.Conv2D(middle, 1, **bias), *random_finish(choose)] if expands else []
        layers += [
            nn.Conv2D(middle, *window.values(), groups=middle, **bias),
            *random_finish(choose),
        ]
        if projects:
            outputs = inputs if adds else choose.choice([1, 70])
            layers += [nn.Conv2D(outputs, 1, **bias), *random_finish(choose)]
        block = Block(layers, adds, exposes=choose.choice([None, None, None, 1]))
        check_plan(block, (choose.randint(1, 3), inputs, *image), seed)


def inverted_residual(channels, middle, stride=1, kernel=3):
    layers = [nn.Conv2D(middle, 1), nn.BatchNorm(), nn.Activation("relu")]
    layers += [nn.Conv2D(middle, kernel, stride, kernel // 2, groups=middle), nn.BatchNorm()]
    layers += [nn.Activation("relu"), nn.Conv2D(channels, 1), nn.BatchNorm()]
    return Block(layers, adds=stride == 1)


# Many bands to an image, and so few pixels that threads share the channels instead.
@pytest.mark.parametrize(
    ("side", "middle", "stride", "kernel"),
    [(53, 200, 1, 3), (53, 200, 2, 5), (53, 200, 4, 3), (3, 1000, 1, 3)],
)
def test_blocks_however_the_work_is_shared(isa, side, middle, stride, kernel):
    check_plan(inverted_residual(40, middle, stride, kernel), (1, 40, side, side))


# Threads meet among the lines of large images, and among the projection's panels in small ones.
@pytest.mark.parametrize(
    ("shape", "stride"), [((1, 24, 61, 61), 1), ((3, 24, 38, 38), 2), ((1, 200, 7, 7), 1)]
)
def test_a_block_gives_the_same_bits_wherever_its_threads_meet(isa, shape, stride):
    # With few panels, and a narrow last one, one thread finishes early.
    block = inverted_residual(shape[1], 136, stride)
    block.hybridize()
    data = nd.array(np.random.default_rng(0).normal(size=shape))
    randomize(block, data)
    first = block(data)[0].asnumpy()
    for _ in range(10):
        assert_array_equal(block(data)[0].asnumpy(), first)
    check_plan(block, shape)


@pytest.mark.parametrize("stride", [1, 2, (3, 1)])
@pytest.mark.parametrize("pad", [0, 1, (1, 0), 2])
def test_the_edges_of_three_by_three_windows(isa, stride, pad):
    for image in (2, 2), (3, 3), (4, 5), (5, 4), (1, 6):
        if min(np.add(image, np.multiply(2, pad))) >= 3:
            layers = [nn.Conv2D(19, 1), nn.Conv2D(19, 3, stride, pad, groups=19), nn.BatchNorm()]
            check_plan(Block(layers), (2, 3, *image))


@pytest.mark.parametrize("shape", [(1, 280, 7, 7), (1, 280, 1, 3), (3, 280, 5, 5)])
def test_a_projection_of_mostly_zeros(isa, shape):
    layers = [nn.Conv2D(300, 1), nn.Conv2D(300, 3, 1, 1, groups=300)]
    layers += [nn.HybridLambda(lambda F, x: F.clip(x, 0, 6)), nn.Conv2D(280, 1), nn.BatchNorm()]
    block = Block(layers, adds=True)
    block.hybridize()
    data = nd.array(np.random.default_rng(0).normal(size=shape))
    randomize(block, data)
    layers[1].bias.data()[:] = nd.array(np.where(np.arange(300) % 4 == 0, 1, -100))
    output = block(data)[0]

    # An infinite weight makes NaN of a zero, so that zero may not be skipped.
    weight = layers[3].weight.data()
    weight[5, 1] = np.inf
    assert_array_equal(np.isnan(block(data)[0].asnumpy()).all((0, 2, 3)), np.arange(280) == 5)

    weight[5, 1] = 0
    block.cast("float64")
    assert_close(output, block(data.astype("float64"))[0])


def test_a_block_is_one_step_that_follows_its_weights_and_keeps_nan(isa):
    block = inverted_residual(8, 24)
    block.hybridize()
    data = nd.ones((1, 8, 9, 9))
    randomize(block, data)
    with operators_run() as counts:
        block(data)
    assert counts["fused:depthwise_block"] == 1
    check_plan(block, data.shape, seed=1)

    block.cast("float32")
    block.hybridize()
    data[0, 2, 0, 4] = np.nan
    expected = np.zeros(data.shape, bool)
    expected[:, :, :2, 3:6] = True
    assert_array_equal(np.isnan(block(data)[0].asnumpy()), expected)


@pytest.mark.parametrize("exposes", [None, 3])
@pytest.mark.parametrize("channels", [3, 38])
def test_a_batch_norm_that_follows_no_convolution(isa, channels, exposes):
    layers = [nn.Conv2D(channels, 1), nn.MaxPool2D(), nn.BatchNorm(), nn.Activation("relu")]
    counts = check_plan(Block(layers, exposes=exposes), (2, 3, 70, 66))
    assert (counts["fused:epilogue"], counts["BatchNorm"]) == (1, 0)
    assert counts["Activation"] == (exposes is not None)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_images_stay_channels_last_through_split_concat_and_prelu(axis):
    def swap(F, images):
        first, second = F.split(images, 2, axis=axis)
        return F.concat(second, first, dim=axis)

    layers = [nn.Conv2D(6, 3), nn.HybridLambda(swap), nn.PReLU(in_channels=6), nn.Conv2D(5, 3)]
    assert check_plan(Block(layers), (2, 3, 9, 12))["transpose"] == 2


@pytest.mark.parametrize("is_last", [True, False])
def test_pooling_with_the_channels_on_either_side(isa, is_last):
    for seed in range(80):
        choose, generator = random.Random(seed), np.random.default_rng(seed)
        rank = choose.choice([1, 2, 2])
        window, image = random_window(choose, rank)
        axes = "HW"[-rank:]
        options = {
            "kernel": window["kernel"],
            "stride": window["stride"],
            "pad": window["pad"],
            "pool_type": choose.choice(["max", "avg", "sum"]),
            "global_pool": choose.random() < 0.2,
            "pooling_convention": choose.choice(["valid", "full"]),
            "count_include_pad": choose.random() < 0.5,
            "layout": f"N{axes}C" if is_last else f"NC{axes}",
        }
        channels = choose.choice([1, 19, 150])
        image = [size + choose.choice([0, 0, 37]) for size in image]
        shape = choose.randint(1, 2), *([*image, channels] if is_last else [channels, *image])
        data = nd.array(generator.integers(-999, 999, shape))  # Their sums are exact.
        data.reshape(-1)[-1] = choose.choice([0, np.nan, np.inf, -np.inf])
        with mx.config.override(MXNET_MKLDNN_ENABLED=False):
            expected = nd.Pooling(data, **options).asnumpy()
        assert_allclose(nd.Pooling(data, **options).asnumpy(), expected, rtol=2e-7)


def test_the_average_of_a_large_image_is_accurate(isa):
    data = nd.full((1, 500, 500, 3), 0.1)
    average = nd.Pooling(data, global_pool=True, pool_type="avg", layout="NHWC")
    assert_allclose(average.asnumpy(), 0.1, rtol=1e-5)
