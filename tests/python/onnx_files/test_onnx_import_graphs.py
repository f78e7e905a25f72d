"""What the ONNX package's node tests leave out: open sizes, subgraphs, functions and names."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd
from onnx_texts import as_arrays, assert_gives, check, expected_of, floats, model_of
from operators_run import operators_run

# Each body gives y from x, which has the shape (n, m, 6). It may use `shape`, n and m, which are
# vectors, and the constants below.
CONSTANTS = """int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i2 = {2}, int64[1] last = {-1},
    int64[1] far = {9223372036854775807}, int64[1] before = {-9223372036854775807}, int64 s0 = {0},
    int64 s1 = {1}, int64 sl = {-1}, float half = {0.5}"""
BODIES = {
    "merge": "k = Mul(n, m) s = Concat<axis = 0>(k, w) y = Reshape(x, s)",
    "swap": "s = Concat<axis = 0>(m, n, w) y = Reshape<allowzero = 1>(x, s)",
    "computed -1": "a = Sub(n, n) b = Sub(a, i1) s = Concat<axis = 0>(b, w)"
    " y = Reshape<allowzero = 1>(x, s)",
    "flatten": "y = Flatten<axis = -1>(x)",
    "flatten all": "y = Flatten<axis = 0>(x)",
    "half a slice": "h = Div(m, i2) y = Slice(x, h, far, i1)",
    "towards zero": "a = Neg(m) h = Div(a, i2) y = Slice(x, h, far, i1)",
    "backwards": "y = Slice(x, last, before, i1, last)",
    "back from before the start": "y = Slice(x, before, before, i2, last)",
    "last": "y = Gather<axis = 2>(x, sl)",
    "negative indices": "k = Size(m) j = Constant<value_ints = [-1, 0, -6]>()"
    " y = Gather<axis = 2>(x, j)",
    "positions": "k = Squeeze(m) r = Range(s0, k, s1) y = Gather<axis = 1>(x, r)",
    "float range": "k = Squeeze(m) f = Cast<to = 1>(k) y = Range(half, f, half)",
    "size": "k = Size(x) y = Cast<to = 1>(k)",
    "fill": "y = ConstantOfShape<value = float[1] {2.5}>(shape)",
    "expand as PyTorch does": "s = Concat<axis = 0>(i2, last, m, last) e = Equal(s, last)"
    " t = Where(e, i1, s) y = Expand(x, t)",
    "tile": "r = Concat<axis = 0>(i1, n, i2) y = Tile(x, r)",
    "split": "k = Sub(m, i1) s = Concat<axis = 0>(k, i1) y, z = Split<axis = 1>(x, s)",
    "uneven split": "y, z = Split<axis = 0, num_outputs = 2>(x)",
    "pad to a multiple": "k = Mod(m, i2) p = Concat<axis = 0>(i0, k) y = Pad(x, p, half, i1)",
    "pad with the edge": 'p = Concat<axis = 0>(n, m) y = Pad<mode = "edge">(x, p, , i2)',
    "reflect": 'p = Concat<axis = 0>(i2, n) y = Pad<mode = "reflect">(x, p, , i2)',
    "causal mask": "k = Squeeze(m) r = Range(s0, k, s1) c = Unsqueeze(r, i1) f = Less(c, i2)"
    " y = Where(f, x, half)",
    "broadcast product": "t = Transpose<perm = [0, 2, 1]>(x) u = Unsqueeze(t, i1) y = MatMul(x, u)",
    "vector product": "v = ConstantOfShape<value = float[1] {2}>(m) y = MatMul(v, x)",
    "einsum": 'y = Einsum<equation = "bic,bjc,ajd->bid">(x, x, x)',
    "einsum with an ellipsis": 'y = Einsum<equation = "...c,...d">(x, x)',
    "layer norm": "g = ConstantOfShape<value = float[1] {2}>(w)"
    " y = LayerNormalization<axis = 1>(x, g)",
    "function of the specification": "y = MeanVarianceNormalization<axes = [2]>(x)",
}
WAITS = {"float range"}
EMPTY_TOO = {"swap", "flatten", "half a slice", "positions", "fill", "size", "causal mask"}


@pytest.mark.parametrize("name", BODIES)
def test_sizes_that_follow_from_shapes(name):
    model = model_of(f"""g (float[n, m, 6] x) => (y) <{CONSTANTS}> {{
        shape = Shape(x)
        n, m, w = Split<num_outputs = 3>(shape)
        {BODIES[name]}
    }}""")
    shapes = [(2, 3, 6), (5, 4, 6), *[(2, 0, 6)] * (name in EMPTY_TOO)]
    check(model, *([floats(*shape)] for shape in shapes))
    if name not in WAITS:
        inferred = mx.onnx.import_model(model)[0].infer_shape(x=(3, 7, 6))[1]
        assert inferred == [expected_of(model, floats(3, 7, 6))[0].shape]


def test_sizes_that_follow_from_values_have_gradients():
    model = model_of("g (float[6] x, int64[2] s) => (y) { r = Reshape(x, s) y = Mul(r, r) }")
    net = check(model, [floats(6), [2, 3]], [floats(6), [-1, 1]])
    x, shape = as_arrays([floats(6), [3, 2]])
    x.attach_grad()
    with autograd.record():
        y = net(x, shape)
    y.backward()
    assert_gives(x.grad, [2 * floats(6)])
    with pytest.raises(mx.MXNetError, match="cannot reshape"):
        net(*as_arrays([floats(6), [4, 2]]))


def test_an_index_out_of_range_is_an_error():
    net = check(
        model_of("g (float[3] x, int64[n] i) => (y) { y = Gather(x, i) }"), [floats(3), [-3]]
    )
    for index in (3, -4):
        with pytest.raises(mx.MXNetError, match="ind"):
            net(*as_arrays([floats(3), [index]])).asnumpy()


def test_scalars_bools_and_large_integers_keep_their_form():
    model = model_of("""g (float x, int64 i, bool b) => (y, j, c) <int64 k = {9007199254740993}> {
        y = Mul(x, x)  j = Add(i, k)  d = Greater(j, k)  c = Xor(b, d)
    }""")
    check(model, [np.float32(3), 1, True], [np.float32(-1), 0, True])


def test_a_module_gives_a_scalar_input_one_element():
    symbol, args, states = mx.onnx.import_model(model_of("g (float k) => (y) { y = Neg(k) }"))
    module = mx.mod.Module(symbol, ["k"], None)
    module.bind([("k", (1,))], for_training=False)
    module.set_params(args, states)
    module.forward(mx.io.DataBatch([mx.nd.array([2])]))
    assert_gives(module.get_outputs(), [np.float32(-2)])


LOOP = """g (float[n] x, int64 limit) => (y, steps)
<float[2] w = {1, 0.5}, float top = {50}, bool yes = {1}> {
    y, steps = Loop<body = body (int64 i, bool go, float[n] v) => (bool again, next, total) {
        c = Constant<value_floats = [1.0, 2.0]>()
        k = ReduceSum<keepdims = 0>(c)
        low = Cast<to = 1>(i)
        is_early = Less(low, k)
        next = If(is_early)<
            then_branch = a () => (scaled) { f = ReduceSum(w)  scaled = Mul(v, f) },
            else_branch = b () => (summed) { summed = Add(v, x) }>
        total = ReduceSum<keepdims = 0>(next)
        again = Less(total, top)
    }>(limit, yes, x)
}"""


def test_nested_subgraphs_read_outer_values_and_train_them():
    model = model_of(LOOP)
    ones = np.ones(3, np.float32)
    net = check(model, [ones, 2], [ones, 2**63 - 1], [ones[:2], 5], [ones, 0])
    with autograd.record():
        y = net(*as_arrays([ones, 2]))[0]
    y.backward()
    assert_gives(net.collect_params()["w"].grad(), [np.float32([3 * 2 * 1.5] * 2)])
    symbol, args, _ = mx.onnx.import_model(model)
    args |= dict(zip(("x", "limit"), as_arrays([ones, 4]), strict=True))
    executor = mx.sym.load_json(symbol.tojson()).bind(mx.cpu(), args)
    assert_gives(executor.forward(), expected_of(model, ones, 4))


def test_a_loops_variable_may_grow():
    model = model_of("""g (float[2] x, int64 limit) => (y) {
        y = Loop<body = body (int64 i, bool go, float[k] v) => (bool again, next) {
            again = Identity(go)
            length = Shape(v)
            tail = ConstantOfShape<value = float[1] {7}>(length)
            next = Concat<axis = 0>(v, tail)
        }>(limit, , x)
    }""")
    check(model, [floats(2), 3], [floats(2), 0])


def test_scan_along_other_axes_and_backwards():
    model = model_of("""g (float[2] start, float[2, n] x, float[n] t) => (last, y) {
        last, y = Scan<
            num_scan_inputs = 2, scan_input_axes = [-1, 0], scan_input_directions = [1, 0],
            scan_output_axes = [1], scan_output_directions = [1],
            body = body (float[2] s, float[2] v, float u) => (next, out) {
                c = Constant<value_floats = [1.0, 2.0]>()
                a = Mul(v, u)  next = Add(s, a)  out = Mul(next, c)
            }>(start, x, t)
    }""")
    check(model, *([floats(2), floats(2, n), floats(n, seed=1)] for n in (1, 4)))


def test_what_constants_decide_is_gone_from_the_symbol():
    model = model_of("""g (float[n, 3] x) => (y) <int64[1] one = {1}, int64[1] three = {3}> {
        shape = Shape(x)  width = Gather(shape, one)  is_three = Equal(width, three)
        c = Constant<value_floats = [1.0, 4.0, 9.0]>()
        roots = Sqrt(c)
        y = If(is_three)<
            then_branch = a () => (p) { p = Mul(x, roots) },
            else_branch = b () => (q) { q = Neg(x) }>
    }""")
    net = check(model, [floats(2, 3)])
    with operators_run() as counts:
        net(mx.nd.array(floats(2, 3)))
    assert [name for name in counts if "copy" not in name] == ["broadcast_mul"]


def test_functions_pass_attributes_on():
    model = model_of("""g (float[2, 3] x) => (y, z) {
        y = own.Outer<along = 0>(x)  z = own.Outer(x)
    }
    <domain: "own", opset_import: ["" : 18, "own" : 1]>
    Outer <along: int = 1> (a) => (b) { b = own.Inner<axis: int = @along>(a) }
    <domain: "own", opset_import: ["" : 18]>
    Inner <axis> (a) => (b) { b = Softmax<axis: int = @axis>(a) }""")
    powers = np.exp(floats(2, 3))
    expected = [powers / powers.sum(axis, keepdims=True) for axis in (0, 1)]
    assert_gives(mx.onnx.import_to_gluon(model)(mx.nd.array(floats(2, 3))), expected)


def test_odd_names_unread_inputs_and_repeated_outputs(tmp_path):
    model = model_of(
        "g (float[n] unread, float[n] x) => (y, z, x, w) { y = Mul(x, w) z = Identity(y) }",
        w=floats(2),
    )
    names = {"x": "input.1", "w": "onnx::Mul/0 é", "y": "out:0"}
    for item in (*model.graph.input, *model.graph.output, *model.graph.initializer):
        item.name = names.get(item.name, item.name)
    for node in model.graph.node:
        for operands in (node.input, node.output):
            operands[:] = [names.get(name, name) for name in operands]
    inputs = [floats(5), floats(2, seed=1)]
    check(model, inputs).export(str(tmp_path / "net"))
    symbol, args, _ = mx.model.load_checkpoint(str(tmp_path / "net"), 0)
    assert set(symbol.list_arguments()) == {"unread", "input.1", names["w"]}
    assert symbol.list_outputs()[:2] == ["out:0_output", "z_output"]
    args |= dict(zip(("unread", "input.1"), as_arrays(inputs), strict=True))
    assert_gives(symbol.bind(mx.cpu(), args).forward(), expected_of(model, *inputs))


def test_a_lone_number_is_trained_only_as_part_of_a_layer():
    text = "g (float[n, 2] x) => (y) { p = MatMul(x, w)  s = Add(p, b)  y = Mul(s, scale) }"
    model = model_of(text, w=floats(2, 1), b=floats(1), scale=floats(1))
    assert set(check(model, [floats(3, 2)]).collect_params()) == {"w", "b"}


@pytest.mark.parametrize("shape", [(), (1,)])
@pytest.mark.parametrize("is_marked", [False, True])
def test_a_learnt_number_is_trained_and_saved(shape, is_marked, tmp_path):
    text = "g (float[n, 2] x) => (y) { e = Exp(heat)  p = Mul(x, e)  y = Div(p, two) }"
    model = model_of(text, heat=np.zeros(shape, np.float32), two=np.float32(2))
    if is_marked:
        info = model.graph.value_info.add(name="heat")
        key = "pkg.torch.export.graph_signature.InputSpec.kind"
        info.metadata_props.add(key=key, value="PARAMETER")
    net = mx.onnx.import_to_gluon(model, trainable=[] if is_marked else ["heat"])
    assert list(net.collect_params()) == ["heat"]
    x = mx.nd.ones((3, 2))
    with autograd.record():
        y = net(x)
    y.backward()
    mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1}).step(1)
    net.export(str(tmp_path / "net"))
    files = tmp_path / "net-symbol.json", tmp_path / "net-0000.params"
    again = mx.gluon.SymbolBlock.imports(files[0], ["x"], files[1])
    assert_gives(again(x), [np.full((3, 2), np.exp(-0.3) / 2, np.float32)])


@pytest.mark.parametrize("name", ["typo", "x", "axes", "unused"])
def test_what_cannot_be_trained_is_refused(name):
    text = "g (float[2] x) => (y) { y = Unsqueeze(x, axes) }"
    model = model_of(text, axes=np.array([0]), unused=floats(1))
    with pytest.raises(ValueError, match=f"trainable names .'{name}'"):
        mx.onnx.import_model(model, trainable=name)


@pytest.mark.parametrize("op", ["LessOrEqual", "GreaterOrEqual"])
def test_comparisons_of_opset_13_keep_their_number_of_axes(op):
    text = f"g (float[n, m] x, float[m] z) => (y) {{ c = {op}(x, z)  y = Where(c, x, z) }}"
    check(model_of(text, opset=13), [floats(3, 2), floats(2, seed=1)])


def test_group_normalization_keeps_its_number_of_axes():
    text = """g (float[n, 4, m] x) => (y) {
        g = GroupNormalization<num_groups = 2>(x, w, w)  c = Less(g, x)  y = Where(c, g, x) }"""
    check(model_of(text, opset=21, w=floats(4)), [floats(2, 4, 3)])


@pytest.mark.parametrize("axis", [0, 1])
def test_log_softmax_keeps_what_is_below_epsilon(axis):
    scores = np.float32([[0, -30, -np.inf], [-30, 0, 0], [-40, -50, 0]])
    powers = np.sort(np.exp(scores.astype(np.float64)), axis).take([0, 1], axis)
    expected = scores - np.log1p(powers.sum(axis, keepdims=True))
    actual = mx.nd.log_softmax(mx.nd.array(scores), axis=axis).asnumpy()
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_stft_takes_a_real_signal_without_its_last_axis():
    text = "g (float[n, m] x) => (y) { y = STFT(x, step, window) }"
    check(model_of(text, step=np.array(2), window=floats(4)), [floats(2, 11)])


@pytest.mark.parametrize("order", [1, -1])
def test_a_weight_that_is_also_read_otherwise_stays_one_parameter(order):
    nodes = ["y = MatMul(x, w)", "z = Neg(w)"][::order]
    model = model_of(f"g (float[n, 2] x) => (y, z) {{ {' '.join(nodes)} }}", w=floats(2, 3))
    assert list(check(model, [floats(4, 2)]).collect_params()) == ["w"]


@pytest.mark.parametrize(
    "body",
    [
        "a = Div(x, two) e = Erf(a) g = Add(e, one) h = Mul(x, g) y = Mul(h, half)",
        "a = Div(x, root) e = Erf(a) g = Add(e, one) n = Neg(x) h = Mul(n, g) y = Mul(h, half)",
        "m = ReduceMean<axes = [0]>(x) c = Sub(x, m) p = Pow(c, two) v = ReduceMean<axes = [0]>(p)"
        " s = Add(v, one) d = Sqrt(s) n = Div(c, d) y = Mul(n, b)",
        "p = MatMul(x, w) y = Add(p, w)",
    ],
)
def test_near_misses_are_not_taken_for_layers(body):
    numbers = "float one = {1}, float two = {2}, float half = {0.5}, float root = {1.4142135}"
    text = f"g (float[3, 3] x) => (y) <{numbers}> {{ {body} }}"
    check(model_of(text, 13, w=floats(3, 3), b=floats(3)), [floats(3, 3, seed=1)])


def test_batch_norm_has_auxiliary_states_and_joins_its_convolution():
    model = model_of(
        """g (float[n, 8, h, w] x) => (y) {
            c = Conv(x, kernel)  b = BatchNormalization(c, ones, beta, mean, ones)  y = Relu(b)
        }""",
        kernel=floats(16, 8, 3, 3),
        ones=np.ones(16, np.float32),
        beta=floats(16),
        mean=floats(16, seed=1),
    )
    net = check(model, [floats(2, 8, 6, 5)])
    _, args, states = mx.onnx.import_model(model)
    assert (len(args), len(states)) == (3, 2)
    with operators_run() as counts:
        net(mx.nd.array(floats(2, 8, 6, 5)))
    assert any(name.startswith("fused:") for name in counts)
    assert "BatchNorm" not in counts
