"""The intgemm operators. The reference's wheel is built without them, so NumPy is the oracle."""

import numpy as np

from operators.harness import Bad, Case, fixed

FLOAT32 = {"dtypes": ("float32",), "grad": 0}
TO_INT8 = {**FLOAT32, "out_dtype": "int8", "tolerance": 0}
TO_INT32 = {**FLOAT32, "out_dtype": "int32", "tolerance": 0}
DENSE = "_contrib_intgemm_fully_connected"


def int8s(*shape):
    return np.random.default_rng(sum(shape)).integers(-127, 128, shape).astype("int8")


def quantized(x, maxabs):
    return np.clip(np.rint(x * 127 / maxabs), -127, 127)


def as_seen(x):
    """Float data as the product sees it."""
    return quantized(x, abs(x).max()) * abs(x).max() / 127


def largest(x):
    return abs(x).max(initial=0)


CASES = [
    Case("_contrib_intgemm_maxabsolute", [(3, 5)], oracle=largest, **FLOAT32),
    Case("_contrib_intgemm_maxabsolute", [[1.0, -7.0, 3.0]], oracle=largest, **FLOAT32),
    Case("_contrib_intgemm_maxabsolute", [(0, 2)], oracle=largest, **FLOAT32, label="empty"),
    Case("_contrib_intgemm_prepare_data", [(3, 37), [1.5]], oracle=quantized, **TO_INT8),
    Case(
        "_contrib_intgemm_prepare_data",
        [[0.5, 1.5, -2.5, 300.0, -300.0], [127.0]],
        oracle=lambda *_: np.array([0, 2, -2, 127, -127]),
        **TO_INT8,
        label="ties and saturation",
    ),
    Case("_contrib_intgemm_prepare_weight", [(8, 64), [2.0]], oracle=quantized, **TO_INT8),
    Case(
        "_contrib_intgemm_prepare_weight",
        [int8s(8, 64)],
        {"already_quantized": True},
        lambda w: w,
        **TO_INT8,
    ),
    Case(
        "_contrib_intgemm_take_weight",
        [int8s(8, 64), fixed([7, 0, 7], "int32")],
        oracle=lambda w, rows: w[rows],
        **TO_INT8,
    ),
    Case(
        DENSE,
        [(3, 4, 16), int8s(8, 64), [0.01], (8,)],
        {"num_hidden": 8},
        lambda x, w, scaling, bias: as_seen(x).reshape(3, 64) @ w.T * scaling + bias,
        **FLOAT32,
        infer=[(3, 4, 16), None, None, None],
    ),
    Case(
        DENSE,
        [np.zeros((2, 64)), int8s(8, 64), [0.01], (8,)],
        {"num_hidden": 8},
        lambda x, w, scaling, bias: np.tile(bias, (2, 1)),
        **FLOAT32,
        label="zeros",
    ),
    Case(
        DENSE,
        [int8s(2, 3, 7), int8s(5, 7), [0.001]],
        {"num_hidden": 5, "no_bias": True, "flatten": False},
        lambda x, w, scaling: x @ w.T * scaling,
        **FLOAT32,
    ),
    Case(
        DENSE,
        [np.full((1, 2051), 127, "int8"), np.full((2, 2051), 127, "int8")],
        {"num_hidden": 2, "no_bias": True, "out_type": "int32"},
        lambda x, w: x @ w.T,
        **TO_INT32,
        label="sums that float32 would round",
    ),
    Case(
        DENSE,
        [(3, 64), int8s(8, 64)],
        {"num_hidden": 8, "no_bias": True, "out_type": "int32"},
        lambda x, w: quantized(x, abs(x).max()) @ w.T,
        **TO_INT32,
    ),
    Bad("_contrib_intgemm_maxabsolute", [(3,)], error="float64.*float32", dtype="float64"),
    Bad("_contrib_intgemm_prepare_data", [(3,), (2,)], error=r"maxabs.*\(2,\)"),
    Bad("_contrib_intgemm_prepare_weight", [(8, 64)], {"already_quantized": True}, "int8"),
    Bad(
        "_contrib_intgemm_take_weight",
        [int8s(8, 64), fixed([8], "int32")],
        error="8",
        deferred=True,
    ),
    Bad(DENSE, [(3, 64), (8, 64), (1,), (8,)], {"num_hidden": 8}, "weight.*float32.*int8"),
    Bad(DENSE, [(3, 60), int8s(8, 64), (1,), (8,)], {"num_hidden": 8}, r"\(8, 64\).*\(8, 60\)"),
]
