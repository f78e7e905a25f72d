"""A training loop settles into memory that it has already touched."""

import pytest

from child import output_of

LOOP = """
import ctypes
import resource
from mxnet.gluon import nn

net = nn.HybridSequential()
for channels in (16, 32):
    net.add(nn.Conv2D(channels, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D())
net.add(nn.Dense(10))
net.initialize()
net.hybridize({hybridized})
trainer = mx.gluon.Trainer(net.collect_params(), "adam")
# Without huge pages, a block that is mapped anew costs a fault for every 4 KiB.
PR_SET_THP_DISABLE = 41
assert ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0

def faults_in_epoch():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for size in (32, 32, 32, 20):  # Never waits, so that steps queue up.
        with mx.autograd.record():
            loss = net(mx.nd.ones((size, 3, 40, 40))).square().mean()
        loss.backward()
        trainer.step(size)
    mx.nd.waitall()
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

print(*(faults_in_epoch() for _ in range(8)))
"""


def faults_by_epoch(hybridized, pool_mb):
    output = output_of(LOOP.format(hybridized=hybridized), MXNET_CPU_POOL_MB=str(pool_mb))
    return [int(count) for count in output.split()]


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_steady_loop_faults_in_no_pages(hybridized):
    first, *later = faults_by_epoch(hybridized, 2048)
    assert first > 1000
    # The interpreter's own heap may still gain a page. One activation would be hundreds.
    assert min(later[-3:]) <= 8, later


def test_without_a_pool_every_step_faults():
    assert min(faults_by_epoch(True, 0)) > 1000
