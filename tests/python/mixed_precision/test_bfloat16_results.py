"""What reads a result for the user takes bfloat16, which NumPy holds only as bits."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import amp, gluon, nd


def narrow(values):
    return nd.array(values).astype("bfloat16")


def test_a_scalar_is_a_number():
    value = narrow([[1, -2.5]]).min().asscalar()
    assert (type(value), value) == (np.float32, -2.5)
    assert [bool(narrow([x])) for x in (-0.0, 0, 3)] == [False, False, True]


@pytest.mark.parametrize(("statistic", "text"), [(nd.max, "3.0\t"), (nd.identity, "[[3. 3.]]\t")])
def test_a_monitor_shows_numbers(statistic, text):
    scores = mx.sym.FullyConnected(mx.sym.var("x"), mx.sym.var("w"), num_hidden=2, no_bias=True)
    executor = mx.sym.softmax(scores).bind(mx.cpu(), [nd.ones((1, 3)), nd.ones((2, 3))])
    monitor = mx.mon.Monitor(1, statistic, pattern="fullyconnected")
    monitor.install(executor)
    monitor.tic()
    with amp.autocast("bfloat16"):
        executor.forward()
    assert [shown for _, _, shown in monitor.toc()] == [text]


def test_clipping_by_the_global_norm():
    arrays = [narrow([6]), nd.array([8])]
    assert gluon.utils.clip_global_norm(arrays, 5) == 10
    assert [array.asscalar() for array in arrays] == [3, 4]
