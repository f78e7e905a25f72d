"""Arrays made from parameters, or from another array's shape."""

import numpy as np

from operators.harness import ALL, NUMBERS, REFERENCE, Bad, Case


def made(op, params, expected, dtype="float32", **options):
    return Case(op, [], {**params, "dtype": dtype}, lambda: expected, dtypes=[dtype], **options)


def as_reference(op, dtype="float32", **params):
    return Case(op, [], {**params, "dtype": dtype}, REFERENCE, dtypes=[dtype])


BIG = 2**60 + 1

CASES = [
    Case("_zeros_without_dtype", [], {"shape": 2}, lambda: np.zeros(2), dtypes=["float32"]),
    Case(
        "_zeros_without_dtype",
        [],
        {"shape": 2, "dtype": "int8"},
        lambda: np.zeros(2),
        dtypes=["int8"],
    ),
    Case("_set_value", [], {"src": 2.5}, lambda: 2.5, dtypes=["float32"]),
    Case(
        "_contrib_arange_like",
        [(2, 3)],
        {"start": 1, "step": 0.5, "repeat": 2},
        lambda x: np.array([[1, 1, 1.5], [1.5, 2, 2]]),
        grad=0,
    ),
    Case(
        "_contrib_arange_like", [(2, 3)], {"axis": -1}, lambda x: np.arange(3), dtypes=ALL, grad=0
    ),
    Bad("_contrib_arange_like", [(2, 3)], {"axis": 2}, "axis 2 is out of range"),
    *(made("_zeros", {"shape": (2, 3)}, np.zeros((2, 3)), dtype) for dtype in ALL),
    *(made("_ones", {"shape": 3}, np.ones(3), dtype) for dtype in ALL),
    *(made("_full", {"shape": (2, 1), "value": 7}, np.full((2, 1), 7), dtype) for dtype in ALL),
    made("_full", {"shape": 2, "value": BIG}, np.full(2, BIG), "int64"),
    made("_full", {"shape": 2, "value": -np.inf}, np.full(2, -np.inf)),
    Bad("_zeros", [], {"shape": (2, -3)}, "negative size"),
    Bad("_ones", [], {"shape": (2**40, 2**40)}, r"more than 2\^63"),
    Bad("_full", [], {"shape": 2}, "value is required"),
    *(made("_arange", {"start": 5}, np.arange(5), dtype) for dtype in NUMBERS),
    made("_arange", {"start": 7, "stop": -2, "step": -3}, [np.array([7, 4, 1])]),
    made("_arange", {"start": 1, "stop": 0}, np.zeros(0), label="empty"),
    made("_arange", {"start": BIG, "stop": BIG + 3}, BIG + np.arange(3), "int64"),
    made("_arange", {"start": 70000}, np.arange(70000), tolerance=0, label="threaded"),
    as_reference("_arange", start=1, stop=3, step=0.5, repeat=2),
    as_reference("_arange", start=0, stop=2.1, step=0.3),
    as_reference("_arange", "int32", start=-3, stop=3, step=1.5),
    Bad("_arange", [], {"start": 3, "step": 0}, "step must not be 0"),
    Bad("_arange", [], {"start": 3, "repeat": 0}, "repeat is 0"),
    Bad("_arange", [], {"start": np.inf}, "cannot count"),
    Bad("_arange", [], {"start": np.nan}, "cannot count"),
    made("_linspace", {"start": 0, "stop": 0.7, "num": 9}, np.linspace(0, 0.7, 9), "float64"),
    made("_linspace", {"start": 0, "stop": 1, "num": 0}, np.zeros(0)),
    as_reference("_linspace", start=2, stop=-3, num=5, endpoint=False),
    as_reference("_linspace", start=2, stop=3, num=1),
    as_reference("_linspace", "int32", start=-5, stop=5, num=4),
    Bad("_linspace", [], {"start": 0, "stop": 1, "num": -1}, "num is -1"),
    *(made("_eye", {"N": 3}, np.eye(3), dtype) for dtype in ALL),
    *(made("_eye", {"N": 3, "M": 4, "k": k}, np.eye(3, 4, k)) for k in (-9, -2, 1, 3, 4)),
    made("_eye", {"N": 2, "k": -(2**63)}, np.zeros((2, 2))),
    Bad("_eye", [], {"N": -1}, "N is -1"),
    Case("zeros_like", [[np.nan, 1]], {}, np.zeros_like, grad=0),
    Case("zeros_like", [(2, 3)], {}, np.zeros_like, dtypes=ALL, grad=1),
    Case("ones_like", [(2, 3)], {}, np.ones_like, dtypes=ALL, grad=1),
    Case("shape_array", [(2, 0, 3)], {}, lambda x: np.array(x.shape), out_dtype="int64", grad=0),
    Case("size_array", [(2, 3)], {}, lambda x: np.array([6]), out_dtype="int64", grad=0),
]
