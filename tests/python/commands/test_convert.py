"""`mxweave convert`."""

import importlib.util
import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
import quantizable
import torchvision_resnets as theirs
from command_line import status_of
from mxnet import gluon, nd, sym
from mxnet.gluon.model_zoo import vision

IMAGES = np.random.RandomState(0).rand(3, 3, 8, 8).astype(np.float32)
SHAPE = ("--input", "3,8,8")


@pytest.fixture
def convert(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        found = status_of("convert", *words)
        said = "".join(capsys.readouterr())
        assert found == status, said
        assert not list(tmp_path.glob(".convert-*"))
        return said

    return run


@pytest.fixture
def net(convert):
    nn = gluon.nn
    block = nn.HybridSequential()
    block.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.GlobalAvgPool2D(), nn.Dense(5))
    block.initialize(mx.init.Xavier())
    block.hybridize()
    block(nd.array(IMAGES))
    block.export("net", 3)
    return block


def assert_like(net, found, images=IMAGES):
    expected = net(nd.array(images)).asnumpy()
    assert_allclose(found, expected, rtol=0, atol=1e-5 * abs(expected).max())


def run_pair(symbol, params, images=IMAGES):
    return gluon.SymbolBlock.imports(symbol, "data", params)(nd.array(images)).asnumpy()


def run_onnx(path, images=IMAGES):
    return onnxruntime.InferenceSession(path).run(None, {"data": images})[0]


def dims_of(path):
    return {each.name: each.shape for each in onnxruntime.InferenceSession(path).get_inputs()}


def files():
    return {name: Path(name).read_bytes() for name in os.listdir() if os.path.isfile(name)}


def test_weights_go_through_every_format(convert):
    values = {"arg:w": IMAGES, "steps": np.array(3), "mask": np.array([True])}
    np.savez("a.npz", **values)
    assert "3 arrays, the same to the bit" in convert("a.npz", "b.params")
    convert("b.params", "c.safetensors")
    found = safetensors.numpy.load_file("c.safetensors")
    assert found.keys() == values.keys()
    for name, value in values.items():
        assert_array_equal(found[name], value, strict=True)


def test_lists_sparse_arrays_and_metadata(convert, tmp_path):
    arrays = [nd.array(np.eye(2)).tostype("csr"), nd.ones(2).astype("bfloat16")]
    nd.save("a.params", arrays)
    nd.save("b.safetensors", arrays, metadata={"by": "me"})
    convert("b.safetensors", "c.safetensors")
    assert nd.load_metadata("c.safetensors") == {"by": "me"}
    assert "no room for the metadata, which has by" in convert("c.safetensors", "d.params")
    assert files()["d.params"] == files()["a.params"]


def test_a_pair_keeps_its_epoch_and_graph(convert, net):
    said = convert("net", "new-symbol.json", "--params-format", "safetensors", *SHAPE)
    assert "agree to 0.0e+00" in said
    assert files()["new-symbol.json"] == files()["net-symbol.json"]
    assert_like(net, run_pair("new-symbol.json", "new-0003.safetensors"))
    convert("new", "alone.params")
    assert nd.load("alone.params").keys() == nd.load("net-0003.params").keys()
    assert_like(net, run_pair("net-symbol.json", "alone.params"))


def test_to_onnx_and_back(convert, net):
    said = convert("net", "net.onnx", *SHAPE, "--opset", 14)
    assert "of 2 sizes" in said and "under ONNX Runtime" in said
    assert [each.version for each in onnx.load("net.onnx").opset_import] == [14]
    assert dims_of("net.onnx") == {"data": ["batch", 3, 8, 8]}
    assert_like(net, run_onnx("net.onnx"))

    assert "under ONNX Runtime" in convert("net.onnx", "back")
    assert_like(net, run_pair("back-symbol.json", "back-0000.params"))
    convert("net.onnx", "back.safetensors")
    assert_like(net, run_pair("back-symbol.json", "back.safetensors"))
    convert("net.onnx", "newer.onnx", "--opset", 18)
    assert_like(net, run_onnx("newer.onnx"))


def test_fixed_and_dynamic_axes(convert, net):
    convert("net", "net.onnx", *SHAPE, "--batch-size", 3, "--dynamic", "data=2,3")
    assert dims_of("net.onnx") == {"data": [3, 3, "data_2", "data_3"]}
    assert_like(net, run_onnx("net.onnx", IMAGES[:, :, :5]), IMAGES[:, :, :5])
    assert "not checked, since the shape of data" in convert("net.onnx", "back")


def test_a_checkpoint_with_a_label_and_two_inputs(convert):
    layer = sym.FullyConnected(sym.var("a") * sym.var("b"), num_hidden=2, flatten=False, name="fc")
    weights = {"fc_weight": nd.array([[1, 2], [3, -4]]), "fc_bias": nd.ones(2)}
    weights["softmax_label"] = nd.zeros(7)
    mx.model.save_checkpoint("two", 0, sym.SoftmaxOutput(layer.sum(1), name="softmax"), weights, {})
    assert "--input a=SHAPE" in convert("two", "two.onnx", status=1)
    said = convert("two", "two.onnx", "--input", "a=5,2", "--input", "b=5,2", "--dynamic", 1)
    assert "of 2 sizes" in said
    assert dims_of("two.onnx") == {"a": ["batch", "size_1", 2], "b": ["batch", "size_1", 2]}


def test_without_onnx_runtime_the_importer_checks(convert, net, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda n: (n != "onnxruntime" and find(n)) or None
    )
    assert "since ONNX Runtime is not installed" in convert("net", "net.onnx", *SHAPE)


def test_an_eight_bit_model_is_checked_as_closely_as_rounding_allows(convert, monkeypatch):
    small = quantizable.model_of(quantizable.residual).quantized(quantizable.inputs())
    mx.model.save_checkpoint("int8", 0, *small)
    words = ("int8", "int8.onnx", "--input", "8,6,6")
    assert "of their root mean square, under ONNX Runtime" in convert(*words)
    export = mx.onnx.export_model

    def export_wrongly(symbol, params, *others, **options):
        export(symbol, params | {"b_weight": -params["b_weight"]}, *others, **options)

    monkeypatch.setattr(mx.onnx, "export_model", export_wrongly)
    assert "the result differs by" in convert(*words, status=1)


def test_a_result_that_differs_is_not_written(convert, net, monkeypatch, tmp_path):
    export = mx.onnx.export_model

    def export_wrongly(symbol, params, *others, **options):
        export(symbol, {name: 2 * value for name, value in params.items()}, *others, **options)

    monkeypatch.setattr(mx.onnx, "export_model", export_wrongly)
    (tmp_path / "net.onnx").write_text("older")
    assert "the result differs by" in convert("net", "net.onnx", *SHAPE, status=1)
    assert files()["net.onnx"] == b"older"
    assert "checked" not in convert("net", "net.onnx", *SHAPE, "--no-check")
    assert dims_of("net.onnx")


def test_a_model_that_draws_random_numbers_is_not_checked(convert):
    sym.Dropout(sym.var("data"), mode="always").save("noisy-symbol.json")
    assert "draws random numbers" in convert("noisy", "copy", *SHAPE)


def test_a_network_of_the_zoo(convert, monkeypatch):
    monkeypatch.setitem(vision.resnet.resnet_spec, 50, ("bottle_neck", [1, 1], [8, 8, 16]))
    net = vision.resnet50_v1(classes=3, stride_in_3x3=True)
    net.initialize(mx.init.Xavier())
    net(nd.array(IMAGES))
    net.save_parameters("mine.params")
    convert("resnet50_v1", "same.safetensors", "--params", "mine.params")
    assert list(nd.load("same.safetensors")) == list(nd.load("mine.params"))
    convert("resnet50_v1", "pair", "--params", "same.safetensors", *SHAPE)
    assert_like(net, run_pair("pair-symbol.json", "pair-0000.params"))
    convert("resnet50_v1", "zoo.onnx", "--params", "pair-0000.params", *SHAPE)
    assert_like(net, run_onnx("zoo.onnx"))


def test_a_network_of_the_zoo_with_pytorchs_weights(convert, monkeypatch):
    monkeypatch.setitem(vision.resnet.resnet_spec, 18, ("basic_block", [2] * 4, theirs.CHANNELS))
    weights, logits = theirs.made(18)
    theirs.publish(Path("hub"), weights)
    for source in ("hub", "hub/model.safetensors"):
        convert("resnet18_v1", "pair", "--params", source, *SHAPE)
        found = run_pair("pair-symbol.json", "pair-0000.params", theirs.IMAGES)
        assert_allclose(found, logits, rtol=0, atol=1e-5 * abs(logits).max())
        said = convert("resnet18_v1", "hub/model.safetensors", "--params", source, status=1)
        assert "is part of the input" in said


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("net net", 1, "net-0003.params is part of the input"),
        ("net ./net --params-format safetensors", 1, "net-symbol.json is part of the input"),
        ("net-0003.params link.params", 1, "link.params is part of the input"),
        ("net-symbol.json net-0003.params", 1, "is part of the input"),
        ("net-0003.params a.npz", 2, "cannot write a.npz"),
        ("net .", 2, "OUTPUT is a folder"),
        ("net lost/a.onnx", 1, "there is no folder lost"),
        ("lost.params a.safetensors", 1, "lost.params is not a file"),
        ("net a.params --opset 13", 2, "--opset does not apply to a file of weights"),
        ("net a.onnx --opset 3", 1, "--opset is 3; expected 13"),
        ("net a.onnx --dynamic 4", 2, "data has no axis 4"),
        ("net a.onnx --dynamic x=1", 2, "there is no input 'x'"),
        ("net a.onnx --dynamic 0 --batch-size 2", 2, "fixes the axis 0"),
    ],
)
def test_refusals_change_nothing(convert, net, words, status, message):
    os.symlink("net-0003.params", "link.params")
    before = files()
    assert message in convert(*words.split(), status=status)
    assert files() == before
