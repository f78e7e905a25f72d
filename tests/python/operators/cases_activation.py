"""Activations, and the parts that losses are built from."""

import math

import numpy as np

from operators.harness import NUMBERS, REALS, REFERENCE, Bad, Case

SHAPE = (2, 3, 7)
EXTREMES = [-1e4, -90, -20, 0, 20, 90, 1e4, np.nan]


def relu(x):
    return np.maximum(x, 0)


def gelu_slope(x):
    density = np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    return np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2 + x * density


def leaky(x, slope):
    return np.where(x > 0, x, x * slope)


def elu(x, alpha):
    return np.where(x > 0, x, alpha * np.expm1(x))


def check_drawn_slopes(outputs, inputs):
    output, slopes = outputs
    assert 0.125 <= slopes.min() < 0.13 and 0.495 < slopes.max() <= 0.5
    assert abs(slopes.mean() - 0.3125) < 0.01
    np.testing.assert_allclose(output, leaky(inputs[0], slopes), rtol=2**-8)


ACTIVATIONS = {
    "relu": relu,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softrelu": lambda x: np.logaddexp(0, x),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "tanh": np.tanh,
}
LEAKY = [
    ({}, lambda x: leaky(x, 0.25)),
    ({"slope": 0}, relu),
    ({"slope": -1.5}, lambda x: leaky(x, -1.5)),
    ({"act_type": "elu", "slope": 1.2}, lambda x: elu(x, 1.2)),
    ({"act_type": "selu"}, REFERENCE),
    ({"act_type": "gelu"}, lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2),
]
PRELU = {"act_type": "prelu"}
RRELU = {"act_type": "rrelu", "lower_bound": 0.125, "upper_bound": 0.5}

CASES = [
    *[Case(op, [SHAPE], oracle=f) for op, f in ACTIVATIONS.items() if op != "softrelu"],
    *[Case("Activation", [SHAPE], {"act_type": name}, f) for name, f in ACTIVATIONS.items()],
    *[Case("Activation", [EXTREMES], {"act_type": n}, f, grad=0) for n, f in ACTIVATIONS.items()],
    Case("relu", [SHAPE], oracle=relu, dtypes=NUMBERS),
    Case("relu", [[-1, 0, 1, np.nan]], oracle=REFERENCE, grad=REFERENCE),
    Case("_backward_relu", [SHAPE, [[[0.5] * 7] * 3] * 2], oracle=lambda g, y: g),
    Case("_backward_relu", [[np.inf, 2], [0, 3]], oracle=lambda g, y: np.array([0, 2]), grad=0),
    Bad("Activation", [SHAPE], {"act_type": "swish"}, "'swish'; expected one of 'relu'"),
    Bad("Activation", [SHAPE], {}, "act_type is required"),
    Bad("Activation", [SHAPE], {"act_type": "tanh"}, "got int32", dtype="int32"),
    Case("hard_sigmoid", [SHAPE], {"alpha": 0.5, "beta": 0.625},
         lambda x: np.clip(0.5 * x + 0.625, 0, 1)),
    Case("hard_sigmoid", [[-3, -2.5, 0, 2.5, 3]], {}, REFERENCE, grad=REFERENCE,
         dtypes=["float32"]),

    *[Case("LeakyReLU", [SHAPE], params, oracle) for params, oracle in LEAKY],
    *[Case("LeakyReLU", [EXTREMES], p, oracle, grad=0, dtypes=REALS) for p, oracle in LEAKY],
    Case("_backward_gelu", [SHAPE, SHAPE], oracle=lambda g, x: g * gelu_slope(x)),
    Case("LeakyReLU", [[-1, 0, 1]], {}, REFERENCE, grad=REFERENCE),
    Case("LeakyReLU", [[-1, 0, 1e3]], {"act_type": "elu"}, REFERENCE, grad=REFERENCE),
    Case("LeakyReLU", [SHAPE, (3,)], PRELU, REFERENCE, infer=[SHAPE, None]),
    *[Case("LeakyReLU", [SHAPE, gamma], PRELU, REFERENCE) for gamma in [(1,), (1, 3)]],
    Case("LeakyReLU", [SHAPE, (1, 3, 7)], PRELU, leaky),
    Case("LeakyReLU", [(5,), (5,)], PRELU, leaky),
    Bad("LeakyReLU", [SHAPE, (7,)], PRELU, r"gamma has shape \(7,\).*\(2, 3, 7\)"),
    Case("LeakyReLU", [SHAPE], RRELU, lambda x: [leaky(x, 0.3125), np.full_like(x, 0.3125)]),
    Case("LeakyReLU", [(2000,)], RRELU, check=check_drawn_slopes, train=True,
         dtypes=[*REALS, "bfloat16"]),
    Bad("LeakyReLU", [SHAPE], RRELU | {"lower_bound": 1}, "lower_bound is 1"),

    Case("smooth_l1", [SHAPE], {}, REFERENCE),
    Case("smooth_l1", [SHAPE], {"scalar": 1.5}, REFERENCE),
    Case("make_loss", [SHAPE], {}, lambda x: x, grad=lambda head, x: np.ones_like(x)),
    *[
        Case("MakeLoss", [SHAPE], params, lambda x: x, grad=REFERENCE)
        for params in [
            {},
            {"grad_scale": 3, "normalization": "batch"},
            {"grad_scale": 3, "normalization": "valid", "valid_thresh": 0.5},
            {"normalization": "valid", "valid_thresh": 10},
        ]
    ],
]  # fmt: skip
