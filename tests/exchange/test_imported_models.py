"""Whole ONNX models from other frameworks, against ONNX Runtime and PyTorch."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

import mxnet as mx

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmark"))
from peers import python_of


def run(net, inputs):
    return net(*(mx.nd.array(x, dtype=x.dtype) for x in inputs)).asnumpy()


def assert_agrees(label, actual, expected):
    assert actual.shape == expected.shape
    error = abs(actual - expected).max() / abs(expected).max()
    print(f"{label} {actual.shape}: {error:.1e} of the largest value")
    assert error < 1e-4


def test_minilm_gives_onnx_runtimes_embeddings():
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    net = mx.onnx.import_to_gluon(path, mx.cpu())
    session = onnxruntime.InferenceSession(path)
    random = np.random.RandomState(0)
    for batch, length in [(1, 1), (1, 9), (3, 17), (8, 64), (2, 512)]:
        mask = np.arange(length) < random.randint(1, length + 1, (batch, 1))
        feed = {
            "input_ids": random.randint(1000, 30000, (batch, length)) * mask,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": random.randint(2, size=(batch, length)),
        }
        assert_agrees("MiniLM", run(net, feed.values()), session.run(None, feed)[0])


def test_a_piper_voice_gives_onnx_runtimes_sound():
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    path = hf_hub_download("rhasspy/piper-voices", voice)
    net = mx.onnx.import_to_gluon(path, mx.cpu())
    session = onnxruntime.InferenceSession(path)
    random = np.random.RandomState(0)
    for length in (3, 20):
        feed = {
            "input": random.randint(1, 100, (1, length)),
            "input_lengths": np.array([length]),
            "scales": np.float32([0, 1, 0]),  # The first and the last are those of the noise.
        }
        assert_agrees("piper", run(net, feed.values()), session.run(None, feed)[0])


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
@pytest.mark.parametrize("network", ["resnet", "mobilenet", "lstm", "encoder", "decoder"])
def test_pytorchs_exports_give_its_results(network, exporter, tmp_path):
    script = Path(__file__).with_name("pytorch_exports.py")
    subprocess.run([python_of("pytorch"), "-I", script, network, exporter, tmp_path], check=True)
    net = mx.onnx.import_to_gluon(tmp_path / "model.onnx", mx.cpu())
    samples = sorted(tmp_path.glob("sample*.npz"))
    assert len(samples) == 3
    for sample in samples:
        *inputs, expected = np.load(sample).values()
        assert_agrees(f"{network} from {exporter}", run(net, inputs), expected)
