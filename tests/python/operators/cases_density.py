"""Probability densities."""

import numpy as np

from operators.harness import REALS, REFERENCE, Bad, Case, uniform

POSITIVE, HIGH = uniform((2,), 0.5, 2), uniform((2,), 2.5, 4)
POINTS, FRACTIONS = uniform((2, 3, 2), 0.5, 2), uniform((2,), 0.25, 0.75)
COUNTS = [[0, 1, 4], [2, 7, 3]]

CONTINUOUS = {
    "uniform": [POINTS, FRACTIONS, HIGH],
    "normal": [POINTS, (2,), POSITIVE],
    "gamma": [POINTS, HIGH, POSITIVE],
    "exponential": [POSITIVE, POSITIVE],
    "dirichlet": [uniform((2, 4, 3), 0.2, 0.5), uniform((2, 3), 0.5, 3)],
}
DISCRETE = {
    "poisson": [COUNTS, HIGH],
    "negative_binomial": [COUNTS, HIGH, FRACTIONS],
    "generalized_negative_binomial": [COUNTS, HIGH, FRACTIONS],
}

CASES = [
    *(
        Case(
            f"random_pdf_{name}",
            inputs,
            {"is_log": is_log},
            REFERENCE,
            wrt=range(name in DISCRETE, len(inputs)),
        )
        for name, inputs in (CONTINUOUS | DISCRETE).items()
        for is_log in (False, True)
    ),
    Case("random_pdf_poisson", [COUNTS, HIGH], {}, REFERENCE, dtypes=REALS, grad=REFERENCE),
    Case("random_pdf_dirichlet", [[0.25, 0.75], [2, 3]], {}, REFERENCE),
    Case("random_pdf_poisson", [[[0, 1]], [0]], {}, lambda x, _: 1 - x, grad=0, label="zero"),
    Case("random_pdf_gamma", [[0], [1], [3]], {}, lambda x, _, rate: rate, grad=0, label="zero"),
    Case(
        "random_pdf_poisson",
        [[1e6], [1e6]],
        {},
        lambda x, _: 1 / np.sqrt(2 * np.pi * x),
        dtypes=["float32"],
        grad=0,
        label="large",
    ),
    Bad("random_pdf_normal", [(2, 3), (3,), (3,)], {}, r"\(3,\); expected \(2,\)"),
    Bad("random_pdf_poisson", [(2,), (2, 3)], {}, "does not suit"),
    Bad("random_pdf_dirichlet", [(2, 3), (2, 4)], {}, r"\(2, 4\); expected \(2, 3\)"),
]
