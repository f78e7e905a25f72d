"""Loss scaling across ranks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import amp, autograd, gluon, nd
from mxnet import distributed as dist
from ranks import on_ranks


@pytest.mark.parametrize("on_store", [True, False])
@on_ranks(2)
def test_an_overflow_on_one_rank_makes_all_skip(on_store):
    net = gluon.nn.Dense(1, in_units=1, use_bias=False)
    net.initialize(mx.init.Zero())
    trainer = gluon.Trainer(
        net.collect_params(), "sgd", {"learning_rate": 1}, "dist_sync", update_on_kvstore=on_store
    )
    scaler = amp.LossScaler(2**15)
    amp.init_trainer(trainer, scaler)
    # Scaled, 3 overflows float16 until the scale has halved.
    for x in (1, 3 if dist.rank() == 1 else 1, 3):
        with amp.autocast("float16"), autograd.record():
            loss = net(nd.array([[x]]))
        with amp.scale_loss(loss, trainer) as scaled:
            scaled.backward()
        trainer.step(dist.size())
    assert scaler.loss_scale == 2**14
    assert_allclose(net.weight.data().asnumpy(), np.array([[-4]]))
