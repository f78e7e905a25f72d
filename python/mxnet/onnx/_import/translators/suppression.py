"""Non-maximum suppression."""

from __future__ import annotations

import numpy as np

from ....symbol import Symbol
from ..formulas import count, element, multiply, part, where
from ..node import Node, Results, translates
from ..sizes import Element, Fractional, call
from ..values import Value, cast, expand, full, view

# More decimal places than it takes to tell one float32 threshold from the next.
_PLACES = 17


def _corners(boxes: Value, has_centers: bool) -> Symbol:
    first, second = part(boxes, 2, 0, 2), part(boxes, 2, 2, 4)
    if has_centers:
        first, second = first - second / 2, first + second / 2
    # Any two opposite corners may be given.
    return call("Concat", call("_minimum", first, second), call("_maximum", first, second), dim=2)


def _threshold(given: Value) -> float | Fractional:
    if given.constant is not None:
        return float(given.constant.item())
    digits = cast(element(given, 0, np.float64) * 10**_PLACES, np.int64)
    return Fractional(Element(digits, 0), _PLACES)


@translates("NonMaxSuppression")
def non_max_suppression(node: Node) -> Results:
    boxes, scores = node.inputs[:2]
    limit, overlap, least_score = map(node.optional, (2, 3, 4))
    batch, classes, size = shape = scores.shape
    columns = (batch, classes, size, 1)
    ranks = count(size, axis=2, rank=3)

    ranked = scores.symbol
    if least_score:
        is_high = call("broadcast_greater", scores, element(least_score, 0, scores.dtype))
        ranked = where(is_high, scores, -np.inf)
    corners = view(_corners(boxes, node.attr("center_point_box")), (batch, 1, size, 4))
    rows = call(
        "Concat",
        expand(view(cast(ranks, np.float32), (size, 1)), columns),
        view(ranked, columns),
        expand(corners, (batch, classes, size, 4)),
        dim=3,
    )
    threshold = _threshold(overlap) if overlap else 0
    survivors = call("_contrib_box_nms", rows, overlap_thresh=threshold, valid_thresh=-np.inf)

    # The survivors come first, best first, and the other rows hold -1.
    chosen = cast(view(part(survivors, 3, 0, 1), shape), np.int64)
    most = element(limit, 0, np.int64) if limit else full((), 0, np.int64)
    is_kept = multiply(chosen >= 0, call("broadcast_lesser", ranks, most))
    owners = [expand(count(shape[axis], axis=axis, rank=3), shape) for axis in range(2)]
    total = batch * classes * size
    triples = view(call("stack", *owners, chosen, axis=3), (total, 3))
    return Value(
        call("_contrib_boolean_mask", triples, view(is_kept, (total,))), np.int64, [None, 3]
    )
