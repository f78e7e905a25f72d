"""oneDNN against the plain kernels, and the caches that must never show."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mxnet as mx
from child import output_of

pytestmark = pytest.mark.skipif(
    not mx.runtime.Features().is_enabled("MKLDNN"), reason="built without oneDNN"
)

LAYOUTS = {1: ("NCW", "NWC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}
# The operator, its parameters, and the shapes of its data and weight.
LAYERS = [
    ("Convolution", {"kernel": (3, 3), "num_filter": 32}, (2, 16, 6, 6), (32, 16, 3, 3)),
    ("Deconvolution", {"kernel": (3, 3), "num_filter": 32}, (2, 16, 4, 4), (16, 32, 3, 3)),
    ("FullyConnected", {"num_hidden": 96}, (16, 80), (96, 80)),
]


@pytest.fixture(autouse=True)
def _without_our_own_kernels(monkeypatch):
    """They would take most of these calls from oneDNN."""
    monkeypatch.setenv("MXNET_CPU_TILED_KERNELS", "0")
    with mx.config.override(MXNET_CPU_TILED_KERNELS=False):
        yield


def normal(shape):
    return mx.nd.array(np.random.normal(size=shape))


def plain_kernels():
    return mx.config.override(MXNET_MKLDNN_ENABLED=False)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, 0, 2e-5 * max(np.abs(expected).max(), 1))


def assert_backends_agree(op, shape, params):
    symbol = getattr(mx.sym, op)(mx.sym.var("data"), **params)
    inputs = [normal(each) for each in symbol.infer_shape(data=shape)[0]]

    def results():
        for array in inputs:
            array.attach_grad()
        with mx.autograd.record():
            output = getattr(mx.nd, op)(*inputs, **params)
        output.backward(mx.nd.cos(mx.nd.arange(output.size)).reshape(output.shape))
        return [output.asnumpy()] + [array.grad.asnumpy() for array in inputs]

    with plain_kernels():
        expected = results()
    for pair in zip(results(), expected, strict=True):
        assert_close(*pair)


@st.composite
def windows(draw, *, dilates):
    """Parameters, and a function from a number of channels to a shape that they fit."""
    rank = draw(st.integers(1, 3))

    def per_axis(low, high):
        return draw(st.tuples(*[st.integers(low, high)] * rank))

    params = {"kernel": per_axis(1, 4), "stride": per_axis(1, 3), "pad": per_axis(0, 3)}
    params |= {"dilate": per_axis(1, 3)} if dilates else {}
    params["layout"] = draw(st.sampled_from(LAYOUTS[rank]))
    extents = (np.array(params["kernel"]) - 1) * params.get("dilate", 1) + 1
    sizes = (np.maximum(extents - 2 * np.array(params["pad"]), 1) + per_axis(0, 6)).tolist()
    batch = draw(st.integers(1, 3))
    if params["layout"].endswith("C"):
        return params, lambda channels: (batch, *sizes, channels)
    return params, lambda channels: (batch, channels, *sizes)


@given(windows(dilates=True), st.sampled_from([1, 1, 2, 17]), st.data())
def test_convolution_agrees_with_the_plain_kernel(window, groups, data):
    params, shape = window
    per_group = st.sampled_from([1, 3, 16, 20] if groups < 3 else [1, 2])
    filters = {"num_group": groups, "num_filter": groups * data.draw(per_group)}
    bias = {"no_bias": data.draw(st.booleans())}
    assert_backends_agree(
        "Convolution", shape(groups * data.draw(per_group)), params | filters | bias
    )


@given(
    windows(dilates=False),
    st.sampled_from([1, 8, 19]),
    st.sampled_from(["valid", "full"]),
    st.sampled_from([("max", None), ("avg", True), ("avg", False)]),
)
def test_pooling_agrees_with_the_plain_kernel(window, channels, convention, kind):
    params, shape = window
    options = {"pooling_convention": convention, "pool_type": kind[0], "count_include_pad": kind[1]}
    assert_backends_agree("Pooling", shape(channels), params | options)


@pytest.mark.parametrize("layout", LAYOUTS[2])
@pytest.mark.parametrize("huge", [2**16, 2**28, 2**31 - 1])
def test_windows_far_larger_than_the_image(layout, huge):
    shape = (2, 16, 16, 16)
    far = (huge, huge)
    for params in [
        {"kernel": (3, 3), "stride": far},
        {"kernel": (1, 1), "dilate": far},
        {"kernel": (3, 3), "dilate": far, "pad": far},
        {"kernel": (3, 3), "stride": far, "pad": far},
    ]:
        assert_backends_agree("Convolution", shape, params | {"num_filter": 16, "layout": layout})
    for params in [{"kernel": (3, 3)}, {"kernel": far, "pad": (huge // 2, huge // 2)}]:
        assert_backends_agree("Pooling", shape, params | {"stride": far, "layout": layout})


@pytest.mark.parametrize("layout", LAYOUTS[2])
def test_max_pooling_treats_special_values_alike(layout):
    data = mx.nd.array(np.random.choice([np.nan, np.inf, -np.inf, 1], (2, 16, 16, 16)))
    with plain_kernels():
        expected = mx.nd.Pooling(data, kernel=(2, 2), layout=layout).asnumpy()
    actual = mx.nd.Pooling(data, kernel=(2, 2), layout=layout).asnumpy()
    np.testing.assert_array_equal(actual, expected)


def layer_function(op, params, *, planned):
    if planned:
        symbol = getattr(mx.sym, op)(mx.sym.var("x"), mx.sym.var("w"), no_bias=True, **params)
        return mx.nd.CachedOp(symbol)
    return lambda x, w: getattr(mx.nd, op)(x, w, no_bias=True, **params)


def in_float64(op, params, x, w):
    wide = [array.astype("float64") for array in (x, w)]
    return layer_function(op, params, planned=False)(*wide).asnumpy()


def add_through_a_view(weight):
    view = weight.reshape(-1)[5:50]
    view += 3


def receive_a_gradient(weight):
    variable = mx.nd.ones_like(weight)
    mx.autograd.mark_variables([variable], [weight], "add")
    with mx.autograd.record():
        total = variable.sum()
    total.backward()


def take_an_optimizer_step(weight):
    updater = mx.optimizer.get_updater(mx.optimizer.Adam(learning_rate=0.5))
    updater(0, normal(weight.shape), weight)


CHANGES = {
    "in place": lambda w: w.__imul__(-2),
    "assignment": lambda w: w.__setitem__(slice(None), np.random.normal(size=w.shape)),
    "one row": lambda w: w.__setitem__(1, 4),
    "a view": add_through_a_view,
    "out": lambda w: mx.nd.random.normal(shape=w.shape, out=w),
    "copyto": lambda w: normal(w.shape).copyto(w),
    "a gradient": receive_a_gradient,
    "an optimizer": take_an_optimizer_step,
}


@pytest.mark.parametrize("planned", [False, True])
@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer[0])
class TestPackedWeights:
    def test_every_change_is_seen_by_the_next_call(self, layer, planned):
        op, params, *shapes = layer
        call = layer_function(op, params, planned=planned)
        x, w = map(normal, shapes)
        # Nothing waits between the calls, so each must find its version when it runs.
        pending = [(call(x, w), w.copy())]
        for change in CHANGES.values():
            change(w)
            pending.append((call(x, w), w.copy()))
        assert len({weight.asnumpy().tobytes() for _, weight in pending}) == len(pending)
        for output, weight in pending:
            assert_close(output.asnumpy(), in_float64(op, params, x, weight))

    def test_views_and_new_arrays_are_told_apart(self, layer, planned):
        op, params, data_shape, weight_shape = layer
        call = layer_function(op, params, planned=planned)
        x = normal(data_shape)
        for _ in range(3):  # Each pair is likely to get the memory of the last.
            pair = normal((2, *weight_shape))
            for w in (pair[0], pair[1]):
                assert_close(call(x, w).asnumpy(), in_float64(op, params, x, w))

    def test_threads_share_weights_while_the_caches_evict(self, layer, planned):
        op, params, data_shape, weight_shape = layer
        call = layer_function(op, params, planned=planned)
        weights = [normal(weight_shape) for _ in range(80)]  # More than a megabyte.
        batches = [normal((data_shape[0] + i, *data_shape[1:])) for i in range(3)]
        jobs = [(x, w) for w in weights for x in batches]
        small = mx.config.override(MXNET_MKLDNN_CACHE_NUM=2, MXNET_MKLDNN_WEIGHT_CACHE_MB=1)
        with small, ThreadPoolExecutor(8) as pool:
            outputs = list(pool.map(lambda job: call(*job).asnumpy(), jobs))
        for output, job in zip(outputs, jobs, strict=True):
            assert_close(output, in_float64(op, params, *job))


@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer[0])
@pytest.mark.parametrize("is_output", [False, True])
def test_a_weight_computed_in_the_plan_is_current(layer, is_output):
    op, params, *shapes = layer
    doubled = mx.sym.var("w") * 2
    symbol = getattr(mx.sym, op)(mx.sym.var("x"), doubled, no_bias=True, **params)
    x, w = map(normal, shapes)
    executor = mx.sym.Group([symbol, doubled][: 1 + is_output]).bind(mx.cpu(), {"x": x, "w": w})
    for _ in range(3):
        w += 1
        outputs = executor.forward()
        assert_close(outputs[0].asnumpy(), in_float64(op, params, x, w * 2))
        if is_output:  # Leaves a packed copy of what the next run overwrites and then reads.
            layer_function(op, params, planned=False)(x, outputs[1])


@pytest.mark.parametrize("planned", [False, True])
@pytest.mark.parametrize("groups", [2, 32])
@pytest.mark.parametrize("op", ["Convolution", "Deconvolution"])
def test_a_grouped_weight_stays_as_it_was_stored(op, groups, planned, tmp_path):
    params = {"kernel": (3, 3), "num_filter": 32, "num_group": groups}
    call = layer_function(op, params, planned=planned)
    x, w = normal((2, 32, 6, 6)), normal((32, 32 // groups, 3, 3))
    values, row, expected = w.asnumpy(), w[5], in_float64(op, params, x, w)
    w.attach_grad()
    for records in (False, True, False):
        with mx.autograd.record() if records else mx.autograd.pause():
            output = call(x, w)
        if records:
            output.backward()
        assert_close(output.asnumpy(), expected)
        mx.nd.save(tmp_path / "weight", w)
        for stored in (w, w * 1, w.reshape(-1), mx.nd.load(tmp_path / "weight")[0]):
            np.testing.assert_array_equal(stored.asnumpy().ravel(), values.ravel())
        np.testing.assert_array_equal(row.asnumpy(), values[5])


def between_convolutions(F, x, w, between):
    def convolve(data):
        return F.Convolution(data, w, kernel=(3, 3), pad=(1, 1), num_filter=16, no_bias=True)

    first = convolve(x)
    return convolve(between(F, first)) + convolve(first)


# None of these runs on oneDNN, and a plan may run most of them in place.
BETWEEN = {
    "elementwise": lambda F, x: F.clip(F.sin(x) * 2, -1, 1) + x,
    "a view": lambda F, x: F.softmax(x.reshape((0, 0, -1))).reshape((0, 0, 6, 6)),
    "a flip": lambda F, x: F.flip(x, 1) - x,
    "LRN": lambda F, x: F.LRN(x, nsize=3),
    "resizing": lambda F, x: F.contrib.AdaptiveAvgPooling2D(
        F.contrib.BilinearResize2D(x, height=9, width=13), output_size=6
    ),
}


@pytest.mark.parametrize("between", BETWEEN.values(), ids=BETWEEN)
def test_plain_operators_between_convolutions_in_a_plan(between):
    def results(call, *inputs):
        for array in inputs:
            array.attach_grad()
        inferred = call(*inputs)
        with mx.autograd.record():
            output = call(*inputs)
        output.backward()
        return [array.asnumpy() for array in (inferred, output, *(x.grad for x in inputs))]

    inputs = normal((2, 16, 6, 6)), normal((16, 16, 3, 3)) / 12
    symbol = between_convolutions(mx.sym, mx.sym.var("x"), mx.sym.var("w"), between)
    expected = results(
        lambda x, w: between_convolutions(mx.nd, x, w, between),
        *(array.astype("float64") for array in inputs),
    )
    for pair in zip(results(mx.nd.CachedOp(symbol), *inputs), expected, strict=True):
        assert_close(*pair)


def test_writes_in_place_around_onednn_operators():
    def result(x, w):
        window = {"kernel": (3, 3), "pad": (1, 1)}
        y = mx.nd.Convolution(x, w, num_filter=16, no_bias=True, **window)
        y[1] *= 2
        mx.nd.sin(y, out=y)
        mx.nd.Convolution(y, w, num_filter=16, no_bias=True, out=y, **window)
        y += x
        mx.nd.Pooling(y, pool_type="avg", out=y, **window)
        y[:, 3] = 1
        return y.asnumpy()

    x, w = normal((2, 16, 6, 6)), normal((16, 16, 3, 3)) / 12
    assert_close(result(x, w), result(x.astype("float64"), w.astype("float64")))


def executed_primitives(source, **settings):
    """What oneDNN logs while `source` runs on a small network: (kind, sizes) each."""
    setup = """
        import mxnet as mx
        from mxnet.gluon import nn
        net = nn.HybridSequential()
        for channels in (16, 32):
            net.add(nn.Conv2D(channels, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D())
        net.add(nn.Dense(128))
        net.initialize()
        net.hybridize()
        x = mx.nd.ones((7, 1, 28, 28))
    """
    program = f"{textwrap.dedent(setup)}\n{source}\nmx.nd.waitall()"
    environment = os.environ | {"ONEDNN_VERBOSE": "1", "MXNET_MKLDNN_ENABLED": "1"} | settings
    log = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True
    ).stdout
    rows = [
        line.split(",exec,cpu,")[1].split(",") for line in log.splitlines() if ",exec,cpu," in line
    ]
    return [(row[0], row[-2]) for row in rows]


def test_a_training_plan_runs_on_onednn_and_reorders_no_images():
    step = "with mx.autograd.record():\n    y = net(x)\ny.backward()"
    primitives = executed_primitives(step)
    kinds = {kind for kind, _ in primitives}
    assert kinds >= {"convolution", "batch_normalization", "matmul"}
    assert [
        sizes for kind, sizes in primitives if kind == "reorder" and sizes.startswith("7x")
    ] == []
    assert executed_primitives(step, MXNET_MKLDNN_ENABLED="0") == []


def test_inference_packs_each_weight_once_within_the_bound():
    def reorders(**settings):
        primitives = executed_primitives("for _ in range(3): net(x)", **settings)
        return [sizes for kind, sizes in primitives if kind == "reorder"]

    kept = reorders()
    assert len(kept) == len(set(kept)) > 0
    assert reorders(MXNET_MKLDNN_WEIGHT_CACHE_MB="0") == kept * 3


def test_strided_pointwise_gradients_of_few_channels_stay_in_their_memory():
    """oneDNN's AVX2 kernel for these corrupts the heap, so it must never be given them."""
    source = """
        data, weight = mx.nd.ones((2, 3, 6, 7)), mx.nd.ones((1, 3, 1, 1))
        weight.attach_grad()
        with mx.autograd.record():
            output = mx.nd.Convolution(
                data, weight, kernel=(1, 1), stride=(2, 1), num_filter=1, no_bias=True
            )
        output.backward()
        print("sum", weight.grad.max().asscalar())
    """
    log = output_of(source, ONEDNN_MAX_CPU_ISA="AVX2", ONEDNN_VERBOSE="1")
    assert "backward_weights" not in log
    assert "sum 42.0" in log
