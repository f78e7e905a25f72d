"""The networks in PyTorch: the Gluon ones layer for layer, with parameters in the same order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

import workloads
from workloads import BERT_HEADS, BERT_HIDDEN, BERT_LAYERS, BERT_UNITS, LSTM_LAYERS, LSTM_UNITS

# Without PyTorch installed, the type checker knows nothing of this class.
Module: Any = nn.Module

_LAYERS: dict[str, Callable[..., Any]] = {
    "conv": lambda inputs, outputs: nn.Conv2d(inputs, outputs, 3, padding=1),
    "dense": nn.Linear,
    "batch_norm": nn.BatchNorm2d,
    "relu": lambda: nn.ReLU(inplace=True),
    "max_pool": lambda: nn.MaxPool2d(2),
    "flatten": nn.Flatten,
}


class Residual(Module):  # type: ignore[misc]
    def __init__(self, body: list[Any], shortcut: list[Any]) -> None:
        super().__init__()
        self.body = nn.Sequential(*body)
        self.shortcut = nn.Sequential(*shortcut)

    def forward(self, x: Any) -> Any:
        return self.body(x).add_(self.shortcut(x))


class EncoderLayer(Module):  # type: ignore[misc]
    """A layer of BERT, for inputs of (tokens, batch, units)."""

    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Linear(BERT_UNITS, 3 * BERT_UNITS)
        self.project = nn.Linear(BERT_UNITS, BERT_UNITS)
        self.attention_norm = nn.LayerNorm(BERT_UNITS)
        self.expand = nn.Linear(BERT_UNITS, BERT_HIDDEN)
        self.contract = nn.Linear(BERT_HIDDEN, BERT_UNITS)
        self.output_norm = nn.LayerNorm(BERT_UNITS)

    def forward(self, x: Any) -> Any:
        tokens, batch, _ = x.shape
        qkv = self.qkv(x).view(tokens, batch, BERT_HEADS, 3, -1).permute(3, 1, 2, 0, 4)
        context = nn.functional.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2])
        x = self.attention_norm(x + self.project(context.permute(2, 0, 1, 3).flatten(2)))
        return self.output_norm(x + self.contract(nn.functional.gelu(self.expand(x))))


def _normalized(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, bias: bool = False
) -> list[Any]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=bias)
    return [convolution, nn.BatchNorm2d(outputs)]


def _basic(inputs: int, outputs: int, stride: int) -> list[Any]:
    first = _normalized(inputs, outputs, 3, stride)
    return [*first, nn.ReLU(inplace=True), *_normalized(outputs, outputs, 3)]


def _bottleneck(inputs: int, outputs: int, stride: int) -> list[Any]:
    """As in the paper and in Gluon, the stride is the first convolution's."""
    narrow = outputs // 4
    return [
        *(*_normalized(inputs, narrow, 1, stride, bias=True), nn.ReLU(inplace=True)),
        *(*_normalized(narrow, narrow, 3), nn.ReLU(inplace=True)),
        *_normalized(narrow, outputs, 1, bias=True),
    ]


def _resnet(body: Callable[..., list[Any]], counts: tuple[int, ...], first_width: int) -> Any:
    layers = [*_normalized(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for stage, count in enumerate(counts):
        width = first_width << stage
        for stride in [2 if stage else 1] + [1] * (count - 1):
            shortcut = [] if width == channels else _normalized(channels, width, 1, stride)
            layers += [Residual(body(channels, width, stride), shortcut), nn.ReLU(inplace=True)]
            channels = width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))


def _mobilenet_v2() -> Any:
    layers = [*_normalized(3, 32, 3, 2), nn.ReLU6(inplace=True)]
    channels = 32
    stages = (16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for stage, (width, count, first_stride) in enumerate(stages):
        for stride in [first_stride] + [1] * (count - 1):
            wide = channels * (6 if stage else 1)
            body = [*_normalized(channels, wide, 1), nn.ReLU6(inplace=True)]
            body += [*_normalized(wide, wide, 3, stride, groups=wide), nn.ReLU6(inplace=True)]
            body += _normalized(wide, width, 1)
            layers += [Residual(body, [])] if stride == 1 and width == channels else body
            channels = width
    layers += [*_normalized(channels, 1280, 1), nn.ReLU6(inplace=True), nn.AdaptiveAvgPool2d(1)]
    return nn.Sequential(*layers, nn.Conv2d(1280, 1000, 1, bias=False), nn.Flatten())


_ARCHITECTURES: dict[str, Callable[[], Any]] = {
    "resnet18_v1": lambda: _resnet(_basic, (2, 2, 2, 2), 64),
    "resnet50_v1": lambda: _resnet(_bottleneck, (3, 4, 6, 3), 256),
    "mobilenetv2_1.0": _mobilenet_v2,
    "bert": lambda: nn.Sequential(*(EncoderLayer() for _ in range(BERT_LAYERS))),
    "lstm": lambda: nn.LSTM(LSTM_UNITS, LSTM_UNITS, LSTM_LAYERS),
}


def build(name: str) -> Any:
    """Returns the network with its weights."""
    if layers := workloads.SEQUENTIAL.get(name):
        network = nn.Sequential(*(_LAYERS[kind](*sizes) for kind, *sizes in layers))
    else:
        network = _ARCHITECTURES[name]()
    state = [item for item in network.state_dict().items() if item[1].is_floating_point()]
    for position, (key, value) in enumerate(state):
        role: workloads.Role = "scale" if key.endswith(("weight", "var")) else "shift"
        role = "weight" if value.ndim > 1 else role
        value.copy_(torch.from_numpy(workloads.parameter(position, role, tuple(value.shape))))
    return network
