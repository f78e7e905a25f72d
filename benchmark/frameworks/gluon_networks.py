"""The networks in Gluon, with nothing that MXNet 1.9.1 lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mxnet as mx
import workloads
from mxnet import gluon
from mxnet.gluon import nn
from mxnet.gluon.model_zoo import vision
from workloads import BERT_HEADS, BERT_HIDDEN, BERT_LAYERS, BERT_UNITS, LSTM_LAYERS, LSTM_UNITS

_LAYERS: dict[str, Callable[..., gluon.HybridBlock]] = {
    "conv": lambda inputs, outputs: nn.Conv2D(outputs, 3, padding=1, in_channels=inputs),
    "dense": lambda inputs, outputs: nn.Dense(outputs, in_units=inputs),
    "batch_norm": lambda channels: nn.BatchNorm(in_channels=channels),
    "relu": lambda: nn.Activation("relu"),
    "max_pool": lambda: nn.MaxPool2D(2),
    "flatten": nn.Flatten,
}


class EncoderLayer(gluon.HybridBlock):
    """A layer of BERT, for inputs of (tokens, batch, units)."""

    def __init__(self) -> None:
        super().__init__()
        with self.name_scope():
            self.qkv = nn.Dense(3 * BERT_UNITS, flatten=False)
            self.project = nn.Dense(BERT_UNITS, flatten=False)
            self.attention_norm = nn.LayerNorm()
            self.expand = nn.Dense(BERT_HIDDEN, flatten=False)
            self.gelu = nn.GELU()
            self.contract = nn.Dense(BERT_UNITS, flatten=False)
            self.output_norm = nn.LayerNorm()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        qkv = self.qkv(x)
        attention = F.softmax(F.contrib.interleaved_matmul_selfatt_qk(qkv, heads=BERT_HEADS))
        context = F.contrib.interleaved_matmul_selfatt_valatt(qkv, attention, heads=BERT_HEADS)
        x = self.attention_norm(x + self.project(context))
        return self.output_norm(x + self.contract(self.gelu(self.expand(x))))


def _architecture(name: str) -> Any:
    if name == "lstm":
        return gluon.rnn.LSTM(LSTM_UNITS, LSTM_LAYERS, input_size=LSTM_UNITS)
    network = nn.HybridSequential()
    if name == "bert":
        network.add(*(EncoderLayer() for _ in range(BERT_LAYERS)))
    elif name in workloads.SEQUENTIAL:
        network.add(*(_LAYERS[kind](*sizes) for kind, *sizes in workloads.SEQUENTIAL[name]))
    else:
        return vision.get_model(name)
    return network


def parameter(position: int, name: str, shape: workloads.Shape) -> Any:
    if name.endswith(("gamma", "var")):
        return mx.nd.array(workloads.parameter(position, "scale", shape))
    role: workloads.Role = "weight" if len(shape) > 1 else "shift"
    return mx.nd.array(workloads.parameter(position, role, shape))


def build(name: str, inputs: Any) -> Any:
    """Returns the network with its weights, not yet run."""
    network = _architecture(name)
    if name != "lstm":
        network.infer_shape(inputs)
    for position, (key, value) in enumerate(network.collect_params().items()):
        value.initialize(mx.init.Zero())
        value.set_data(parameter(position, key, value.shape))
    return network
