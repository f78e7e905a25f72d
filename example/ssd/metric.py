"""Average precision, the area under a detector's curve of precision against recall."""

from __future__ import annotations

import numpy as np

import mxnet as mx
from mxnet.ndarray import NDArray

LEAST_IOU = 0.5


class AveragePrecision:
    """A detection is right if it is the best-scoring one of its class to overlap a true box."""

    def __init__(self, classes: int) -> None:
        self._truths = [0] * classes
        self._found: list[list[tuple[float, bool]]] = [[] for _ in range(classes)]

    def update(self, labels: NDArray, detections: NDArray) -> None:
        """Takes a batch's rows of (class, box), and its rows of (class, score, box), best first."""
        for truths, found in zip(labels, detections, strict=True):
            overlaps = mx.nd.contrib.box_iou(found[:, 2:], truths[:, 1:]).asnumpy()
            true_classes = truths.asnumpy()[:, 0].astype(int)
            for kind in true_classes[true_classes >= 0]:
                self._truths[kind] += 1
            claimed = set()
            for (kind, score), overlap in zip(found.asnumpy()[:, :2], overlaps, strict=True):
                if kind < 0:
                    continue
                overlap = overlap * (true_classes == kind)
                best = overlap.argmax()
                is_right = overlap[best] >= LEAST_IOU and best not in claimed
                if is_right:
                    claimed.add(best)
                self._found[int(kind)].append((score, is_right))

    def by_class(self) -> dict[int, float]:
        """The average precision of each class that has true boxes."""
        return {
            kind: _area(self._found[kind], truths)
            for kind, truths in enumerate(self._truths)
            if truths
        }


def _area(found: list[tuple[float, bool]], truths: int) -> float:
    is_right = np.array([right for _, right in sorted(found, key=lambda f: -f[0])], bool)
    precision = np.cumsum(is_right) / np.arange(1, len(found) + 1)
    # At each recall, the best precision at that recall or a higher one.
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope[is_right].sum() / truths)
