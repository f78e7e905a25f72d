"""Operators whose gradient is not their derivative."""

import numpy as np

from operators.harness import NUMBERS, Case

CASES = [
    Case(
        "_contrib_gradientmultiplier",
        [(2, 3)],
        {"scalar": -0.5},
        lambda x: x,
        dtypes=NUMBERS,
        grad=lambda head, x: -0.5 * head,
    ),
    Case(
        "_contrib_round_ste",
        [[0.5, 2.5, -0.5, 1.25]],
        {},
        lambda x: np.array([1, 3, -1, 1]),
        grad=lambda head, x: head,
    ),
    Case("_contrib_sign_ste", [[0, 3, -0.5]], {}, np.sign, grad=lambda head, x: head),
]
