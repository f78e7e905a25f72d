"""Run by PyTorch's interpreter: `pytorch_exports.py NETWORK EXPORTER FOLDER`.

Writes model.onnx with dynamic axes, and sample0.npz and so on with inputs and PyTorch's outputs.
"""

import sys

import numpy as np
import torch
import torchvision
from torch import nn


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(50, 12)
        self.lstm = nn.LSTM(12, 16, num_layers=2, bidirectional=True, batch_first=True)
        self.dense = nn.Linear(32, 5)

    def forward(self, words):
        return self.dense(self.lstm(self.embedding(words))[0])


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        layer = nn.TransformerEncoderLayer(64, 4, 128, activation="gelu", batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    def forward(self, tokens, is_padding):
        return self.encoder(tokens, src_key_padding_mask=is_padding)


class Decoder(nn.Module):
    """Causal attention with learnt positions, as language models write it."""

    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(50, 64), nn.Embedding(32, 64)
        self.norm, self.qkv, self.out = nn.LayerNorm(64), nn.Linear(64, 192), nn.Linear(64, 50)

    def forward(self, words):
        batch, length = words.shape
        x = self.words(words) + self.places(torch.arange(length))
        parts = self.qkv(self.norm(x)).chunk(3, -1)
        q, k, v = (part.view(batch, length, 2, 32).transpose(1, 2) for part in parts)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.out(nn.functional.gelu(x + mixed.transpose(1, 2).reshape(batch, length, -1)))


def images(batch, length):
    return (torch.randn(batch, 3, 64 + 5 * length, 96),)


def words(batch, length):
    return (torch.randint(50, (batch, length)),)


def padded_tokens(batch, length):
    is_padding = torch.arange(length) >= torch.randint(1, length + 1, (batch, 1))
    return torch.randn(batch, length, 64), is_padding


# How to make each network and its inputs, and which axis varies beside the first.
NETWORKS = {
    "resnet": (torchvision.models.resnet18, images, 2),
    "mobilenet": (torchvision.models.mobilenet_v3_small, images, 2),
    "lstm": (Tagger, words, 1),
    "decoder": (Decoder, words, 1),
    "encoder": (Encoder, padded_tokens, 1),
}


def main(name, exporter, folder):
    torch.manual_seed(0)
    make_network, make_inputs, axis = NETWORKS[name]
    network, example = make_network(), make_inputs(2, 7)
    # With their initial statistics, the normalizations would let the signal die away.
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
    network(*make_inputs(8, 7))
    network.eval()
    names = [f"input{index}" for index in range(len(example))]
    if exporter == "dynamo":
        dynamic = {0: torch.export.Dim.DYNAMIC, axis: torch.export.Dim.DYNAMIC}
        options = {"dynamo": True, "dynamic_shapes": [dynamic] * len(example)}
    else:
        axes = {name: {0: "batch", axis: "length"} for name in names}
        options = {"dynamo": False, "dynamic_axes": axes, "opset_version": 17}
    torch.onnx.export(network, example, f"{folder}/model.onnx", input_names=names, **options)
    # This exporter writes the example's length into MultiheadAttention's reshapes.
    keeps_length = (name, exporter) == ("encoder", "torchscript")
    for index, (batch, length) in enumerate([(2, 7), (1, 3), (3, 20)]):
        inputs = make_inputs(batch, 7 if keeps_length else length)
        arrays = [tensor.detach().numpy() for tensor in (*inputs, network(*inputs))]
        np.savez(f"{folder}/sample{index}.npz", *arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])
