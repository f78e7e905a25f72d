import pickle

import numpy as np
import pytest

import mxnet as mx
from side_by_side import assert_agrees, assert_same, program, run_here

COMMON = "learning_rate=0.1, wd=0.1, rescale_grad=3, clip_gradient=1"
SCHEDULE = "lr_scheduler=mx.lr_scheduler.PolyScheduler(8, 0.2)"
DEFAULTS = [f"'{name}'" for name in sorted(mx.optimizer.Optimizer.opt_registry) if name != "sgld"]
TUNED = [
    f"'SGD', {COMMON}",
    f"'sgd', momentum=0.9, wd=0.1, {SCHEDULE}",
    f"'nag', momentum=0.9, {COMMON}",
    f"'signum', momentum=0.5, wd_lh=0.2, {COMMON}",
    f"'signum', momentum=0, {COMMON}",
    f"'dcasgd', lamda=0.5, {COMMON}",
    f"'lars', eta=0.1, eps=0.01, {COMMON}",
    f"'lars', momentum=0.9, eta=0.1, wd=0.1, {SCHEDULE}",
    f"'lars', momentum=0.9, eta=0.1, momentum_correction=False, {SCHEDULE}",
    f"'lbsgd', momentum=0.9, batch_scale=2, warmup_epochs=1, updates_per_epoch=5, {SCHEDULE}",
    f"'lbsgd', warmup_strategy='sqrt', batch_scale=3, begin_epoch=1, {COMMON}",
    f"'lbsgd', warmup_strategy='power2', batch_scale=2, updates_per_epoch=2, {COMMON}",
    f"'lbsgd', warmup_strategy='lars', {COMMON}",
    "'adam', learning_rate=0.1, beta1=0.5, beta2=0.6, epsilon=0.1, begin_num_update=3",
    f"'adam', {COMMON}",
    f"'adamax', beta1=0.5, beta2=0.6, {COMMON}",
    f"'nadam', beta1=0.5, beta2=0.6, epsilon=0.1, schedule_decay=0.5, {COMMON}",
    f"'lamb', beta1=0.5, beta2=0.6, epsilon=0.1, lower_bound=1.2, upper_bound=1.4, {COMMON}",
    f"'lamb', bias_correction=False, learning_rate=0.2, {SCHEDULE}",
    f"'adagrad', eps=0.1, {COMMON}",
    "'groupadagrad', eps=0.1, learning_rate=0.1, rescale_grad=3, clip_gradient=1",
    f"'adadelta', rho=0.5, epsilon=0.1, {COMMON}",
    f"'rmsprop', gamma1=0.5, epsilon=0.1, clip_weights=0.7, {COMMON}",
    f"'rmsprop', centered=True, gamma2=0.5, {COMMON}",
    f"'ftrl', lamda1=0.5, beta=2, {COMMON}",
    f"'ftrl', {SCHEDULE}",
    f"'ftml', beta1=0.5, beta2=0.6, epsilon=0.1, {COMMON}",
]
SETUP = """
    names = dict(enumerate(["a_weight", "a_bias", "b_gamma", "b_beta", "c_weight", "odd"]))
    optimizer = eval(
        f"mx.optimizer.create({arguments}, param_idx2name=names, multi_precision=True)",
        {"mx": mx, "names": names},
    )
    optimizer.set_lr_mult({"b_gamma": 0.5})
    updater = mx.optimizer.get_updater(optimizer)
    weights = [uniform(2, 3).astype(dtype) for _ in names]

    def train(steps):
        for _ in range(steps):
            grads = [uniform(2, 3).astype(dtype) for _ in names]
            if together:
                updater(list(names), grads, weights)
            else:
                for index in names:
                    updater(index, grads[index], weights[index])
        final = updater.optimizer
        return [weight.asnumpy() for weight in weights], final.num_update, final.learning_rate
"""


def tolerance(dtype):
    # Masters that agree to 1e-5 can still round to neighbouring float16 values.
    return 2**-10 if dtype == "float16" else 1e-5


@pytest.mark.parametrize("arguments", DEFAULTS + TUNED)
def test_weights_follow_the_path_they_take_in_mxnet(reference, arguments):
    source = SETUP + "    result = train(1), train(5)"
    values = {"arguments": arguments, "together": False}
    theirs = reference(program(source), dtype="float32", **values)
    assert_same(run_here(source, dtype="float32", **values), theirs)
    # MXNet has float32 states for some optimizers, and so cannot run them in float64.
    precise = run_here(source, dtype="float64", **values)
    assert_same([weight.astype("float32") for weight in precise[1][0]], theirs[1][0])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("arguments", TUNED)
def test_training_resumes_from_the_other_sides_states(reference, arguments, dtype):
    def run_there(source, **values):
        return reference(program(source), **values)

    first = """
    train(3)
    saved = updater.get_states(dump_optimizer=True), [weight.asnumpy() for weight in weights]
    random.seed(1)
    result = saved, train(3)
    """
    second = """
    updater.set_states(saved[0])
    weights = [nd.array(weight, dtype=dtype) for weight in saved[1]]
    random.seed(1)
    result = train(3)
    """
    values = {"arguments": arguments, "dtype": dtype, "together": True}
    ours, theirs = run_here(SETUP + first, **values), run_there(SETUP + first, **values)
    assert_same(ours[1], theirs[1], tolerance(dtype))
    for (saved, expected), load in [(ours, run_there), (theirs, run_here)]:
        assert_same(load(SETUP + second, saved=saved, **values), expected, tolerance(dtype))


def trained(optimizer, weight, *grads):
    updater, weight = mx.optimizer.get_updater(optimizer), mx.nd.array(weight)
    buffer = mx.nd.empty(weight.shape)  # One array for every gradient, as a Trainer has.
    for grad in grads:
        buffer[:] = grad
        updater(0, buffer, weight)
    return weight.asnumpy()


def test_langevin_steps_have_the_right_mean_and_variance():
    mx.random.seed(0)
    weight = trained(mx.optimizer.SGLD(learning_rate=0.25, wd=2), np.ones(40000), 6)
    assert weight.mean() == pytest.approx(0, abs=0.0125)  # Five standard errors.
    assert weight.std() == pytest.approx(0.5, abs=0.009)


def test_adamax_leaves_an_element_without_a_gradient_alone():
    assert trained(mx.optimizer.Adamax(), [1, 2], 0).tolist() == [1, 2]


def test_delay_compensation_works_with_momentum():
    optimizer = mx.optimizer.DCASGD(momentum=0.5, lamda=0.25, learning_rate=1)
    assert trained(optimizer, [0, 0], 1, 2).tolist() == [-2.5, -2.5]


def test_lbsgd_averages_gradients_that_share_an_array():
    optimizer = mx.optimizer.LBSGD(batch_scale=2, warmup_epochs=0, learning_rate=1)
    assert trained(optimizer, [0], 1, 5).tolist() == [-6]


def test_a_subclass_sees_each_update():
    seen = []

    class Watchful(mx.optimizer.Adam):
        def update(self, index, weight, grad, state):
            seen.append(index)

    arrays = [mx.nd.ones(1), mx.nd.ones(1)]
    mx.optimizer.get_updater(Watchful())([3, 4], arrays, arrays)
    assert seen == [3, 4]


def test_threads_update_each_element_of_uneven_weights_once():
    weights = [mx.nd.arange(size) for size in (1, 100_003, 2, 17, 50_000)]
    grads = [mx.nd.ones_like(weight) for weight in weights]
    updater = mx.optimizer.get_updater(mx.optimizer.SGD(learning_rate=1))
    updater(list(range(len(weights))), grads, weights)
    for weight in weights:
        np.testing.assert_array_equal(weight.asnumpy(), np.arange(weight.size) - 1)


def test_many_weights_can_be_written_over_each_other():
    a, b, grad = mx.nd.full(50000, 1), mx.nd.full(50000, 2), mx.nd.ones(50000)
    mx.nd.multi_sgd_update(a, grad, b, grad, lrs=[10, 20], wds=[0, 0], num_weights=2, out=[b, a])
    assert (set(a.asnumpy()), set(b.asnumpy())) == ({-18}, {-9})


@pytest.mark.parametrize(
    "call",
    [
        "adamw_update(w[0], g[0], m[0], v[0], 2, 0.1, 0.5, wd=0.2, out=w[0])",
        "mp_adamw_update(w[0], g[0], m[0], v[0], c[0], nd.ones(1), 0.1, 0.5, 0.7, out=w[0])",
        "multi_adamw_update(w, g, m, v, 2, [0.1, 0.2], [0.3, 0], [1, 2], out=w, beta1=0.7)",
        "multi_mp_adamw_update(w, g, m, v, c, 2, [0.1, 0.2], [0.3, 0], [1, 2], out=w)",
        "multi_lamb_update(w, g, m, v, [1, 4], [0.1, 0.2], [0.3, 0], out=w, beta1=0.7)",
        "multi_mp_lamb_update(w, g, m, v, c, [1, 4], [0.1, 0.2], [0.3, 0], out=w)",
    ],
)
def test_contrib_steps_are_those_of_mxnet(reference, call):
    source = f"""
        w, g, m, v, c = [[uniform(2, 3, low=0), uniform(4, low=0)] for _ in range(5)]
        if {"mp_" in call}:
            w, g = ([array.astype("float16") for array in arrays] for arrays in (w, g))
            c = [array.astype("float32") for array in w]
        nd.contrib.{call}
        result = [array.asnumpy() for array in (c if {"mp_" in call} else w) + m + v]
    """
    assert_agrees(reference, source)


@pytest.mark.parametrize(
    "scheduler",
    [
        "FactorScheduler(3, 0.5, stop_factor_lr=0.001)",
        "FactorScheduler(2, 0.9, base_lr=1, warmup_steps=4, warmup_begin_lr=0.1)",
        "MultiFactorScheduler([2, 3, 9], 0.1)",
        "MultiFactorScheduler([8], 0.1, warmup_steps=3, warmup_mode='constant')",
        "PolyScheduler(12, 0.5, pwr=3, final_lr=0.01, warmup_steps=2)",
        "CosineScheduler(15)",
        "CosineScheduler(12, 0.5, final_lr=0.1, warmup_steps=5, warmup_begin_lr=0.2)",
    ],
)
@pytest.mark.parametrize("stride", [1, 7])
def test_schedules_are_those_of_mxnet(reference, scheduler, stride):
    source = f"""
        scheduler = mx.lr_scheduler.{scheduler}
        result = [float(scheduler(update)) for update in range(0, 30, {stride})]
        result.append(sorted(vars(scheduler)))
    """
    assert_agrees(reference, source, tolerance=1e-12)


def test_a_registered_optimizer_is_created_by_name_and_saved():
    updater = mx.optimizer.get_updater(mx.optimizer.create("signstep", learning_rate=0.5))
    restored = mx.optimizer.get_updater(mx.optimizer.SGD())
    restored.set_states(updater.get_states(dump_optimizer=True))
    weight = mx.nd.zeros(2)
    restored(0, mx.nd.array([3, -3]), weight)
    assert weight.asnumpy().tolist() == [-0.5, 0.5]
    with pytest.raises(ValueError, match=r"'sgdd'.*adam"):
        mx.optimizer.create("sgdd")


@mx.optimizer.register
class SignStep(mx.optimizer.Optimizer):
    def update(self, index, weight, grad, state):
        weight -= self._get_lr(index) * grad.sign()


def test_states_cannot_call_functions(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    updater = mx.optimizer.get_updater(mx.optimizer.SGD())
    with pytest.raises(mx.MXNetError, match="open, which is not a known class"):
        updater.set_states(pickle.dumps({0: MakesAFile()}))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["test.states", "test-0000.states", "test-0100.states"])
def test_published_states_load(real_files, name):
    updater = mx.optimizer.get_updater(mx.optimizer.SGD())
    updater.set_states((real_files / "optimizer-states" / name).read_bytes())
    assert updater.states
    for state in updater.states.values():
        for array in state if isinstance(state, tuple) else [state]:
            assert array is None or np.isfinite(array.asnumpy()).all()
