"""Small operators from `contrib`."""

from operators.harness import SIGNED, Case

CASES = [
    Case("_contrib_quadratic", [(2, 3)], {"a": 2, "b": -1, "c": 3}, lambda x: 2 * x**2 - x + 3),
    Case("_contrib_quadratic", [(2, 3)], {"a": 0.5}, lambda x: x**2 // 2, dtypes=SIGNED),
]
