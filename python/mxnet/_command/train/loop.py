"""A run, from its first epoch or its checkpoint to the test of what it exported."""

from __future__ import annotations

import argparse
import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import mxnet as mx
from mxnet import gluon

from ..console import Failure, Progress, report
from . import checkpoint, data, model
from .settings import Settings
from .shared import Job, check_loss

TEST_BATCH_SIZE = 250


def choose_settings(arguments: argparse.Namespace, saved: checkpoint.Checkpoint | None) -> Settings:
    names = (field.name for field in dataclasses.fields(Settings))
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if saved is None:
        return Settings(**given)
    settings = dataclasses.replace(saved.settings, **given)
    # The saved place in the schedule is a count of steps, which only fits steps of the same size.
    if settings.batch_size != saved.settings.batch_size:
        raise Failure(f"the saved run needs --batch-size {saved.settings.batch_size}")
    if settings.epochs < saved.epoch:
        raise Failure(f"--epochs is {settings.epochs}, but {saved.epoch} are already done")
    return settings


class Share(gluon.data.Sampler):
    """This rank's part of a random order, which the seed makes the same on every rank."""

    def __init__(self, length: int, job: Job) -> None:
        self._order = gluon.data.RandomSampler(length)
        self._job = job

    def __iter__(self) -> Iterator[int]:
        return iter(self._job.part(list(self._order)))

    def __len__(self) -> int:
        return len(self._order) // self._job.size


def train_epoch(
    learner: model.Learner,
    batches: gluon.data.DataLoader,
    context: mx.Context,
    job: Job,
    title: str,
) -> None:
    loss, accuracy = mx.metric.Loss(), mx.metric.Accuracy()
    start = time.perf_counter()
    with Progress(title, len(batches), is_logged=False) as progress:
        for images, labels in batches:
            scores, losses = learner.step(*(x.as_in_context(context) for x in (images, labels)))
            loss.update(None, [losses])
            accuracy.update([labels], [scores])
            check_loss(loss.get()[1])
            status = f"loss {loss.get()[1]:.4f}, accuracy {accuracy.get()[1]:.4f}"
            progress.advance(status)
    seconds = time.perf_counter() - start
    speed = accuracy.num_inst * job.size / seconds
    report(f"{title}: {status}, {speed:.0f} samples/s, {seconds:.1f} s")


def measure_accuracy(
    network: gluon.Block, dataset: gluon.data.Dataset, context: mx.Context
) -> float:
    accuracy = mx.metric.Accuracy()
    for images, labels in gluon.data.DataLoader(dataset, TEST_BATCH_SIZE):
        accuracy.update([labels], [network(images.as_in_context(context))])
    return accuracy.get()[1]


def train_and_test(arguments: argparse.Namespace) -> None:
    output: Path = arguments.output.expanduser()
    saved = checkpoint.read(output) if arguments.resume else None
    settings = choose_settings(arguments, saved)
    train_set, test_set = data.load(arguments.data)
    checkpoint.prepare_folder(output)

    mx.random.seed(settings.seed)
    (context,) = arguments.contexts
    job: Job = arguments.job
    network = model.convnet(context)
    learner = model.learner_for(arguments.mode, network, job, settings.dtype)
    if saved is not None:
        saved.restore(learner)
        report(f"resuming after epoch {saved.epoch}")
    batches = gluon.data.DataLoader(
        train_set, job.share_of(settings.batch_size), sampler=Share(len(train_set), job)
    )
    learner.optimizer.lr_scheduler = mx.lr_scheduler.CosineScheduler(
        settings.epochs * len(batches), settings.lr
    )

    report(f"training on {len(train_set)} images in {arguments.mode} mode")
    for epoch in range(saved.epoch + 1 if saved else 1, settings.epochs + 1):
        # With a seed for each epoch, a resumed run sees the batches of an unbroken one.
        np.random.seed([settings.seed, epoch])
        train_epoch(learner, batches, context, job, f"epoch {epoch}/{settings.epochs}")
        if job.rank == 0:
            checkpoint.write(output, settings, epoch, learner)
    if job.rank > 0:
        return

    graph_file, param_file = model.export(network, output)
    report(f"exported {graph_file} and {param_file}")
    exported = gluon.SymbolBlock.imports(graph_file, ["data"], param_file, context)
    report(f"test accuracy {measure_accuracy(exported, test_set, context):.4f}")
