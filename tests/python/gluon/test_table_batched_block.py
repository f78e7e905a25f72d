"""TableBatchedEmbedding among the rest: autograd, trainers, files, gates and bad input."""

import copy
import pickle

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from embedding_oracle import Tables
from mxnet import autograd, gluon, nd
from mxnet.gluon.contrib.nn import TableBatchedEmbedding
from table_batched import (
    ADAGRAD,
    ENSEMBLE,
    GATE,
    assert_tables,
    block_with,
    both_ways,
    ensemble_enabled,  # noqa: F401
    random_batch,
    random_tables,
    train_step,
)

WEIGHTS = [[[1, 2], [3, 4], [5, 6]]]


def bag(*rows):
    return nd.array(rows), nd.array([0, len(rows)])


class Around(gluon.HybridBlock):
    """Computes `function(tables, *inputs)`."""

    def __init__(self, tables, function, hybridize):
        super().__init__()
        self.tables, self._function = tables, function
        self.hybridize(hybridize)

    def hybrid_forward(self, F, *inputs):
        return self._function(self.tables, *inputs)


class Scorer(gluon.HybridBlock):
    def __init__(self, **options):
        super().__init__()
        with self.name_scope():
            self.tables = TableBatchedEmbedding([(9, 4), (5, 3)], learning_rate=0.1, **options)
            self.top = gluon.nn.Dense(1, in_units=7, use_bias=False)
        self.initialize(mx.init.Xavier())

    def hybrid_forward(self, F, indices, offsets):
        return self.top(self.tables(indices, offsets))


# Training.


@both_ways
@pytest.mark.filterwarnings("error")
def test_a_trainer_updates_the_other_layers_only(hybridize, capfd):
    rng, net = np.random.default_rng(0), Scorer(optimizer=ADAGRAD)
    net.hybridize(hybridize)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.2, "wd": 0.5})
    oracle = Tables([table.asnumpy() for table in net.tables.table_weights()], ADAGRAD, 0.1)
    top = net.top.weight.data().asnumpy()
    for _ in range(3):
        batch = random_batch(rng, oracle, 4)
        with autograd.record():
            scores = net(*map(nd.array, batch))
        scores.backward()
        trainer.step(4)
        pooled = oracle.lookup(*batch)
        oracle.update(np.tile(top, (4, 1)), *batch)
        top = top - 0.2 * (pooled.mean(axis=0) + 0.5 * top)
        assert_tables(net.tables, oracle.weights)
        np.testing.assert_allclose(net.top.weight.data().asnumpy(), top, atol=1e-5)
    assert capfd.readouterr().err == ""


@both_ways
def test_each_backward_pass_uses_the_rate_of_its_moment(hybridize):
    block = TableBatchedEmbedding([(1, 1)], learning_rate=7, weight_initializer="zeros")
    block.set_learning_rate(1)
    assert block.learning_rate == 1
    block.initialize()
    block.hybridize(hybridize)
    for rate in (None, 10, 100, 0):
        with autograd.record():
            output = block(*bag(0))
        if rate is not None:
            block.set_learning_rate(rate)
        output.backward()
    assert block.learning_rate == 0
    assert_tables(block, [[[-111]]], 0)


@both_ways
def test_only_a_backward_pass_changes_the_tables(hybridize):
    block = block_with(WEIGHTS, hybridize)
    block(*bag(0))
    with autograd.record():
        block(*bag(0))
    assert_tables(block, WEIGHTS, 0)


@both_ways
@pytest.mark.parametrize("how", ["grad_req", "no optimizer"])
def test_frozen_tables_still_give_gradients_to_sample_weights(hybridize, how):
    block = block_with(WEIGHTS, hybridize, optimizer=ADAGRAD if how == "grad_req" else None)
    if how == "grad_req":
        block.collect_params().setattr("grad_req", "null")
    assert train_step(block, [[1, 1]], [0, 2], [0, 2], [1, 1])[1].tolist() == [3, 11]
    assert_tables(block, WEIGHTS, 0)


@both_ways
def test_two_calls_in_one_pass_are_two_updates(hybridize):
    block = block_with(WEIGHTS, optimizer=ADAGRAD, learning_rate=1)
    net = Around(block, lambda tables, *x: 3 * tables(*x) + 4 * tables(*x), hybridize)
    with autograd.record():
        output = net(*bag(1))
    output.backward()
    assert output.asnumpy().tolist() == [[21, 28]]
    # The backward pass comes to the second call first.
    step = 4 / 4 + 3 / 5
    assert_tables(block, [[[1, 2], [3 - step, 4 - step], [5, 6]]])


@both_ways
def test_a_second_backward_pass_is_a_second_update(hybridize):
    block = block_with(WEIGHTS, hybridize, learning_rate=1)
    with autograd.record():
        output = block(*bag(0))
    output.backward(retain_graph=True)
    output.backward()
    with pytest.raises(mx.MXNetError, match="retain_graph"):
        output.backward()
    assert_tables(block, [[[-1, 0], [3, 4], [5, 6]]], 0)


@both_ways
def test_an_output_that_gets_no_gradient_updates_nothing(hybridize):
    block = block_with(WEIGHTS, weight_decay=1, weight_decay_mode="decouple")
    net = Around(block, lambda tables, x, *bags: (2 * x, tables(*bags)), hybridize)
    x = nd.ones(1)
    x.attach_grad()
    with autograd.record():
        doubled, _ = net(x, *bag(0))
    doubled.backward()
    assert x.grad.asscalar() == 2
    assert_tables(block, WEIGHTS, 0)


@both_ways
@pytest.mark.parametrize("create_graph", [False, True])
def test_autograd_grad_leaves_the_tables_alone(hybridize, create_graph):
    block, weights = block_with(WEIGHTS, hybridize), nd.ones(2)
    weights.attach_grad()
    with autograd.record():
        output = block(*bag(0, 2), weights)
    (grad,) = autograd.grad(output, [weights], create_graph=create_graph)
    assert grad.asnumpy().tolist() == [3, 11]
    assert_tables(block, WEIGHTS, 0)


@both_ways
def test_a_penalty_on_another_gradient_trains_the_tables_once(hybridize):
    block, x = block_with(WEIGHTS, learning_rate=0.25), nd.ones((1, 2))
    net = Around(block, lambda tables, x, *bags: x * tables(*bags), hybridize)
    x.attach_grad()
    with autograd.record():
        (grad,) = autograd.grad(net(x, *bag(1)), [x], create_graph=True)
        penalty = grad**2
    penalty.backward()
    assert_tables(block, [[[1, 2], [1.5, 2], [5, 6]]], 0)


@both_ways
def test_a_second_order_through_the_sample_weights_is_refused(hybridize):
    block, weights = block_with(WEIGHTS, hybridize), nd.ones(1)
    weights.attach_grad()
    with autograd.record():
        (grad,) = autograd.grad(block(*bag(0), weights), [weights], create_graph=True)
    with pytest.raises(mx.MXNetError, match="no derivatives of higher order"):
        grad.backward()
    assert_tables(block, WEIGHTS, 0)


@both_ways
def test_a_table_has_no_gradient(hybridize):
    block = block_with(WEIGHTS, hybridize)
    block.table_weights()[0].attach_grad()
    with autograd.record():
        output = block(*bag(0))
    with pytest.raises(mx.MXNetError, match="a table has no gradient"):
        output.backward()
    assert_tables(block, WEIGHTS, 0)


def test_copies_on_several_contexts_may_look_up_but_not_learn():
    block = TableBatchedEmbedding([(3, 2)], weight_initializer="ones")
    block.initialize(ctx=[mx.cpu(0), mx.cpu(1)])
    inputs = [x.as_in_context(mx.cpu(1)) for x in bag(0, 1)]
    with pytest.raises(RuntimeError, match="initialize it on one context"):
        block(*inputs)
    block.collect_params().setattr("grad_req", "null")
    assert block(*inputs).asnumpy().tolist() == [[2, 2]]


@both_ways
def test_blocks_may_share_their_tables(hybridize):
    first = block_with(WEIGHTS, optimizer=ADAGRAD, learning_rate=1)
    second = TableBatchedEmbedding([(3, 2)], ADAGRAD, 1, pooling_mode="mean", params=first.params)
    second.hybridize(hybridize)
    with autograd.record():
        output = second(*bag(0, 1), per_sample_weights=nd.array([2, 4]))
    output.backward()
    assert output.asnumpy().tolist() == [[7, 10]]
    assert_tables(first, [[[0, 1], [2, 3], [5, 6]]])


@both_ways
def test_the_tables_learn_inside_a_loop(hybridize):
    def loop(tables, indices, offsets):
        F = nd if isinstance(indices, nd.NDArray) else mx.sym
        return F.contrib.foreach(lambda row, _: (tables(row, offsets), []), indices, [])[0]

    block = block_with(WEIGHTS, learning_rate=1)
    with autograd.record():
        output = Around(block, loop, hybridize)(nd.array([[0], [2], [0]]), nd.array([0, 1]))
    output.backward()
    assert output.asnumpy().tolist() == [[[1, 2]], [[5, 6]], [[1, 2]]]
    assert_tables(block, [[[-1, 0], [3, 4], [4, 5]]], 0)


def test_a_module_trains_the_tables():
    block = TableBatchedEmbedding([(3, 2)], learning_rate=0.5, weight_initializer="ones")
    loss = mx.sym.MakeLoss(block(mx.sym.var("indices"), mx.sym.var("offsets")))
    module = mx.mod.Module(loss, ["indices", "offsets"], [])
    module.bind([mx.io.DataDesc(name, (2,), layout="C") for name in ("indices", "offsets")])
    module.init_params()
    module.init_optimizer()
    module.forward_backward(mx.io.DataBatch(list(bag(2, 2))))
    module.update()
    table = module.get_params()[1][block.prefix + "table0_weight"]
    assert table.asnumpy().tolist() == [[1, 1], [1, 1], [0, 0]]


@both_ways
def test_a_steps_memory_does_not_follow_the_size_of_the_tables(hybridize):
    def memory_of_steps(rows):
        block = TableBatchedEmbedding([(rows, 8)] * 2, ADAGRAD, weight_initializer="zeros")
        block.initialize()
        block.hybridize(hybridize)
        nd.waitall()
        mx.cpu().empty_cache()
        before = sum(mx._core.pool_usage())
        train_step(block, np.ones((50, 16)), range(500), range(0, 501, 5))
        nd.waitall()
        return sum(mx._core.pool_usage()) - before

    # What the step freed is still in the pool, and counts.
    assert 0 < memory_of_steps(1_000_000) < 100_000


@both_ways
def test_casting_changes_the_rows_and_the_output_but_not_the_state(hybridize):
    net = Scorer(optimizer=ADAGRAD)
    net.hybridize(hybridize)
    inputs = nd.array([1, 2]), nd.array([0, 1, 2])
    expected = net(*inputs).asnumpy()
    for dtype, rows in [("float16", "float16"), ("float64", "float16"), ("float32", "float32")]:
        net.cast(dtype)
        with autograd.record():
            output = net(*inputs)
        assert (output.dtype, net.tables.table_weights()[0].dtype) == (
            np.dtype(dtype),
            np.dtype(rows),
        )
        assert net.tables.optimizer_states()[0]["sum"].dtype == np.float32
        np.testing.assert_allclose(output.asnumpy(), expected, atol=5e-3)
    with pytest.raises(mx.MXNetError, match="output_dtype is int32"):
        net.tables.cast("int32")


@pytest.mark.parametrize("dtype", ["bfloat16", mx.contrib.amp.amp.bfloat16], ids=["name", "dtype"])
def test_bfloat16_is_taken_in_either_spelling(dtype):
    block = TableBatchedEmbedding([(3, 2)])
    block.initialize()
    block.cast(dtype)
    assert block(nd.array([1, 2]), nd.array([0, 2])).dtype == mx.contrib.amp.amp.bfloat16


# Files.


def restored(net, how, path, options):
    if how == "export":
        net.export(path)
        files = f"{path}-symbol.json", ["data0", "data1"], f"{path}-0000.params"
        return gluon.SymbolBlock.imports(*files)
    if how == "save_parameters":
        net.save_parameters(path)
        other = Scorer(**options)
        other.load_parameters(path)
        return other
    return copy.deepcopy(net) if how == "deepcopy" else pickle.loads(pickle.dumps(net))


@pytest.mark.usefixtures("ensemble_enabled")
@pytest.mark.parametrize("precision", ["float32", "float16"])
@pytest.mark.parametrize("how", ["save_parameters", "export", "deepcopy", "pickle"])
def test_training_goes_on_from_a_saved_block_as_if_it_had_not_stopped(how, precision, tmp_path):
    options = {"optimizer": ENSEMBLE, "step_ema": 2, "step_swap": 4, "weights_precision": precision}
    rng, net = np.random.default_rng(0), Scorer(**options)
    net.hybridize()
    sizes = Tables(random_tables(rng, [(9, 4), (5, 3)]))
    batches = [random_batch(rng, sizes, 3) for _ in range(8)]

    def train(block, some):
        mx.random.seed(0)
        return [train_step(block, np.ones((3, 1)), *batch)[0].tolist() for batch in some]

    train(net, batches[:3])
    net.tables.set_learning_rate(0.3)
    other = restored(net, how, tmp_path / "net", options)
    assert train(other, batches[3:]) == train(net, batches[3:])


def test_quantized_tables_are_saved_as_bytes(tmp_path):
    block = block_with(WEIGHTS).quantized(4)
    block.hybridize()
    expected = block(*bag(0, 2)).asnumpy()
    np.testing.assert_allclose(expected, [[6, 8]], atol=1e-2)
    block.save_parameters(tmp_path / "rows")
    loaded = TableBatchedEmbedding([(3, 2)], None, weights_precision="int4")
    loaded.load_parameters(tmp_path / "rows")
    for other in (loaded, restored(block, "export", tmp_path / "net", {})):
        assert (other(*bag(0, 2)).asnumpy() == expected).all()


# The feature gate.


def test_the_ensemble_is_off_until_it_is_turned_on():
    how = rf"{GATE}=1, or call mxnet.config.enable_feature\('TBE_ENSEMBLE_ROWWISE_ADAGRAD'\)"
    (feature,) = mx.config.features()
    with mx.config.override(**{GATE: False}):
        assert mx.config.is_feature_enabled(feature) is False
        with pytest.raises(mx.MXNetError, match=how):
            TableBatchedEmbedding([(3, 2)], ENSEMBLE)
        mx.config.enable_feature("TBE_ENSEMBLE_ROWWISE_ADAGRAD")
        assert all(map(mx.config.is_feature_enabled, [feature, feature.lower(), GATE]))
        block = block_with(WEIGHTS, True, optimizer=ENSEMBLE)
        block(*bag(0))
        mx.config.enable_feature(feature, False)
        with pytest.raises(mx.MXNetError, match=how):
            block(*bag(0))
        assert block.step == 1
    with pytest.raises(mx.MXNetError, match=f"no feature 'CPU_POOL_MB'; expected one of {feature}"):
        mx.config.is_feature_enabled("CPU_POOL_MB")


def test_the_environment_opens_the_gate():
    program = f"""
        mx.gluon.contrib.nn.TableBatchedEmbedding([(3, 2)], "{ENSEMBLE}")
        print(mx.config.is_feature_enabled("{GATE}"))
    """
    assert output_of(program, **{GATE: "1"}) == "True"


# Bad input.


@both_ways
@pytest.mark.parametrize("mode", ["warning", "IGNORE", "none", 1, 2, 3, 4, 5])
def test_the_lenient_modes_repair_a_batch(hybridize, mode, capfd):
    block = block_with(WEIGHTS, hybridize, learning_rate=1, bounds_check_mode=mode)
    indices, offsets = nd.array([3, 1, -1, -2, 2]), nd.array([-4, 3, 2, 9])
    with autograd.record():
        output = block(indices, offsets)
    output.backward()
    skips = mode in ("none", 3)
    assert output.asnumpy().tolist() == (
        [[3, 4], [0, 0], [5, 6]] if skips else [[4, 6], [0, 0], [6, 8]]
    )
    assert_tables(block, [[[1, 2] if skips else [-1, 0], [2, 3], [4, 5]]], 0)
    assert indices.asnumpy().tolist() == [3, 1, -1, -2, 2]
    log = capfd.readouterr().err.splitlines()
    assert len(log) == (mode in ("warning", 1, 5))
    assert all(
        "repaired 5 faults in this call. The first: offsets[0] is -4" in line for line in log
    )


@both_ways
@pytest.mark.usefixtures("ensemble_enabled")
@pytest.mark.parametrize(
    ("indices", "offsets", "error"),
    [
        ([0, 3], [0, 2], r"indices\[1\] is 3; expected -1 or one of the 3 rows of feature 0"),
        ([0, -2], [0, 2], r"indices\[1\] is -2"),
        ([0, 0.5], [0, 2], r"indices\[1\] is 0.5"),
        ([0, np.nan], [0, 2], r"indices\[1\] is nan"),
        ([0, 1], [0, 1], r"offsets\[1\] is 1; expected 2, the number of indices"),
        ([0, 1], [0, 2, 1, 2], r"offsets\[2\] is 1; expected a whole number from 2 to 2"),
    ],
)
def test_a_fatal_fault_is_raised_once_and_changes_nothing(hybridize, indices, offsets, error):
    options = {"optimizer": ENSEMBLE, "step_swap": 1, "step_ema": 1, "step_start": 0}
    block = block_with(WEIGHTS, hybridize, bounds_check_mode="fatal", **options)
    with autograd.record():
        output = block(nd.array(indices), nd.array(offsets))
    output.backward()
    with pytest.raises(mx.MXNetError, match=error):
        output.asnumpy()
    nd.waitall()
    assert_tables(block, WEIGHTS, 0)
    assert block.step == 0
    assert not any(state.asnumpy().any() for state in block.optimizer_states()[0].values())
    assert block(*bag(-1, 2)).asnumpy().tolist() == [[5, 6]]


@both_ways
@pytest.mark.usefixtures("ensemble_enabled")
@pytest.mark.parametrize("failed", ["weights", "gradient"])
def test_a_failure_elsewhere_changes_nothing(hybridize, failed):
    block = block_with(WEIGHTS, hybridize, optimizer=ENSEMBLE)
    garbage = block_with(WEIGHTS, bounds_check_mode="fatal")(*bag(3))
    with autograd.record():
        output = block(*bag(0, 1), garbage[0] if failed == "weights" else None)
    output.backward(garbage if failed == "gradient" else None)
    with pytest.raises(mx.MXNetError, match=r"indices\[0\] is 3"):
        nd.waitall()
    assert_tables(block, WEIGHTS, 0)
    assert block.step == (failed == "gradient")


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
@pytest.mark.parametrize("pooling_mode", ["mean", "none"])
def test_extreme_indices_and_offsets_reach_nothing_outside_the_tables(dtype, pooling_mode):
    rng = np.random.default_rng(0)
    if dtype.startswith("int"):
        wild = [np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max // 2 + 2]
    else:
        wild = [np.nan, np.inf, -np.inf, 2.0**32, -(2.0**63)]
    values = np.array([*range(-2, 9), *wild], dtype)
    for mode in ("ignore", "none") * 10:
        weights = random_tables(rng, [(5, 3), (2, 3)])
        block = block_with(weights, bounds_check_mode=mode, pooling_mode=pooling_mode)
        indices, offsets = rng.choice(values, 8), rng.choice(values, 5)
        starts = np.maximum.accumulate(np.clip(np.nan_to_num(offsets), 0, 8))
        rows = np.where(np.arange(8) < starts[2], 5, 2)
        repaired = np.where((indices >= -1) & (indices < rows), indices, -(mode == "none"))
        oracle = Tables(weights, pooling_mode=pooling_mode)
        expected = oracle.lookup(repaired, starts)
        output, _ = train_step(block, expected, indices, offsets, dtype=dtype)
        np.testing.assert_allclose(output, expected, atol=1e-6)
        oracle.update(expected, repaired, starts)
        assert_tables(block, oracle.weights)


@both_ways
@pytest.mark.parametrize(
    ("pooling_mode", "offsets", "shape"),
    [("mean", [0, 0, 0], (2, 2)), ("sum", [0], (0, 2)), ("none", [0, 0], (0, 2))],
)
def test_a_batch_without_indices(hybridize, pooling_mode, offsets, shape):
    block = block_with(WEIGHTS, hybridize, pooling_mode=pooling_mode, bounds_check_mode="fatal")
    output, _ = train_step(block, np.ones(shape), [], offsets)
    assert output.shape == shape
    assert not output.any()
    assert_tables(block, WEIGHTS, 0)


def test_the_environment_overrides_the_bounds_mode(monkeypatch):
    monkeypatch.setenv("FBGEMM_TBE_BOUNDS_CHECK_MODE", "6")
    with pytest.raises(mx.MXNetError, match=r"indices\[0\] is 3"):
        block_with(WEIGHTS, bounds_check_mode="ignore")(*bag(3)).asnumpy()
    monkeypatch.setenv("FBGEMM_TBE_BOUNDS_CHECK_MODE", "7")
    with pytest.raises(ValueError, match="FBGEMM_TBE_BOUNDS_CHECK_MODE is '7'"):
        block_with(WEIGHTS)


@pytest.mark.usefixtures("ensemble_enabled")
@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"tables": []}, "at least one table"),
        ({"tables": (3, 2)}, r"\(rows, dim\) pairs"),
        ({"tables": [(3, 2), (0, 2)]}, "table 1 is 0 by 2"),
        ({"tables": [(2**31, 2)]}, "1 to 2147483647 rows"),
        ({"tables": [(3, 2), (3, 4)], "pooling_mode": None}, "without pooling each must have 2"),
        ({"optimizer": "adam"}, "exact_sgd.*exact_rowwise_adagrad"),
        ({"learning_rate": -1}, "learning_rate is -1"),
        ({"feature_table_map": [0, 1]}, "names table 1"),
        ({"feature_table_map": []}, "feature_table_map is empty"),
        ({"feature_requires_grad": [1, 0]}, "feature_requires_grad has 2 entries"),
        ({"pooling_mode": "max"}, "pooling_mode is 'max'; expected one of sum, mean, none"),
        ({"weights_precision": "int8"}, "quantized rows are for inference"),
        ({"weights_precision": "float64"}, "weights_precision"),
        ({"max_norm": -1}, "max_norm is -1"),
        ({"step_ema": 5}, f"only the optimizer {ENSEMBLE} takes step_ema"),
        ({"optimizer": ENSEMBLE, "step_swap": 0}, "step_swap is 0"),
        ({"optimizer": ENSEMBLE, "step_ema_coef": 1.5}, "step_ema_coef is 1.5"),
    ],
)
def test_bad_options_are_refused_at_once(options, error):
    with pytest.raises((ValueError, mx.MXNetError), match=error):
        TableBatchedEmbedding(**{"tables": [(3, 2)], **options})
