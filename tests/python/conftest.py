import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import mxnet as mx
from mirror import server  # noqa: F401
from reference import Reference, find_python
from s3_server import s3, s3_service  # noqa: F401
from web_server import web  # noqa: F401

# So that a failed assert in a helper shows its values, as one in a test does.
_HELPERS = {path.stem for path in Path(__file__).with_name("support").glob("*.py")}
pytest.register_assert_rewrite(*_HELPERS - sys.modules.keys())

settings.register_profile("quick", max_examples=100, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _isolated():
    """Each test starts from the same random state, and answers for its own queued failures."""
    np.random.seed(0)
    mx._core.seed_random(0, None)
    yield
    mx.nd.waitall()


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def isa(request):
    """Runs a test on each instruction set, or the best that the processor has below it."""
    with mx.config.override(MXNET_MAX_CPU_ISA=request.param):
        yield


@pytest.fixture
def in_new_folder(tmp_path, monkeypatch):
    """Makes `tmp_path` the working folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def reference():
    """Runs Python source in the real MXNet 1.9.1: see `Reference.__call__`."""
    python = find_python()
    if python is None:
        pytest.skip("MXNet 1.9.1 is not installed; `./run reference` installs it")
    process = Reference(python)
    yield process
    process.close()


@pytest.fixture(scope="session")
def real_files():
    """A folder of files that MXNet's users published, which are not ours to distribute."""
    folder = os.environ.get("MXWEAVE_REAL_FILES")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MXWEAVE_REAL_FILES does not name a folder of files that MXNet wrote")
    return Path(folder)
