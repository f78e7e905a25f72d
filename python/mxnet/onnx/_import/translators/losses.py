"""Losses over classes."""

from __future__ import annotations

import numpy as np

from ....symbol import Symbol
from ..formulas import narrowed, option, replaced, where, widened, working_dtype
from ..node import Node, Results, translates
from ..sizes import call
from ..values import cast, view


def _negative_log_likelihood(node: Node, log_probabilities: Symbol) -> Symbol:
    scores, labels, class_weights = *node.inputs[:2], node.optional(2)
    reduction = option(node, "reduction", {name: name for name in ("none", "sum", "mean")})
    classes, ignored = cast(labels, np.int64), node.attr("ignore_index")
    counts = call("ones_like", classes) if ignored is None else classes != ignored
    classes = classes * counts
    places = view(classes, replaced(scores.shape, 1, 1))
    picked = call("_take_along_axis", log_probabilities, places, axis=1, mode="raise")
    weights = cast(counts, working_dtype(scores.dtype))
    if class_weights:
        weights = weights * call("take", widened(class_weights), classes)
    # An ignored sample adds nothing, even if the probability that stands in for it is 0.
    losses = where(counts, -view(picked, labels.shape), 0) * weights
    if reduction != "none":
        total = call("sum", losses)
        losses = view(total if reduction == "sum" else total / call("sum", weights), ())
    return narrowed(losses, scores.dtype)


@translates("NegativeLogLikelihoodLoss")
def negative_log_likelihood(node: Node) -> Results:
    return _negative_log_likelihood(node, widened(node.inputs[0]))


@translates("SoftmaxCrossEntropyLoss")
def softmax_cross_entropy(node: Node) -> Results:
    scores = node.inputs[0]
    logarithms = call("log_softmax", widened(scores), axis=1)
    return [_negative_log_likelihood(node, logarithms), narrowed(logarithms, scores.dtype)]
