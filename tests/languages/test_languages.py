"""Each language's example trainer and predictor, on the models of all the others."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from mxnet.gluon import nn

ROOT = Path(__file__).resolve().parents[2]
CPP = Path(os.environ["MXWEAVE_BUILD"]) / "installed/example"
PERL = [ROOT / "bindings/perl/run", "exec"]
SCALA = [ROOT / "bindings/scala/run", "exec"]
TRAINERS = {
    "cpp": [CPP / "train_fashion_mnist", "--network", "lenet"],
    "perl": [*PERL, ROOT / "bindings/perl/examples/train_fashion_mnist.pl"],
    "perl-gluon": [*PERL, ROOT / "bindings/perl/examples/train_gluon.pl"],
    "scala": [*SCALA, "TrainFashionMnist"],
}
PREDICTORS = {
    "cpp": [CPP / "predict"],
    "perl": [*PERL, ROOT / "bindings/perl/examples/predict.pl"],
    "scala": [*SCALA, "Predict"],
}
IMAGES = np.random.default_rng(0).random((5, 1, 28, 28), np.float32)


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)


def output_of(*command):
    result = run(*command)
    assert result.returncode == 0, result.stderr
    return result.stdout


def export_convnet(prefix):
    mx.random.seed(0)
    net = nn.HybridSequential()
    net.add(nn.Conv2D(8, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(), nn.Dropout(0.5))
    net.add(nn.Dense(10))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    with mx.autograd.train_mode():  # So that the running statistics matter.
        net(mx.nd.array(IMAGES))
    net.export(str(prefix))


@pytest.fixture(scope="module")
def saved_by(tmp_path_factory):
    """Gives the files of the model that a language saved, and of an input."""
    folder = tmp_path_factory.mktemp("two words")
    mx.nd.save(folder / "input.params", {"data": mx.nd.array(IMAGES)})

    def files(language):
        prefix = folder / language
        symbol = Path(f"{prefix}-symbol.json")
        if not symbol.exists() and language == "python":
            export_convnet(prefix)
        elif not symbol.exists():
            output_of(*TRAINERS[language], "--epochs", 1, "--max-batches", 20, "--output", prefix)
        return symbol, f"{prefix}-0000.params", folder / "input.params"

    return files


def predict_in_python(symbol_file):
    module = mx.mod.Module.load(str(symbol_file).removesuffix("-symbol.json"), 0, label_names=None)
    module.bind([("data", IMAGES.shape)], for_training=False)
    return module.predict(mx.io.NDArrayIter(IMAGES, batch_size=len(IMAGES))).asnumpy()


@pytest.mark.parametrize("reader", PREDICTORS)
@pytest.mark.parametrize("writer", ["python", *TRAINERS])
def test_a_model_gives_the_same_outputs_as_in_python(saved_by, writer, reader, tmp_path):
    files = saved_by(writer)
    output_of(*PREDICTORS[reader], *files, tmp_path / "output.params")
    outputs = mx.nd.load(tmp_path / "output.params")
    (actual,) = outputs.values() if isinstance(outputs, dict) else outputs
    expected = predict_in_python(files[0])
    assert expected.shape == (5, 10) and np.ptp(expected, axis=0).min() > 0
    np.testing.assert_array_equal(actual.asnumpy(), expected)


@pytest.mark.parametrize("language", PREDICTORS)
def test_ten_thousand_predictions_leave_memory_flat(saved_by, language, tmp_path):
    files = *saved_by("python"), tmp_path / "output.params"
    report = output_of(*PREDICTORS[language], "--repeat", 10_000, *files)
    print(report)
    early, late = map(int, re.findall(r"(\d+) KiB", report))
    # Keeping each input would take 138,000 KiB, and each output 1,750. A JVM's heap also settles.
    assert late - early < (8192 if language == "scala" else 512)


@pytest.mark.parametrize("language", PREDICTORS)
def test_a_native_error_ends_a_program_with_its_message(saved_by, language, tmp_path):
    symbol, params, _ = saved_by("python")
    mx.nd.save(tmp_path / "input.params", {"data": mx.nd.zeros((1, 3, 28, 28))})
    result = run(*PREDICTORS[language], symbol, params, tmp_path / "input.params", tmp_path / "out")
    assert 0 < result.returncode < 128
    assert re.search(r"conv\d+_fwd.*\(8, 3, 3, 3\)", result.stderr), result.stderr
