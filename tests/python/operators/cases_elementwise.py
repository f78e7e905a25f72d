"""Functions of one array, of two, and of an array and a number."""

import math
import operator

import numpy as np

from operators.harness import (
    ALL,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    REFERENCE,
    SIGNED,
    Bad,
    Case,
    fixed,
    indices,
    uniform,
)

NAN, INF = np.nan, np.inf
SHAPE = (3, 13)  # Whole vectors and a remainder.
POSITIVE = uniform(SHAPE, 0.5, 4)
WITHIN_ONE = uniform(SHAPE, -0.9, 0.9)
SPECIAL = [-INF, -2.5, -1.5, -1, -0.5, -0.0, 0, 0.5, 1, 1.5, 2.5, INF, NAN]
LOWEST = -(2**63)


def each(function):
    return np.vectorize(function, otypes=[float])


def divide(a, b):
    """Integers round towards zero, and give 0 for a divisor of 0."""
    return a / b if np.asarray(a + b).dtype.kind == "f" else np.where(b == 0, 0, np.trunc(a / b))


def erfinv(y):
    low, high = np.full_like(y, -6), np.full_like(y, 6)
    for _ in range(64):
        middle = (low + high) / 2
        is_below = each(math.erf)(middle) < y
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return low


SMOOTH = {
    "arccos": (np.arccos, WITHIN_ONE),
    "arccosh": (np.arccosh, uniform(SHAPE, 1.1, 5)),
    "arcsin": (np.arcsin, WITHIN_ONE),
    "arcsinh": (np.arcsinh, SHAPE),
    "arctan": (np.arctan, SHAPE),
    "arctanh": (np.arctanh, WITHIN_ONE),
    "cbrt": (np.cbrt, SHAPE),
    "cos": (np.cos, SHAPE),
    "cosh": (np.cosh, SHAPE),
    "degrees": (np.degrees, SHAPE),
    "erf": (each(math.erf), SHAPE),
    "erfinv": (erfinv, WITHIN_ONE),
    "exp": (np.exp, SHAPE),
    "expm1": (np.expm1, SHAPE),
    "gamma": (each(math.gamma), POSITIVE),
    "gammaln": (each(math.lgamma), POSITIVE),
    "log": (np.log, POSITIVE),
    "log10": (np.log10, POSITIVE),
    "log1p": (np.log1p, WITHIN_ONE),
    "log2": (np.log2, POSITIVE),
    "radians": (np.radians, SHAPE),
    "rcbrt": (lambda x: 1 / np.cbrt(x), POSITIVE),
    "reciprocal": (np.reciprocal, POSITIVE),
    "rsqrt": (lambda x: x**-0.5, POSITIVE),
    "sin": (np.sin, SHAPE),
    "sinh": (np.sinh, SHAPE),
    "sqrt": (np.sqrt, POSITIVE),
    "tan": (np.tan, WITHIN_ONE),
}
EXACT = {"abs": np.abs, "negative": np.negative, "square": np.square}
STEPS = {
    "ceil": np.ceil,
    "fix": np.trunc,
    "floor": np.floor,
    "logical_not": np.logical_not,
    "rint": lambda x: np.ceil(x - 0.5),
    "round": lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5),
    "sign": np.sign,
    "trunc": np.trunc,
}

UNARY = [
    *[Case(op, [data], oracle=oracle) for op, (oracle, data) in SMOOTH.items()],
    *[Case(op, [SHAPE], oracle=oracle, dtypes=NUMBERS) for op, oracle in (EXACT | STEPS).items()],
    *[
        Case(op, [SPECIAL], oracle=REFERENCE, dtypes=REALS, grad=0, label="special")
        for op in SMOOTH | EXACT | STEPS
    ],
    Case("gamma", [[-3.3, -1.5, -0.2, 30.5]], oracle=each(math.gamma), dtypes=REALS),
    Case("gammaln", [[-40.3, -1.5, -0.2, 300]], oracle=each(math.lgamma), dtypes=REALS),
    Case("_polygamma", [[1, 0.5]], oracle=lambda x: -np.euler_gamma - np.log([1, 4])),
    Case("_polygamma", [[1, -0.5]], {"order": 1}, lambda x: np.pi**2 / np.array([6, 2]) + [0, 4]),
    Bad("_polygamma", [(2,)], {"order": -1}, "order is -1"),
    Case("sqrt", [uniform(SHAPE, 0, 99)], oracle=np.sqrt, dtypes=INTEGERS),
    Case("floor", [[2**62 + 1]], oracle=lambda x: x, dtypes=["int64"]),
    Case("abs", [[LOWEST]], oracle=lambda x: x, dtypes=["int64"]),
    Case("exp", [(0, 3)], oracle=np.exp, label="empty"),
    Case("exp", [()], oracle=np.exp, label="scalar"),
]

# The broadcasting operator, the one for equal shapes, the one for a number, and their oracle.
ARITHMETIC = [
    ("broadcast_add", "elemwise_add", "_plus_scalar", np.add),
    ("broadcast_sub", "elemwise_sub", "_minus_scalar", np.subtract),
    ("broadcast_mul", "elemwise_mul", "_mul_scalar", np.multiply),
    ("broadcast_maximum", "_maximum", "_maximum_scalar", np.maximum),
    ("broadcast_minimum", "_minimum", "_minimum_scalar", np.minimum),
    ("broadcast_hypot", "_hypot", "_hypot_scalar", np.hypot),
]
ON_POSITIVES = [
    ("broadcast_div", "elemwise_div", "_div_scalar", divide),
    ("broadcast_mod", "_mod", "_mod_scalar", np.mod),
    ("broadcast_power", "_power", "_power_scalar", np.power),
]
PREDICATES = [
    (f"broadcast_{name}", f"_{name}", f"_{name}_scalar", oracle)
    for name, oracle in {
        "equal": operator.eq,
        "not_equal": operator.ne,
        "greater": operator.gt,
        "greater_equal": operator.ge,
        "lesser": operator.lt,
        "lesser_equal": operator.le,
        "logical_and": np.logical_and,
        "logical_or": np.logical_or,
        "logical_xor": np.logical_xor,
    }.items()
]


def forms(family, make_input, dtypes=NUMBERS):
    for broadcasting, same_shape, with_scalar, oracle in family:
        pair = [make_input((2, 1, 13)), make_input((3, 1))]
        yield Case(broadcasting, pair, oracle=oracle, dtypes=dtypes)
        pair = [make_input(SHAPE)] * 2
        yield Case(same_shape, pair, oracle=oracle, dtypes=dtypes, infer=[(3, 0), (0, 13)])
        yield Case(with_scalar, pair[:1], {"scalar": 1}, with_right(oracle, 1), dtypes=NUMBERS)


def with_right(oracle, number):
    return lambda x: oracle(x, number)


def with_left(oracle, number):
    return lambda x: oracle(number, x)


BINARY = [
    *forms(ARITHMETIC, lambda shape: shape),
    *forms(ON_POSITIVES, lambda shape: uniform(shape, 0.5, 4)),
    *forms(PREDICATES, uniform, ALL),
    *[
        Case(op, [np.c_[SPECIAL], SPECIAL], oracle=REFERENCE, dtypes=REALS, grad=0, label="special")
        for op, *_ in ARITHMETIC + ON_POSITIVES + PREDICATES
    ],
    *[
        Case(op, [POSITIVE], {"scalar": 2.5}, with_right(oracle, 2.5), label="real")
        for *_, op, oracle in ARITHMETIC + ON_POSITIVES
    ],
    *[
        Case(op, [POSITIVE], {"scalar": 3}, with_left(oracle, 3), dtypes=NUMBERS)
        for op, oracle in {
            "_rminus_scalar": np.subtract,
            "_rdiv_scalar": divide,
            "_rmod_scalar": np.mod,
            "_rpower_scalar": np.power,
        }.items()
    ],
    *[
        Case("_power_scalar", [[-2, 0, 3]], {"scalar": n}, with_right(np.power, n), dtypes=NUMBERS)
        for n in (0, 2, 3)
    ],
    *[
        Case(op, [[1, 2, 3], [2, 2, 2]], oracle=REFERENCE, grad=REFERENCE, label="ties")
        for op in ("_maximum", "_minimum")
    ],
    *[
        Case(op, [[1, 2, 3]], {"scalar": 2}, REFERENCE, grad=REFERENCE, label="ties")
        for op in ("_maximum_scalar", "_minimum_scalar")
    ],
    Case("_grad_add", [SHAPE, SHAPE], oracle=np.add),
    Case("broadcast_add", [(0, 3), (1, 3)], oracle=np.add, label="empty"),
    Case("broadcast_mul", [(), ()], oracle=np.multiply, label="scalars"),
    Case("broadcast_mul", [(2, 3), ()], oracle=np.multiply, label="scalar"),
    Bad("broadcast_add", [(2, 3), (4,)], error=r"shapes \(2, 3\) and \(4,\)"),
    Bad("broadcast_add", [(2,), fixed([1, 2], "int32")], error="dtype int32; expected float32"),
    Bad("elemwise_add", [(2, 3), (1, 3)], error=r"\(1, 3\); expected \(2, 3\)"),
    Bad("_plus_scalar", [(2,)], {"scalar": "two"}, "scalar is 'two'"),
]

INTEGER_RULES = [
    Case("broadcast_div", [(9, 1), [-2, -1, 0, 3]], oracle=divide, dtypes=SIGNED),
    Case("broadcast_mod", [(9, 1), [-2, -1, 0, 3]], oracle=np.mod, dtypes=SIGNED),
    Case("elemwise_div", [[LOWEST], [-1]], oracle=lambda a, b: a, dtypes=["int64"]),
    Case("elemwise_div", [[-(2**31)], [-1]], oracle=lambda a, b: a, dtypes=["int32"]),
    Case("_mod", [[LOWEST], [-1]], oracle=lambda a, b: [0], dtypes=["int64"]),
    Case("_power", [[1, -1, -1, 2, 0], [-3, -3, -2, -1, -1]],
         oracle=lambda a, b: np.array([1, -1, 1, 0, 0]), dtypes=SIGNED),
    Case("_power_scalar", [[3]], {"scalar": 39}, lambda x: x**39, dtypes=["int64"]),
    Case("_plus_scalar", [[2]], {"scalar": 2**62 + 1}, lambda x: x + 2**62 + 1, dtypes=["int64"]),
    Case("_mul_scalar", [SHAPE], {"scalar": 2.5}, REFERENCE, dtypes=INTEGERS),
    Case("_mul_scalar", [SHAPE], {"scalar": 2.5, "is_int": False}, lambda x: x * 2.5,
         dtypes=[*INTEGERS, "bool"], out_dtype="float64"),
    Case("_plus_scalar", [SHAPE], {"scalar": 1}, REFERENCE, dtypes=["bool"], out_dtype="int64"),
    Case("_lesser_scalar", [[1, 200]], {"scalar": 300}, np.ones_like, dtypes=["uint8"]),
    Case("_minimum_scalar", [SHAPE], {"scalar": INF}, lambda x: x, dtypes=INTEGERS),
]  # fmt: skip

HALF_RULES = [
    Case("_equal_scalar", [[0.1, 0.2]], {"scalar": 0.1}, lambda x: np.array([1, 0]), grad=0),
    Case("_div_scalar", [[3e4]], {"scalar": 1e5}, lambda x: x / 1e5, grad=0),
    Case("add_n", [[2048], [1], [1]], oracle=lambda *xs: sum(xs), dtypes=["float16"], tolerance=0),
]


def clip(x):
    return np.clip(x, -1, 1)


def where_rows(condition, x, y):
    return np.where(condition[:, None], x, y)


UNIT = {"a_min": -1, "a_max": 1}
SELECTION = [
    *[Case("add_n", [(700,)] * n, oracle=lambda *xs: sum(xs), dtypes=NUMBERS) for n in (1, 2, 5)],
    Bad("add_n", [(2,), (2,), (3,)], error=r"input 2 .* \(3,\); expected \(2,\)"),
    Case("clip", [SHAPE], UNIT, clip, dtypes=NUMBERS),
    Case("clip", [SPECIAL], UNIT, REFERENCE, grad=REFERENCE),
    Case("clip", [SHAPE], {"a_min": 1, "a_max": -1}, REFERENCE, grad=REFERENCE),
    Case("clip", [SHAPE], {"a_min": -INF, "a_max": INF}, lambda x: x, dtypes=NUMBERS),
    Bad("clip", [(2,)], {"a_min": 0}, "a_max is required"),
    Case("_backward_clip", [SHAPE, SHAPE], UNIT, lambda g, x: g * (clip(x) == x)),
    Case("where", [indices(SHAPE, 2), SHAPE, SHAPE], oracle=np.where, dtypes=ALL,
         infer=[SHAPE, None, None]),
    Case("where", [fixed([0.5, 0, NAN]), SHAPE, SHAPE], oracle=where_rows, dtypes=ALL,
         infer=[(3,), (0, 13), None]),
    Case("where", [fixed([256, 0, 1], "int32"), (3,), (3,)], oracle=np.where, dtypes=ALL),
    Case("where", [fixed([1, 0]), [1, NAN], [INF, 2]], oracle=np.where, dtypes=FLOATS),
    Bad("where", [(4,), SHAPE, SHAPE], error=r"condition.*\(4,\); expected \(3,\)"),
    Bad("where", [(3, 1), SHAPE, SHAPE], error=r"\(3, 1\)"),
    Bad("where", [SHAPE, SHAPE, (3, 2)], error=r"\(3, 2\); expected \(3, 13\)"),
]  # fmt: skip

CASES = UNARY + BINARY + INTEGER_RULES + HALF_RULES + SELECTION
