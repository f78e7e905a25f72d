"""`mxweave quantize`."""

import re

import numpy as np
import pytest

import mxnet as mx
import quantizable as nets
from builds import needs_opencv
from command_line import status_of
from mxnet import recordio, sym
from quantizable import Model, error_of, inputs, model_of

SHAPE = (12, 3, 8, 8)
X = inputs(SHAPE)
MODEL = model_of(lambda x: sym.SoftmaxOutput(nets.residual(x), name="softmax"), SHAPE)
PIXELS = np.random.default_rng(0).integers(0, 256, (12, 8, 8, 3), np.uint8)


@pytest.fixture
def quantize(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that has the model `net` and the inputs `x.npy`."""
    monkeypatch.chdir(tmp_path)
    mx.model.save_checkpoint("net", 3, *MODEL)
    np.save("x.npy", X)

    def run(words, status=0):
        found = status_of("quantize", *words.split())
        text = "".join(capsys.readouterr())
        assert found == status, text
        return text

    return run


def written(prefix="out"):
    return Model(*mx.model.load_checkpoint(prefix, 0))


def top_of_input():
    return float(written().nodes()[0]["attrs"]["max_calib_range"])


def test_it_reports_the_error_on_samples_that_it_did_not_calibrate_on(quantize):
    text = quantize("net new/out --data x.npy --examples 6 --batch-size 4")
    assert "quantized 6 layers" in text
    assert "on 6 samples:" in text
    found, exact = (
        model(X[1::2], softmax_label=mx.nd.zeros(6)) for model in (written("new/out"), MODEL)
    )
    reported = float(re.search(r"softmax_output moved by ([\d.]+)%", text)[1])
    assert 0 < reported == pytest.approx(100 * error_of(found, exact), abs=0.01)
    assert "on 12 samples that it was calibrated on" in quantize("net out --data x.npy")


@pytest.mark.parametrize("source", ["images", "images.rec"])
@needs_opencv
def test_images_are_normalized_and_damaged_ones_left_out(quantize, source, tmp_path):
    (tmp_path / "images").mkdir()
    records = recordio.MXRecordIO("images.rec", "w")
    encoded = [
        recordio.unpack(recordio.pack_img((0, 0, 0, 0), x, img_fmt=".png"))[1] for x in PIXELS
    ]
    for index, image in enumerate([*encoded, b"damaged"]):
        (tmp_path / "images" / f"{index}.png").write_bytes(image)
        records.write(recordio.pack((0, 0, index, 0), image))
    records.close()
    text = quantize(f"net out --data {source} --input 3,8,8 --mean 100 --std 10")
    assert re.search(r"left out .*12", text)
    assert top_of_input() == pytest.approx((PIXELS.max() - 100) / 10)


def test_several_inputs_come_by_name(quantize):
    model = model_of(lambda x: nets.dense(x + sym.var("other"), "a"), (12, 5))
    del model.arguments["other"]
    mx.model.save_checkpoint("pair", 0, *model)
    np.savez("pair.npz", data=np.ones((7, 5)), other=np.full((7, 5), 2), labels=np.zeros(7))
    quantize("pair out --data pair.npz --input data=5 --input other=5")
    assert written().nodes("_contrib_quantize_v2")[0]["attrs"]["max_calib_range"] == "3"
    np.savez("pair.npz", data=np.ones((7, 5)), second=np.ones((7, 5)))
    assert "no array named other" in quantize("pair b --data pair.npz", 1)


def test_the_choices_reach_the_graph(quantize):
    quantize("net out --calibration none --exclude stem --granularity tensor-wise --dtype int8")
    assert [node["name"] for node in written().nodes("Convolution")] == ["stem"]
    assert written().nodes("_contrib_quantize_v2")[0]["attrs"] == {"out_type": "int8"}
    assert written().arguments["head_weight_quantize"].dtype == np.int8
    assert "--force replaces it" in quantize("net out --data x.npy", 1)
    quantize("net out --data x.npy --force")
    assert top_of_input() == pytest.approx(X.max())
    assert "already quantized" in quantize("out again --data x.npy", 1)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "needs --data"),
        ("--data x.npy --mean 3", 2, "options for images do not apply"),
        ("--data x.npy x.npy", 2, "only source"),
        ("--data absent.npy", 1, "absent.npy"),
        ("--data cut.npy", 1, "cannot read cut.npy"),
        ("--data x.npy --input 3,9,9", 1, r"expected numbers of shape \(N, 3, 9, 9\)"),
        ("--data cut.png --input 3,8,8", 1, "none of the samples could be read"),
        ("--data x.npy --exclude stm", 1, "no layer is named 'stm'"),
        ("--data x.npy --exclude-matching *", 1, "no layer was quantized"),
    ],
)
def test_mistakes_write_nothing(quantize, words, status, message, tmp_path):
    for name in ("cut.npy", "cut.png"):
        (tmp_path / name).write_bytes((tmp_path / "x.npy").read_bytes()[:200])
    assert re.search(message, quantize(f"net out {words}", status))
    assert not list(tmp_path.glob("out*"))
