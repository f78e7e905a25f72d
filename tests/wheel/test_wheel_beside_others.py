"""The wheel with packages that bring their own OpenMP, BLAS, OpenCV or `mxnet`."""

import sys

import pytest
from venvs import CACHE, PYTHON_VERSION, ROOT, WHEEL, Venv

from workloads import MXNET, OPENCV, TORCH

either_order = pytest.mark.parametrize("ours_first", [True, False], ids=["before", "after"])


def in_turn(theirs, ours_first):
    return [MXNET, theirs] * 2 if ours_first else [theirs, MXNET] * 2


@pytest.fixture(scope="module")
def pypi_torch(tmp_path_factory):
    """With GNU's OpenMP. It brings gigabytes of CUDA, and so is kept between runs."""
    venv = Venv(tmp_path_factory.mktemp("pypi-torch"))
    kept = CACHE / "peers" / f"pytorch-pypi-{PYTHON_VERSION}"
    if not kept.exists():
        venv.install("--upgrade", "--target", f"{kept}.part", "torch>=2.5")
        kept.with_name(f"{kept.name}.part").rename(kept)
    venv.install(WHEEL)
    (venv.site / "torch.pth").write_text(f"{kept}\n")
    return venv


@pytest.fixture(scope="module")
def conda_torch(tmp_path_factory):
    """With LLVM's OpenMP and MKL."""
    if not sys.version.startswith(f"{PYTHON_VERSION}."):
        pytest.skip("conda's PyTorch is for the environment's version of Python")
    sys.path.insert(0, str(ROOT / "benchmark"))
    from peers import python_of

    folder = tmp_path_factory.mktemp("conda-torch")
    return Venv(folder, "--system-site-packages", python=python_of("pytorch-beside")).install(WHEEL)


@either_order
@pytest.mark.parametrize("source", ["pypi_torch", "conda_torch"])
def test_pytorch(request, source, ours_first):
    share = "print(mx.nd.from_dlpack(torch.arange(3.0)).asnumpy(), torch.from_dlpack(x).shape[0])"
    scripts = in_turn(TORCH, ours_first)
    output = request.getfixturevalue(source).script(*scripts, share, OMP_NUM_THREADS="2")
    assert output == "[0. 1. 2.] 8\n"


@pytest.fixture(scope="module", params=["opencv-python", "opencv-python-headless"])
def opencv(request, tmp_path_factory):
    return Venv(tmp_path_factory.mktemp("opencv")).install(WHEEL, request.param)


@either_order
def test_opencv(opencv, ours_first):
    # Ours turns its own OpenCV's threads off, which must not reach the other's.
    threads = opencv.script(*in_turn(OPENCV, ours_first)[:3], "print(cv2.getNumThreads())")
    assert threads == "3\n"


@either_order
def test_the_old_mxnet_wheel_is_named_and_the_advice_works(venv, ours_first):
    ours, theirs = [WHEEL], ["--no-deps", "mxnet==1.9.1"]
    for requirement in (ours, theirs) if ours_first else (theirs, ours):
        venv.install(*requirement)
    for command in [("python", "-c", "import mxnet"), ("mxweave", "diagnose")]:
        assert "pip uninstall --yes mxnet mxweave" in venv.run(*command).stderr
    venv.pip("uninstall", "--yes", "mxnet", "mxweave")
    result = venv.install(WHEEL).run("python", "-c", MXNET)
    assert (result.returncode, result.stderr) == (0, "")
