"""BatchNorm fused with what follows it, and max pooling's gradient, against plain float64."""

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from mxnet import autograd, nd, sym
from operators_run import operators_run

POOLINGS = [
    {"kernel": (2, 2), "stride": (2, 2)},
    {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1)},
    {"kernel": (3, 2), "stride": (1, 1), "pad": (1, 0)},
    {"kernel": (2, 4), "stride": (3, 3), "pad": (0, 2), "pooling_convention": "full"},
    {"kernel": (1, 2), "stride": (2, 5)},
    {"global_pool": True},
]


def norm(x, name="a", **params):
    return sym.BatchNorm(x, name=name, **{"axis": -1, "fix_gamma": False, **params})


def pool(x, params=POOLINGS[1]):
    return sym.Pooling(x, layout="NHWC", **params)


X = sym.var("x")
RELU = norm(X).relu()
BARE = norm(X)
STATISTICS = norm(X, output_mean_var=True)
# Each graph, with the operators that must be gone from its plan.
FUSED = {"BatchNorm", "_batch_norm_gradient"}
WITH_RELU = FUSED | {"relu", "_backward_relu"}
WITH_POOLING = WITH_RELU | {"Pooling", "_pooling_scatter"}
GRAPHS = {
    "alone": (norm(X, fix_gamma=True, momentum=0.5, eps=0.1), FUSED),
    "relu": (RELU, WITH_RELU),
    "sum": (norm(X) + X, FUSED),
    "residual": ((norm(X) + X).relu(), WITH_RELU),
    "two branches": ((norm(X) + norm(X.sin(), "b")).relu(), WITH_RELU),
    "late residual": ((norm(X) + X.sin()).relu(), FUSED),
    "doubled": ((BARE + BARE).relu(), FUSED),
    "stacked": (norm(RELU + X, "b").relu(), WITH_RELU),
    "pooled residual": (pool((norm(X) + X).relu()), WITH_RELU),
    "pooled and returned": (sym.Group([pool(RELU), RELU]), WITH_RELU),
    "pooled twice": (sym.Group([pool(RELU), pool(RELU, POOLINGS[0])]), WITH_RELU),
    "averaged": (pool(RELU, {"kernel": (2, 2), "pool_type": "avg"}), WITH_RELU),
    "read before relu": (sym.Group([BARE.relu(), BARE.tanh()]), FUSED),
    "clipped": (norm(X).clip(0, 1), FUSED),
    "blocked": (sym.Group([sym.BlockGrad(pool(RELU)), X.sin()]), WITH_POOLING),
    "statistics": (sym.Group([pool(STATISTICS[0].relu()), *STATISTICS[1:]]), WITH_POOLING),
    **{f"pooled {i}": (pool(RELU, params), WITH_POOLING) for i, params in enumerate(POOLINGS)},
}


def inputs_for(graph, shape):
    args, _, auxs = graph.infer_shape(x=shape)
    names = graph.list_arguments() + graph.list_auxiliary_states()
    shapes = dict(zip(names, args + auxs, strict=True))
    random = np.random.RandomState(0)
    return {name: random.normal(size=shapes[name]).astype("f") for name in graph.list_inputs()}


def train(graph, inputs, dtype="float32", order=1):
    """The outputs, each order of gradients, and the inputs afterwards."""
    arrays = {name: nd.array(values, dtype=dtype) for name, values in inputs.items()}
    sources = [arrays[name] for name in graph.list_arguments()]
    for source in sources:
        source.attach_grad()
    random = np.random.RandomState(1)
    with mx.config.override(MXNET_EXEC_OPTIMIZE=dtype == "float32"), autograd.record():
        results = nd.CachedOp(graph)(*arrays.values())
        results = results if isinstance(results, list) else [results]
        found = list(results)
        for _ in range(order):
            heads = [nd.array(random.normal(size=y.shape), dtype=dtype) for y in results]
            results = autograd.grad(results, sources, heads, create_graph=order > 1)
            found += results
    found = [y.asnumpy() for y in found + list(arrays.values())]
    # A window with no maximum gives the lowest value of its dtype.
    return [np.where(y == np.finfo(dtype).min, -1, y) for y in found]


def assert_close(ours, exact):
    """Sums cancel, so the error is measured against each array's largest value."""
    for found, expected in zip(ours, exact, strict=True):
        np.testing.assert_allclose(found, expected, 0, 1e-5 * np.nanmax([1, *abs(expected).flat]))


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("shape", [(1, 3, 4, 5), (3, 9, 11, 37), (2, 4, 6, 19)])
def test_fused_plans_agree_with_plain_ones(name, shape):
    graph, gone = GRAPHS[name]
    inputs = inputs_for(graph, shape)
    with operators_run() as ran:
        ours = train(graph, inputs)
    assert "fused:batch_norm" in ran or "fused:batch_norm_pool" in ran
    assert not gone & set(ran)
    assert_close(ours, train(graph, inputs, "float64"))


@pytest.mark.parametrize("name", ["residual", "pooled 1", "statistics"])
def test_second_derivatives(name):
    graph = GRAPHS[name][0]
    inputs = inputs_for(graph, (2, 5, 6, 7))
    assert_close(train(graph, inputs, order=2), train(graph, inputs, "float64", 2))


@pytest.mark.parametrize("name", ["relu", "residual", "pooled 1"])
def test_zero_gamma_and_nan_stay_in_their_channels(name):
    graph = GRAPHS[name][0]
    inputs = inputs_for(graph, (2, 5, 6, 7))
    inputs["a_gamma"][0], inputs["a_beta"][0] = 0, 1
    inputs["x"][1, 2, 3, 4] = np.nan
    ours, plain = train(graph, inputs), train(graph, inputs, "float64")
    assert np.isnan(ours[2]).tolist() == [False] * 4 + [True] + [False] * 2
    assert_close(ours, plain)


@pytest.mark.usefixtures("isa")
def test_statistics_are_accurate_far_from_zero_and_with_an_outlier():
    inputs = inputs_for(STATISTICS, (50_001, 6))
    inputs["x"] += np.float32([0, 1e4, -1e6, 0, 0, 0])
    inputs["x"][0, 3] = 1e4
    inputs["x"][:, 4] = 0.1
    inputs["x"][:, 5] += np.arange(50_001)
    _, mean, inverse_std = train(STATISTICS, inputs, order=0)[:3]
    exact = inputs["x"].astype("float64")
    np.testing.assert_allclose(mean, exact.mean(0), rtol=2e-7, atol=1e-4)
    np.testing.assert_allclose(inverse_std, (exact.var(0) + 1e-3) ** -0.5, rtol=2e-5)


def test_results_do_not_depend_on_the_threads():
    source = """
import hashlib
x = mx.sym.var("x")
y = (mx.sym.BatchNorm(x, axis=-1) + x).relu()
y = mx.sym.Pooling(mx.sym.BatchNorm(y, axis=-1).relu(), kernel=(3, 3), layout="NHWC")
run = y.simple_bind(mx.cpu(), x=(5, 41, 43, 20))
mx.random.seed(1)
run.backward(run.forward(True, x=mx.nd.random.normal(shape=(5, 41, 43, 20))))
print(hashlib.sha1(b"".join(g.asnumpy().tobytes() for g in run.grad_arrays)).hexdigest())
"""
    assert output_of(source, OMP_NUM_THREADS="1") == output_of(source, OMP_NUM_THREADS="2")


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("params", [*POOLINGS, {"kernel": (3,), "stride": (2,), "pad": (1,)}])
@pytest.mark.parametrize("channels_last", [False, True])
def test_the_gradient_of_max_pooling_goes_to_the_first_maximum(params, channels_last):
    rank = len(params.get("kernel", "hw"))
    layout = [["NCW", "NWC"], ["NCHW", "NHWC"]][rank - 1][channels_last]
    sizes = {"N": 2, "C": 19, "H": 6, "W": 70}
    random = np.random.RandomState(2)
    values = random.choice([-np.inf, -1, 0, 1, 2, np.nan], [sizes[axis] for axis in layout])
    grads = []
    for dtype in ("float32", "float64"):
        x = nd.array(values, dtype=dtype)
        x.attach_grad()
        with autograd.record():
            y = nd.Pooling(x, layout=layout, **params)
        y.backward(nd.arange(y.size, dtype=dtype).reshape(y.shape))
        grads.append(x.grad.asnumpy())
    np.testing.assert_array_equal(*grads)
