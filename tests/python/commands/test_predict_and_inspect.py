"""`mxweave predict` and `mxweave inspect`, and how commands open a model and read images."""

import json

import numpy as np
import pytest
from PIL import Image

import mxnet as mx
import torchvision_resnets
from builds import needs_opencv
from command_line import status_of
from mxnet import nd, sym
from mxnet._command.class_names import read_class_names
from mxnet._command.console import Failure
from mxnet.gluon.model_zoo import vision

DATA = sym.var("data")
RAW = ("--mean", 0, "--raw")


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = status_of(*words)
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def results(command):
    def run(*words):
        status, output, errors = command(*words, "--json")
        assert status == 0, errors
        return json.loads(output)

    return run


@pytest.fixture
def scores(results):
    """Those of the first image, in the order of the classes."""

    def run(*words):
        classes = results("predict", *words)[0]["classes"]
        return [entry["score"] for entry in sorted(classes, key=lambda entry: entry["index"])]

    return run


def save_image(path, rgb, size=(8, 8)):
    pixels = np.broadcast_to(np.uint8(rgb), (*size, 3))[..., ::-1]
    record = mx.recordio.pack_img((0, 0, 0, 0), pixels, img_fmt=".png", quality=1)
    with open(path, "wb") as file:
        file.write(mx.recordio.unpack(record)[1])


def save_model(ending=lambda x: x, channels=3, epoch=0, scale=1):
    """A classifier whose scores are the means of the channels."""
    data = sym.var("data", shape=(64, channels, 4, 4))
    means = sym.FullyConnected(data.mean(axis=(2, 3)), num_hidden=3, no_bias=True, name="fc")
    weights = {"fc_weight": nd.eye(3, channels) * scale}
    mx.model.save_checkpoint("net", epoch, ending(means), weights, {})


@needs_opencv
def test_a_folder_is_classified_in_batches_despite_a_bad_image(command, tmp_path):
    save_model()
    (tmp_path / "photos/more").mkdir(parents=True)
    for name, rgb in [("a.png", (250, 0, 0)), ("c.PNG", (0, 0, 250)), ("more/d.png", (0, 250, 0))]:
        save_image(f"photos/{name}", rgb)
    (tmp_path / "photos/b.jpg").write_text("no image")
    (tmp_path / "names.txt").write_text("red\ngreen\nblue\n")
    words = ("predict", "net", "photos", "--labels", "names.txt", "--batch-size", 2, "--top", 1)
    status, output, errors = command(*words)
    assert status == 1 and "left out photos/b.jpg" in errors
    assert output.split()[::4] == ["photos/a.png", "photos/c.PNG", "photos/more/d.png"]
    assert output.split()[3::4] == ["red", "blue", "green"]
    listed = json.loads(command(*words, "--json")[1])
    assert ["error" in entry for entry in listed] == [False, True, False, False]


@needs_opencv
@pytest.mark.parametrize(
    "options, expected",
    [
        ((), (np.array([10, 20, 30]) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
        (("--mean", "1,2,3"), [9, 18, 27]),
        (("--mean", "1,2,3", "--std", "2", "--bgr"), [14.5, 9, 3.5]),
        (("--mean", "0.5", "--std", "0.5"), np.array([10, 20, 30]) / 127.5 - 1),
    ],
)
def test_pixels_are_normalized(scores, options, expected):
    save_model()
    save_image("a.png", (10, 20, 30))
    assert scores("net", "a.png", "--raw", *options) == pytest.approx(expected, rel=1e-5)


@needs_opencv
def test_a_grey_model_gets_fractions(scores):
    save_model(channels=1)
    save_image("a.png", (51, 51, 51))
    assert scores("net", "a.png", "--raw") == pytest.approx([0.2, 0, 0])


@needs_opencv
@pytest.mark.parametrize(
    "options, expected", [((), 100), (("--resize", 8), 200), (("--stretch",), 50)]
)
def test_the_middle_is_cut_out(scores, options, expected):
    save_model()
    columns = np.zeros((16, 1))
    columns[6:10] = 200
    save_image("a.png", columns, size=(8, 16))
    assert scores("net", "a.png", *RAW, *options) == pytest.approx([expected] * 3)


@needs_opencv
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_a_photograph_is_turned_upright(scores, orientation):
    corners = sym.var("data", shape=(1, 1, 2, 2)).flatten()
    mx.model.save_checkpoint("net", 0, corners * sym.var("one"), {"one": nd.ones((1, 4))}, {})
    upright = np.uint8([[0, 80], [160, 240]]).repeat(8, 0).repeat(8, 1)
    exif = Image.Exif()
    exif[0x0112] = orientation
    turns = {1: 0, 6: 1, 3: 2, 8: 3}[orientation]
    Image.fromarray(np.rot90(upright, turns)).save("a.jpg", exif=exif)
    assert scores("net", "a.jpg", *RAW) == pytest.approx([0, 80, 160, 240], abs=2)


@needs_opencv
@pytest.mark.parametrize(
    "ending", [lambda x: x, sym.SoftmaxOutput, lambda x: x.softmax().reshape((-1, 3, 1, 1))]
)
def test_there_is_exactly_one_softmax(scores, ending):
    save_model(ending)
    save_image("a.png", (1, 2, 3))
    powers = np.exp([1, 2, 3])
    assert scores("net", "a.png", "--mean", 0) == pytest.approx(powers / powers.sum(), rel=1e-5)


@needs_opencv
def test_a_model_is_found_by_any_of_its_names(scores, tmp_path):
    save_image("a.png", (1, 0, 0))
    for epoch in (2, 10000, 9):
        save_model(epoch=epoch, scale=epoch)
    nd.save("odd.bin", {"fc_weight": nd.eye(3) * 5})
    symbol, weights, _ = mx.model.load_checkpoint("net", 9)
    mx.onnx.export_model(symbol, weights, [(64, 3, 4, 4)], [np.float32], "net.onnx")
    for words, expected in [
        (["net"], 10000),
        (["."], 10000),
        (["net-symbol.json", "--epoch", 2], 2),
        (["net-0009.params"], 9),
        (["net", "--params", "odd.bin"], 5),
        (["net.onnx"], 9),
    ]:
        assert scores(words[0], "a.png", *words[1:], *RAW)[0] == expected


@needs_opencv
@pytest.mark.parametrize("save", ["save_parameters", "export"])
def test_a_zoo_network_takes_weights_for_other_classes(scores, save):
    net = vision.squeezenet1_1(classes=3, prefix="squeezenet0_")
    net.initialize(mx.init.Xavier(magnitude=6))
    net.hybridize()
    expected = net(nd.full((1, 3, 224, 224), 9))[0].asnumpy()
    getattr(net, save)("tuned" if save == "export" else "tuned-0000.params")
    save_image("a.png", (9, 9, 9))
    found = scores("squeezenet1.1", "a.png", "--params", "tuned-0000.params", *RAW)
    assert expected.any() and found == pytest.approx(expected, rel=1e-4)


@needs_opencv
def test_published_weights_bring_their_own_crop(command, monkeypatch, tmp_path):
    narrow = ("basic_block", [2] * 4, torchvision_resnets.CHANNELS)
    monkeypatch.setitem(vision.resnet.resnet_spec, 18, narrow)
    weights, _ = torchvision_resnets.made(18)
    torchvision_resnets.publish(tmp_path / "hub", weights, pretrained_cfg={"crop_pct": 0.95})
    save_image("a.png", (9, 9, 9))
    words = ("predict", "resnet18_v1", "a.png", "--params", "./hub")
    assert "--resize 235 " in command(*words)[2]
    assert "--resize 300 " in command(*words, "--resize", 300)[2]


@pytest.mark.parametrize(
    "words, status, message",
    [
        (["absent/net"], 1, "absent/net is not a file"),
        (["net", "--epoch", 3], 1, "has no epoch 3; the epochs are 0"),
        (["other.params"], 1, "found no graph"),
        (["net", "--params", "other.params"], 1, "has none of the parameters"),
        (["bare.json"], 1, "found no weights"),
        (["net", "--input", "image=3,4,4"], 2, "there is no input 'image'"),
        (["net", "--mean", "0.5", "--std", "58"], 2, "must both be"),
        (["net", "--resize", 2], 2, "less than the 4"),
        (["net"], 2, "choose one of fc_output, twice_output with --output"),
        (["net", "--output", "picture"], 1, "expected a row of scores"),
    ],
)
def test_mistakes_are_named(command, words, status, message):
    def several(x):
        picture = sym.identity(x.get_internals()["data"], name="picture")
        return sym.Group([x, sym.elemwise_add(x, x, name="twice"), picture])

    save_model(several)
    sym.load("net-symbol.json").save("bare.json")
    nd.save("other.params", {"x": nd.ones(1)})
    found, output, errors = command("predict", words[0], "a.png", *words[1:])
    assert (found, output) == (status, "") and message in errors


@pytest.mark.parametrize(
    "contents",
    [
        b"cat\nsea lion, eared\ndog",
        b"\xef\xbb\xbfcat\r\nsea lion, eared \r\n\r\ndog\r\n",
        "cat\nsea lion, eared\ndog\n".encode("utf-16"),
        b"0 cat\n2 dog\n1 sea lion, eared\n",
        b"1: cat\n2: sea lion, eared\n3: dog\n",
        b'id,name\n0,cat\n1,"sea lion, eared"\n2,dog\n,\n',
        b'0,cat,120\n1,"sea lion, eared",7\n2,dog,0.5\n',
        b'0,cat,purrs\n1,"sea lion, eared",\n2,dog,barks\n',
        b'index,mid,display_name\r\n2,/m/c,dog\r\n0,/m/a,cat\r\n1,/m/b,"sea lion, eared"\r\n',
        b"Label;Images\ncat;120\nsea lion, eared;7\ndog;9\n",
        b"cat\t0\tpet\nsea lion, eared\t1\twild\ndog\t2\tpet\n",
        b'2.0,dog\n0.0,cat\n1.0,"sea lion, eared"\n',
        b"0,cat\n1,sea lion, eared\n2,dog\n",
        b"cat 0\nsea lion, eared 1\ndog 2\n",
        b'cat, "sea lion, eared", dog',
        b'["cat", "sea lion, eared", "dog"]',
        b'{"0": ["cat"], "2": ["dog"], "1": ["sea", "lion, eared"]}',
        b'{"id2label": {"0": "cat", "1": "sea lion, eared", "2": "dog"}}',
        b"{0: 'cat',\n 1: 'sea lion, eared',\n 2: 'dog'}",
        b'{"dog": 2, "cat": 0, "sea lion, eared": 1}',
    ],
)
def test_class_names_are_read_as_people_save_them(tmp_path, contents):
    (tmp_path / "names").write_bytes(contents)
    assert read_class_names(tmp_path / "names", 3) == ["cat", "sea lion, eared", "dog"]
    for classes in (2, 6):
        with pytest.raises(Failure, match=f"the model gives {classes} scores"):
            read_class_names(tmp_path / "names", classes)


@pytest.mark.parametrize("mapping", [{"id2label": 2.5}, {"9" * 5000: "cat"}])
def test_a_mapping_without_numbered_names_is_refused(tmp_path, mapping):
    (tmp_path / "names").write_text(json.dumps(mapping))
    with pytest.raises(Failure, match="expected 0, 1, 2"):
        read_class_names(tmp_path / "names", 1)


@pytest.mark.parametrize("names", [["0", "1", "2"], ["class 0", "class 1"], ["20 km", "30 km"]])
def test_numbers_may_be_part_of_the_names(tmp_path, names):
    (tmp_path / "names").write_text("\n".join(names))
    assert read_class_names(tmp_path / "names", len(names)) == names


@pytest.mark.parametrize(
    "name, parameters, billions",
    [("resnet18_v1", 11_689_512, 1.814), ("resnet50_v1", 25_575_912, 3.858)],
)
def test_resnets_have_their_known_counts(results, name, parameters, billions):
    found = results("inspect", name)
    assert (found["parameters"], round(found["multiply_adds"] / 1e9, 3)) == (parameters, billions)
    assert found["flops"] == 2 * found["multiply_adds"]


def dense(x):
    return sym.FullyConnected(x, num_hidden=7, flatten=False)


def looped(x):
    return sym.contrib.foreach(lambda row, states: (dense(row), states), x, [])[0]


@pytest.mark.parametrize(
    "layer, shape, parameters, multiply_adds",
    [
        (dense, "N,3,5", 42, 2 * 3 * 5 * 7),
        (looped, "3,N,5", 42, 2 * 3 * 5 * 7),
        (
            lambda x: sym.Convolution(x, kernel=(3, 3), stride=(2, 2), num_filter=6, num_group=2),
            "4,9,9",
            6 * 2 * 9 + 6,
            2 * 6 * 16 * 2 * 9,
        ),
        (
            lambda x: sym.Deconvolution(x, kernel=(2, 2), stride=(2, 2), num_filter=6),
            "4,5,5",
            4 * 6 * 4,
            2 * 4 * 25 * 6 * 4,
        ),
        (lambda x: sym.batch_dot(x, x, transpose_a=True), "3,5", 0, 2 * 5 * 5 * 3),
        (lambda x: sym.dot(x, x, transpose_b=True), "5", 0, 2 * 2 * 5),
        (
            lambda x: sym.RNN(
                x, state_size=4, num_layers=1, mode="gru", state=sym.zeros((1, 2, 4))
            ),
            "3,N,5",
            12 * (5 + 4 + 2),
            3 * 2 * 12 * (5 + 4),
        ),
        (lambda x: sym.contrib.interleaved_matmul_selfatt_qk(x, heads=2), "5,N,24", 0, 4 * 25 * 4),
        (lambda x: sym.BatchNorm(x).relu(), "3,5", 6, 0),
    ],
)
def test_small_layers_are_counted(results, layer, shape, parameters, multiply_adds):
    layer(DATA).save("layer.json")
    found = results("inspect", "layer.json", "--input", shape, "--batch-size", 2)
    assert (found["parameters"], found["multiply_adds"]) == (parameters, multiply_adds)


def test_a_model_counts_the_same_quantized_and_as_onnx(results):
    hidden = sym.Convolution(DATA, kernel=(3, 3), num_filter=4, name="conv").relu()
    graph = sym.FullyConnected(hidden, num_hidden=5, name="fc")
    shapes = dict(zip(graph.list_arguments(), graph.infer_shape(data=(1, 3, 6, 6))[0], strict=True))
    weights = {name: nd.ones(shape) for name, shape in shapes.items() if name != "data"}
    fused = graph.get_backend_symbol("MKLDNN_QUANTIZE")
    quantized = mx.contrib.quantization.quantize_model(fused, weights, {}, calib_mode="none")
    mx.model.save_checkpoint("int8", 0, *quantized)
    mx.onnx.export_model(graph, weights, [(1, 3, 6, 6)], [np.float32], "net.onnx")
    for model in ("int8", "net.onnx"):
        found = results("inspect", model, "--input", "1,3,6,6")
        assert found["multiply_adds"] == 4 * 16 * 27 + 5 * 64
        assert [(out["shape"], out["dtype"]) for out in found["outputs"]] == [([1, 5], "float32")]


def test_the_products_and_scalars_of_mx_np_are_counted(results):
    with mx.np_shape():
        weight, gain = sym.var("w", shape=(5, 7)), sym.var("gain", shape=())
        rows = sym.np.dot(sym.var("data").as_np_ndarray(), weight.as_np_ndarray())
        (sym.np.matmul(rows, rows.T).sum() * gain.as_np_ndarray()).save("net.json")
    found = results("inspect", "net.json", "--input", "N,5", "--batch-size", "2")
    assert (found["parameters"], found["multiply_adds"]) == (36, 2 * 5 * 7 + 2 * 7 * 2)
    assert found["outputs"][0]["shape"] == []


def test_unknown_sizes_are_not_made_up(command, results):
    dense(sym.var("tokens")).save("net.json")
    assert results("inspect", "net.json")["flops"] is None
    status, output, errors = command("inspect", "net.json")
    assert status == 0 and "FLOPs:       ?" in output and "shape of tokens" in errors


def test_weights_alone_are_listed(command):
    nd.save("w.params", {"w": nd.ones((2, 512), dtype="float16"), "b": nd.ones(256)})
    lines = command("inspect", "w.params")[1].splitlines()
    assert lines[1].split() == ["w", "2x512", "float16", "1,024"]
    assert lines[-1] == "2 arrays of 1,280 values, 3.00 KiB"


@pytest.mark.parametrize(
    "ending, sign", [("dot", b"digraph"), ("svg", b"<svg"), ("png", b"PNG"), ("pdf", b"%PDF")]
)
def test_the_graph_is_drawn(command, tmp_path, ending, sign):
    save_model()
    assert command("inspect", "net", "--picture", f"net.{ending}")[0] == 0
    contents = (tmp_path / f"net.{ending}").read_bytes()
    assert sign in contents and b"fc_weight" not in contents
    assert ending in ("png", "pdf") or b"3x4x4" in contents
