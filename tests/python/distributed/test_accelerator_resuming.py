"""`save_state`, `load_state` and whole weights."""

import dataclasses
import fractions
import itertools
import os
import random
from unittest import mock

import numpy as np
import pytest

import mxnet as mx
from accelerated import (
    accelerator_at,
    assert_close,
    loader,
    network,
    train,
    train_plainly,
    train_step,
    trainer_of,
    weights,
)
from mxnet import checkpoint, nd
from mxnet import distributed as dist
from mxnet.accelerate import Accelerator, set_seed
from mxnet.checkpoint import CheckpointError
from ranks import call_on_ranks, on_ranks


def run(stage, folder, done, is_resumed):
    """Two shuffled epochs of two updates each, saved or resumed after `done` micro-batches."""
    accelerator = accelerator_at(stage, gradient_accumulation_steps=2)
    set_seed(100 if is_resumed else 0)
    net = network(100 if is_resumed else 0, deferred=True)
    schedule = mx.lr_scheduler.FactorScheduler(1, 0.8, base_lr=0.1)
    trainer = trainer_of(net, "adam", lr_scheduler=schedule)
    net, trainer, batches = accelerator.prepare(
        net, trainer, loader(6 // dist.size(), shuffle=True)
    )
    if is_resumed:
        accelerator.load_state(folder)
    history = []
    first = accelerator.skip_first_batches(batches, done * is_resumed)
    for number, (x, y) in enumerate(itertools.chain(first, batches), done * is_resumed + 1):
        train_step(accelerator, net, trainer, x, y)
        if number == done:
            accelerator.save_state(folder)
        if number > done:
            history.append(weights(net, accelerator))
    return history


@pytest.mark.parametrize("done", [2, 3], ids=["after an update", "while accumulating"])
@pytest.mark.parametrize("stage", range(4), ids="stage {}".format)
def test_a_run_saved_on_two_ranks_resumes_on_three_or_one(stage, done, tmp_path):
    unbroken = call_on_ranks(2, run, stage, tmp_path, done, False)[0]
    assert len(unbroken) == 8 - done
    for resumed in [
        *call_on_ranks(3, run, stage, tmp_path, done, True),
        *call_on_ranks(3, run, (stage + 2) % 4, tmp_path, done, True),
        run((stage + 1) % 4, tmp_path, done, True),
    ]:
        for got, expected in zip(resumed, unbroken, strict=True):
            assert_close(got, expected)


def draws():
    return random.random(), np.random.rand(), nd.random.uniform().asscalar()


@pytest.mark.parametrize(
    "options", [{"num_workers": 1}, {"last_batch": "rollover"}], ids=["workers", "rollover"]
)
@on_ranks(2)
def test_on_the_same_ranks_a_resumed_run_is_exact(options, tmp_path):
    def rest(is_resumed):
        keys = {"enabled": True, "initial_scale_power": 2, "loss_scale_window": 3}
        accelerator = accelerator_at(2, {"fp16": keys}, gradient_accumulation_steps=2)
        net, teacher = network(is_resumed, dropout=0.3), network(2 + is_resumed)
        set_seed(10 * is_resumed, device_specific=True)
        schedule = mx.lr_scheduler.FactorScheduler(1, 0.9, base_lr=0.1)
        net, teacher, trainer, schedule, batches = accelerator.prepare(
            net, teacher, trainer_of(net), schedule, loader(3, 26, shuffle=True, **options)
        )
        passes = [batches] * 3
        if is_resumed:
            accelerator.load_state(tmp_path)
            passes = [accelerator.skip_first_batches(batches, 2), batches]
        for epoch, one in enumerate(passes):
            for number, (x, _) in enumerate(one):
                train_step(accelerator, net, trainer, x, teacher(x))
                schedule.step()
                if (epoch, number, is_resumed) == (1, 1, False):
                    accelerator.save_state(tmp_path)
        assert accelerator.loss_scale > 4
        return weights(net, accelerator), accelerator.loss_scale, schedule.get_last_lr(), draws()

    (expected, *others), (got, *resumed_others) = rest(False), rest(True)
    assert_close(got, expected, 0)
    assert resumed_others == others


def save_generators(folder):
    set_seed(1)
    mx.random.seed(dist.rank())
    Accelerator().save_state(folder)
    return draws()


def load_generators(folder):
    Accelerator().load_state(folder)
    return draws()


def test_a_new_rank_shares_only_the_generators_that_the_old_ones_shared(tmp_path):
    expected = call_on_ranks(2, save_generators, tmp_path)
    *old, new = call_on_ranks(3, load_generators, tmp_path)
    assert old == expected
    assert new[:2] == old[0][:2]
    assert new[2] not in (old[0][2], old[1][2])


def test_going_back_in_one_process_restores_the_schedule_and_the_counter(tmp_path):
    accelerator, net = Accelerator(cpu=True, gradient_accumulation_steps=3), network()
    schedule = mx.lr_scheduler.MultiFactorScheduler([1], 0.1, base_lr=0.1)
    net, trainer = accelerator.prepare(net, trainer_of(net, lr_scheduler=schedule))
    first, *rest = loader(4)
    train(accelerator, net, trainer, [first])
    assert accelerator.save_state(tmp_path) == str(tmp_path)
    train(accelerator, net, trainer, rest)
    expected = weights(net)
    accelerator.load_state(tmp_path)
    assert trainer.learning_rate == 0.1
    train(accelerator, net, trainer, rest)
    assert_close(weights(net), expected, 0)


@dataclasses.dataclass
class Box:
    value: object = None

    def state_dict(self):
        return {"value": self.value}

    def load_state_dict(self, state):
        self.value = state["value"]


@on_ranks(2)
def test_registered_objects(tmp_path):
    accelerator, boxes = Accelerator(), (Box(3), Box(nd.ones(2)))
    accelerator.register_for_checkpointing(*boxes)
    accelerator.save_state(tmp_path / "plain")
    boxes[0].value = boxes[1].value = fractions.Fraction(1, 3)
    accelerator.save_state(tmp_path / "pickled")
    accelerator.load_state(tmp_path / "plain")
    assert (boxes[0].value, boxes[1].value.asnumpy().tolist()) == (3, [1, 1])
    with pytest.raises(CheckpointError, match="allow_pickle"):
        accelerator.load_state(tmp_path / "pickled")
    accelerator.load_state(tmp_path / "pickled", allow_pickle=True)
    assert boxes[0].value == fractions.Fraction(1, 3)

    with pytest.raises(CheckpointError, match=r"2 objects registered .* here are 0"):
        Accelerator().load_state(tmp_path / "plain")
    with pytest.raises(TypeError, match="a list lacks state_dict"):
        accelerator.register_for_checkpointing([])


@on_ranks(2)
def test_what_does_not_fit_is_refused_and_changes_nothing(tmp_path):
    def prepared(seed, teacher, optimizer="sgd"):
        accelerator, net = Accelerator(cpu=True), network(seed)
        accelerator.prepare(net, trainer_of(net, optimizer), teacher)
        return accelerator, net

    prepared(0, network())[0].save_state(tmp_path / "run")
    checkpoint.save(tmp_path / "other", {"weight": nd.ones(1)})
    wider = mx.gluon.nn.HybridSequential()
    wider.add(mx.gluon.nn.Dense(8), network()[1], network()[2])
    wider[0].initialize()
    for folder, arguments, reason in [
        ("absent", [network()], "absent"),
        ("other", [network()], "save_state did not save it"),
        ("run", [None], r"no prepared model has its parameter 'model_1\.0\.bias'"),
        ("run", [wider], r"'model_1\.0\.weight' has the shape \(7, 5\) there"),
        ("run", [network(), "adam"], "optimizer SGD, not of Adam"),
    ]:
        accelerator, net = prepared(1, *arguments)
        with pytest.raises(CheckpointError, match=reason):
            accelerator.load_state(tmp_path / folder)
        assert_close(weights(net), weights(network(1)), 0)


@pytest.mark.parametrize("refuser", ["trainer", "object"])
@on_ranks(2)
def test_a_late_refusal_leaves_the_earlier_objects_as_they_were(refuser, tmp_path):
    def prepared(seed, optimizer):
        accelerator, boxes = accelerator_at(3), (Box(seed), Box(seed))
        first, second = network(seed), network(seed)
        accelerator.prepare(first, second, trainer_of(first), trainer_of(second, optimizer))
        accelerator.register_for_checkpointing(*boxes)
        return accelerator, first, boxes

    prepared(0, "sgd")[0].save_state(tmp_path)
    accelerator, first, boxes = prepared(1, "adam" if refuser == "trainer" else "sgd")
    if refuser == "object" and dist.rank() == 1:
        boxes[1].load_state_dict = lambda state: state["epoch"]
    with pytest.raises(CheckpointError, match=r"not of Adam|on rank 1: KeyError: 'epoch'"):
        accelerator.load_state(tmp_path)
    assert_close(weights(first, accelerator), weights(network(1)), 0)
    assert boxes == (Box(1), Box(1))


@on_ranks(2)
def test_automatic_names(tmp_path):
    def started():
        accelerator = Accelerator(
            project_dir=tmp_path, automatic_checkpoint_naming=True, total_limit=2
        )
        accelerator.register_for_checkpointing(box := Box())
        return accelerator, box

    def kept():
        return [name for name in sorted(os.listdir(tmp_path / "checkpoints")) if name != "latest"]

    accelerator, box = started()
    with pytest.raises(CheckpointError, match="there is no checkpoint in"):
        accelerator.load_state()
    for box.value in range(11):
        folder = accelerator.save_state()
    assert folder == str(tmp_path / "checkpoints" / "checkpoint_10")
    assert kept() == ["checkpoint_10", "checkpoint_9"]

    accelerator, box = started()
    with pytest.raises(CheckpointError, match="has checkpoint_9 already"):
        accelerator.save_state()
    accelerator.load_state()
    assert box.value == 10
    full = mock.patch.object(checkpoint._saving, "_write", side_effect=OSError("the disk is full"))
    with full, pytest.raises(CheckpointError, match="the disk is full"):
        accelerator.save_state()
    assert kept() == ["checkpoint_10", "checkpoint_9"]
    accelerator.save_state()
    assert kept() == ["checkpoint_10", "checkpoint_11"]
    accelerator.load_state(tmp_path / "checkpoints" / "checkpoint_10")
    with pytest.raises(CheckpointError, match="has checkpoint_11 already"):
        accelerator.save_state()

    with pytest.raises(ValueError, match="needs a folder"):
        Accelerator().load_state()
    with pytest.raises(ValueError, match="needs a project_dir"):
        Accelerator(automatic_checkpoint_naming=True)
    with pytest.raises(ValueError, match="needs automatic_checkpoint_naming"):
        Accelerator(total_limit=1)


@on_ranks(3)
def test_whole_weights_leave_stage_three(tmp_path):
    plain = network()
    train_plainly(plain, trainer_of(plain), loader(12))
    accelerator, net = accelerator_at(3), network()
    train(accelerator, *accelerator.prepare(net, trainer_of(net), loader(4)))
    with pytest.raises(RuntimeError, match="gathered_parameters"):
        weights(net)
    with accelerator.gathered_parameters():
        assert_close(weights(net), weights(plain))

    accelerator.save_model(net, tmp_path / "new" / "net.params")
    accelerator.save_state(tmp_path / "state")
    from_file, from_state = network(1), network(1)
    from_file.load_parameters(tmp_path / "new" / "net.params")
    from_state.load_dict(checkpoint.load(tmp_path / "state"))
    assert_close(weights(from_file), weights(plain))
    assert_close(weights(from_state), weights(plain))

    for is_narrow, dtype in [(True, np.float16), (False, np.float32)]:
        zero = {"stage": 3, "stage3_gather_16bit_weights_on_model_save": is_narrow}
        accelerator = accelerator_at(3, {"zero_optimization": zero}, mixed_precision="fp16")
        net = network()
        accelerator.prepare(net, trainer_of(net))
        expected = {path: array.astype(dtype) for path, array in weights(network()).items()}
        assert_close(got := weights(net, accelerator), expected, 0)
        assert got["0.weight"].dtype == dtype
