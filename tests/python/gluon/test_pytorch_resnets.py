"""`pretrained` with PyTorch's weights, on narrow networks. tests/exchange has the real ones."""

import functools
import http.server
import sys
import threading

import huggingface_hub
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import save_file

import mxnet as mx
from mxnet import nd
from mxnet.gluon.model_zoo import vision
from torchvision_resnets import CHANNELS, IMAGES, made, publish


@pytest.fixture(autouse=True)
def narrow(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for depth, (kind, layers, _) in list(vision.resnet.resnet_spec.items()):
        monkeypatch.setitem(vision.resnet.resnet_spec, depth, (kind, layers, CHANNELS))


def assert_gives(net, logits, ctx=None):
    found = net(nd.array(IMAGES, ctx)).asnumpy()
    assert_allclose(found, logits, rtol=0, atol=1e-5 * abs(logits).max())


@pytest.mark.parametrize("depth", [18, 50])
def test_a_file_gives_their_logits_and_can_be_saved(depth):
    weights, logits = made(depth)
    save_file(weights, "theirs.safetensors")
    net = vision.get_model(f"resnet{depth}_v1", pretrained="theirs.safetensors", ctx=mx.cpu(1))
    assert_gives(net, logits, mx.cpu(1))
    net.save_parameters("ours.params")
    again = vision.get_resnet(1, depth, classes=5, stride_in_3x3=True)
    again.load_parameters("ours.params")
    again.hybridize()
    assert_gives(again, logits)


def test_the_output_can_be_replaced(tmp_path):
    net = vision.resnet18_v1(pretrained=publish(tmp_path, made(18)[0]))
    net.output = mx.gluon.nn.Dense(3)
    net.output.initialize()
    net.hybridize()
    assert net(nd.array(IMAGES)).shape == (2, 3)


def test_half_precision_weights_are_cast():
    weights = {name: value.astype(np.float16) for name, value in made(18)[0].items()}
    save_file(weights, "half.safetensors")
    loaded = vision.resnet18_v1(pretrained="half.safetensors").output.weight.data().asnumpy()
    assert_array_equal(loaded, weights["fc.weight"].astype(np.float32), strict=True)


def test_the_naming_of_transformers(tmp_path):
    def renamed(name):
        *place, field = name.split(".")
        if place == ["fc"]:
            return f"classifier.1.{field}"
        kind = "convolution" if place[-1].startswith(("conv", "0")) else "normalization"
        if len(place) == 1:
            return f"resnet.embedder.embedder.{kind}.{field}"
        part = "shortcut" if place[2] == "downsample" else f"layer.{int(place[2][-1]) - 1}"
        stage = int(place[0][-1]) - 1
        return f"resnet.encoder.stages.{stage}.layers.{place[1]}.{part}.{kind}.{field}"

    weights, logits = made(50)
    publish(tmp_path / "model", {renamed(k): v for k, v in weights.items()}, model_type="resnet")
    assert_gives(vision.resnet50_v1(pretrained="model"), logits)


@pytest.mark.parametrize(
    ("model", "options", "changes", "config", "message"),
    [
        ("resnet34_v1", {}, {}, {}, "has 18 layers, so it does not fit resnet34_v1"),
        ("resnet18_v1", {}, {}, {"architecture": "resnet50"}, "has 50 layers"),
        ("resnet18_v1", {}, {}, {"architecture": "resnetblur18"}, "is a resnetblur18"),
        ("resnet18_v1", {}, {}, {"model_type": "vit"}, "has the model_type 'vit'"),
        ("resnet18_v1", {}, {}, {"hidden_act": "gelu"}, "has the hidden_act 'gelu'"),
        ("resnet18_v1", {}, {"se.weight": (1,)}, {}, "no place for 'se.weight'"),
        ("resnet18_v1", {}, {"bn1.running_var": None}, {}, "lacks 'bn1.running_var'"),
        ("resnet18_v1", {}, {"conv1.weight": (8, 1, 7, 7)}, {}, r"expected \(8, 3, 7, 7\)"),
        ("resnet18_v1", {}, {"fc.weight": None}, {}, "no dense layer"),
        ("resnet18_v1", {"classes": 10}, {}, {}, "has 5 classes, but classes=10"),
        ("resnet18_v1", {"thumbnail": True}, {}, {}, "thumbnail=True does not suit"),
        ("resnet18_v1", {"stride_in_3x3": False}, {}, {}, "always strides"),
        ("resnet50_v1", {"stride_in_3x3": False}, {}, {}, "does not suit"),
        ("resnet50_v1", {"stride_in_3x3": True, "pretrained": True}, {}, {}, "does not suit"),
        ("resnet18_v1", {"pretrained": "hf:a/b@"}, {}, {}, "expected 'hf:OWNER/NAME'"),
        ("resnet18_v2", {}, {}, {}, "only the ResNets of version 1"),
        ("squeezenet1.1", {}, {}, {}, "only the ResNets of version 1"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, model, options, changes, config, message):
    weights = made(18)[0] | {name: shape and np.ones(shape) for name, shape in changes.items()}
    folder = publish(tmp_path, {k: v for k, v in weights.items() if v is not None}, **config)
    with pytest.raises(ValueError, match=message):
        vision.get_model(model, **{"pretrained": folder} | options)


def test_other_files_and_names_are_explained(monkeypatch):
    nd.save("ours.params", {"features.0.weight": nd.ones(1)})
    with pytest.raises(ValueError, match=r"not a ResNet in the naming.*load_parameters"):
        vision.resnet18_v1(pretrained="ours.params")
    with pytest.raises(FileNotFoundError, match="is written 'hf:OWNER/NAME'"):
        vision.resnet18_v1(pretrained="timm/resnet18.a1_in1k")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match=r"mxweave\[hub\]"):
        vision.resnet18_v1(pretrained="hf:timm/resnet18.a1_in1k")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serves OWNER/NAME/resolve/REVISION/FILE from the folder `hub`, to the hub's own client."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = tmp_path / "hub" / self.path.lstrip("/")
            lacks = {"Repo": file.parents[1], "Revision": file.parent, "Entry": file}
            lack = next((what for what, path in lacks.items() if not path.exists()), None)
            body = b"" if lack else file.read_bytes()
            self.send_response(404 if lack else 200)
            if lack:
                self.send_header("X-Error-Code", f"{lack}NotFound")
            self.send_header("X-Repo-Commit", file.parent.name.encode().hex().ljust(40, "0"))
            self.send_header("ETag", f'"{file.parent.name}-{file.name}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        endpoint = f"http://127.0.0.1:{server.server_port}"
        client = functools.partial(huggingface_hub.hf_hub_download, endpoint=endpoint, token=False)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", client)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_the_hub_and_its_cache(hub, tmp_path, monkeypatch):
    def load(depth, name):
        return vision.get_resnet(1, depth, pretrained=f"hf:{name}", root=tmp_path / "cache")

    publish(tmp_path / "hub/me/net/resolve/main", made(18)[0], architecture="resnet18")
    (publish(tmp_path / "hub/me/net/resolve/deep", made(50)[0]) / "config.json").unlink()
    (tmp_path / "hub/me/net/resolve/pickled").mkdir()
    assert_gives(load(18, "me/net"), made(18)[1])
    assert_gives(load(50, "me/net@deep"), made(50)[1])
    for name, message in [
        ("me/other", "has no model me/other"),
        ("me/net@old", "has no revision 'old'"),
        ("me/net@pickled", "has no model.safetensors"),
    ]:
        with pytest.raises(FileNotFoundError, match=message):
            load(18, name)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert_gives(load(18, "me/net"), made(18)[1])
    assert_gives(load(50, "me/net@deep"), made(50)[1])
    with pytest.raises(OSError, match=r"(?s)not in the cache.*give that file as `pretrained`"):
        load(18, "me/other")
