"""Runs Sockeye's commands in this process."""

import importlib
import sys
from unittest import mock


def run(command, arguments):
    with mock.patch.object(sys, "argv", [command, *arguments.split()]):
        importlib.import_module(f"sockeye.{command}").main()


def train(data, model):
    run(
        "train",
        f"""--source {data}/train --target {data}/train --output {model}
        --validation-source {data}/test --validation-target {data}/test
        --num-layers 1 --transformer-model-size 64 --num-embed 64 --transformer-attention-heads 2
        --transformer-feed-forward-num-hidden 64 --transformer-dropout-attention 0
        --transformer-dropout-act 0 --transformer-dropout-prepost 0 --label-smoothing 0.05
        --batch-type sentence --batch-size 32 --max-seq-len 8 --initial-learning-rate 0.002
        --max-updates 600 --checkpoint-interval 200 --decode-and-evaluate 0
        --use-cpu --disable-device-locking --quiet""",
    )


def translate(data, model, output, options=""):
    """Each line's best translation, and their scores."""
    run(
        "translate",
        f"""--models {model} --input {data}/test --output {output} --beam-size 4 --batch-size 8
        --output-type translation_with_score {options}
        --use-cpu --disable-device-locking --quiet""",
    )
    with open(output) as file:
        scores, lines = zip(*(line.rstrip("\n").split("\t") for line in file), strict=True)
    return list(lines), [float(score) for score in scores]
