"""Training on two ranks, each with a GPU, gives what it gives on their CPUs."""

import numpy as np
import pytest

import mxnet as mx
from gpu.devices import on_the_gpu_alone
from gpu.several import NEEDS_NCCL, nccl_launches, own_gpu
from joined_batch import check_against_joined
from mxnet import amp, autograd, gluon, nd
from mxnet import distributed as dist
from mxnet.accelerate import Accelerator
from ranks import on_ranks

pytestmark = NEEDS_NCCL


@on_ranks(2)
@pytest.mark.parametrize(
    ("counts", "dtype", "tolerance"),
    [((3, 2), "float32", 1e-5), ((3, 0), "float32", 1e-5), ((3, 2), "float16", 2**-11)],
)
def test_sync_batch_norm_takes_one_collective_each_way(counts, dtype, tolerance):
    with on_the_gpu_alone(), own_gpu(), nccl_launches(3):  # The check itself makes the third.
        check_against_joined(counts, (2,), dtype, tolerance)


def network(ctx):
    net = gluon.nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(gluon.nn.Dense(4, "tanh", in_units=3), gluon.nn.Dense(2, in_units=4))
    mx.random.seed(5)
    net.initialize(mx.init.Uniform(1), ctx)
    net.hybridize()
    return net


def batches(ctx):
    values = np.random.default_rng(dist.rank()).normal(size=(2, 4, 3))
    return [nd.array(batch, ctx) for batch in values]


def weights_of(net):
    return np.concatenate([p.data().asnumpy().ravel() for p in net.collect_params().values()])


def check_against_cpus(train, tolerance=1e-5):
    expected = train(mx.cpu())
    assert not np.allclose(expected, weights_of(network(mx.cpu())), atol=10 * tolerance)
    with on_the_gpu_alone(), nccl_launches():
        result = train(own_gpu())
    np.testing.assert_allclose(result, expected, atol=tolerance)
    assert len(set(dist.all_gather_object(result.tobytes()))) == 1


@on_ranks(2)
@pytest.mark.parametrize(
    "options",
    [
        {"update_on_kvstore": False},
        {"update_on_kvstore": True},
        {"compression_params": {"type": "2bit", "threshold": 0.25}},
    ],
)
def test_dist_device_sync(options):
    def train(ctx):
        net = network(ctx)
        settings = {"learning_rate": 0.5, "momentum": 0.9}
        trainer = gluon.Trainer(
            net.collect_params(), "sgd", settings, "dist_device_sync", **options
        )
        for batch in batches(ctx):
            with autograd.record():
                loss = net(batch).square()
            loss.backward()
            trainer.step(8)
        return weights_of(net)

    check_against_cpus(train)


@on_ranks(2)
def test_automatic_mixed_precision():
    def train(ctx):
        net = network(ctx)
        trainer = gluon.Trainer(
            net.collect_params(), "sgd", {"learning_rate": 0.5}, "dist_device_sync"
        )
        scaler = amp.LossScaler(128)
        amp.init_trainer(trainer, scaler)
        for batch, factor in zip(batches(ctx), [1e4 if dist.rank() == 1 else 1, 1], strict=True):
            with amp.autocast("float16"), autograd.record():
                loss = net(batch).square() * factor
            with amp.scale_loss(loss, trainer) as scaled:
                scaled.backward()
            trainer.step(8)
        assert scaler.loss_scale == 64  # One rank's first step overflowed.
        return weights_of(net)

    check_against_cpus(train, 2**-9)


@on_ranks(2)
@pytest.mark.parametrize(
    ("stage", "precision", "tolerance"),
    [*((stage, "no", 1e-5) for stage in range(4)), (3, "bf16", 2**-6)],
)
def test_the_accelerator(stage, precision, tolerance, tmp_path):
    def train(ctx):
        accelerator = Accelerator(cpu=ctx == mx.cpu(), zero_stage=stage, mixed_precision=precision)
        assert accelerator.device == ctx
        net = network(mx.cpu())
        trainer = gluon.Trainer(
            net.collect_params(), "sgd", {"learning_rate": 0.5, "momentum": 0.9}
        )
        net, trainer = accelerator.prepare(net, trainer)
        for batch in batches(ctx):
            with autograd.record():
                loss = net(batch).square()
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(net.collect_params(), 1.0)
            trainer.step(4)
            folder = tmp_path / ctx.device_type
            accelerator.save_state(folder)
            accelerator.load_state(folder)
        accelerator.save_model(net, folder.with_suffix(".params"))
        accelerator.wait_for_everyone()
        saved = network(mx.cpu())
        saved.load_parameters(str(folder.with_suffix(".params")), cast_dtype=True)
        return weights_of(saved)

    check_against_cpus(train, tolerance)
