"""Sampling classes by Zipf's law, for arrays and symbols alike."""

import math
from typing import Any


def sample_with_counts(F: Any, uniform: Any, true_classes: Any, count: int, range_max: int) -> Any:
    """`uniform` holds `count` float64 draws from [0, 1), and `F` is `mx.nd` or `mx.sym`."""
    log_range = math.log(range_max + 1)

    def expected(classes: Any) -> Any:
        return F.log1p(1 / (F.cast(classes, "float64") + 1)) * (count / log_range)

    sampled = F.cast(F.clip(F.expm1(uniform * log_range), 0, range_max - 1), "int64")
    return sampled, expected(true_classes), expected(sampled)
