"""Statistics of the values that a model computes, and the ranges that follow from them.

A collector is any object with `collect(name, array)`. Afterwards its `min_max_dict` maps each name
to a range, unless it has a `hist_dict` of histograms.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ... import ndarray as nd
from ...ndarray import NDArray
from ._ranges import Range

# The counts, their bins' edges, the least and greatest value, and the edges' limit on either side.
Histogram = tuple[np.ndarray, np.ndarray, float, float, float]

_BINS = 8001


def _extremes(name: str, array: NDArray) -> Range:
    low, high = (float(end.asscalar()) for end in (array.min(), array.max()))
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"calibration found NaN or infinity in {name}; check the data")
    return low, high


class _Collector:
    def __init__(self, include_layer: Collection[str] | None, logger: Any) -> None:
        self.include_layer = include_layer
        self.logger = logger

    def collect(self, name: str | bytes, arr: NDArray) -> None:
        """Takes in one value of one batch. It can be an executor's monitor."""
        name = name.decode() if isinstance(name, bytes) else name
        if arr.size and (self.include_layer is None or name in self.include_layer):
            low, high = _extremes(name, arr)
            self._add(name, arr, low, high)
            if self.logger is not None:
                self.logger.debug("%s ranges from %g to %g", name, low, high)

    def _add(self, name: str, array: NDArray, low: float, high: float) -> None:
        raise NotImplementedError


class _LayerOutputMinMaxCollector(_Collector):
    """Keeps the least and the greatest of each value, for naive calibration."""

    def __init__(
        self, quantized_dtype: str, include_layer: Collection[str] | None = None, logger: Any = None
    ) -> None:
        super().__init__(include_layer, logger)
        self.quantized_dtype = quantized_dtype
        self.min_max_dict: dict[str, Range] = {}

    def _add(self, name: str, array: NDArray, low: float, high: float) -> None:
        old_low, old_high = self.min_max_dict.get(name, (low, high))
        self.min_max_dict[name] = min(low, old_low), max(high, old_high)


class _LayerHistogramCollector(_Collector):
    """Keeps a histogram of each value, for entropy calibration."""

    def __init__(
        self,
        num_bins: int = _BINS,
        include_layer: Collection[str] | None = None,
        logger: Any = None,
    ) -> None:
        super().__init__(include_layer, logger)
        self.num_bins = num_bins
        self.hist_dict: dict[str, Histogram] = {}

    def _add(self, name: str, array: NDArray, low: float, high: float) -> None:
        limit = max(-low, high)
        empty = (np.zeros(self.num_bins, np.int64), np.zeros(self.num_bins + 1), low, high, 0.0)
        histogram = self.hist_dict.get(name, empty)
        # New bins are as wide as the old, so a first batch of tiny values would lead to millions.
        while 0 < histogram[4] * 2 * self.num_bins < limit * len(histogram[0]):
            histogram = _coarser(histogram)
        self.hist_dict[name] = combine_histogram(histogram, array, low, high, limit)


def _coarser(histogram: Histogram) -> Histogram:
    """The histogram with every three bins made one, about the same middle."""
    counts, _, low, high, limit = histogram
    padded = np.pad(counts, len(counts) % 3)
    limit *= len(padded) / len(counts)
    merged = padded.reshape(-1, 3).sum(axis=1)
    return merged, np.linspace(-limit, limit, len(merged) + 1), low, high, limit


def combine_histogram(
    old_hist: Histogram, arr: np.ndarray | NDArray, new_min: float, new_max: float, new_th: float
) -> Histogram:
    """Adds the values of `arr`, whose largest magnitude is `new_th`, to a histogram.

    That is `(counts, edges, least, greatest, limit)`, with bins from `-limit` to `limit`. Values
    beyond them get further bins of the same width.
    """
    counts, _, low, high, limit = old_hist
    if limit == 0:  # Only zeros so far, which stay in the middle whatever the width.
        zeros, counts, limit = counts.sum(), np.zeros_like(counts), new_th
        counts[len(counts) // 2] = zeros + (arr.size if new_th == 0 else 0)
    elif new_th > limit:
        width = 2 * limit / len(counts)
        more = int((new_th - limit) // width) + 1
        counts, limit = np.pad(counts, more), limit + more * width
    if limit > 0:
        if isinstance(arr, NDArray):
            counts = counts + nd.histogram(arr, len(counts), (-limit, limit))[0].asnumpy()
        else:
            counts = counts + np.histogram(arr, len(counts), (-limit, limit))[0]
    edges = np.linspace(-limit, limit, len(counts) + 1)
    return counts, edges, min(low, new_min), max(high, new_max), limit


def _least_divergent(histogram: Histogram, dtype: str) -> Range:
    """The range in which 8 bits lose the least information about the values."""
    counts, edges, low, high, limit = histogram
    # The histogram is symmetric, so uint8 counts as having as many levels below zero.
    levels = 511 if low >= 0 and dtype != "int8" else 255
    if limit == 0 or len(counts) <= levels:
        return low, high
    found, _ = nd.contrib.calibrate_entropy(
        nd.array(counts), nd.array(edges), num_quantized_bins=levels
    )
    threshold = _harmless(histogram, float(found.asscalar()), levels)
    return max(low, -threshold), min(high, threshold)


def _harmless(histogram: Histogram, threshold: float, levels: int) -> float:
    """The least threshold from this one up that adds no squared error to that of not clipping.

    A value that many elements share, as over a plain background, misleads the divergence: it looks
    best at the finest resolution, whatever that cuts off.
    """
    counts, edges, low, high, _ = histogram
    magnitudes = np.abs(edges[:-1] + edges[1:]) / 2
    rounded = counts.sum() - counts[len(counts) // 2]  # Zeros are exact.

    def squared_error(limit: float) -> float:
        clipping = counts @ np.square(np.maximum(magnitudes - limit, 0))
        return float(clipping + rounded * (2 * limit / levels) ** 2 / 12)

    whole = max(-low, high)
    allowed = squared_error(whole)
    candidates = np.linspace(min(threshold, whole), whole, 200).tolist()
    return next((limit for limit in candidates if squared_error(limit) <= allowed), whole)


def range_finder(
    collector: Any, calib_mode: str, dtype: str
) -> Callable[[str, bool], Range | None]:
    """A function of a value's name, and of whether its outliers may be clipped."""
    attribute = "hist_dict" if calib_mode == "entropy" else "min_max_dict"
    if not hasattr(collector, attribute):
        raise ValueError(
            f"calib_mode {calib_mode!r} needs a collector with a {attribute}, but got "
            f"{type(collector).__name__}"
        )
    found = getattr(collector, attribute)

    @functools.cache
    def range_of(name: str, may_clip: bool) -> Range | None:
        if calib_mode != "entropy" or name not in found:
            return found.get(name)
        return _least_divergent(found[name], dtype) if may_clip else found[name][2:4]

    return range_of
