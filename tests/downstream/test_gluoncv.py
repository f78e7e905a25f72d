"""GluonCV's networks, from its transforms to its exported files, here and in MXNet 1.9.1."""

import numpy as np
import pytest
from both import both
from samples import assert_gradients_near, assert_near, size_of

from side_by_side import assert_same

DETECTORS = ("SSD", "YOLO", "FasterRCNN")
NETWORKS = ("ResNet", *DETECTORS, "DeepLab", "SimplePose")


def call(expression):
    return f"import gluoncv_program; result = gluoncv_program.{expression}"


@pytest.fixture(scope="module")
def gluoncv():
    with both("gluoncv") as sides:
        yield sides


@pytest.fixture(scope="module", params=NETWORKS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def batches(gluoncv, name):
    return gluoncv.run(call("batch(name)"), name=name)


@pytest.fixture(scope="module")
def folder(name, tmp_path_factory):
    return tmp_path_factory.mktemp(name)


@pytest.fixture(scope="module")
def trained(gluoncv, name, batches, folder):
    source = 'side = "ours" if hasattr(mx, "_core") else "theirs"\n'
    source += call("train_and_export(name, batch, f'{folder}/{side}')")
    return gluoncv.run(source, name=name, batch=batches[1], folder=str(folder))


def assert_same_outputs(name, ours, theirs):
    if name not in DETECTORS:
        return assert_same(ours, theirs, 1e-3)
    assert_same(ours[1], theirs[1], 1e-3)
    # Detections whose scores are all but equal may change places, or fall off the end.
    rows, wanted = (np.concatenate(side, axis=-1)[0] for side in (ours, theirs))
    wanted = wanted[wanted[:, 0] >= 0][:50]
    assert len(wanted) >= 10
    for row in wanted:
        assert np.isclose(rows, row, rtol=1e-3, atol=[0, 1e-3, *[0.05] * 4]).all(axis=1).any(), row


def test_transforms_and_targets(batches):
    assert_same(*batches, 1e-4)


def test_training_step(trained):
    ours, theirs = trained
    assert all(size_of(loss) > 0 for _, loss in theirs["losses"].values())
    assert_near(ours["losses"], theirs["losses"], 1e-4)
    assert_gradients_near(ours["gradients"], theirs["gradients"])
    assert_gradients_near(ours["changes"], theirs["changes"])


def test_inference(name, trained):
    assert_same_outputs(name, *(side["inference"] for side in trained))


@pytest.mark.parametrize("writer", ["ours", "theirs"])
def test_both_sides_run_the_export(gluoncv, name, trained, folder, writer):
    for outputs in gluoncv.run(
        call("run_exported(name, path)"), name=name, path=f"{folder}/{writer}"
    ):
        assert_same_outputs(name, outputs, trained[1]["inference"])
