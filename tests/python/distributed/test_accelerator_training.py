"""Training with an Accelerator gives the weights of one process with a plain Trainer."""

import itertools
import time
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from accelerated import (
    LOSS,
    accelerator_at,
    assert_close,
    loader,
    losses_of,
    network,
    train,
    train_plainly,
    train_step,
    trainer_of,
    weights,
)
from mxnet import autograd, gluon, nd
from mxnet import distributed as dist
from mxnet.accelerate import Accelerator
from mxnet.gluon import nn
from ranks import on_ranks

STAGES = pytest.mark.parametrize("stage", range(4), ids="stage {}".format)


@STAGES
@on_ranks(2, 3)
def test_ranks_and_micro_batches_make_one_big_batch(stage):
    for steps, optimizer, hybrid, deferred in [
        (1, "sgd", True, False),
        (2, "sgd", False, True),
        (2, "adam", True, True),
    ]:
        plain = network(0, deferred, hybrid)
        np.random.seed(0)
        batches = loader(2 * steps * dist.size(), shuffle=True)
        train_plainly(plain, trainer_of(plain, optimizer, wd=0.01), [*batches, *batches])

        # Rank 0's weights and order are those that count.
        net = network(dist.rank(), deferred, hybrid)
        np.random.seed(dist.rank())
        accelerator = accelerator_at(stage, gradient_accumulation_steps=steps)
        trainer = trainer_of(net, optimizer, wd=0.01)
        batches, trainer, net = accelerator.prepare(loader(2, shuffle=True), trainer, net)
        for _ in range(2):
            train(accelerator, net, trainer, batches)
        assert_close(weights(net, accelerator), weights(plain))
        assert trainer.optimizer.num_update == 2 * 24 // (2 * steps * dist.size())


@STAGES
def test_the_same_script_runs_on_one_process(stage):
    test_ranks_and_micro_batches_make_one_big_batch.body(stage)
    test_clipping_limits_the_mean_gradient.body(stage)


@STAGES
@on_ranks(2, 3)
def test_clipping_limits_the_mean_gradient(stage):
    plain = network()
    expected = train_plainly(plain, trainer_of(plain), [*loader(12), *loader(12)], max_norm=0.7)
    assert min(expected) < 0.7 < max(expected)

    for form in ("per sample", "mean", "sum", "configured"):
        config = {"gradient_clipping": 0.7 * (form == "configured")}
        accelerator = accelerator_at(stage, config, gradient_accumulation_steps=2)
        net, size, norms = network(), 6 // dist.size(), []
        net, trainer, batches = accelerator.prepare(net, trainer_of(net), loader(size))
        for x, y in itertools.chain(batches, batches):
            with accelerator.accumulate(net):
                with autograd.record():
                    loss = LOSS(net(x), y)
                    loss = {"mean": loss.mean(), "sum": loss.sum()}.get(form, loss)
                accelerator.backward(loss)
                limit = 100 if form == "configured" else 0.7
                given = size if form == "sum" else None
                norms.append(accelerator.clip_grad_norm_(net, limit, batch_size=given))
                trainer.step(1 if form == "mean" else size)
        assert norms[::2] == [None] * 4
        assert_allclose([norm.asscalar() for norm in norms[1::2]], expected, rtol=1e-5)
        assert_close(weights(net, accelerator), weights(plain))


@STAGES
@on_ranks(2)
def test_one_limit_covers_several_trainers(stage):
    plain = network()
    train_plainly(plain, trainer_of(plain), loader(12), max_norm=0.5)
    accelerator, net = accelerator_at(stage), network(dist.rank())
    net, *trainers = accelerator.prepare(net, trainer_of(net[0]), trainer_of(net[2]))
    for x, y in accelerator.prepare(loader(6)):
        accelerator.backward(losses_of(net, x, y))
        accelerator.clip_grad_norm_(net.collect_params(), 0.5)
        for trainer in trainers:
            trainer.step(6)
    assert_close(weights(net, accelerator), weights(plain))


@on_ranks(2)
def test_batches_of_different_sizes_count_by_their_samples():
    plain = network()
    train_plainly(plain, trainer_of(plain), loader(12))
    cuts = [0, 1, 5, 7, 12, 15, 16, 22, 24]
    uneven = loader(None, batch_sampler=[range(*ends) for ends in itertools.pairwise(cuts)])
    accelerator, net = Accelerator(cpu=True, gradient_accumulation_steps=2), network()
    train(accelerator, *accelerator.prepare(net, trainer_of(net), uneven))
    assert_close(weights(net), weights(plain))


@on_ranks(2)
def test_accumulation_follows_the_loader():
    def syncs(**options):
        accelerator = Accelerator(cpu=True, gradient_accumulation_steps=3, **options)
        batches, others = accelerator.prepare(loader(3), loader(12))
        seen = []
        for _ in itertools.chain(batches, batches):
            assert all(accelerator.end_of_dataloader for _ in others)  # An inner loop.
            with accelerator.accumulate():
                seen.append((accelerator.sync_gradients, accelerator.end_of_dataloader))
        assert not accelerator.end_of_dataloader
        assert [is_last for _, is_last in seen] == [0, 0, 0, 1] * 2
        return [is_synced for is_synced, _ in seen]

    assert syncs() == [0, 0, 1, 1] * 2
    assert syncs(sync_with_dataloader=False) == [0, 0, 1, 0, 0, 1, 0, 0]


def test_a_short_last_group_is_still_divided_by_all_the_steps():
    plain = network()
    ((x, y),) = loader(24)
    losses_of(plain, x, y).backward()
    trainer_of(plain).step(12 * 3)
    accelerator, net = Accelerator(cpu=True, gradient_accumulation_steps=3), network()
    train(accelerator, *accelerator.prepare(net, trainer_of(net), loader(12)))
    assert_close(weights(net), weights(plain))


@on_ranks(2)
def test_until_gradients_are_synced_nothing_is_sent_updated_or_zeroed():
    plain = network()
    train_plainly(plain, trainer_of(plain), loader(24))
    accelerator, net = Accelerator(cpu=True), network()
    net, trainer, batches = accelerator.prepare(net, trainer_of(net), loader(6))
    first, second = batches
    with mock.patch.object(dist, "all_reduce") as all_reduce, accelerator.no_sync(net):
        accelerator.backward(losses_of(net, *first))
        trainer.step(12)
        trainer.zero_grad()
    all_reduce.assert_not_called()
    assert_close(weights(net), weights(network()), 0)
    accelerator.backward(losses_of(net, *second))
    trainer.step(12)
    assert_close(weights(net), weights(plain))
    assert not net[0].weight.grad().asnumpy().any()

    accelerator.backward(losses_of(net, *second))
    assert net[0].weight.grad().asnumpy().any()
    trainer.zero_grad()
    assert not net[0].weight.grad().asnumpy().any()


@STAGES
@on_ranks(2)
def test_a_step_waits_neither_for_the_engine_nor_for_other_ranks(stage, tmp_path):
    accelerator, net = accelerator_at(stage, {"gradient_clipping": 1}), network()
    net, trainer, batches = accelerator.prepare(net, trainer_of(net), loader(4))
    for number, (x, y) in enumerate(batches):
        if number == 1 and dist.rank() == 1:  # It begins only once rank 0 has passed the step.
            for _ in range(3000):
                if not (is_late := not (tmp_path / "passed").exists()):
                    break
                time.sleep(0.01)
        with accelerator.accumulate(net):
            accelerator.backward(loss := losses_of(net, x, y))
            accelerator.clip_grad_norm_(net, 1)
            trainer.step(4)
        accelerator.gather(loss), accelerator.reduce(loss)
        if number == 1 and dist.rank() == 0:
            (tmp_path / "passed").touch()
    assert dist.rank() == 0 or not is_late


def play_gan(generator, judge, trainers, x, y, backward):
    with autograd.record():
        loss = LOSS(judge(x), y) + LOSS(judge(generator(x)), -y)
    backward(loss, trainers[1])
    trainers[1].step(len(x))
    with autograd.record():
        loss = LOSS(judge(generator(x)), y)
    backward(loss, trainers[0])
    trainers[0].step(len(x))


def gan(seed):
    judge, generator = network(seed), nn.Dense(5, in_units=5)
    generator.initialize(mx.init.Normal(0.5))
    return generator, judge, trainer_of(generator), trainer_of(judge)


@STAGES
@on_ranks(2)
def test_two_networks_take_turns(stage):
    *plain, first, second = gan(0)
    for x, y in loader(8):
        play_gan(*plain, (first, second), x, y, lambda loss, _: loss.backward())
    for is_explicit in (False, True):
        accelerator = accelerator_at(stage)
        *nets, first, second = accelerator.prepare(*gan(dist.rank()))

        def backward(loss, trainer, accelerator=accelerator, is_explicit=is_explicit):
            accelerator.backward(loss, trainer=trainer if is_explicit else None)

        for x, y in accelerator.prepare(loader(4)):
            play_gan(*nets, (first, second), x, y, backward)
        for net, expected in zip(nets, plain, strict=True):
            assert_close(weights(net, accelerator), weights(expected))


def test_networks_that_take_turns_and_accumulate_must_say_whose_a_loss_is():
    def run(batch_size, steps, is_explicit):
        accelerator = Accelerator(cpu=True, gradient_accumulation_steps=steps)
        *nets, first, second = accelerator.prepare(*gan(0))
        second.set_learning_rate(0)  # Or else its step would fall between the other's halves.
        for x, y in accelerator.prepare(loader(batch_size)):
            with accelerator.accumulate(*nets):
                play_gan(
                    *nets,
                    (first, second),
                    x,
                    y,
                    lambda loss, own: accelerator.backward(
                        loss, trainer=own if is_explicit else None
                    ),
                )
        return weights(nets[0])

    assert_close(run(4, 2, True), run(8, 1, False))
    with pytest.raises(RuntimeError, match=r"backward\(loss, trainer=...\)"):
        run(4, 2, False)


@on_ranks(2)
def test_every_rank_has_rank_zeros_frozen_weights_and_statistics():
    mx.random.seed(dist.rank())
    net, teacher = nn.Sequential(), network(dist.rank(), deferred=True)
    net.add(nn.Dense(2), nn.BatchNorm())
    net.initialize()
    accelerator = Accelerator(cpu=True)
    net, teacher, trainer, batches = accelerator.prepare(net, teacher, trainer_of(net), loader(4))
    for x, _ in batches:
        train_step(accelerator, net, trainer, x, teacher(x))
    assert weights(net)["1.running_mean"].all()
    for model in (net, teacher):
        assert_close(*dist.all_gather_object(weights(model)), 0)

    different = nn.Dense(2 + dist.rank(), in_units=1)
    different.initialize()
    with pytest.raises(mx.MXNetError, match="weight"):
        Accelerator(cpu=True).prepare(different)


@pytest.mark.parametrize("stage", [0, 3])
@on_ranks(2)
def test_sparse_gradients_and_sparse_weights(stage):
    def embedder():
        mx.random.seed(0)
        net = gluon.contrib.nn.Concurrent()
        net.add(nn.Embedding(9, 1, sparse_grad=True), gluon.contrib.nn.SparseEmbedding(9, 1))
        net.initialize()
        return net, trainer_of(net)

    data = gluon.data.ArrayDataset(nd.array([[1], [3], [3], [8]] * 2), nd.ones((8, 1, 2)))
    plain, trainer = embedder()
    for x, y in gluon.data.DataLoader(data, 4):
        losses_of(plain, x, y).backward()
        trainer.step(4)
    accelerator = accelerator_at(stage)
    net, trainer, batches = accelerator.prepare(*embedder(), gluon.data.DataLoader(data, 2))
    train(accelerator, net, trainer, batches)
    assert_close(weights(net, accelerator), weights(plain, Accelerator()))


class Recorded(mx.lr_scheduler.LRScheduler):
    def __call__(self, num_update):
        return num_update / 1000


@on_ranks(3)
def test_schedules():
    def counts(is_prepared, is_attached=True, **options):
        """The schedule's argument after each micro-batch."""
        accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2, **options)
        net, schedule, seen = network(), Recorded(0.1), []
        trainer = trainer_of(net, lr_scheduler=schedule if is_attached else None)
        schedule, net, trainer, batches = accelerator.prepare(
            schedule if is_prepared else None,
            net,
            trainer,
            loader(6 if "split_batches" in options else 2),
        )
        for x, y in batches:
            train_step(accelerator, net, trainer, x, y)
            if is_prepared:
                schedule.step()
                assert schedule.get_last_lr() == [trainer.learning_rate]
            seen.append(round(trainer.learning_rate * 1000))
        return seen

    assert counts(False) == [0, 1, 1, 2]
    assert counts(True) == counts(True, is_attached=False) == [1, 4, 4, 7]
    assert counts(True, split_batches=True) == [1, 2, 2, 3]
    assert counts(True, step_scheduler_with_optimizer=False) == [2, 3, 4, 5]
    with pytest.raises(ValueError, match="give it to its optimizer"):
        Accelerator().prepare(Recorded())


@pytest.mark.parametrize("config", [{"activation_checkpointing": {}}, {}])
def test_recomputation_runs_blocks_again_and_changes_nothing(config):
    plain = network(hybrid=False)
    train_plainly(plain, trainer_of(plain), loader(12))
    accelerator, net = accelerator_at(0, config), network(hybrid=False)
    objects = accelerator.prepare(net, trainer_of(net), loader(12))
    with mock.patch.object(nd, "FullyConnected", wraps=nd.FullyConnected) as dense:
        train(accelerator, *objects)
    assert (dense.call_count > 4) == bool(config)
    assert_close(weights(net), weights(plain))


def test_mistakes_are_named(tmp_path):
    accelerator, net = Accelerator(cpu=True), network()
    ((x, y),) = loader(24)
    with pytest.raises(ValueError, match="needs a Trainer"):
        accelerator.backward(losses_of(net, x, y))
    with pytest.raises(ValueError, match="without kvstore"):
        accelerator.prepare(gluon.Trainer(net.collect_params(), "sgd", kvstore="dist_sync"))
    with pytest.raises(ValueError, match="no block that was prepared"), accelerator.no_sync(net):
        pass
    raw = trainer_of(net)
    net, trainer = accelerator.prepare(net, raw)
    assert accelerator.prepare(net, raw, trainer) == (net, trainer, trainer)
    with pytest.raises(ValueError, match="another Accelerator"):
        Accelerator().prepare(raw)
    losses_of(net, x, y).backward()
    for either in (raw, trainer):
        with pytest.raises(UserWarning, match=r"accelerator\.backward"):
            either.step(24)
    for size in (0, nd.ones(1)):
        with pytest.raises(ValueError, match="expected a number above 0"):
            trainer.step(size)
    with pytest.raises(TypeError, match="got a NDArray"):
        accelerator.clip_grad_norm_([net[0].weight.grad()], 1)
    with pytest.raises(ValueError, match="no parameter that a prepared Trainer updates"):
        accelerator.clip_grad_norm_(network(), 1)

    late, accelerator = network(), accelerator_at(1)
    trainer = accelerator.prepare(trainer_of(late))
    with pytest.raises(ValueError, match="before its Trainer"):
        accelerator.prepare(late)
    with pytest.raises(RuntimeError, match=r"accelerator\.save_state"):
        trainer.save_states(tmp_path / "states")
