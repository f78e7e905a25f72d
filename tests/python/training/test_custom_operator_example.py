"""The trainer whose loss is a custom operator."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from mxnet import autograd, nd

EXAMPLES = Path(__file__).parents[3] / "example"


def test_it_learns():
    command = [sys.executable, EXAMPLES / "train_custom_operator.py", "--epochs", "4"]
    assert float(subprocess.check_output(command, text=True).split()[-1]) > 0.95


def test_its_gradient_is_that_of_the_focal_loss(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    import train_custom_operator  # noqa: F401

    scores, labels = nd.random.normal(shape=(5, 3)), nd.array([0, 2, 1, 1, 0])
    scores.attach_grad()
    with autograd.record():
        custom = nd.Custom(scores, labels, op_type="focal_loss", gamma=1.5)
        p = scores.softmax().pick(labels)
        composed = -((1 - p) ** 1.5) * p.log()
    grads = [autograd.grad(loss, scores)[0].asnumpy() for loss in (custom, composed)]
    np.testing.assert_allclose(*grads, rtol=1e-4, atol=1e-6)
