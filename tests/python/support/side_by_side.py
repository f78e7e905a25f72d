"""Runs one program here and in MXNet 1.9.1, and compares what it computes."""

import textwrap

import numpy as np

from reference import here

# Both sides count automatic names from zero, and can fill parameters with the same numbers.
PRELUDE = """
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
random = np.random.RandomState(0)

def uniform(*shape, low=-1, high=1):
    return nd.array(random.uniform(low, high, shape))

def randomize(block):
    for name, param in block.collect_params().items():
        param.set_data(uniform(*param.shape, low=0.5 if name.endswith("_var") else -1))

with mx.name.NameManager():
"""


def program(source):
    return PRELUDE + textwrap.indent(textwrap.dedent(source), "    ")


def run_here(source, **values):
    return here(program(source), **values)


def assert_same(ours, theirs, tolerance=1e-5, where="result"):
    """Compares nested results: numbers within `tolerance`, and all else exactly."""
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), where
        for key in theirs:
            assert_same(ours[key], theirs[key], tolerance, f"{where}[{key!r}]")
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), where
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, tolerance, f"{where}[{index}]")
    elif isinstance(theirs, np.ndarray):
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), where
        np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=where)
    elif isinstance(theirs, float | np.floating):
        np.testing.assert_allclose(ours, theirs, tolerance, err_msg=where)
    else:
        assert ours == theirs, where


def assert_agrees(reference, source, tolerance=1e-5, **values):
    theirs = reference(program(source), **values)
    assert theirs is not None, "the program sets no result"
    assert_same(run_here(source, **values), theirs, tolerance)
