"""Trains any network of the model zoo on your own images, Fashion-MNIST or generated shapes."""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import mxnet as mx
import shapes
from common import (
    Job,
    TrainingError,
    add_gpus,
    add_kv_store,
    bounded,
    check_loss,
    count,
    plain_errors,
    rate,
    seed,
)
from fashion_mnist import data as fashion_mnist
from image_records import ImageRecords, RecordBatches
from mxnet import autograd, gluon
from mxnet.ndarray import NDArray

# The side of the images, by the start of a network's name. Some end in pooling of a fixed size.
SIZES = {"alexnet": 64, "densenet": 224, "inception": 299, "squeezenet": 224}
USUAL_SIZE = 32
SHAPE_COUNTS = (4000, 500)  # To train on, and to test on.

Images = tuple[NDArray, NDArray]  # With their labels.
Arrays = dict[str, NDArray]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    size = bounded(int, 1, 4096, "a whole number from 1 to 4096")
    add("--model", default="resnet18_v1", metavar="NAME", help="the network (default: %(default)s)")
    add(
        "--mode",
        choices=("imperative", "hybrid", "symbolic"),
        default="hybrid",
        help="run operator by operator, as a hybridized block, or as a symbol in Module.fit "
        "(default: %(default)s)",
    )
    add(
        "--dataset",
        choices=("fashion-mnist", "shapes"),
        help="the images (default: fashion-mnist)",
    )
    add("--train-records", metavar="FILE", help="your own images: a .rec file, local or s3://")
    add("--test-records", metavar="FILE", help="the .rec file to test on, with --train-records")
    add(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="where Fashion-MNIST's four IDX files are (default: Debian's copy, or a download)",
    )
    add("--size", type=size, help="the side to resize images to (default: what the network needs)")
    add("--train-images", type=count, metavar="COUNT", help="how many to learn from (default: all)")
    add("--test-images", type=count, metavar="COUNT", help="how many to test on (default: all)")
    add("--epochs", type=count, default=2, help="passes over the data (default: %(default)s)")
    add("--batch-size", type=count, default=64, help="images in a step (default: %(default)s)")
    add("--lr", type=rate, default=0.001, help="Adam's first rate (default: %(default)s)")
    add("--seed", type=seed, default=0, help="fixes the weights and the order (default: 0)")
    add("--output", metavar="FOLDER", help="where to export the network, if at all; local or s3://")
    add("--save-every", type=count, metavar="EPOCHS", help="also write checkpoints to --output")
    add_gpus(parser, several=True)
    add_kv_store(parser)
    arguments = parser.parse_args()
    if bool(arguments.train_records) != bool(arguments.test_records):
        parser.error("--train-records and --test-records go together")
    if arguments.train_records and arguments.dataset:
        parser.error("--train-records and --dataset both choose the images; give only one")
    if arguments.save_every and not arguments.output:
        parser.error("--save-every needs --output")
    arguments.dataset = arguments.dataset or (
        "records" if arguments.train_records else "fashion-mnist"
    )
    if arguments.data and arguments.dataset != "fashion-mnist":
        parser.error("--data is for --dataset fashion-mnist")
    if arguments.size is None:
        sizes = (side for start, side in SIZES.items() if arguments.model.lower().startswith(start))
        arguments.size = next(sizes, USUAL_SIZE)
    return arguments


def load_images(arguments: argparse.Namespace) -> list[Images]:
    """Returns the training set and the test set, before they are resized."""
    limits = (arguments.train_images, arguments.test_images)
    if arguments.dataset == "fashion-mnist":
        parts = zip(fashion_mnist.load(arguments.data), limits, strict=True)
        arrays = [part[:limit] for part, limit in parts]
    else:
        rng = np.random.default_rng(arguments.seed)
        counts = (limit or usual for limit, usual in zip(limits, SHAPE_COUNTS, strict=True))
        generated = (shapes.generate(n, USUAL_SIZE, rng, (1, 1), (0.6, 0.9)) for n in counts)
        arrays = [(images, rows[:, 0, 0]) for images, rows in generated]
    return [(mx.nd.array(x), mx.nd.array(labels, dtype="float32")) for x, labels in arrays]


def resized(images: NDArray, size: int) -> NDArray:
    """Returns the images as the networks expect them: in three channels, of a given side."""
    images = mx.nd.contrib.BilinearResize2D(images, height=size, width=size)
    return images.broadcast_to((len(images), 3, size, size))


class Batches(mx.io.DataIter):
    """Shuffled batches of one size. Each is resized as it is read, which saves memory."""

    def __init__(self, images: Images, batch_size: int, size: int, job: Job) -> None:
        self.images = len(images[0])
        if job.size > 1:
            images = job.part(images[0]), job.part(images[1])
        super().__init__(min(job.share_of(batch_size), len(images[0])))
        self._source = mx.io.NDArrayIter(
            *images, self.batch_size, shuffle=True, last_batch_handle="discard"
        )
        self._size = size
        self.steps = len(images[0]) // self.batch_size
        self.provide_data = [mx.io.DataDesc("data", (self.batch_size, 3, size, size))]
        self.provide_label = self._source.provide_label

    def reset(self) -> None:
        self._source.reset()

    def next(self) -> mx.io.DataBatch:
        batch = self._source.next()
        return mx.io.DataBatch([resized(batch.data[0], self._size)], batch.label)


def test_batches(images: Images, batch_size: int, size: int) -> Iterator[Images]:
    for start in range(0, len(images[0]), batch_size):
        batch, labels = (array[start : start + batch_size] for array in images)
        yield resized(batch, size), labels


class Progress:
    """Shows a bar during an epoch, and prints a line at its end."""

    def __init__(self, batches: Batches | RecordBatches, epochs: int, job: Job) -> None:
        self.metric = mx.metric.create([mx.metric.CrossEntropy(), mx.metric.Accuracy()])
        self._batches = batches
        self._epochs = epochs
        self._images = batches.steps * batches.batch_size * job.size
        self._bar = tqdm(total=batches.steps, unit="batch", leave=False, disable=None)
        self._start = time.perf_counter()

    def after_step(self, epoch: int, step: int) -> None:
        """Reads the metric, which the step has updated. Both arguments count from 0."""
        loss, accuracy = self.metric.get()[1]
        check_loss(loss)
        self._bar.update()
        if step + 1 < self._batches.steps:
            return
        speed = self._images / (time.perf_counter() - self._start)
        status = f"loss {loss:.4f}, accuracy {accuracy:.4f}, {speed:.0f} samples/s"
        self._bar.write(f"epoch {epoch + 1}/{self._epochs}: {status}")
        self._bar.reset()
        self._start = time.perf_counter()

    def close(self) -> None:
        self._bar.close()


def create_network(
    name: str, classes: int, size: int, contexts: list[mx.Context]
) -> gluon.HybridBlock:
    try:
        network = gluon.model_zoo.vision.get_model(name, classes=classes)
    except ValueError as error:
        raise TrainingError(f"--model: {error}") from None
    network.initialize(mx.init.Xavier(magnitude=2), contexts)
    try:
        network(mx.nd.zeros((1, 3, size, size), contexts[0])).wait_to_read()
    except mx.MXNetError as error:
        raise TrainingError(f"{name} cannot take images of --size {size}: {error}") from None
    return network


def contexts_of(network: gluon.Block) -> list[mx.Context]:
    return next(iter(network.collect_params().values())).list_ctx()


def first_copies(network: gluon.Block) -> Arrays:
    return {name: param.list_data()[0] for name, param in network.collect_params().items()}


def fit_block(
    network: gluon.HybridBlock,
    batches: mx.io.DataIter,
    adam: Any,
    epochs: int,
    job: Job,
    progress: Progress,
    after_epoch: Callable[[int], None],
) -> None:
    trainer = gluon.Trainer(network.collect_params(), "adam", adam, job.kvstore)
    loss = gluon.loss.SoftmaxCrossEntropyLoss()
    contexts = contexts_of(network)
    for epoch in range(epochs):
        progress.metric.reset()
        for step, batch in enumerate(batches):
            images, labels = (
                gluon.utils.split_and_load(part, contexts, even_split=False)
                for part in (*batch.data, *batch.label)
            )
            with autograd.record():
                scores = [network(share) for share in images]
                losses = [loss(*pair) for pair in zip(scores, labels, strict=True)]
            autograd.backward(losses)
            trainer.step(batches.batch_size * job.size)
            progress.metric.update(labels, [share.softmax() for share in scores])
            progress.after_step(epoch, step)
        after_epoch(epoch)
        batches.reset()


def fit_symbol(
    network: gluon.HybridBlock,
    batches: mx.io.DataIter,
    adam: Any,
    epochs: int,
    job: Job,
    progress: Progress,
    after_epoch: Callable[[int], None],
) -> None:
    """Trains the network's symbol from the network's parameters, which each epoch updates."""
    symbol = mx.sym.SoftmaxOutput(network(mx.sym.var("data")), name="softmax")
    params = network.collect_params()
    arrays = first_copies(network)
    states = {name: arrays.pop(name) for name in symbol.list_auxiliary_states()}
    fixed = [name for name in arrays if params[name].grad_req == "null"]
    module = mx.mod.Module(symbol, context=contexts_of(network), fixed_param_names=fixed)

    def update_network(epoch: int, _: Any, arrays: Arrays, states: Arrays) -> None:
        for name, array in (arrays | states).items():
            params[name].set_data(array)
        after_epoch(epoch)

    module.fit(
        batches,
        eval_metric=progress.metric,
        batch_end_callback=lambda step: progress.after_step(step.epoch, step.nbatch),
        epoch_end_callback=update_network,
        kvstore=job.kvstore,
        optimizer="adam",
        optimizer_params=adam,
        arg_params=arrays,
        aux_params=states,
        num_epoch=epochs,
    )


def measure_accuracy(network: gluon.Block, batches: Iterable[Images]) -> float:
    accuracy = mx.metric.Accuracy()
    context = contexts_of(network)[0]
    for images, labels in batches:
        accuracy.update([labels], [network(images.as_in_context(context))])
    return accuracy.get()[1]


def prepare_output(folder: str, model: str) -> str:
    """Returns the prefix of the model's files. A bad folder fails now, and not after training."""
    if "://" in folder:
        mx.nd.save(os.path.join(folder, ".writable"), [])
    else:
        folder = os.path.expanduser(folder)
        os.makedirs(folder, exist_ok=True)
    return os.path.join(folder, model)


def save_checkpoint(network: gluon.HybridBlock, prefix: str, epoch: int) -> None:
    """Writes the files that `export` does, whether or not the network is hybridized."""
    symbol = network(mx.sym.var("data"))
    arrays = first_copies(network)
    states = {name: arrays.pop(name) for name in symbol.list_auxiliary_states()}
    mx.model.save_checkpoint(prefix, epoch, symbol, arrays, states)


def prepare_training(
    arguments: argparse.Namespace,
) -> tuple[gluon.HybridBlock, Batches | RecordBatches, Iterable[Images]]:
    """Returns the network, the batches to train it on, and those to test it on."""
    shape = arguments.batch_size, arguments.size
    if arguments.dataset == "records":
        train, test = ImageRecords(arguments.train_records), ImageRecords(arguments.test_records)
        network = create_network(
            arguments.model, max(train.classes, test.classes), arguments.size, arguments.contexts
        )
        batches = RecordBatches(
            train, *shape, arguments.train_images, arguments.seed, arguments.job
        )
        return network, batches, test.test_batches(*shape, arguments.test_images)
    classes = len(shapes.CLASSES) if arguments.dataset == "shapes" else fashion_mnist.CLASSES
    network = create_network(arguments.model, classes, arguments.size, arguments.contexts)
    train_set, test_set = load_images(arguments)
    return network, Batches(train_set, *shape, arguments.job), test_batches(test_set, *shape)


def run(arguments: argparse.Namespace) -> None:
    job: Job = arguments.job
    prefix = arguments.output and prepare_output(arguments.output, arguments.model)
    mx.random.seed(arguments.seed)
    np.random.seed(arguments.seed)
    network, batches, tests = prepare_training(arguments)
    network.hybridize(arguments.mode != "imperative")

    def after_epoch(epoch: int) -> None:
        if job.rank == 0 and arguments.save_every and (epoch + 1) % arguments.save_every == 0:
            save_checkpoint(network, prefix, epoch + 1)

    schedule = mx.lr_scheduler.CosineScheduler(arguments.epochs * batches.steps, arguments.lr)
    adam = {"learning_rate": arguments.lr, "lr_scheduler": schedule}
    print(f"training {arguments.model} on {batches.images} images in {arguments.mode} mode")
    fit = fit_symbol if arguments.mode == "symbolic" else fit_block
    with closing(Progress(batches, arguments.epochs, job)) as progress:
        fit(network, batches, adam, arguments.epochs, job, progress, after_epoch)
    if job.rank > 0:
        return

    if prefix:  # Before the test, which a damaged image could stop.
        save_checkpoint(network, prefix, 0)
        print(f"exported {prefix}-symbol.json and {prefix}-0000.params")
    network.hybridize()
    print(f"test accuracy {measure_accuracy(network, tests):.4f}")


def main() -> None:
    arguments = parse_arguments()
    with plain_errors(), arguments.job.with_one_voice():
        run(arguments)


if __name__ == "__main__":
    main()
