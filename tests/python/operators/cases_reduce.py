"""Reductions, and the broadcasts that undo them."""

import numpy as np

from operators.harness import (
    ALL,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    REFERENCE,
    Bad,
    Case,
    indices,
    uniform,
)

NAN, INF = np.nan, np.inf
SHAPE = (2, 3, 4)
WITH_NAN = [[1, 5, 4], [NAN, 2, 7]]
# Rows with no zero, one, two and three.
WITH_ZEROS = [[2, 3, 4], [2, 0, 4], [0, 3, 0], [0, 0, 0]]

# Parameters, and NumPy's for the same reduction.
AXES = [
    ({}, {}),
    ({"axis": 1}, {"axis": 1}),
    ({"axis": (-1, 0), "keepdims": True}, {"axis": (0, 2), "keepdims": True}),
    ({"axis": 0, "exclude": True}, {"axis": (1, 2)}),
]
REDUCTIONS = ["sum", "prod", "nansum", "nanprod", "max", "min"]


def along(function, **keywords):
    return lambda x: function(x, **keywords)


def index_dtype(dtype):
    return dtype if dtype in (*REALS, "int32", "int64") else "float32"


REDUCE = [
    *[
        Case(op, [SHAPE], ours, along(getattr(np, op), **theirs), dtypes=ALL)
        for op in ["sum", "nansum", "max", "min"]
        for ours, theirs in AXES
    ],
    *[
        Case(op, [uniform(SHAPE, 0.5, 2)], ours, along(getattr(np, op), **theirs), dtypes=ALL)
        for op in ["prod", "nanprod"]
        for ours, theirs in AXES
    ],
    *[Case("mean", [SHAPE], p, along(np.mean, **theirs), dtypes=NUMBERS) for p, theirs in AXES],
    *[
        Case("sum", [SHAPE], params, REFERENCE)
        for params in [
            {"axis": ()},
            {"axis": (), "exclude": True},
            {"axis": (0, 1, 2), "exclude": True},
            {"axis": None, "keepdims": True},
        ]
    ],
    *[Case(op, [WITH_NAN], {"axis": a}, REFERENCE, grad=0) for op in REDUCTIONS for a in (0, 1)],
    *[Case(op, [WITH_NAN], {"axis": 1}, REFERENCE, grad=REFERENCE) for op in ["nansum", "nanprod"]],
    *[Case(op, [WITH_ZEROS], {"axis": 1}, along(np.prod, axis=1)) for op in ["prod", "nanprod"]],
    *[Case(op, [[[1, 5, 5, 1]]], {"axis": 1}, REFERENCE, grad=REFERENCE) for op in ["max", "min"]],
    *[
        Case(op, [(2, 0)], {"axis": 1}, along(getattr(np, op), axis=1), label="empty")
        for op in ["sum", "prod", "nansum", "nanprod"]
    ],
    Case("mean", [(2, 0)], {"axis": 1}, lambda x: np.full(2, NAN), grad=0),
    Case("max", [(0, 3)], {"axis": 1}, along(np.max, axis=1)),
    Case("max", [[-INF, -INF]], oracle=np.max, grad=0),
    Case("sum", [[INF, 1]], oracle=np.sum, grad=0),
    Case("sum", [()], oracle=np.sum, label="scalar"),
    Case("sum", [[2**62, 1]], oracle=np.sum, dtypes=["int64"]),
    Case("mean", [np.full(70000, 100.0)], oracle=np.mean, dtypes=NUMBERS, grad=0, tolerance=0),
    Case("sum", [SHAPE], {"axis": 1}, along(np.sum, axis=1), infer=[SHAPE]),
    Bad("sum", [SHAPE], {"axis": 3}, "axis 3 is out of range"),
    Bad("sum", [SHAPE], {"axis": (0, -3)}, r"axis \(0, -3\) names an axis twice"),
    Bad("max", [(2, 0)], {"axis": 1}, r"axis 1 of shape \(2, 0\) is empty"),
]

NORM = [
    *[
        Case("norm", [SHAPE], {"ord": order, **params}, REFERENCE)
        for order in (1, 2)
        for params in [{}, {"axis": -1}, {"axis": (0, 2), "keepdims": True}]
    ],
    Case("norm", [SHAPE], oracle=np.linalg.norm, dtypes=INTEGERS),
    Case("norm", [SHAPE], {"out_dtype": "float64"}, np.linalg.norm, out_dtype="float64"),
    Case("norm", [[3, 4]], {"ord": 1, "out_dtype": "int32"}, np.sum, out_dtype="int32", grad=0),
    *[
        Case("norm", [[3 * size, -4 * size]], {}, lambda x: np.hypot(*x), dtypes=[dtype], grad=0)
        for dtype, large in [("float16", 1e4), ("float32", 1e30), ("float64", 1e200)]
        for size in (large, 1 / large)
    ],
    Bad("norm", [SHAPE], {"ord": 3}, "ord is 3; expected 1 or 2"),
]

SEARCH = [
    *[
        Case(op, [data], params, along(getattr(np, op), **params), dtypes=dtypes,
             out_dtype=index_dtype, grad=0, tolerance=0)
        for op in ["argmax", "argmin"]
        for data, params, dtypes in [
            (SHAPE, {}, ALL),
            (SHAPE, {"keepdims": True}, ALL),
            (SHAPE, {"axis": 1}, ALL),
            (SHAPE, {"axis": -1, "keepdims": True}, ALL),
            ((3, 70, 300), {"axis": 1}, ALL),
            ([[1, NAN, NAN], [3, 0, NAN], [NAN, 9, 1]], {"axis": 0}, FLOATS),
            ([[1, NAN, NAN], [3, 0, NAN], [NAN, 9, 1]], {"axis": 1}, FLOATS),
        ]
    ],
    Case("argmax", [np.eye(1, 3001, 2049)], {"axis": 1}, lambda x: 2049, dtypes=ALL,
         out_dtype=index_dtype, grad=0, tolerance=0),
    Case("argmax_channel", [SHAPE], oracle=REFERENCE, dtypes=[*REALS, "int32"]),
    Bad("argmax", [(2, 0)], {"axis": 1}, r"nothing to search in shape \(2, 0\)"),
    Bad("argmax_channel", [(3,)], error="axis 1 is out of range"),
]  # fmt: skip


def stretched(*shape):
    return lambda x, *_: np.broadcast_to(x, shape)


BROADCAST = [
    Case("broadcast_to", [(1, 3, 1)], {"shape": (2, 0, 4)}, stretched(*SHAPE), dtypes=ALL),
    Case("broadcast_to", [SHAPE], {"shape": SHAPE}, stretched(*SHAPE)),
    Bad("broadcast_to", [(2, 3)], {"shape": (4, 3)}, "axis 0 from size 2 to 4"),
    Bad("broadcast_to", [(3,)], {"shape": (2, 3)}, r"\(3,\) to \(2, 3\)"),
    Bad("broadcast_to", [(1,)], {"shape": (-2,)}, "negative size"),
    Case("broadcast_axis", [(1, 3, 1)], {"axis": (0, -1), "size": (2, 4)}, stretched(*SHAPE)),
    Case("broadcast_axis", [(2, 1)], {"axis": 1, "size": 0}, stretched(2, 0)),
    Bad("broadcast_axis", [(1, 3)], {"axis": (0, 1), "size": 2}, "differ in length"),
    Case("broadcast_like", [(2, 1, 4), SHAPE], oracle=stretched(*SHAPE)),
    Case("broadcast_like", [(1, 2), indices(SHAPE, 2, dtype="int32")],
         {"lhs_axes": (0,), "rhs_axes": (-1,)}, stretched(4, 2)),
    Bad("broadcast_like", [(1, 2), SHAPE], {"lhs_axes": (0,)}, "the same number of axes"),
]  # fmt: skip

CASES = REDUCE + NORM + SEARCH + BROADCAST
CASES += [Case("mean", [[[0, 1, 0], [0, 0, 0]]], {"axis": 1}, REFERENCE, dtypes=["bool"])]
