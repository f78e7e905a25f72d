"""An Accelerator's mixed precision and loss scaling."""

import copy

import numpy as np
import pytest

import mxnet as mx
from accelerated import (
    accelerator_at,
    assert_close,
    loader,
    losses_of,
    network,
    train_plainly,
    train_step,
    trainer_of,
    weights,
)
from mxnet import distributed as dist
from mxnet import nd
from mxnet.accelerate import Accelerator
from ranks import on_ranks


@pytest.mark.parametrize("stage", [None, *range(4)], ids="stage {}".format)
@pytest.mark.parametrize(("precision", "tolerance"), [("fp16", 2e-3), ("bf16", 2e-2)])
@on_ranks(2)
def test_mixed_precision_follows_float32(stage, precision, tolerance):
    plain = network()
    norms = train_plainly(plain, trainer_of(plain), loader(8), max_norm=0.7)
    options = {"mixed_precision": precision, "gradient_accumulation_steps": 2}
    if stage is None:
        accelerator = Accelerator(cpu=True, **options)
        accelerator._stepping.scaler = mx.amp.LossScaler(256) if precision == "fp16" else None
    else:
        accelerator = accelerator_at(stage, {"fp16": {"initial_scale_power": 8}}, **options)
    assert accelerator.loss_scale == (256 if precision == "fp16" else 1)
    net = network()
    net, trainer, batches = accelerator.prepare(net, trainer_of(net), loader(2))
    for x, y in batches:
        with accelerator.accumulate(net):
            accelerator.backward(losses_of(net, x, y))
            norm = accelerator.clip_grad_norm_(net, 0.7)
            trainer.step(2)
    assert norm.asscalar() == pytest.approx(norms[-1], rel=tolerance)
    assert net(x).dtype == np.float32
    assert np.dtype(net[0].weight.dtype).itemsize == (4 if stage is None else 2)
    got = weights(net, accelerator)
    assert_close(got, weights(plain), tolerance)
    assert np.abs(got["0.weight"] - weights(plain)["0.weight"]).max() > 1e-5


def test_autocast_covers_prepared_blocks_and_its_own_context():
    accelerator, net = Accelerator(cpu=True, mixed_precision="fp16"), network()
    assert accelerator.loss_scale == 2**16
    x = nd.random.normal(shape=(3, 5))
    exact = net(x).asnumpy()
    rounded = accelerator.prepare(net)(x).asnumpy()
    assert np.array_equal(rounded, rounded.astype("float16"))
    assert not np.array_equal(rounded, exact)
    assert np.array_equal(copy.deepcopy(accelerator.unwrap_model(net))(x).asnumpy(), rounded)
    assert np.array_equal(accelerator.unwrap_model(net, False)(x).asnumpy(), exact)
    with accelerator.autocast():
        assert net(x).dtype == np.float16
        with accelerator.autocast(enabled=False):
            assert net(x).dtype == np.float32


@pytest.mark.parametrize("stage", [0, 2])
@on_ranks(2)
def test_loss_scaling(stage):
    def scales(overflows, **keys):
        """The scale after each step. An overflow is on one rank alone."""
        accelerator = accelerator_at(stage, {"fp16": {"enabled": True, **keys}})
        net, seen = network(), []
        net, trainer, schedule = accelerator.prepare(
            net, trainer_of(net), mx.lr_scheduler.FactorScheduler(1, 0.99)
        )
        ((x, y),) = loader(24)
        for overflow in overflows:
            before, rate = weights(net, accelerator)["0.weight"], schedule.get_last_lr()
            train_step(accelerator, net, trainer, x, y * (1e9 if overflow and dist.rank() else 1))
            schedule.step()
            is_same = np.array_equal(weights(net, accelerator)["0.weight"], before)
            assert accelerator.optimizer_step_was_skipped == is_same == overflow
            assert (schedule.get_last_lr() == rate) == overflow
            seen.append(accelerator.loss_scale)
        assert trainer.optimizer.num_update == overflows.count(0)
        return seen

    assert scales([1, 1]) == [2**16, 2**15]
    small = {"initial_scale_power": 3, "loss_scale_window": 2}
    assert scales([1, 1, 1, 0, 0, 0, 1, 1], **small) == [8, 4, 2, 2, 2, 4, 4, 2]
    assert scales([1, 0, 1], **small) == [8, 8, 4]
    assert scales([1, 0, 1], **small, consecutive_hysteresis=True) == [8, 8, 8]
    assert scales([1, 1, 0, 0, 0], loss_scale=4, loss_scale_window=1) == [4] * 5
    with pytest.raises(mx.MXNetError, match="least loss scale"):
        scales([1, 1], **small, hysteresis=1, min_loss_scale=4)
