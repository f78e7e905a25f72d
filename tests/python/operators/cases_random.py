"""Shapes, dtypes and ranges of random operators. `test_random.py` has their statistics."""

import numpy as np

from operators.harness import ALL, FLOATS, NUMBERS, Bad, Case, fixed, uniform

POSITIVE = uniform((6, 7), 1, 2)


def within(shape, low, high):
    """Checks the shape, that the values are in [low, high), and that they differ."""

    def check(outputs, inputs):
        (values,) = outputs
        assert values.shape == shape
        assert np.all((low <= values) & (values < high))
        assert values.size == 1 or values.min() < values.max()

    return check


def drawn(op, params, check, dtype="float32"):
    return Case(op, [], {**params, "dtype": dtype}, check=check, dtypes=[dtype])


def is_shuffled(outputs, inputs):
    assert sorted(outputs[0].tolist()) == sorted(inputs[0].tolist())
    assert outputs[0].tolist() != inputs[0].tolist()


def is_dropped(rate, shared=()):
    def check(outputs, inputs):
        is_kept = outputs[0] != 0
        assert 0 < is_kept.mean() < 1
        assert np.array_equal(is_kept.all(shared), is_kept.any(shared))
        np.testing.assert_allclose(outputs[0], is_kept * inputs[0] / (1 - rate), rtol=2**-7)

    return check


LOWS, HIGHS = np.array([0.0, 10, 100]), np.array([1.0, 20, 200])
EACH = (slice(None), None, None)

# Parameters that keep nearly all draws between the two numbers after them.
DISTRIBUTIONS = [
    ("exponential", {"lam": 0.125}, 0, 200),
    ("gamma", {"alpha": 100, "beta": 0.5}, 20, 90),
    ("poisson", {"lam": 60}, 20, 110),
    ("negative_binomial", {"k": 100, "p": 0.5}, 30, 200),
    ("generalized_negative_binomial", {"mu": 100, "alpha": 2**-7}, 30, 200),
]


def forms_of(name, params, low, high):
    arrays = [[value] * 2 for value in params.values()]
    return [
        *(
            drawn(f"_random_{name}", {**params, "shape": 300}, within((300,), low, high), dtype)
            for dtype in FLOATS
        ),
        Case(f"_random_{name}_like", [(4, 5)], params, check=within((4, 5), low, high), grad=0),
        Case(
            f"_sample_{name}",
            arrays,
            {"shape": 9},
            check=within((2, 9), low, high),
            out_dtype="float32",
            grad=0,
        ),
        Bad(f"_random_{name}", [], {**params, min(params): -1}, f"{min(params)} is -1"),
        Bad(f"_sample_{name}", [[1, -1], *arrays[1:]], {}, "is -1", deferred=True),
    ]


def are_distinct_classes(outputs, inputs):
    classes, tries = outputs
    assert classes.shape == (3, 5) and tries.shape == (3,)
    assert np.all(np.sort(classes) == np.arange(5)) and np.all(tries >= 5)


CERTAIN = [[0, 0, 1], [0, 1, 0]]

CASES = [
    *(case for distribution in DISTRIBUTIONS for case in forms_of(*distribution)),
    Bad("_random_negative_binomial", [], {"p": 0}, "p is 0"),
    Bad("_random_negative_binomial", [], {"p": 1.5}, "p is 1.5"),
    Case("_sample_poisson", [[0, np.inf, np.nan]], {}, lambda x: x, out_dtype="float32", grad=0),
    Case("_sample_gamma", [[0, 1], [1, 0]], {}, np.multiply, out_dtype="float32", grad=0),
    *(
        Case(
            "_sample_multinomial",
            [CERTAIN],
            {"dtype": dtype},
            lambda p: p.argmax(1),
            dtypes=["float32"],
            out_dtype=dtype,
            grad=0,
        )
        for dtype in NUMBERS
    ),
    Case("_sample_multinomial", [CERTAIN[0]], {}, np.argmax, out_dtype="int32", grad=0),
    Case(
        "_sample_multinomial",
        [CERTAIN],
        {"shape": (4, 5), "get_prob": True},
        lambda p: (np.zeros((2, 4, 5)) + p.argmax(1)[EACH], np.zeros((2, 4, 5))),
        out_dtype=["int32", None],
        grad=0,
    ),
    Case(
        "_sample_multinomial", [(0, 3)], {"shape": 2}, lambda p: p[:, :2], out_dtype="int32", grad=0
    ),
    Bad("_sample_multinomial", [(300,)], {"dtype": "uint8"}, "uint8 cannot tell 300 classes"),
    Bad("_sample_multinomial", [(2, 0)], {}, "at least 1 class"),
    Bad("_sample_multinomial", [[2, -1]], {}, "class 1 the probability -1", deferred=True),
    Bad("_sample_multinomial", [[[1], [0]]], {}, "distribution 1 add up to 0", deferred=True),
    Case(
        "_sample_multinomial_rows",
        [CERTAIN],
        {"count": 1},
        lambda p: p.argmax(1, keepdims=True),
        out_dtype="int64",
        grad=0,
    ),
    Case(
        "_sample_unique_zipfian",
        [],
        {"range_max": 5, "shape": (3, 5)},
        check=are_distinct_classes,
        dtypes=["int64"],
    ),
    Bad("_sample_unique_zipfian", [], {"range_max": 5, "shape": (1, 6)}, "6 different classes"),
    Bad("_sample_unique_zipfian", [], {"range_max": 5, "shape": 3}, "two sizes"),
    *(
        drawn("_random_uniform", {"low": -1, "shape": (90, 99)}, within((90, 99), -1, 1), dtype)
        for dtype in FLOATS
    ),
    *(
        drawn("_random_normal", {"loc": 50, "scale": 2, "shape": 99}, within((99,), 38, 62), dtype)
        for dtype in FLOATS
    ),
    *(
        drawn(
            "_random_randint",
            {"low": low, "high": high, "shape": 99},
            within((99,), low, high),
            dtype,
        )
        for low, high, dtype in [
            (-2, 3, "int32"),
            (-(2**31), 2**31, "int32"),
            (2**62, 2**62 + 2, "int64"),
            (-(2**63), 2**63 - 1, "int64"),
        ]
    ),
    Bad("_random_uniform", [], {"low": 3}, "low is 3 and high is 1"),
    Bad("_random_uniform", [], {"high": np.inf}, "finite"),
    Bad("_random_uniform", [], {"shape": 1, "dtype": "int32"}, "dtype is int32"),
    Bad("_random_normal", [], {"scale": -1}, "deviation is -1"),
    Bad("_random_randint", [], {"low": 5, "high": 5}, "low is 5 and high is 5"),
    Bad("_random_randint", [], {"low": 0, "high": 2**32, "shape": 1}, "does not fit int32"),
    Bad(
        "_random_randint", [], {"low": 0, "high": 2, "shape": 1, "dtype": "uint8"}, "int32 or int64"
    ),
    Case(
        "_random_uniform_like", [(4, 5)], {"low": 3, "high": 4}, check=within((4, 5), 3, 4), grad=0
    ),
    Case("_random_normal_like", [(4, 5)], {"loc": 9}, check=within((4, 5), 3, 15), grad=0),
    Bad("_random_normal_like", [(4, 5)], {}, "floating-point", dtype="int32"),
    Case(
        "_sample_uniform",
        [LOWS, HIGHS],
        {},
        check=within((3,), LOWS, HIGHS),
        out_dtype="float32",
        grad=0,
    ),
    Case(
        "_sample_uniform",
        [LOWS, HIGHS],
        {"shape": (30, 50), "dtype": "float64"},
        check=within((3, 30, 50), LOWS[EACH], HIGHS[EACH]),
        out_dtype="float64",
        grad=0,
    ),
    Case(
        "_sample_normal",
        [LOWS, [0.5] * 3],
        {"shape": (2, 9)},
        check=within((3, 2, 9), LOWS[EACH] - 3, LOWS[EACH] + 3),
        out_dtype="float32",
        grad=0,
    ),
    Bad("_sample_uniform", [(3,), (2,)], {}, r"\(2,\); expected \(3,\)"),
    Bad("_sample_normal", [[0], [-1]], {}, "deviation is -1", deferred=True),
    Case("_shuffle", [(30, 5)], check=is_shuffled, dtypes=ALL, grad=0),
    Case("_shuffle", [(0, 5)], {}, lambda x: x, grad=0),
    Case("Dropout", [POSITIVE], {}, lambda x: x, tolerance=0, label="inference"),
    Case("Dropout", [POSITIVE], {"p": 0}, lambda x: x, train=True, tolerance=0),
    Case("Dropout", [POSITIVE], {"p": 1}, np.zeros_like, train=True),
    Case("Dropout", [POSITIVE], {"p": 0.25}, check=is_dropped(0.25), train=True),
    Case("Dropout", [POSITIVE], {"mode": "always"}, check=is_dropped(0.5)),
    Case("Dropout", [uniform((5, 3, 4), 1, 2)], {"axes": 1}, check=is_dropped(0.5, 1), train=True),
    Bad("Dropout", [POSITIVE], {"p": 1.5}, "p is 1.5"),
    Bad("Dropout", [POSITIVE], {"axes": 2}, "axis 2 is out of range"),
    Bad("Dropout", [POSITIVE], {}, "floating-point", dtype="int32"),
    Case("_dropout", [POSITIVE], {"p": 0.75}, check=is_dropped(0.75)),
    Case(
        "_dropout_with_mask",
        [(3,), fixed([1, 0, 1], "uint8")],
        {"p": 0.75},
        lambda x, mask: 4 * x * mask,
    ),
]
