"""The operators of np.random. `numpy_interface/test_np_random.py` has their statistics."""

import numpy as np

from operators.cases_random import within
from operators.harness import REALS, Bad, Case, fixed, uniform

RANGE = {"what": "x", "low": -2, "high": 2, "expected": "a small number"}


def drawn(op, params, low, high, shape=(4, 5), **options):
    """The parameter that is None is an array of 5 numbers from 1 to 2."""
    inputs, check = [uniform((5,), 1, 2)], within(shape, low, high)
    options.update(check=check, dtypes=["float32"], grad=0)
    return Case(op, inputs, {"size": (4, 5), **params}, **options)


def are_counts(outputs, inputs):
    assert outputs[0].shape == (4, 3) and outputs[0].sum(1).tolist() == [50] * 4


def are_on_the_diagonal(outputs, inputs):
    x, y = (outputs[0] - inputs[0]).T
    assert x.shape == (9,) and x.std() > 0.1
    np.testing.assert_allclose(x, y, atol=1e-5)


CASES = [
    Case("_within", [(2, 3)], RANGE, lambda x: x, dtypes=REALS),
    Bad("_within", [[1, 3]], RANGE, "x is 3; expected a small number", deferred=True),
    drawn("_npi_uniform", {"low": None, "high": 3}, 1, 3),
    drawn("_npi_uniform_n", {"low": 0, "high": None, "size": (4,)}, 0, 2),
    Bad("_npi_uniform", [(3,)], {"high": 1, "size": (2, 1)}, "do not broadcast to the size"),
    drawn("_npi_normal", {"loc": 100, "scale": None}, 88, 112),
    drawn("_npi_normal_n", {"loc": None, "scale": 0.125, "size": (4,)}, 0, 3),
    drawn("_npi_gamma", {"shape": 100, "scale": None}, 50, 320),
    drawn("_npi_gumbel", {"loc": 100, "scale": None}, 92, 140),
    drawn("_npi_logistic", {"loc": 100, "scale": None}, 60, 140),
    drawn("_npi_exponential", {"scale": None}, 0, 40),
    drawn("_npi_rayleigh", {"scale": None}, 0, 14),
    drawn("_npi_pareto", {"a": None}, 0, 1e8),
    drawn("_npi_weibull", {"a": None}, 0, 20),
    drawn("_npi_powerd", {"a": None}, 0, 1),
    drawn("_npi_bernoulli", {"prob": None, "logit": None, "is_logit": True}, 0, 2),
    drawn(
        "_npi_choice",
        {"a": 5, "size": (5,), "weighted": True, "replace": False},
        0,
        5,
        shape=(5,),
        out_dtype="int64",
    ),
    Case(
        "_npi_multinomial",
        [[0.25, 0.25, 0.5]],
        {"n": 50, "size": (4,)},
        check=are_counts,
        dtypes=["float32"],
        out_dtype="int64",
        grad=0,
    ),
    Case(
        "_multivariate_normal",
        [(2,), fixed([[1, 1], [1, 1]])],
        {"size": 9, "tol": 1e-6},
        check=are_on_the_diagonal,
        dtypes=["float32"],
        grad=0,
    ),
]
