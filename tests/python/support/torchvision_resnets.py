"""Narrow ResNets, as PyTorch defines them and the Hugging Face hub keeps them."""

import functools
import json

import numpy as np
from safetensors.numpy import save_file

from mxnet import nd

CHANNELS = [8, 8, 16, 24, 32]
IMAGES = np.random.RandomState(0).randn(2, 3, 40, 40).astype(np.float32)


@functools.cache
def made(depth):
    """Random weights in torchvision's naming, and the logits that its definition gives them."""
    random, weights = np.random.RandomState(depth), {}

    def draw(name, *shape, mean=0.0, spread=0.1):
        weights[name] = (mean + spread * random.uniform(-1, 1, shape)).astype(np.float32)
        return nd.array(weights[name])

    def layer(x, conv, norm, channels, kernel, stride=1):
        shape = (channels, x.shape[1], kernel, kernel)
        weight = draw(f"{conv}.weight", *shape, spread=1.7 / kernel / x.shape[1] ** 0.5)
        sizes = {"kernel": shape[2:], "stride": (stride,) * 2, "pad": (kernel // 2,) * 2}
        x = nd.Convolution(x, weight, no_bias=True, num_filter=channels, **sizes)
        means = {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}
        stats = [draw(f"{norm}.{field}", channels, mean=mean) for field, mean in means.items()]
        weights[f"{norm}.num_batches_tracked"] = np.array(7)
        return nd.BatchNorm(x, *stats, eps=1e-5, fix_gamma=False)

    x = layer(nd.array(IMAGES), "conv1", "bn1", 8, 7, 2).relu()
    x = nd.Pooling(x, kernel=(3, 3), stride=(2, 2), pad=(1, 1))
    for stage, count in enumerate([2, 2, 2, 2] if depth == 18 else [3, 4, 6, 3], 1):
        for index in range(count):
            unit, wide, y = f"layer{stage}.{index}", CHANNELS[stage], x
            stride = 2 if stage > 1 and index == 0 else 1
            bottleneck = [(wide // 4, 1), (wide // 4, 3, stride), (wide, 1)]
            steps = [(wide, 3, stride), (wide, 3)] if depth == 18 else bottleneck
            for i, step in enumerate(steps, 1):
                y = layer(y.relu(), f"{unit}.conv{i}", f"{unit}.bn{i}", *step)
            if stride == 2:
                x = layer(x, f"{unit}.downsample.0", f"{unit}.downsample.1", wide, 1, 2)
            x = (x + y).relu()
    logits = nd.dot(x.mean((2, 3)), draw("fc.weight", 5, 32).T) + draw("fc.bias", 5)
    return weights, logits.asnumpy()


def publish(folder, weights, **config):
    folder.mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    return folder
