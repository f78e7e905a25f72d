"""Running sums, moments, histograms and the checks of whole arrays."""

import numpy as np

from operators.harness import ALL, FLOATS, INTEGERS, NUMBERS, REALS, REFERENCE, Bad, Case, fixed

COUNTS_AND_EDGES = ["int64", None]
NAN, INF = np.nan, np.inf


def histogram(bins, limits):
    params = {"bin_cnt": bins, "range": limits}
    return Case(
        "_histogram",
        [(40, 30)],
        params,
        lambda x: np.histogram(x, bins, limits),
        out_dtype=COUNTS_AND_EDGES,
        grad=0,
    )


def close(a, b, expected, **params):
    def check(outputs, inputs):
        assert outputs[0].shape == () and outputs[0] == expected

    return Case("_contrib_allclose", [a, b], params, check=check, out_dtype="uint8", grad=0)


def finite(op, inputs, expected):
    return Case(op, inputs, {}, lambda *_: expected, out_dtype="float32", grad=0)


CASES = [
    Case("cumsum", [(2, 3)], {}, np.cumsum, dtypes=NUMBERS),
    Case("cumsum", [(2, 3, 70)], {"axis": 1}, lambda x: x.cumsum(1), dtypes=NUMBERS),
    Case("cumsum", [(2, 5)], {"axis": -1}, lambda x: x.cumsum(1), infer=[(2, 5)]),
    Case("cumsum", [(0, 5)], {"axis": 1}, lambda x: x.cumsum(1), grad=0),
    Case("cumsum", [(9,)], {}, np.cumsum, dtypes=["bool"], out_dtype="int64"),
    Case("cumsum", [np.ones(5000)], {}, np.cumsum, dtypes=["float16"], grad=0, label="wide"),
    Case("cumsum", [(4,)], {"dtype": "float64"}, np.cumsum, out_dtype="float64"),
    Case("cumsum", [[0.6, 1.6]], {"dtype": "int32"}, lambda x: [[0, 1]], out_dtype="int32", grad=0),
    Bad("cumsum", [(2, 3)], {"axis": 2}, "axis 2 is out of range"),
    Case("moments", [(2, 3, 4)], {"axes": (0, 2)}, lambda x: (x.mean((0, 2)), x.var((0, 2)))),
    Case("moments", [(2, 3)], {"axes": -1, "keepdims": True}, REFERENCE, dtypes=REALS),
    Case("moments", [(2, 3)], {}, lambda x: (x.mean(), x.var())),
    Bad("moments", [(2, 3)], {"axes": (1, 1)}, "twice"),
    Case("_square_sum", [(2, 3)], {"axis": 1}, lambda x: (x**2).sum(1), dtypes=NUMBERS),
    Case("_square_sum", [(2, 3)], {"axis": 1, "exclude": True}, lambda x: (x**2).sum(0)),
    histogram(8, (-1, 1)),
    histogram(1, (0, 1)),
    histogram(2, (1, 1)),
    Case(
        "_histogram",
        [[0, 1, 2, 2, 5, 6], [1, 2, 5]],
        {},
        np.histogram,
        dtypes=NUMBERS,
        out_dtype=COUNTS_AND_EDGES,
        grad=0,
    ),
    Case(
        "_histogram",
        [np.arange(7.0)],
        {"bin_cnt": 4, "range": (0, 6)},
        REFERENCE,
        dtypes=("float32", "int32"),
        out_dtype=COUNTS_AND_EDGES,
        grad=0,
    ),
    Case(
        "_histogram",
        [[0, 127, 128, 255, 255]],
        {"bin_cnt": 2, "range": (0, 256)},
        lambda x: np.histogram(x, 2, (0, 256)),
        dtypes=INTEGERS[:1],
        out_dtype=COUNTS_AND_EDGES,
        label="pixels",
    ),
    Bad("_histogram", [(3,)], {"bin_cnt": 2}, "given together"),
    Bad("_histogram", [(3,)], {"bin_cnt": 0, "range": (0, 1)}, "bin_cnt is 0"),
    Bad("_histogram", [(3,)], {"bin_cnt": 2, "range": (1, 0)}, r"range is \(1, 0\)"),
    Bad("_histogram", [(3,), (1,)], {}, "got 1 edges"),
    Bad("_histogram", [(3,), [2, 1]], {}, "rising order", deferred=True),
    close([1, NAN, INF], [1, NAN, INF], 1),
    close([1, NAN], [1, NAN], 0, equal_nan=False),
    close([1], [INF], 0),
    close([1], [2], 1, rtol=0.5, atol=0),
    close([2], [1], 0, rtol=0.5, atol=0),
    close(np.zeros(2000), np.arange(2000) // 1999 * 1.0, 0, atol=0.5),
    close(fixed([1, 2], "int8"), fixed([1, 3], "int8"), 1, atol=1),
    Bad("_contrib_allclose", [(2,), (1,)], {}, r"\(1,\); expected \(2,\)"),
    finite("all_finite", [(3, 40)], 1),
    finite("all_finite", [[1, -INF]], 0),
    finite("multi_all_finite", [(3,), (2, 2)], 1),
    finite("multi_all_finite", [(3,), fixed([NAN, 1], "float16")], 0),
    Bad("all_finite", [(3,)], {}, "floating-point", dtype="int32"),
    Bad("all_finite", [(3,)], {"init_output": False}, "given as out"),
    Case(
        "amp_cast",
        [(2, 3)],
        {"dtype": "float16"},
        lambda x: x,
        dtypes=ALL,
        out_dtype=lambda dtype: "float16" if dtype in set(FLOATS) - {"float64"} else dtype,
        grad=lambda head, x: head,
    ),
    *(
        Case(
            "amp_multicast",
            [
                fixed([1, 2], first),
                fixed([[3]], second),
                fixed([4], "int32"),
                fixed([5], "float64"),
            ],
            {"num_outputs": 4, "cast_narrow": narrows},
            lambda *arrays: arrays,
            dtypes=["float32"],
            out_dtype=[common, common, "int32", "float64"],
        )
        for first, second, narrows, common in [
            ("float16", "float32", False, "float32"),
            ("float32", "float16", True, "float16"),
            ("bfloat16", "float32", True, "bfloat16"),
            ("float16", "float16", False, "float16"),
            ("float16", "bfloat16", False, "float32"),
        ]
    ),
    Case("amp_multicast", [(2,), (3,)], {"num_outputs": 2}, lambda *arrays: arrays),
]
