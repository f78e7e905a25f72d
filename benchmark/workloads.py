"""What is timed, described so that every framework builds the same thing from the same numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Layer = tuple[Any, ...]


@dataclass(frozen=True)
class Workload:
    """One training step of a classifier: forward, cross-entropy, backward and update.

    A layer is ("conv", inputs, outputs), which is 3x3 with padding 1; ("dense", inputs, outputs);
    ("batch_norm", channels); ("relu",); ("max_pool",), which is 2x2; or ("flatten",).
    """

    title: str
    input_shape: tuple[int, ...]
    layers: tuple[Layer, ...]
    optimizer: str  # "adam", or "sgd" with momentum
    learning_rate: float
    steps_per_round: int
    momentum: float = 0.0

    def batch(self) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Returns the inputs and their labels."""
        random = np.random.RandomState(0)  # Its stream is the same in every version of NumPy.
        inputs = random.random_sample(self.input_shape).astype(np.float32)
        return inputs, random.randint(self.layers[-1][-1], size=len(inputs)).astype(np.int64)

    def weights(self) -> dict[int, NDArray[np.float32]]:
        """Returns the first weights by the layer's position. Biases start at zero."""
        random = np.random.RandomState(1)
        weights = {}
        for position, (kind, *sizes) in enumerate(self.layers):
            if kind in ("conv", "dense"):
                shape = (*reversed(sizes), *((3, 3) if kind == "conv" else ()))
                bound = math.prod(shape[1:]) ** -0.5
                weights[position] = random.uniform(-bound, bound, shape).astype(np.float32)
        return weights


def _conv_block(inputs: int, outputs: int) -> tuple[Layer, ...]:
    return ("conv", inputs, outputs), ("batch_norm", outputs), ("relu",), ("max_pool",)


WORKLOADS = {
    "convnet": Workload(
        "Convnet training step, batch 128, Adam",
        input_shape=(128, 1, 28, 28),
        layers=(
            *_conv_block(1, 32),
            *_conv_block(32, 64),
            ("flatten",),
            ("dense", 64 * 7 * 7, 128),
            ("relu",),
            ("dense", 128, 10),
        ),
        optimizer="adam",
        learning_rate=0.001,
        steps_per_round=10,
    ),
    "mlp": Workload(
        "MLP 784-256-128-10 training step, batch 64, momentum SGD",
        input_shape=(64, 784),
        layers=(("dense", 784, 256), ("relu",), ("dense", 256, 128), ("relu",), ("dense", 128, 10)),
        optimizer="sgd",
        learning_rate=0.01,
        momentum=0.9,
        steps_per_round=200,
    ),
}
