"""The workloads in PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from workloads import Workload

VERSION = f"PyTorch {torch.__version__}"

_LAYERS: dict[str, Callable[..., Any]] = {
    "conv": lambda inputs, outputs: nn.Conv2d(inputs, outputs, 3, padding=1),
    "dense": nn.Linear,
    "batch_norm": nn.BatchNorm2d,
    "relu": nn.ReLU,
    "max_pool": lambda: nn.MaxPool2d(2),
    "flatten": nn.Flatten,
}


class Training:
    def __init__(self, workload: Workload, mode: str) -> None:
        self._network = nn.Sequential(*(_LAYERS[kind](*sizes) for kind, *sizes in workload.layers))
        with torch.no_grad():
            for position, weight in workload.weights().items():
                self._network[position].weight.copy_(torch.from_numpy(weight))
                self._network[position].bias.zero_()
        self._inputs, self._labels = (torch.from_numpy(part) for part in workload.batch())
        if {"eager": False, "channels-last": True}[mode] and self._inputs.ndim == 4:
            self._network.to(memory_format=torch.channels_last)
            self._inputs = self._inputs.to(memory_format=torch.channels_last)

        params, rate = self._network.parameters(), workload.learning_rate
        if workload.optimizer == "sgd":
            self._optimizer = torch.optim.SGD(params, rate, momentum=workload.momentum)
        else:
            self._optimizer = torch.optim.Adam(params, rate)
        self._loss: Any = None

    def step(self) -> None:
        self._optimizer.zero_grad()
        self._loss = nn.functional.cross_entropy(self._network(self._inputs), self._labels)
        self._loss.backward()
        self._optimizer.step()

    def finish(self) -> float:
        return self._loss.item()
