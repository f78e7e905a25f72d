"""The operators that the runtimes themselves use."""

import numpy as np

from operators.harness import ALL, FLOATS, Bad, Case, uniform


def same(x):
    return x


CASES = [
    *[
        Case("_constant", [], {"shape": (2, 3), "dtype": dtype, "value": 7},
             lambda: np.full((2, 3), 7), dtypes=[dtype])
        for dtype in ALL
    ],
    Case("_view", [(2, 3)], {"shape": (3, 1, 2)}, lambda x: x.reshape(3, 1, 2), dtypes=ALL),
    Bad("_view", [(2, 3)], {"shape": (4,)}, r"\(2, 3\) as \(4,\)"),
    Case("_copy", [(2, 3)], oracle=same, dtypes=ALL),
    Case("_copyto", [(2, 3)], oracle=same, dtypes=ALL),
    Case("BlockGrad", [(2, 3)], oracle=same, dtypes=ALL, grad=lambda head, x: np.zeros_like(x)),
    *[
        Case("Cast", [uniform((3, 13), -100, 100)], {"dtype": dtype}, same, dtypes=ALL,
             out_dtype=dtype, tolerance=0, grad=(lambda head, x: head) if dtype in FLOATS else 0)
        for dtype in ALL
    ],
    Bad("Cast", [(2,)], {}, "dtype is required"),
]  # fmt: skip
