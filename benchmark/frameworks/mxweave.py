"""The workloads in Gluon."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mxnet as mx
from mxnet import autograd, gluon
from mxnet.gluon import nn
from workloads import Workload

VERSION = f"mxweave, {'with' if mx.runtime.Features().is_enabled('MKLDNN') else 'without'} oneDNN"

_LAYERS: dict[str, Callable[..., gluon.HybridBlock]] = {
    "conv": lambda inputs, outputs: nn.Conv2D(outputs, 3, padding=1, in_channels=inputs),
    "dense": lambda inputs, outputs: nn.Dense(outputs, in_units=inputs),
    "batch_norm": lambda channels: nn.BatchNorm(in_channels=channels),
    "relu": lambda: nn.Activation("relu"),
    "max_pool": lambda: nn.MaxPool2D(2),
    "flatten": nn.Flatten,
}


class Training:
    def __init__(self, workload: Workload, mode: str) -> None:
        self._network = nn.HybridSequential()
        self._network.add(*(_LAYERS[kind](*sizes) for kind, *sizes in workload.layers))
        self._network.initialize()
        for position, weight in workload.weights().items():
            self._network[position].weight.set_data(mx.nd.array(weight))
        self._criterion = gluon.loss.SoftmaxCrossEntropyLoss()
        for block in (self._network, self._criterion):
            block.hybridize({"hybridized": True, "imperative": False}[mode])

        options = {"learning_rate": workload.learning_rate}
        if workload.optimizer == "sgd":
            options["momentum"] = workload.momentum
        self._trainer = gluon.Trainer(self._network.collect_params(), workload.optimizer, options)
        self._inputs, self._labels = (mx.nd.array(part) for part in workload.batch())
        self._batch_size = workload.input_shape[0]
        self._losses: Any = None

    def step(self) -> None:
        with autograd.record():
            self._losses = self._criterion(self._network(self._inputs), self._labels)
        self._losses.backward()
        self._trainer.step(self._batch_size)

    def finish(self) -> float:
        mx.nd.waitall()
        return float(self._losses.asnumpy().mean())
