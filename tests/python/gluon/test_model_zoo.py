import hashlib
import io
import os
import zipfile

import numpy as np
import pytest

import mxnet as mx
from mxnet.gluon.model_zoo import model_store, vision
from side_by_side import assert_agrees, program, run_here

NAMES = sorted(model_store._model_sha1)
# The smallest of each family, and the smallest images that it takes.
SMALLEST = {
    "vision.AlexNet(10)": 63,
    "vision.DenseNet(8, 4, [2, 2], dropout=0.5, classes=10)": 56,
    "vision.Inception3(10)": 299,
    "vision.mobilenet0_25(classes=10)": 32,
    "vision.mobilenet_v2_0_25(classes=10)": 32,
    "vision.ResNetV1(vision.BasicBlockV1, [2, 1], [8, 8, 16], thumbnail=True)": 8,
    "vision.ResNetV1(vision.BottleneckV1, [2, 1], [8, 16, 32])": 32,
    "vision.ResNetV2(vision.BasicBlockV2, [2, 1], [8, 8, 16])": 32,
    "vision.ResNetV2(vision.BottleneckV2, [2, 1], [8, 16, 32], thumbnail=True)": 8,
    "vision.squeezenet1_1(classes=10)": 224,
    "vision.VGG([1, 2], [4, 8], 10, batch_norm=True)": 8,
}
if os.environ.get("MXWEAVE_WHOLE_ZOO"):
    SMALLEST |= {f"vision.get_model({n!r})": 299 if "inception" in n else 224 for n in NAMES}


def test_the_checksums_are_mxnets(reference):
    assert reference("result = mx.gluon.model_zoo.model_store._model_sha1") == (
        model_store._model_sha1
    )


@pytest.mark.parametrize("name", NAMES)
def test_parameters_have_mxnets_names_shapes_and_initializers(reference, name):
    source = """
        net = gluon.model_zoo.vision.get_model(name)
        paths = {p.name: path for path, p in net._collect_params_with_prefix().items()}
        result = repr([
            (key, paths[key], p.shape[0], p.grad_req, getattr(p.init, "_kwargs", p.init))
            for key, p in net.collect_params().items()
        ]).split("), (")
    """
    assert_agrees(reference, source, name=name)


@pytest.mark.parametrize(("network", "size"), SMALLEST.items())
def test_given_its_weights_a_network_computes_what_mxnets_does(reference, tmp_path, network, size):
    setup = f"""
        from mxnet.gluon.model_zoo import vision
        net, x = {network}, uniform(1, 3, {size}, {size})
        net.hybridize()
    """
    # Weights of this scale carry the input through to the scores, however deep the network.
    ours = """
        net.initialize(mx.init.Xavier("uniform", "in", 5), force_reinit=True)
        net(x)
        for param in net.collect_params(".*(bias|beta|mean)").values():
            param.set_data(uniform(*param.shape) / 10)
        for param in net.collect_params(".*(gamma|var)").values():
            param.set_data(uniform(*param.shape, low=0.8, high=1.2))
        net.save_parameters(path)
    """
    compute = """
        nodes = net(mx.sym.var("data")).get_internals().list_outputs()
        result = nodes, net(x).asnumpy(), net(-x).asnumpy()
    """
    path = str(tmp_path / "weights")
    nodes, *scores = run_here(setup + ours + compute, path=path)
    load = "\n        net.load_parameters(path)"
    their_nodes, *expected = reference(program(setup + load + compute), path=path)
    os.remove(path)
    assert nodes == their_nodes
    scale = np.abs(expected).max()
    assert np.abs(expected[0] - expected[1]).max() > 1e-3 * scale, "the image does not matter"
    print(f"error {np.abs(np.subtract(scores, expected)).max() / scale:.2e} {network}")
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-4 * scale)


def test_each_shorthand_makes_the_network_of_its_name():
    def layers(net):
        return list(net._collect_params_with_prefix()), net.features[-1].__class__, repr(net)[:2000]

    for name in ("densenet121", "inceptionv3", "mobilenetv2_0.5", "resnet18_v2", "vgg13_bn"):
        shorthand = getattr(
            vision, name.replace(".", "_").replace("nv", "n_v").replace("tv", "t_v")
        )
        assert layers(shorthand()) == layers(vision.get_model(name.upper()))


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: vision.get_model("lenet"), ValueError, "'lenet'.*alexnet"),
        (lambda: vision.get_resnet(3, 18), AssertionError, r"version .*\[1, 2\], got 3"),
        (lambda: vision.get_vgg(12), KeyError, "num_layers .* got 12"),
        (lambda: vision.VGG([1], [8, 8]), AssertionError, "one length"),
        (lambda: vision.ResNetV1(vision.BasicBlockV1, [1], [8]), AssertionError, "longer by one"),
        (lambda: vision.get_mobilenet(0.3, pretrained=True), ValueError, "'mobilenet0.3'"),
    ],
)
def test_an_unknown_variant_is_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


class Published:
    """Small weights that stand in for those of mobilenet0.25, on a mirror."""

    def __init__(self, folder):
        self.net = vision.mobilenet0_25(classes=3)
        self.net.initialize()
        self.net(mx.nd.ones((1, 3, 32, 32)))
        self.net.save_parameters(folder / "made")
        self.content = (folder / "made").read_bytes()
        self.sha1 = hashlib.sha1(self.content).hexdigest()
        self.stem = f"mobilenet0.25-{self.sha1[:8]}"
        self.root = folder / "models"
        self.path = self.root / f"{self.stem}.params"

    def reply(self, content=None, member=None):
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as files:
            files.writestr(member or self.path.name, content or self.content)
        return 200, len(archive.getvalue()), archive.getvalue()


@pytest.fixture
def published(server, tmp_path, monkeypatch):
    weights = Published(tmp_path)
    monkeypatch.setenv("MXNET_GLUON_REPO", server.url)
    monkeypatch.setitem(model_store._model_sha1, "mobilenet0.25", weights.sha1)
    return weights


def test_pretrained_weights_are_downloaded_once(server, published):
    server.replies = [published.reply()]
    for _ in range(2):
        net = vision.mobilenet0_25(pretrained=True, ctx=mx.cpu(1), root=published.root, classes=3)
        assert net.output.weight.list_ctx() == [mx.cpu(1)]
        np.testing.assert_array_equal(
            net.output.weight.data().asnumpy(), published.net.output.weight.data().asnumpy()
        )
    assert server.paths == [f"/gluon/models/{published.stem}.zip"]
    assert list(published.root.iterdir()) == [published.path]

    (published.root / "notes.txt").touch()
    model_store.purge(published.root)
    assert [path.name for path in published.root.iterdir()] == ["notes.txt"]


def test_without_a_server_the_error_says_what_to_do(server, published):
    server.replies = [(403, 0, b"")]
    advice = r"put the file at .*resnet50_v1-0aee57f9\.params.*MXNET_GLUON_REPO.*hf:timm/resnet50\."
    with pytest.raises(OSError, match=advice):
        vision.resnet50_v1(pretrained=True, root=published.root)


def test_a_file_in_the_users_folder_needs_no_server(server, published):
    published.root.mkdir()
    published.path.write_bytes(published.content)
    net = vision.mobilenet0_25(pretrained="yes", root=published.root, classes=3)
    assert (net.output.bias.data().shape, server.paths) == ((3,), [])


def test_mxnet_asks_for_the_same_address_and_keeps_the_same_file(server, published, reference):
    source = """
        import os
        from unittest import mock
        store = mx.gluon.model_zoo.model_store
        with mock.patch.dict(os.environ, MXNET_GLUON_REPO=url, no_proxy="127.0.0.1"):
            with mock.patch.dict(store._model_sha1, {"mobilenet0.25": sha1}):
                result = store.get_model_file("mobilenet0.25", root)
    """
    server.replies = [published.reply()]
    theirs = reference(source, url=server.url, sha1=published.sha1, root=str(published.root))
    assert model_store.get_model_file("mobilenet0.25", published.root) == theirs
    assert server.paths == [f"/gluon/models/{published.stem}.zip"]


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        (lambda weights: weights.reply(content=b"other"), ValueError, "SHA-1"),
        (lambda weights: weights.reply(member="other"), ValueError, "no such file"),
        (lambda weights: (200, 6, b"<html>"), ValueError, "not a zip file"),
        (lambda weights: (404, 0, b""), OSError, "404.*put the file at"),
    ],
)
def test_a_damaged_file_is_replaced_only_by_a_sound_one(server, published, reply, kind, message):
    published.root.mkdir()
    published.path.write_bytes(b"cut")
    server.replies = [reply(published), published.reply()]
    with pytest.warns(UserWarning, match="checksum"), pytest.raises(kind, match=message):
        model_store.get_model_file("mobilenet0.25", published.root)
    assert [path.read_bytes() for path in published.root.iterdir()] == [b"cut"]
    with pytest.warns(UserWarning, match="checksum"):
        model_store.get_model_file("mobilenet0.25", published.root)
    assert published.path.read_bytes() == published.content
