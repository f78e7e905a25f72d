"""What a program does to a network's weights after `prepare`."""

import contextlib
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose

from accelerated import accelerator_at, assert_close, loader, network, train, trainer_of, weights
from mxnet import distributed as dist
from mxnet import gluon, nd
from mxnet.accelerate._zero import slots
from ranks import on_ranks


def narrowed(stage, net, precision="bf16", **options):
    zero = {"zero_optimization": {"stage": stage}}  # So small weights stay whole at stage 3.
    accelerator = accelerator_at(stage, zero, mixed_precision=precision)
    return accelerator, *accelerator.prepare(net, trainer_of(net, **options), loader(6))


@pytest.mark.parametrize("stage", range(4), ids="stage {}".format)
@on_ranks(2)
def test_a_write_in_place_reaches_the_master(stage):
    accelerator, net, trainer, batches = narrowed(stage, network(), learning_rate=0)
    expected = weights(network())
    train(accelerator, net, trainer, batches)
    with mock.patch.object(slots, "take_changes") as merge:
        train(accelerator, net, trainer, batches)
    assert not merge.called

    net[0].weight.data()[3] = expected["0.weight"][3] = 0.25
    train(accelerator, net, trainer, batches)
    assert (net[0].weight.data()[3].astype("float32").asnumpy() == 0.25).all()
    net[2].weight.data()[:, 1] = expected["2.weight"][:, 1] = 2
    assert_close(weights(net, accelerator), expected, 0)


@pytest.mark.parametrize("deferred", [False, True])
@pytest.mark.parametrize("stage", [0, 3], ids="stage {}".format)
@on_ranks(2)
def test_a_narrowed_network_reads_and_writes_the_files_of_a_fresh_one(stage, deferred, tmp_path):
    path, x, plain = f"{tmp_path}/{dist.rank()}", nd.ones((1, 5)), network(1)
    plain.save_parameters(path)
    accelerator, net = accelerator_at(stage, mixed_precision="fp16"), network(deferred=deferred)
    accelerator.prepare(net, trainer_of(net))
    net.load_parameters(path)
    assert_close(weights(net, accelerator), weights(plain), 0)

    net(x)
    with accelerator.gathered_parameters() if stage else contextlib.nullcontext():
        net.save_parameters(path)
        net.export(path)
    (fresh := network(2)).load_parameters(path)
    rounded = {name: array.astype(np.float16) for name, array in weights(plain).items()}
    assert_close(weights(fresh), rounded, 0)
    imported = gluon.SymbolBlock.imports(f"{path}-symbol.json", "data", f"{path}-0000.params")
    assert_allclose(imported(x).asnumpy(), fresh(x).asnumpy(), rtol=1e-6)


@on_ranks(2)
def test_the_ranks_share_statistics_that_the_trainer_does_not_have():
    accelerator, net = accelerator_at(0), gluon.nn.HybridSequential()
    net.add(gluon.nn.BatchNorm(in_channels=5), network())
    net[0].initialize()
    train(accelerator, *accelerator.prepare(net, trainer_of(net[1]), loader(6)))
    first, second = dist.all_gather_object(weights(net))
    assert first["0.running_mean"].all()
    assert_close(first, second, 0)
