"""Trained networks in 8 bits, beside their float32 originals. With -s, it prints the figures."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from conftest import real_files, reference  # noqa: F401
from mxnet import gluon, nd
from mxnet.contrib import quantization
from mxnet.gluon.model_zoo import vision
from quantizable import error_of

TRAINER = Path(__file__).parents[2] / "example" / "train_fashion_mnist.py"
FASHION = "/usr/share/datasets/fashion-mnist"

ACCURACIES = """
import json
from mxnet import gluon

def batches(train):
    images = gluon.data.vision.FashionMNIST("{data}", train)
    tensors = images.transform_first(gluon.data.vision.transforms.ToTensor())
    return gluon.data.DataLoader(tensors, 250)

def accuracy(network):
    metric = mx.metric.Accuracy()
    for images, labels in batches(train=False):
        metric.update([labels], [network(images)])
    assert metric.num_inst == 10000
    return metric.get()[1]

network = gluon.SymbolBlock.imports("{prefix}-symbol.json", "data", "{prefix}-0000.params")
found = dict(float32=accuracy(network))
for mode in ("naive", "entropy"):
    options = dict(calib_mode=mode, calib_data=batches(train=True), num_calib_examples=500)
    found[mode] = accuracy(mx.contrib.quantization.quantize_net(network, **options))
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def convnet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("convnet")
    subprocess.run([sys.executable, TRAINER, "--output", folder], check=True, capture_output=True)
    return folder / "convnet"


@pytest.mark.parametrize("instructions", ["DEFAULT", "AVX2"])
def test_the_convnet_loses_under_half_a_point(convnet, instructions):
    script = ACCURACIES.format(data=FASHION, prefix=convnet)
    found = json.loads(output_of(script, ONEDNN_MAX_CPU_ISA=instructions))
    print(instructions, found)
    assert found["float32"] > 0.9
    assert min(found["naive"], found["entropy"]) > found["float32"] - 0.005


def pictures(count, side, train):
    """Clothes in colour, normalized as ImageNet's images are."""
    grey = gluon.data.vision.FashionMNIST(FASHION, train)[:count][0].astype("float32") / 255
    tints = np.random.default_rng(0).uniform(0.4, 1, (count, 3, 1, 1))
    large = nd.contrib.BilinearResize2D(grey.transpose((0, 3, 1, 2)), height=side, width=side)
    return (large * nd.array(tints) - 0.45) / 0.225


@pytest.fixture
def in_mxnet(reference, tmp_path):  # noqa: F811
    """Runs a network in MXNet 1.9.1. With samples, MXNet first quantizes it on them itself."""

    def run(network, images, samples=None):
        network.export(tmp_path / "net")
        source = """
        net = mx.gluon.SymbolBlock.imports(prefix + "-symbol.json", "data", prefix + "-0000.params")
        if samples is not None:
            data = mx.io.NDArrayIter(samples, batch_size=len(samples))
            net = mx.contrib.quantization.quantize_net_v2(net, calib_data=data, calib_mode="naive")
        result = net(mx.nd.array(images)).asnumpy()
        """
        samples = None if samples is None else samples.asnumpy()
        prefix = str(tmp_path / "net")
        return reference(source, prefix=prefix, images=images.asnumpy(), samples=samples)

    return run


def centred(logits):
    """Softmax ignores what all classes share, which is most of the norm of timm's logits."""
    return logits - logits.mean(axis=1, keepdims=True)


def check_trained(network, side, count, in_mxnet):
    samples, images = (pictures(count, side, train) for train in (True, False))
    network.hybridize()
    exact = network(images).asnumpy()
    mxnets_error = error_of([centred(in_mxnet(network, images, samples))], [centred(exact)])
    for mode in ("naive", "entropy"):
        quantized = quantization.quantize_net(network, calib_data=[samples], calib_mode=mode)
        found = quantized(images).asnumpy()
        error = error_of([centred(found)], [centred(exact)])
        gain = np.vdot(found, exact) / np.vdot(exact, exact)
        print(mode, f"error {error:.3f} (MXNet's {mxnets_error:.3f}), gain {gain:.3f}")
        assert error < 1.05 * mxnets_error
        # Rounding is unbiased, whereas a miscounted level would compound from layer to layer.
        assert abs(gain - 1) < 0.02


def test_a_cifar_resnet_keeps_its_outputs(real_files, in_mxnet):  # noqa: F811
    prefix = real_files / "cifar-resnet20-v1" / "cifar_resnet20_v1"
    network = gluon.SymbolBlock.imports(f"{prefix}-symbol.json", "data", f"{prefix}-0000.params")
    check_trained(network, 32, 256, in_mxnet)


def test_an_imagenet_resnet_keeps_its_outputs(in_mxnet):
    check_trained(vision.resnet18_v1(pretrained="hf:timm/resnet18.a1_in1k"), 224, 32, in_mxnet)


@pytest.mark.parametrize(
    ("name", "side", "conversions"),
    [
        ("resnet50_v1", 64, 0),
        ("resnet18_v2", 64, 1),  # Its first shortcut goes from uint8 to int8.
        ("resnet50_v2", 64, 0),
        ("mobilenet0.25", 64, 0),
        ("mobilenetv2_0.5", 64, 0),
        ("densenet121", 224, 0),
        ("inceptionv3", 299, 0),
        ("squeezenet1.1", 224, 0),
        ("alexnet", 64, 0),
        ("vgg11_bn", 32, 0),
    ],
)
def test_the_zoo_stays_in_8_bits_and_runs_in_mxnet(name, side, conversions, in_mxnet):
    mx.random.seed(0)
    network = vision.get_model(name, classes=50)
    network.initialize(mx.init.Xavier("gaussian", "in", 2))
    network.hybridize()
    images = pictures(2, side, train=False)
    quantized = quantization.quantize_net(network, calib_data=[images], calib_mode="naive")
    assert quantized(mx.sym.var("data")).tojson().count('"_contrib_quantize_v2"') == 1 + conversions
    exact = [network(images).asnumpy()]
    here, there, mxnets = (
        error_of([output], exact)
        for output in (
            quantized(images).asnumpy(),
            in_mxnet(quantized, images),
            in_mxnet(network, images, images),
        )
    )
    print(name, f"error {here:.3f}, in MXNet {there:.3f}, of MXNet's own {mxnets:.3f}")
    # Some networks of random weights magnify any rounding, and MXNet's own result shows how much.
    assert max(here, there) < max(0.06, min(0.2, 1.2 * mxnets))
