"""Each pass does its work where it should, and leaves the results as they were."""

import os
import random
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from child import output_of
from graph_runs import check_against_float64, normal, run, run_plainly, steps_of
from mxnet import nd, sym

needs_tiled_kernels = pytest.mark.skipif(
    not mx.runtime.Features().is_enabled("MKLDNN"), reason="the tiled kernels are off"
)


def dense(units):
    return sym.FullyConnected(*map(sym.var, "xwb"), num_hidden=units, flatten=False)


def check_dense_layers():
    for rows, depth, units in [(1, 1, 8), (17, 131, 67), (23, 1543, 9), (301, 37, 200)]:
        values = normal(x=(rows, depth), w=(units, depth), b=(units,), y=(rows, units))
        values["w"] /= np.sqrt(depth)
        for activation in ("relu", "sigmoid", "softrelu", "tanh"):
            graph = sym.Activation(dense(units) + sym.var("y"), activation)
            check_against_float64(graph, values)
        check_against_float64(sym.LeakyReLU(dense(units), act_type="gelu"), values, is_train=True)
        check_against_float64(sym.LeakyReLU(dense(units), act_type="gelu"), values)


def interleaved_attention(x):
    weights = sym.softmax(sym.contrib.interleaved_matmul_selfatt_qk(x, heads=3))
    return sym.contrib.interleaved_matmul_selfatt_valatt(x, weights, heads=3)


def split_attention(x):
    query, key, value = (
        part.reshape((0, 0, 3, -1)).transpose((1, 2, 0, 3)).reshape((-3, 0, 0))
        for part in x.split(3, axis=-1)
    )
    weights = sym.softmax(sym.batch_dot(query, key.swapaxes(1, 2)) / 3)
    return sym.batch_dot(weights, value).reshape((-4, -1, 3, 0, 0)).transpose((2, 0, 1, 3))


def check_attention():
    for attention in (interleaved_attention, split_attention):
        for shape in [(19, 2, 9 * 17), (70, 1, 9 * 9)]:
            check_against_float64(attention(sym.var("x")), normal(x=shape), is_train=True)


def check_normalizations():
    x = sym.var("x")
    for shape in [(3, 7), (70, 131), (2, 2051)]:
        values = normal(x=shape, gamma=shape[1:], beta=shape[1:])
        layers = [sym.LayerNorm(x + 10, sym.var("gamma"), sym.var("beta"))]
        layers += [op(x, axis=axis) for op in (sym.softmax, sym.log_softmax) for axis in (0, 1)]
        for layer in layers:
            check_against_float64(layer, values, is_train=True)


@pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512"])
def test_kernels_on_each_instruction_set(isa):
    script = """
        import test_graph_passes as tests
        tests.check_dense_layers()
        tests.check_attention()
        tests.check_normalizations()
    """
    path = os.pathsep.join([os.path.dirname(__file__), *sys.path])
    output_of(script, MXNET_MAX_CPU_ISA=isa, PYTHONPATH=path)


@pytest.mark.parametrize("special", [np.nan, np.inf])
@pytest.mark.parametrize("position", [3, 36])
def test_a_value_that_is_not_finite_spoils_its_own_line_only(special, position):
    values = normal(x=(17, 37), gamma=(37,), beta=(37,), w=(9, 37), b=(9,))
    values["x"][5, position] = special
    x = sym.var("x")
    norm = sym.LayerNorm(x, sym.var("gamma"), sym.var("beta"))
    columns = sym.softmax(x.transpose(), axis=0).transpose()
    for output in run(sym.Group([norm, x.softmax(), x.log_softmax(), columns, dense(9)]), values):
        assert not np.isfinite(output[5]).any()
        assert np.isfinite(np.delete(output, 5, axis=0)).all()


@needs_tiled_kernels
def test_a_dense_layer_takes_its_sum_and_activation():
    graph = sym.LeakyReLU(dense(9) + sym.var("y"), act_type="gelu")
    values = normal(x=(3, 5), w=(9, 5), b=(9,), y=(3, 9))
    steps = steps_of(lambda: run(graph, values))
    assert (steps["fused:dense"], steps["elemwise_add"], steps["LeakyReLU"]) == (1, 0, 0)


def test_a_dense_layer_uses_new_weights():
    layer = nd.CachedOp(dense(9))
    x, weight, bias = nd.ones((2, 4)), nd.ones((9, 4)), nd.zeros(9)
    assert layer(x, weight, bias).max().asscalar() == 4
    weight[3][:] = 2
    assert layer(x, weight, bias)[0].asnumpy().tolist() == [4, 4, 4, 8, 4, 4, 4, 4, 4]


@needs_tiled_kernels
@pytest.mark.parametrize("attention", [interleaved_attention, split_attention])
def test_attention_copies_nothing(attention):
    graph, x = nd.CachedOp(attention(sym.var("x"))), nd.ones((19, 2, 9 * 17))
    assert steps_of(lambda: graph(x)) == {"fused:product": 2, "softmax": 1}


def random_moves(choose, x, shape):
    """Rearranges `x` at random, and gives it back in `shape`, which has a half of its elements."""
    for move in choose.sample(range(4), 4):
        sizes = [*shape, 2] if move == 0 else list(shape)
        choose.shuffle(sizes)
        if move == 0:
            axis, first = sizes.index(2), choose.choice([0, 1, -2])
            x = x.reshape(sizes).slice_axis(axis, first, first + 1)
        elif move == 1:
            x = x.reshape([-1, *sizes[1:]]).transpose(choose.sample(range(3), 3))
        elif move == 2 and choose.random() < 0.5:
            x = x * choose.choice([-0.5, 3, 1000])
    return x.reshape(shape)


def test_products_see_through_random_moves():
    for seed in range(80):
        choose = random.Random(seed)
        batch, size = choose.choice([1, 3, 6]), choose.choice([17, 18])
        shape = (batch, size, size)
        left, right = (random_moves(choose, sym.var(name), shape) for name in "ab")
        flips = {f"transpose_{name}": choose.random() < 0.5 for name in "ab"}
        graph = sym.batch_dot(left, right, **flips).reshape(choose.sample(shape, 3))
        graph = graph.transpose(choose.sample(range(3), 3)).swapaxes(0, choose.randint(0, 2))
        values = normal(a=(2, *shape), b=(2, *shape))
        check_against_float64(graph, values, is_train=seed % 2 == 0)


IMAGE = (3, 67, 71)
ELEMENTWISE = [
    lambda a, b: sym.tanh(a),
    lambda a, b: 1 - a * 0.5,
    lambda a, b: a * b,
    lambda a, b: sym.add_n(a, b, a),
    lambda a, b: sym.where(a > b, a, b),
    lambda a, b: sym.where(sym.var("flags") > 0, a, b),
    lambda a, b: sym.LeakyReLU(a, act_type="gelu"),
    lambda a, b: sym.broadcast_add(a, sym.var("row")),
    lambda a, b: sym.broadcast_mul(sym.sigmoid(sym.var("column")), a),
    lambda a, b: sym.broadcast_sub(a, sym.mean(b, axis=1, keepdims=True)),
    lambda a, b: sym.broadcast_add(a.reshape((71, -1)), sym.var("long_row")).reshape(IMAGE),
    lambda a, b: sym.reshape_like(sym.sin(a.flatten()), b),
    lambda a, b: sym.cos(a.astype("float64")).astype("float32"),
    lambda a, b: sym.reverse(a, axis=1),
]


def test_chains_of_elementwise_operators_change_no_bit():
    values = normal(a=IMAGE, b=IMAGE, row=(71,), long_row=(201,), column=(67, 1), flags=(3,))
    values["a"][1, 2, 3:6] = np.nan, np.inf, -np.inf
    for seed in range(60):
        choose = random.Random(seed)
        results = [sym.var("a"), sym.var("b")]
        # Each once, because merging steps would change the order in which gradients are added.
        for step in choose.sample(ELEMENTWISE, choose.randint(2, 10)):
            results.append(step(choose.choice(results[-2:]), choose.choice(results)))
        graph = sym.Group([results[-1], *choose.sample(results, choose.randint(0, 2))])
        for is_train in (False, True):
            expected = run_plainly(graph, values, is_train=is_train)
            for actual, plain in zip(run(graph, values, is_train=is_train), expected, strict=True):
                assert_array_equal(actual, plain, f"seed {seed}")


def test_a_chain_is_one_step_in_each_direction():
    x = sym.var("x")
    steps = steps_of(lambda: run(sym.tanh(x * 2 + 1), normal(x=IMAGE), is_train=True))
    assert (steps["fused:elementwise"], steps["_mul_scalar"], steps["tanh"]) == (2, 0, 0)


def test_common_steps_run_once_and_give_separate_outputs():
    x = sym.var("x")
    graph = nd.CachedOp(sym.Group([sym.exp(x).sum(), sym.exp(x).sum(), sym.exp(x).sum(axis=0)]))
    data = nd.zeros((2, 3))
    steps = steps_of(lambda: graph(data))
    assert (steps["exp"], steps["sum"]) == (1, 2)
    first, second, columns = graph(data)
    first += 1
    assert (first.asscalar(), second.asscalar(), columns.shape) == (7, 6, (3,))


def test_random_steps_are_neither_merged_nor_folded():
    ones = sym.ones(200) * 2
    graph = nd.CachedOp(sym.Group([sym.Dropout(ones, mode="always") for _ in range(2)]))
    assert len({tuple(output.asnumpy()) for _ in range(2) for output in graph()}) == 4


@pytest.mark.parametrize("read", ["momentum", "alias"])
def test_reads_on_either_side_of_a_mutation_stay_apart(read):
    weight, grad, momentum = map(sym.var, ["weight", "grad", "momentum"])
    state = momentum if read == "momentum" else sym.var("alias")
    updates = [sym.sgd_mom_update(weight, grad, momentum, lr=1, momentum=1) for _ in range(2)]
    graph = sym.Group([state * 2, *updates, state * 2])
    arrays = {"weight": nd.zeros(1), "grad": nd.ones(1), "momentum": nd.ones(1) * 5}
    arrays["alias"] = arrays["momentum"]
    outputs = nd.CachedOp(graph)(*[arrays[name] for name in graph.list_inputs()])
    assert [output.asscalar() for output in outputs] == [10, 4, 3, 6]


def test_constants_are_computed_once_and_cannot_be_overwritten():
    table = sym.sin(sym.arange(6) / 2).reshape((2, 3))
    graph, x = nd.CachedOp(sym.Group([sym.var("x") + table, table])), nd.ones((2, 3))
    assert steps_of(lambda: graph(x))["sin"] == 1
    graph(x)[1][:] = 0
    assert steps_of(lambda: graph(x))["sin"] == 0
    expected = np.sin(np.arange(6) / 2).reshape(2, 3)
    assert_allclose([output.asnumpy() for output in graph(x)], [expected + 1, expected], rtol=1e-6)


def test_large_constants_are_not_kept():
    graph, x = nd.CachedOp(sym.var("x") * sym.max(sym.ones(9 << 20))), nd.ones(1)
    assert [steps_of(lambda: graph(x))["max"] for _ in range(2)] == [1, 1]
