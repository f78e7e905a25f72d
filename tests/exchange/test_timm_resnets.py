"""ResNets from the Hugging Face hub, against timm on PyTorch."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from mxnet import nd
from mxnet.gluon.model_zoo import vision

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmark"))
from peers import python_of

TIMM = """
import sys, numpy, timm, torch
from safetensors.torch import load_file
name, weights, folder = sys.argv[1:]
net = timm.create_model(name).eval()
net.load_state_dict(load_file(weights))
with torch.no_grad():
    numpy.save(f"{folder}/logits.npy", net(torch.tensor(numpy.load(f"{folder}/images.npy"))))
"""
IMAGES = np.random.RandomState(0).randn(2, 3, 224, 224).astype(np.float32)


@pytest.mark.parametrize(
    ("depth", "model"),
    [
        (18, "timm/resnet18.a1_in1k"),
        (50, "timm/resnet50.a1_in1k"),
    ],
)
def test_the_logits_are_timms(depth, model, tmp_path):
    np.save(tmp_path / "images.npy", IMAGES)
    weights = hf_hub_download(model, "model.safetensors")
    command = [python_of("timm"), "-I", "-c", TIMM, f"resnet{depth}", weights, tmp_path]
    subprocess.run(command, check=True)
    expected = np.load(tmp_path / "logits.npy")

    net = vision.get_resnet(1, depth, pretrained=f"hf:{model}")
    for mode in ("imperative", "hybridized"):
        error = abs(net(nd.array(IMAGES)).asnumpy() - expected).max() / abs(expected).max()
        print(f"{model}, {mode}: {error:.1e} of the largest logit")
        assert error < 1e-4
        net.hybridize()
