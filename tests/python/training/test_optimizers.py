import pickle

import numpy as np
import pytest

import mxnet as mx
from side_by_side import assert_agrees

OPTIMIZERS = [
    "'sgd'",
    "'SGD', learning_rate=0.1, wd=0.1, rescale_grad=3, clip_gradient=1",
    "'sgd', momentum=0.9, wd=0.1, lr_scheduler=mx.lr_scheduler.PolyScheduler(4, 0.2)",
    "'adam'",
    "'adam', learning_rate=0.1, beta1=0.5, beta2=0.6, epsilon=0.1, begin_num_update=3",
    "'adam', learning_rate=0.1, wd=0.5, rescale_grad=3, clip_gradient=1",
]


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16"])
@pytest.mark.parametrize("arguments", OPTIMIZERS)
def test_weights_follow_the_path_they_take_in_mxnet(reference, arguments, dtype):
    source = f"""
        names = {{0: "a_weight", 1: "a_bias", 2: "b_gamma"}}
        optimizer = mx.optimizer.create({arguments}, param_idx2name=names, multi_precision=True)
        optimizer.set_lr_mult({{"b_gamma": 0.5}})
        updater = mx.optimizer.get_updater(optimizer)
        weights = [uniform(2, 3).astype("{dtype}") for _ in names]
        result = []
        for step in range(6):
            for index, weight in enumerate(weights):
                updater(index, uniform(2, 3).astype("{dtype}"), weight)
            result.append([weight.asnumpy() for weight in weights])
        result += [optimizer.num_update, optimizer.learning_rate]
    """
    # Masters that agree to 1e-5 can still round to neighbouring float16 values.
    assert_agrees(reference, source, tolerance=2**-10 if dtype == "float16" else 1e-5)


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
