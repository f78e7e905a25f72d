"""Which dtypes operators see under mixed precision, called directly and in plans."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import amp, autograd, gluon, nd
from mxnet.gluon import nn
from operators.harness import Case
from operators.running import PlannedSample, Sample, dtype_name, to_numpy
from operators.table import ROWS
from operators_run import operators_run

halves = pytest.mark.parametrize("half", ["float16", "bfloat16"])
both_fronts = pytest.mark.parametrize("hybridize", [False, True])


@pytest.fixture(autouse=True)
def _without_init(monkeypatch):
    monkeypatch.setattr(amp.amp, "_amp_initialized", False)
    yield
    mx._core.amp.set_for_process(mx._core.amp.Casts())


def random(*shape):
    return nd.random.uniform(-1, 1, shape)


def dense(F, x, w):
    return F.FullyConnected(x, w, num_hidden=4, no_bias=True)


def run(function, hybridize, *arrays):
    block = nn.HybridLambda(function)
    block.hybridize(hybridize)
    return block(*arrays)


def dense_dtype():
    return dtype_name(dense(nd, nd.ones((1, 2)), nd.ones((4, 2))))


def rows_by_operator():
    rows = {}
    for _, row in ROWS:
        is_public = not row.op.startswith("_") or row.op.startswith("_contrib_")
        if isinstance(row, Case) and is_public and "float32" in row.dtypes and row.inputs:
            rows.setdefault(row.op, []).append(row)
    return rows


def test_each_operator_takes_a_mixture_and_gives_what_it_would_on_converted_inputs():
    """Any input may come from a 16-bit layer. Values that every dtype holds make results equal."""
    lp16 = set(amp.list_lp16_ops("bfloat16"))
    faults = []
    for op, rows in rows_by_operator().items():
        if "update" in op or op in ("multi_lars", "amp_multicast") or "image" in op:
            continue  # Their dtypes are the caller's business.
        for case in {id(row): row for row in (rows[0], rows[-1])}.values():
            sample = Sample(case, "bfloat16")
            floats = [i for i, f in enumerate(sample.follows) if f and i not in case.mutates]
            if not floats or "bfloat16" not in case.dtypes or case.check:
                continue
            expected = sample.call(sample.arrays(dtype="float32"))
            for kind, narrow in ((Sample, floats[0]), (PlannedSample, floats[-1])):
                arrays = sample.arrays(dtype="float32")
                arrays[narrow] = arrays[narrow].astype("bfloat16")
                try:
                    with amp.autocast("bfloat16"):
                        found = kind(case, "bfloat16").call(arrays)
                    for y, wanted in zip(found, expected, strict=True):
                        wanted = to_numpy(wanted)
                        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
                        assert_allclose(
                            to_numpy(y), wanted, 0, 0.02 * max(case.tolerance, 1) * scale
                        )
                    assert op not in lp16 or "RNN" in op or dtype_name(found[0]) == "bfloat16"
                except (mx.MXNetError, AssertionError) as error:
                    faults.append(f"{op}, {kind.__name__}: {error}")
    assert not faults, "\n".join(faults)


@halves
@both_fronts
def test_each_kind_of_operator_gets_its_dtype(half, hybridize):
    def body(F, x, w):
        y = dense(F, x, w)
        narrow = [y, F.relu(y), y * y, F.Activation(y, "tanh"), F.where(x, y, y), F.take(y, x)]
        return narrow, [F.softmax(y), F.sum(y), y + x, F.Activation(y, "softrelu"), F.relu(x)]

    with amp.autocast(half):
        narrow, wide = run(body, hybridize, random(3, 4), random(4, 4))
    assert {dtype_name(y) for y in narrow} == {half}
    assert {dtype_name(y) for y in wide} == {"float32"}


@both_fronts
def test_doubles_are_left_alone(hybridize):
    x, w = random(3, 4).astype("float64"), random(4, 4).astype("float64")
    with amp.autocast("float16"):
        y = run(lambda F, x, w: F.exp(dense(F, x, w)), hybridize, x, w)
    assert_allclose(y.asnumpy(), np.exp(x.asnumpy() @ w.asnumpy().T), 1e-12)


@halves
@both_fronts
def test_float_positions_are_never_rounded(half, hybridize):
    place = 2049  # Neither 16-bit dtype holds it.
    scores = nd.one_hot(nd.array([place]), 2100).astype(half)

    def body(F, scores, label):
        return (
            F.argmax(scores, axis=1),
            F.pick(scores, label),
            F.take(scores, label, axis=1),
            F.Embedding(label, scores.T if F is nd else F.transpose(scores), 2100, 1),
            F.contrib.arange_like(scores, axis=1).slice_axis(0, place, place + 1),
            F.SequenceLast(F.transpose(scores), label + 1, True),
            F.softmax_cross_entropy(scores * 1000, label),
        )

    with amp.autocast(half):
        found = run(body, hybridize, scores, nd.array([place]))
    assert [to_numpy(y).item() for y in found] == [place, 1, 1, 1, place, 1, 0]


@both_fronts
def test_the_lengths_of_an_rnn_are_never_rounded(hybridize):
    layer = gluon.rnn.RNN(1, activation="tanh", use_sequence_length=True, input_size=1)
    layer.initialize(mx.init.One())
    layer.hybridize(hybridize)
    with amp.autocast("bfloat16"):
        y, _ = layer(nd.ones((258, 1, 1)), layer.begin_state(1), nd.array([257]))
    assert np.count_nonzero(to_numpy(y)) == 257


def convnet():
    mx.random.seed(1)
    net = nn.HybridSequential()
    net.add(nn.Conv2D(8, 3, padding=1), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D())
    net.add(nn.Conv2DTranspose(4, 2), nn.BatchNorm(), nn.Activation("relu"), nn.Dense(3))
    net.initialize(mx.init.Xavier())
    return net


def gradients_and_states(net, dtype, x):
    with amp.autocast(dtype), autograd.record():
        loss = gluon.loss.SoftmaxCrossEntropyLoss()(net(x), nd.arange(len(x)) % 3)
    loss.backward()
    params = net.collect_params().values()
    return [p.data() if p.grad_req == "null" else p.grad() for p in params]


@pytest.mark.parametrize(("half", "limit"), [("float16", 0.02), ("bfloat16", 0.1)])
@both_fronts
def test_gradients_and_states_are_float32_and_near_the_exact_ones(half, limit, hybridize):
    x, net = random(6, 2, 6, 6), convnet()
    net.hybridize(hybridize)
    found = gradients_and_states(net, half, x)
    assert {dtype_name(array) for array in found} == {"float32"}
    found, exact = (
        np.concatenate([array.asnumpy().ravel() for array in arrays])
        for arrays in (found, gradients_and_states(convnet(), None, x))
    )
    assert 0 < np.linalg.norm(found - exact) < limit * np.linalg.norm(exact)


@pytest.mark.parametrize("front", ["direct", "hybridized", "converted"])
def test_the_gradients_of_a_shared_weight_add_up_in_float32(front):
    uses = 300  # As in an unrolled cell. bfloat16 stops counting at 256.

    def body(F, steps, w):
        return F.concat(*(dense(F, x, w) for x in F.split(steps, uses, axis=0)), dim=0)

    steps, w = nd.ones((uses, 1)), nd.ones((4, 1))
    w.attach_grad()
    with amp.autocast(None if front == "converted" else "bfloat16"), autograd.record():
        if front == "converted":
            symbol = body(mx.sym, mx.sym.var("steps"), mx.sym.var("w"))
            y = nd.CachedOp(amp.convert_symbol(symbol, "bfloat16"))(steps, w)
        else:
            y = run(body, front == "hybridized", steps, w)
    y.backward()
    assert_array_equal(w.grad.asnumpy(), uses)


def test_a_plan_narrows_a_shared_weight_once():
    x, w = random(3, 4).astype("bfloat16"), random(4, 4)
    w.attach_grad()
    with amp.autocast("bfloat16"), autograd.record(), operators_run() as counts:
        run(lambda F, x, w: dense(F, dense(F, dense(F, x, w), w), w), True, x, w)
    assert counts["Cast"] == 1


@halves
def test_a_plan_stays_channels_last_and_fuses_batch_norm(half):
    net, x = convnet(), random(6, 2, 6, 6)
    net.hybridize()

    def steps(dtype):
        with operators_run() as counts:
            gradients_and_states(net, dtype, x)
        return {name: n for name, n in counts.items() if name.startswith(("fused:b", "transpose"))}

    wide = steps(None)
    assert "fused:batch_norm_pool" in wide
    assert steps(half) == wide


@both_fronts
def test_the_backward_pass_ignores_the_scope_that_it_is_called_in(hybridize):
    x, w = random(3, 4), random(4, 4)
    w.attach_grad()
    grads = []
    for dtype in (None, "bfloat16"):
        with autograd.record():
            y = run(lambda F, x, w: F.batch_dot(x, w), hybridize, x[None], w.expand_dims(0))
        with amp.autocast(dtype):
            y.backward()
        grads.append(w.grad.asnumpy())
    assert_array_equal(*grads)


def test_one_block_keeps_a_plan_for_each_policy():
    block, x = nn.Dense(2), random(1, 2)
    block.initialize()
    block.hybridize()
    for dtype in (None, "float16", "bfloat16", None, "float16"):
        with amp.autocast(dtype):
            assert dtype_name(block(x)) == (dtype or "float32")


@halves
def test_results_take_the_dtype_of_out(half):
    x, w = nd.ones((4, 4)), nd.ones((4, 4))
    with amp.autocast(half):
        narrow, wide = dense(nd, x, w), nd.zeros((4, 4))
        nd.FullyConnected(x, w, num_hidden=4, no_bias=True, out=wide)
        wide += narrow
        narrow += wide
        nd.square(narrow, out=narrow)
        narrow[0] = x[0]
        nd.relu(narrow, out=x)
    assert (dtype_name(narrow), dtype_name(wide)) == (half, "float32")
    assert_array_equal(wide.asnumpy(), 8)
    assert_array_equal(x.asnumpy()[:, 0], [1, 144, 144, 144])


def test_updates_keep_their_dtypes():
    weight, master = nd.ones(2, dtype="float16"), nd.ones(2)
    with amp.autocast("bfloat16"):
        nd.mp_sgd_update(weight, nd.ones(2, dtype="float16"), master, lr=2.0**-20, out=weight)
    assert_array_equal(master.asnumpy(), 1 - 2.0**-20)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.filterwarnings("ignore:small updates vanish")
def test_an_optimizer_computes_in_the_dtypes_of_its_arrays(dtype):
    class Preconditioned(mx.optimizer.Optimizer):
        def update(self, index, weight, grad, state):
            nd.sgd_update(weight, nd.batch_dot(grad, grad).square(), lr=1, out=weight)

    grad, weights = random(1, 4, 4).astype(dtype), []
    for half in (None, "bfloat16"):
        weights.append(nd.zeros_like(grad))
        with amp.autocast(half):
            mx.optimizer.get_updater(Preconditioned())(0, grad, weights[-1])
            assert dense_dtype() == (half or "float32")
    assert_array_equal(*(weight.asnumpy() for weight in weights))


@both_fronts
def test_dense_inputs_go_to_meet_a_sparse_one(hybridize):
    rows, w = nd.eye(4).tostype("csr"), random(4, 4)
    before = mx._core.fallback_count()
    with amp.autocast("bfloat16"):
        y = run(lambda F, rows, w: F.dot(rows, dense(F, w, w)), hybridize, rows, w)
        narrow = dense(nd, w, w)
        by_table = run(dense, hybridize, narrow, nd.eye(4).tostype("row_sparse"))
    assert mx._core.fallback_count() == before
    assert dtype_name(y) == dtype_name(by_table) == "float32"
    assert_array_equal(y.asnumpy(), to_numpy(narrow))
    assert_array_equal(by_table.asnumpy(), to_numpy(narrow))


@both_fronts
def test_the_body_of_a_loop_is_converted(hybridize):
    def loop(F, steps, state, w):
        def step(x, state):
            state = dense(F, x + state, w)
            return state, state

        return F.contrib.foreach(step, steps, state)

    steps, state, w = random(3, 2, 4), random(2, 4), random(4, 4)
    w.attach_grad()
    results = []
    for dtype in (None, "float16"):
        with amp.autocast(dtype), autograd.record():
            outputs, _ = run(loop, hybridize, steps, state, w)
        outputs.backward()
        assert dtype_name(outputs) == (dtype or "float32")
        results.append(w.grad.asnumpy())
    assert_allclose(*results, atol=0.02)


@both_fronts
def test_branches_and_while_loops_may_change_dtypes(hybridize):
    def body(F, x, w):
        _, (_, x) = F.contrib.while_loop(
            lambda count, _: count < 2,
            lambda count, x: ([], [count + 1, dense(F, x, w)]),
            [F.zeros(1), x],
            max_iterations=3,
        )
        return F.contrib.cond(F.sum(x) > 0, lambda: dense(F, x, w), lambda: F.exp(x))

    with amp.autocast("bfloat16"):
        assert_array_equal(to_numpy(run(body, hybridize, nd.ones((1, 4)), nd.ones((4, 4)))), 64)


def test_both_halves_of_a_function_get_float32():
    class Exp(autograd.Function):
        def forward(self, x):
            self.save_for_backward(x, dense_dtype())
            return x.exp()

        def backward(self, grad):
            x, dtype = self.saved_tensors
            assert dtype == dense_dtype() == dtype_name(x) == "float32"
            return grad * x.exp()

    w = nd.zeros((4, 1))
    w.attach_grad()
    amp.init()
    with autograd.record():
        y = Exp()(dense(nd, nd.ones((1, 1)), w))
    y.backward()
    assert_array_equal(w.grad.asnumpy(), 1)
    assert dense_dtype() == "float16"


def test_a_module_learns():
    x = np.random.normal(size=(32, 2))
    batches = mx.io.NDArrayIter(x, (x[:, 0] > 0).astype("float32"), 16)
    scores = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2)
    module = mx.mod.Module(mx.sym.SoftmaxOutput(scores, name="softmax"))
    amp.init("bfloat16")
    module.fit(batches, num_epoch=10, optimizer_params={"learning_rate": 1})
    assert module.score(batches, "acc")[0][1] > 0.9


def test_a_bound_symbol_keeps_the_dtypes_of_its_outputs():
    x, w = random(3, 4), random(4, 4)
    symbol = dense(mx.sym, mx.sym.var("x"), mx.sym.var("w"))
    executor = symbol.bind(mx.cpu(), {"x": x, "w": w}, {"w": nd.zeros_like(w)})
    with amp.autocast("bfloat16"):
        expected = to_numpy(dense(nd, x, w))
        for is_train in (False, True):
            (y,) = executor.forward(is_train)
            executor.backward(nd.ones_like(y))
            assert dtype_name(y) == "float32"
            assert_array_equal(y.asnumpy(), expected)
            assert_allclose(executor.grad_dict["w"].asnumpy()[0], x.asnumpy().sum(0), atol=0.02)


def in_a_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


def test_scopes_nest_and_belong_to_a_thread_but_init_to_the_process():
    with amp.autocast("float16"):
        again = amp.current_autocast()
        assert in_a_thread(dense_dtype) == "float32"
        with pytest.raises(KeyError), amp.autocast(None):
            assert dense_dtype() == "float32"
            raise KeyError
        assert dense_dtype() == "float16"
    amp.init("bfloat16")
    assert amp.amp._amp_initialized
    assert dense_dtype() == in_a_thread(dense_dtype) == "bfloat16"
    with again, again:
        assert dense_dtype() == "float16"
    with amp.autocast(None):
        assert dense_dtype() == "float32"


def test_init_takes_exceptions_to_the_lists():
    x, narrow = nd.ones((2, 2)), nd.ones(2, dtype="float16")
    amp.init(np.float16, ["dot"], [("LeakyReLU", "act_type", ["leaky"])], ["_sparse_relu"])
    assert (
        dtype_name(nd.dot(x, x)) == dtype_name(nd.LeakyReLU(narrow, act_type="gelu")) == "float16"
    )
    wide = [nd.relu(narrow), nd.LeakyReLU(narrow), nd.exp(narrow)]
    assert {dense_dtype(), *map(dtype_name, wide)} == {"float32"}


def test_edits_to_the_lists_hold(monkeypatch):
    lists = amp.lists.symbol_fp16
    edited = [name for name in lists.FP32_FUNCS if name != "softmax"] + ["FullyConnected"]
    monkeypatch.setattr(lists, "FP32_FUNCS", edited)
    amp.init()
    assert dtype_name(nd.softmax(nd.ones(2, dtype="float16"))) == "float16"
    assert dense_dtype() == "float32"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target_dtype": "float32"}, "expected float16 or bfloat16"),
        ({"target_dtype": "half-ish"}, "expected float16 or bfloat16"),
        ({"fp32_ops": ["Convolve"]}, "Convolve"),
        ({"fp32_ops": "exp"}, "list of names"),
        ({"fp32_ops": ["dot"], "target_precision_ops": ["dot"]}, "dot is listed for both"),
        ({"target_precision_ops": ["sgd_update"]}, "takes its inputs as they are"),
        ({"conditional_fp32_ops": [("Pooling", "kind", ["avg"])]}, "no parameter 'kind'"),
        ({"conditional_fp32_ops": ["Pooling"]}, r"expected \(operator, parameter, values\)"),
    ],
)
def test_bad_arguments_of_init_change_nothing(arguments, message):
    with pytest.raises(AssertionError, match=message):
        amp.init(**arguments)
    assert dense_dtype() == "float32"
    assert not amp.amp._amp_initialized


def test_what_mxnet_keeps_in_float32_stays_there(reference):
    theirs = reference(
        "from mxnet.contrib import amp\n"
        "result = [f('float16') for f in "
        "(amp.list_lp16_ops, amp.list_fp32_ops, amp.list_conditional_fp32_ops)]"
    )
    assert set(theirs[0]) <= set(amp.list_lp16_ops("float16"))
    assert sorted(theirs[2]) == sorted(amp.list_conditional_fp32_ops("float16"))
    # These only move values or give positions in a dtype of their own, or are not operators here.
    exact = ("diag", "trian", "argsort", "topk", "SyncBatchNorm", "_NDArray", "_Native")
    missing = set(theirs[1]) - set(amp.list_fp32_ops("float16"))
    assert not [name for name in missing if not name.endswith(exact)]


@pytest.mark.parametrize("name", ["acc", "ce", "mse", "loss", "perplexity"])
def test_metrics_take_bfloat16(name):
    labels, scores = nd.array([[1], [0]]), nd.array([[0.25, 0.75], [0.5, 0.25]])
    values = []
    for dtype in ("float32", "bfloat16"):
        metric = mx.metric.create(name, **({"ignore_label": None} if name == "perplexity" else {}))
        metric.update([labels], [scores.astype(dtype)])
        values.append(metric.get()[1])
    assert values[0] == values[1]
