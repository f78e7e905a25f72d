"""Programs take some of MXNet's modules from others that only import them, as GluonTS does."""

import importlib

import pytest

import mxnet as mx

HELD = {
    "executor": "ndarray",
    "gluon.block": "initializer ndarray symbol",
    "gluon.loss": "ndarray",
    "gluon.parameter": "autograd context initializer ndarray symbol",
    "gluon.utils": "ndarray",
    "initializer": "ndarray random",
    "metric": "ndarray registry",
    "model": "io metric nd sym",
    "monitor": "ndarray",
    "operator": "context symbol",
}


@pytest.mark.parametrize("holder", HELD)
def test_a_module_holds_those_that_mxnets_does(holder):
    module = importlib.import_module(f"mxnet.{holder}")
    for name in HELD[holder].split():
        assert getattr(module, name) is getattr(mx, name)
