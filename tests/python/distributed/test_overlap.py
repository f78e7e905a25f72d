"""In a job, a hybridized backward pass hands over each gradient soon after it is done."""

import json
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet import distributed as dist
from mxnet.gluon import nn
from ranks import call_on_ranks, on_ranks


class Mixture(gluon.HybridBlock):
    """It has a shared layer, an unused weight, random numbers and a sparse gradient."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(50, 36, sparse_grad=True)
        self.images = nn.HybridSequential()
        self.images.add(nn.Conv2D(16, 3), nn.BatchNorm(), nn.Activation("relu"), nn.Dense(64))
        self.shared = nn.Dense(64, "tanh")
        self.unused = self.params.get("unused", shape=(9,))

    def hybrid_forward(self, F, ids, unused):
        x = self.images(self.table(ids).reshape((0, -1, 6, 6)))
        return F.broadcast_add(
            self.shared(F.Dropout(self.shared(x)) + x), F.BlockGrad(unused).sum()
        )


def gradients_of_mixture(bucket, grad_req):
    mx.random.seed(1)
    network = Mixture()
    network.initialize()
    network.collect_params().setattr("grad_req", grad_req)
    network.hybridize()
    ids = nd.array(np.random.default_rng(0).integers(0, 50, (32, 4)))
    with mx.config.override(MXNET_KVSTORE_BUCKET_KB=bucket):
        with autograd.record():
            outputs = network(ids)
        outputs.backward(retain_graph=True)
        outputs.backward()
    return [p.grad().asnumpy() for p in network.collect_params().values() if p.grad_req != "null"]


@pytest.mark.parametrize("grad_req", ["write", "add"])
@pytest.mark.parametrize("bucket", [0, 64])
@on_ranks(2)
def test_parts_give_the_gradients_of_the_whole(bucket, grad_req):
    whole = gradients_of_mixture(1 << 20, grad_req)
    assert sum(grad.any() for grad in whole) == len(whole) - 1
    for actual, expected in zip(gradients_of_mixture(bucket, grad_req), whole, strict=True):
        assert_array_equal(actual, expected)


def order_of_backward_pass(folder):
    network = nn.HybridSequential()
    network.add(*(nn.Dense(128, use_bias=False, in_units=128) for _ in range(3)))
    network.initialize()
    network.collect_params().setattr("grad_req", "add")
    network.hybridize()
    head, sign, trace = nd.ones((64, 128)), folder / "pushed", folder / f"{dist.rank()}.json"
    with mx.config.override(MXNET_KVSTORE_BUCKET_KB=64), autograd.record():
        outputs = network(head + 1)
    nd.waitall()
    mx.profiler.set_config(profile_all=True, filename=str(trace))
    mx.profiler.set_state("run")
    # Rank 0's pass cannot start before all of it has been pushed.
    while dist.rank() == 1 and not sign.exists():
        time.sleep(0.001)
    dist.all_reduce(head)
    outputs.backward(head)
    sign.touch()
    nd.waitall()
    mx.profiler.set_state("stop")
    mx.profiler.dump()
    events = json.loads(trace.read_text())["traceEvents"]
    begun = [event for event in events if event.get("cat") == "operator" and event["ph"] != "E"]
    return [event["name"] for event in sorted(begun, key=lambda event: event["ts"])]


def test_a_gradient_is_ready_before_the_earlier_layers_are_begun(tmp_path):
    collective, *names = call_on_ranks(2, order_of_backward_pass, tmp_path)[0]
    assert collective == "all_reduce"
    steps = "".join("+" if name == "elemwise_add" else "." for name in names)
    assert len(steps.replace("+", " ").split()) == steps.count("+") == 3, names
