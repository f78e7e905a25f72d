"""Exported graphs at other sizes than those they were exported with, and their control flow."""

import numpy as np
import onnx
import pytest

import mxnet as mx
from mxnet import gluon
from onnx_runs import assert_runs_alike, exported, random_params, session_of

sym = mx.sym
X, Y = sym.var("x"), sym.var("y")
RNG = np.random.default_rng(0)
both_ends = pytest.mark.parametrize("opset", [13, 26])


def check(folder, net, shapes, *all_sizes, **options):
    """`shapes` may name sizes. The model is exported at the first `sizes`, and run at each."""

    def drawn(sizes):
        return {
            name: RNG.uniform(0, 2, [sizes.get(size, size) for size in shape]).astype("f")
            for name, shape in shapes.items()
        }

    all_inputs = [drawn(sizes) for sizes in all_sizes or [{}]]
    params = random_params(net, **{name: x.shape for name, x in all_inputs[0].items()})
    dynamic = {"dynamic": True, "dynamic_input_shapes": shapes}
    path = exported(folder, net, params, all_inputs[0], **dynamic, **options)
    assert_runs_alike(path, net, params, *all_inputs)
    return [node.op_type for node in onnx.load(path).graph.node]


def pooled(**params):
    return sym.Pooling(X, kernel=(3, 2), stride=(2, 3), pooling_convention="full", **params)


def boxes():
    return X.transpose((0, 2, 3, 1)).reshape((0, -1, 6))


def detections():
    anchors = sym.contrib.MultiBoxPrior(X, sizes=(0.5,), ratios=(1,))
    scores = sym.softmax(X.reshape((0, 0, -1)), axis=1)
    offsets = sym.flatten(X.slice_axis(axis=1, begin=0, end=4))
    return sym.contrib.MultiBoxDetection(scores, offsets, anchors, nms_topk=30, threshold=0.3)


OF_IMAGES = {
    "max": lambda: pooled(pool_type="max"),
    "average": lambda: pooled(pool_type="avg", pad=(1, 0)),
    "adaptive": lambda: sym.contrib.AdaptiveAvgPooling2D(X, output_size=(3, 2)),
    "scaled": lambda: sym.contrib.BilinearResize2D(X, scale_height=1.5, scale_width=0.7),
    "odd": lambda: sym.contrib.BilinearResize2D(X, mode="to_odd_up"),
    "crop": lambda: sym.Crop(
        sym.UpSampling(X, scale=2, sample_type="nearest"), X, center_crop=True
    ),
    "codes": lambda: X.reshape((-3, -2)).reshape((-4, -1, 3, 0, 0)).reshape((0, -1), reverse=True),
    "repeat": lambda: sym.slice_like(X.repeat(repeats=2, axis=2).tile(reps=(2,)), X),
    "sort": lambda: sym.sort(X, axis=None),
    "groups": lambda: sym.GroupNorm(X, num_groups=2),
    "suppression": lambda: sym.contrib.box_nms(boxes(), id_index=0, topk=40, overlap_thresh=0.1),
    "detection": detections,
}


@both_ends
@pytest.mark.parametrize("name", OF_IMAGES)
def test_images_of_other_sizes(tmp_path, name, opset):
    sizes = [{"n": 1, "h": 8, "w": 8}, {"n": 3, "h": 5, "w": 7}, {"n": 2, "h": 11, "w": 6}]
    check(tmp_path, OF_IMAGES[name](), {"x": ("n", 6, "h", "w")}, *sizes, opset_version=opset)


SEQUENCES = [{"n": 2, "t": 4}, {"n": 3, "t": 7}, {"n": 1, "t": 1}]


@both_ends
@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("layer", [gluon.rnn.RNN, gluon.rnn.LSTM, gluon.rnn.GRU])
def test_a_recurrent_layer_that_makes_its_own_states(tmp_path, layer, bidirectional, opset):
    net = layer(4, 2, layout="NTC", bidirectional=bidirectional, input_size=3)(X)
    calls = check(tmp_path, net, {"x": ("n", "t", 3)}, *SEQUENCES, opset_version=opset)
    assert calls.count(layer.__name__) == 2
    assert "Gather" not in calls  # The gates were put in order ahead.


def test_an_lstm_with_a_projection(tmp_path):
    net = gluon.rnn.LSTM(4, bidirectional=True, projection_size=2, input_size=3)(X)
    check(tmp_path, net, {"x": ("t", "n", 3)}, *SEQUENCES)


def test_an_unrolled_cell_takes_its_batch_from_the_input(tmp_path):
    net = sym.Group([Y * 2, mx.rnn.LSTMCell(4).unroll(3, X, merge_outputs=True)[0]])
    shapes = {"y": ("t", 2), "x": ("n", 3, 5)}
    check(tmp_path, net, shapes, {"n": 2, "t": 2}, {"n": 3, "t": 5})


@both_ends
def test_attention(tmp_path, opset):
    steps = sym.contrib.arange_like(X, axis=0).reshape((-1, 1, 1))
    projections = sym.FullyConnected(sym.broadcast_add(X, steps), num_hidden=24, flatten=False)
    scores = sym.contrib.interleaved_matmul_selfatt_qk(projections, heads=2)
    values = sym.contrib.interleaved_matmul_selfatt_valatt(projections, scores.softmax(), heads=2)
    net = sym.LayerNorm(sym.LeakyReLU(values, act_type="gelu") + X)
    check(tmp_path, net, {"x": ("t", "n", 8)}, *SEQUENCES, opset_version=opset)


def test_a_size_that_a_reshape_leaves_fixed_is_not_computed(tmp_path):
    net = sym.contrib.div_sqrt_dim(X.reshape((0, 0, 2, -1)).transpose((0, 2, 1, 3)))
    assert check(tmp_path, net, {"x": ("n", "t", 8)}, *SEQUENCES) == ["Reshape", "Transpose", "Div"]


def test_a_mask_is_not_taken_through_floats(tmp_path):
    net = sym.where(X > 1, X, Y)
    assert check(tmp_path, net, {"x": (2, 3), "y": (2, 3)}) == ["Greater", "Where"]


@both_ends
def test_foreach_with_weights_from_outside(tmp_path, opset):
    weight = sym.var("weight", shape=(3, 3))

    def step(x, state):
        state = sym.tanh(sym.dot(state, weight) + x)
        return [state * 2, x], state

    outputs, last = sym.contrib.foreach(step, X, Y)
    shapes = {"x": ("t", "n", 3), "y": ("n", 3)}
    check(tmp_path, sym.Group([*outputs, last]), shapes, *SEQUENCES, opset_version=opset)


def run_on(folder, net, *values, **options):
    all_inputs = [{"x": np.array(x, "f")} for x in values]
    assert_runs_alike(exported(folder, net, {}, all_inputs[0], **options), net, {}, *all_inputs)


@both_ends
def test_a_loop_of_no_some_or_all_steps_with_a_branch_inside(tmp_path, opset):
    def step(x):
        grown = sym.contrib.cond(x.max() > 3, lambda: x + X, lambda: x * 2)
        return x - 1, [grown]

    stacked, (last,) = sym.contrib.while_loop(lambda x: x.sum() < 20, step, [X], max_iterations=6)
    run_on(tmp_path, sym.Group([stacked, last]), [3, 2], [30, 1], [0.1, 0], opset_version=opset)


def test_a_loop_variable_may_grow(tmp_path):
    _, (last,) = sym.contrib.while_loop(
        lambda x: x.sum() < 20, lambda x: ([], [sym.concat(x, x.flip(0), dim=0)]), [X], 5
    )
    run_on(tmp_path, last.reshape((-1, 2)), [1, 2], [9, 9])


def test_foreach_over_a_vector(tmp_path):
    outputs, last = sym.contrib.foreach(lambda x, s: (x + s, x * s), X, sym.ones((1,)))
    run_on(tmp_path, sym.Group([outputs, last]), [1, 2, 3])


def test_a_shape_that_depends_on_values(tmp_path):
    net = sym.contrib.boolean_mask(X, X > 0).expand_dims(0).tile(reps=(2, 1))
    run_on(tmp_path, net, [1, -2, 3], [1, 2, 3])


@pytest.mark.parametrize(
    ("net", "mean", "deviation"),
    [
        (sym.random.uniform(1, 4, shape=(9000,)) + X, 2.5, 0.75**0.5),
        (sym.random.normal(2, 3, shape=(9000,)) + X, 2, 3),
        (sym.random.uniform_like(X, 1, 4) - sym.random.uniform_like(X, 1, 4), 0, 1.5**0.5),
        (sym.random.normal_like(X, 2, 3), 2, 3),
        (sym.random.randint(-1, 3, shape=(9000,)).astype("float32") + X, 0.5, 1.25**0.5),
        (sym.random.multinomial(sym.stack(X + 0.25, X + 0.75, axis=1)), 0.75, 0.1875**0.5),
    ],
)
def test_random_numbers_have_their_distribution(tmp_path, net, mean, deviation):
    inputs = {"x": np.zeros(9000, "f")}
    path = exported(tmp_path, net, {}, inputs)
    model = onnx.load(path)
    for seed, node in enumerate(model.graph.node):
        if node.op_type.startswith(("Random", "Multinomial")):
            node.attribute.append(onnx.helper.make_attribute("seed", 1000.0 * seed + 1))
    onnx.save(model, path)
    drawn = session_of(path).run(None, inputs)[0]
    assert (drawn.mean(), drawn.std()) == pytest.approx((mean, deviation), abs=0.05 * deviation)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("net", "function"),
    [
        (sym.log1p(X), lambda x, y: np.log1p(x)),
        (sym.broadcast_hypot(X, Y), np.hypot),
        (sym.hypot(X, 0), lambda x, y: x),
    ],
)
def test_formulas_hold_at_the_ends_of_the_range(tmp_path, net, function, dtype):
    limits = np.finfo(dtype)
    x = np.array([0, limits.tiny * 4, 3, limits.max / 2, np.inf, np.nan], dtype)
    inputs = {"x": x, "y": x / 2}
    read = {name: inputs[name] for name in net.list_inputs()}
    (result,) = session_of(exported(tmp_path, net, {}, read)).run(None, read)
    np.testing.assert_allclose(result, function(*inputs.values()), 4 * limits.eps)
