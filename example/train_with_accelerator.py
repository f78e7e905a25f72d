"""Trains a convnet on Fashion-MNIST, on one process or on many: `mxweave launch -n 2 SCRIPT`."""

from __future__ import annotations

import argparse
import dataclasses
from pathlib import Path

import mxnet as mx
from common import TrainingError, add_option, check_loss, count, plain_errors, rate, seed
from fashion_mnist import data, model
from mxnet import autograd, gluon
from mxnet.accelerate import Accelerator, PreparedLoader, set_seed

KEPT_CHECKPOINTS = 2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_option(parser, "--epochs", count, 2, "passes over the data, in all")
    add_option(parser, "--batch-size", count, 96, "images that the processes share in a batch")
    add_option(parser, "--accumulate", count, None, "batches in each update (default: 1)")
    add_option(parser, "--lr", rate, 0.002, "Adam's first rate, which decays to 0")
    add_option(parser, "--clip", rate, None, "the largest norm of the mean gradient")
    add_option(parser, "--seed", seed, 0, "fixes the weights and the order")
    add_option(parser, "--zero-stage", int, None, "how much state to split", choices=range(4))
    add_option(parser, "--precision", str, None, "mixed precision", choices=["no", "fp16", "bf16"])
    add_option(parser, "--config", Path, None, "a DeepSpeed-style JSON file", metavar="FILE")
    add_option(parser, "--save-every", count, 200, "batches between checkpoints")
    add_option(parser, "--data", Path, None, "where the four IDX files are", metavar="FOLDER")
    add_option(parser, "--output", Path, Path("output"), "for what is saved", metavar="FOLDER")
    parser.add_argument("--cpu", action="store_true", help="leave the GPUs alone")
    parser.add_argument(
        "--resume",
        action="store_true",
        help="go on from the newest checkpoint in --output, on any number of processes",
    )
    return parser.parse_args()


@dataclasses.dataclass
class Progress:
    """How far the run has come. The Accelerator saves it with everything else."""

    batch_size: int
    epochs: int = 0
    batches: int = 0  # Of the epoch under way.

    def state_dict(self) -> dict[str, int]:
        return dataclasses.asdict(self)

    def load_state_dict(self, state: dict[str, int]) -> None:
        if state["batch_size"] != self.batch_size:
            raise TrainingError(f"the saved run needs --batch-size {state['batch_size']}")
        vars(self).update(state)


def measure_accuracy(accelerator: Accelerator, net: gluon.Block, batches: PreparedLoader) -> float:
    accuracy = mx.metric.Accuracy()
    for images, labels in batches:
        labels, scores = accelerator.gather_for_metrics((labels, net(images)))
        accuracy.update([labels], [scores])
    return accuracy.get()[1]


def run(arguments: argparse.Namespace) -> None:
    output: Path = arguments.output.expanduser()
    if not arguments.resume and mx.checkpoint.tags(output / "checkpoints"):
        raise TrainingError(f"{output} holds a run; give --resume, or another --output")
    # Each batch is cut among the processes, so that their number changes nothing of the run.
    accelerator = Accelerator(
        split_batches=True,
        cpu=arguments.cpu,
        gradient_accumulation_steps=arguments.accumulate,
        gradient_clipping=arguments.clip,
        mixed_precision=arguments.precision,
        zero_stage=arguments.zero_stage,
        deepspeed_config=arguments.config,
        project_dir=output,
        automatic_checkpoint_naming=True,
        total_limit=KEPT_CHECKPOINTS,
    )
    with accelerator.main_process_first():  # It may download them.
        train_set, test_set = data.load(arguments.data)
    batches = gluon.data.DataLoader(train_set, arguments.batch_size, shuffle=True)
    test_batches = gluon.data.DataLoader(test_set, arguments.batch_size)

    set_seed(arguments.seed)
    net, loss_of = model.convnet(), gluon.loss.SoftmaxCrossEntropyLoss()
    net.hybridize()
    updates = arguments.epochs * -(-len(batches) // accelerator.gradient_accumulation_steps)
    schedule = mx.lr_scheduler.CosineScheduler(updates, arguments.lr)
    options = {"learning_rate": arguments.lr, "lr_scheduler": schedule}
    trainer = gluon.Trainer(net.collect_params(), "adam", options)
    net, trainer, batches, test_batches = accelerator.prepare(net, trainer, batches, test_batches)

    progress = Progress(arguments.batch_size)
    accelerator.register_for_checkpointing(progress)
    if arguments.resume:
        accelerator.load_state()
        accelerator.print(f"resuming after {progress.epochs} epochs and {progress.batches} batches")

    while progress.epochs < arguments.epochs:
        total, samples = mx.nd.zeros(1, accelerator.device), 0
        for images, labels in accelerator.skip_first_batches(batches, progress.batches):
            with accelerator.accumulate(net):
                with autograd.record():
                    losses = loss_of(net(images), labels)
                accelerator.backward(losses)
                trainer.step(len(images))
            total += losses.sum()
            samples += len(losses)
            progress.batches += 1
            if progress.batches % arguments.save_every == 0 and not accelerator.end_of_dataloader:
                accelerator.save_state()
        loss = accelerator.reduce(total / samples, "mean").asscalar()
        check_loss(loss)
        progress.epochs, progress.batches = progress.epochs + 1, 0
        accelerator.print(f"epoch {progress.epochs}: loss {loss:.4f}", flush=True)
        accelerator.save_state()

    accelerator.save_model(net, output / "convnet.params")
    accelerator.print(f"test accuracy {measure_accuracy(accelerator, net, test_batches):.4f}")


def main() -> None:
    arguments = parse_arguments()
    with plain_errors("interrupted; --resume goes on from the newest checkpoint"):
        try:
            run(arguments)
        except ValueError as error:  # Options that contradict each other, or the configuration.
            raise TrainingError(str(error)) from None


if __name__ == "__main__":
    main()
