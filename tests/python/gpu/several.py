"""What the tests of several GPUs share."""

import contextlib

import pytest

import mxnet as mx
from gpu.devices import IS_SIMULATED, simulator_count

NEEDS_NCCL = [
    pytest.mark.two_gpus,
    pytest.mark.skipif(not mx.runtime.Features().is_enabled("NCCL"), reason="there is no NCCL"),
]


def own_gpu():
    return mx.gpu(mx.distributed.rank())


@contextlib.contextmanager
def nccl_launches(expected=None):
    """That many, or at least one. Only the simulated GPU can count them."""
    mx.nd.waitall()
    before = simulator_count("nccl_launches") if IS_SIMULATED else 0
    yield
    mx.nd.waitall()
    if IS_SIMULATED:
        count = simulator_count("nccl_launches") - before
        assert count > 0 if expected is None else count == expected
