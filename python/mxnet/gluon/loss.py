"""Losses, as blocks that give one value for each sample along `batch_axis`.

A loss is multiplied by the number `weight`, and by the array `sample_weight`, which broadcasts
against it before it is averaged over the other axes.
"""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

from .. import ndarray  # noqa: F401 (as in MXNet)
from .._kinds import either_kind
from .block import HybridBlock

__all__ = [
    "CTCLoss",
    "CosineEmbeddingLoss",
    "HingeLoss",
    "HuberLoss",
    "KLDivLoss",
    "L1Loss",
    "L2Loss",
    "LogisticLoss",
    "Loss",
    "PoissonNLLLoss",
    "SDMLLoss",
    "SigmoidBCELoss",
    "SigmoidBinaryCrossEntropyLoss",
    "SoftmaxCELoss",
    "SoftmaxCrossEntropyLoss",
    "SquaredHingeLoss",
    "TripletLoss",
]

# Keeps logarithms and quotients finite at zero.
_TINY = 1e-12


# Losses in other projects call these two functions.
@either_kind
def _apply_weighting(F: Any, loss: Any, weight: Any = None, sample_weight: Any = None) -> Any:
    if not isinstance(weight, Real | None):
        raise AssertionError(f"weight must be a number, got {type(weight).__name__}")
    weighted = loss if sample_weight is None else F.broadcast_mul(loss, sample_weight)
    return weighted if weight is None else weighted * weight


@either_kind
def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    return F.reshape_like(x, y)


def _softplus(F: Any, x: Any) -> Any:
    """``log(1 + exp(x))``, which does not overflow."""
    return F.Activation(x, act_type="softrelu")


def _logit_cross_entropy(F: Any, logit: Any, label: Any, pos_weight: Any = None) -> Any:
    # The two terms are -log(p) and -log(1 - p), each exact however large the logit.
    positive = label * _softplus(F, -logit)
    if pos_weight is not None:
        positive = F.broadcast_mul(positive, pos_weight)
    return positive + (1 - label) * _softplus(F, logit)


def _divergence_terms(F: Any, target: Any, log_p: Any) -> Any:
    return (F.log(target + _TINY) - log_p) * target


class Loss(HybridBlock):
    """The base of losses."""

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight = weight
        self._batch_axis = batch_axis

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"

    def _per_sample(self, F: Any, loss: Any, sample_weight: Any) -> Any:
        weighted = _apply_weighting(F, loss, self._weight, sample_weight)
        return F.mean(weighted, axis=self._batch_axis, exclude=True)


class L2Loss(Loss):
    """Half the squared difference."""

    def __init__(self, weight: float = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        error = pred - _reshape_like(F, label, pred)
        return self._per_sample(F, F.square(error) * 0.5, sample_weight)


class L1Loss(Loss):
    """The absolute difference."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(F, F.abs(pred - _reshape_like(F, label, pred)), sample_weight)


class CTCLoss(Loss):
    """The loss of connectionist temporal classification, for labels that are not aligned in time.

    `pred` holds scores before softmax, with the axes of `layout`; its last class is the blank.
    `label` has the axes of `label_layout`, and is padded with -1 unless `label_lengths` is given.
    """

    def __init__(
        self,
        layout: str = "NTC",
        label_layout: str = "NT",
        weight: float | None = None,
        **kwargs: Any,
    ) -> None:
        if layout not in ("NTC", "TNC"):
            raise AssertionError(f"layout must be 'NTC' or 'TNC', got {layout!r}")
        if label_layout not in ("NT", "TN"):
            raise AssertionError(f"label_layout must be 'NT' or 'TN', got {label_layout!r}")
        super().__init__(weight, label_layout.index("N"), **kwargs)
        self._layout = layout

    def hybrid_forward(
        self,
        F: Any,
        pred: Any,
        label: Any,
        pred_lengths: Any = None,
        label_lengths: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        loss = F.CTCLoss(
            F.swapaxes(pred, 0, 1) if self._layout == "NTC" else pred,
            F.swapaxes(label, 0, 1) if self._batch_axis == 1 else label,
            pred_lengths,
            label_lengths,
            use_data_lengths=pred_lengths is not None,
            use_label_lengths=label_lengths is not None,
            blank_label="last",
        )
        return _apply_weighting(F, loss, self._weight, sample_weight)


class HuberLoss(Loss):
    """``error**2 / (2 * rho)`` for errors up to `rho`, and ``abs(error) - rho / 2`` beyond."""

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._rho = rho

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        error = F.abs(pred - _reshape_like(F, label, pred))
        excess = F.relu(error - self._rho)
        within = F.clip(error, a_min=0, a_max=self._rho)
        return self._per_sample(F, F.square(within) / (2 * self._rho) + excess, sample_weight)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """The cross-entropy of labels in 0 to 1 with logits, or probabilities if `from_sigmoid`.

    `pos_weight`, which broadcasts, scales the part that comes from positive labels.
    """

    def __init__(
        self,
        from_sigmoid: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_sigmoid = from_sigmoid

    def hybrid_forward(
        self, F: Any, pred: Any, label: Any, sample_weight: Any = None, pos_weight: Any = None
    ) -> Any:
        label = _reshape_like(F, label, pred)
        if self._from_sigmoid:
            positive = _apply_weighting(F, label * F.log(pred + _TINY), None, pos_weight)
            loss = (label - 1) * F.log(1 - pred + _TINY) - positive
        else:
            loss = _logit_cross_entropy(F, pred, label, pos_weight)
        return self._per_sample(F, loss, sample_weight)


class LogisticLoss(Loss):
    """``log(1 + exp(-pred * label))``. Labels are -1 or 1 if 'signed', and 0 or 1 if 'binary'."""

    def __init__(
        self,
        weight: float | None = None,
        batch_axis: int = 0,
        label_format: str = "signed",
        **kwargs: Any,
    ) -> None:
        if label_format not in ("signed", "binary"):
            raise ValueError(f"label_format must be 'signed' or 'binary', got {label_format!r}")
        super().__init__(weight, batch_axis, **kwargs)
        self._label_format = label_format

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        label = _reshape_like(F, label, pred)
        if self._label_format == "signed":
            label = (label + 1) / 2
        return self._per_sample(F, _logit_cross_entropy(F, pred, label), sample_weight)


class SoftmaxCrossEntropyLoss(Loss):
    """The cross-entropy of labels with the softmax of scores along `axis`.

    A label is a class's index if `sparse_label`, else a distribution. With `from_logits` the scores
    are log-probabilities already.
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis = axis
        self._sparse_label = sparse_label
        self._from_logits = from_logits

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        along_classes = {"axis": self._axis, "keepdims": True}
        log_p = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        if self._sparse_label:
            likelihood = F.pick(log_p, label, **along_classes)
        else:
            likelihood = F.sum(log_p * _reshape_like(F, label, log_p), **along_classes)
        return self._per_sample(F, -likelihood, sample_weight)


class KLDivLoss(Loss):
    """The Kullback-Leibler divergence from the distribution `label`, a sum over its classes.

    With `from_logits`, `pred` holds log-probabilities; otherwise scores for a softmax along `axis`.
    """

    def __init__(
        self,
        from_logits: bool = True,
        axis: int = -1,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits = from_logits
        self._axis = axis

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        log_p = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        terms = _apply_weighting(F, _divergence_terms(F, label, log_p), self._weight, sample_weight)
        return F.sum(terms, axis=self._batch_axis, exclude=True)


class _MarginLoss(Loss):
    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _shortfall(self, F: Any, score: Any) -> Any:
        return F.relu(self._margin - score)


class HingeLoss(_MarginLoss):
    """``max(0, margin - pred * label)``, for labels of -1 or 1."""

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        shortfall = self._shortfall(F, pred * _reshape_like(F, label, pred))
        return self._per_sample(F, shortfall, sample_weight)


class SquaredHingeLoss(_MarginLoss):
    """``max(0, margin - pred * label) ** 2``, for labels of -1 or 1."""

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        shortfall = self._shortfall(F, pred * _reshape_like(F, label, pred))
        return self._per_sample(F, F.square(shortfall), sample_weight)


class TripletLoss(_MarginLoss):
    """Wants `negative` farther from `pred` than `positive`, by `margin` in squared distance."""

    def hybrid_forward(self, F: Any, pred: Any, positive: Any, negative: Any) -> Any:
        near, far = (F.square(pred - _reshape_like(F, x, pred)) for x in (positive, negative))
        lead = F.sum(far - near, axis=self._batch_axis, exclude=True)
        return _apply_weighting(F, self._shortfall(F, lead), self._weight)


class PoissonNLLLoss(Loss):
    """The negative log-likelihood of counts, as one mean over the whole batch.

    `pred` is the rate's logarithm if `from_logits`, else the rate. `compute_full` adds the constant
    ``log(target!)``, by Stirling's formula.
    """

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits = from_logits
        self._compute_full = compute_full

    def hybrid_forward(
        self, F: Any, pred: Any, target: Any, sample_weight: Any = None, epsilon: float = 1e-8
    ) -> Any:
        target = _reshape_like(F, target, pred)
        rate, log_rate = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        loss = rate - target * log_rate
        if self._compute_full:
            count = F.maximum(target, 1)  # The logarithm of a count of 0 would spread NaN.
            stirling = (count + 0.5) * F.log(count) - count + math.log(2 * math.pi) / 2
            loss = loss + stirling * (target > 1)
        return F.mean(_apply_weighting(F, loss, self._weight, sample_weight))


class CosineEmbeddingLoss(Loss):
    """``1 - cos`` for a pair of vectors with the label 1, else ``max(0, cos - margin)``.

    The result is a column, with a row for each pair.
    """

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(
        self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        input1 = _reshape_like(F, input1, input2)
        lengths = F.norm(input1, axis=-1) * F.norm(input2, axis=-1)
        cosine = F.sum(input1 * input2, axis=-1) / F.maximum(lengths, _TINY)
        is_alike = _reshape_like(F, label, cosine) == 1
        loss = F.where(is_alike, 1 - cosine, F.relu(cosine - self._margin))
        return _apply_weighting(F, F.reshape(loss, shape=(-1, 1)), self._weight, sample_weight)


class SDMLLoss(Loss):
    """Smoothed deep metric learning (Bonadiman et al., 2019), for two batches of vectors.

    Row i of `x1` should be nearest to row i of `x2`. The loss is the divergence of a softmax over
    negative squared distances from a target that spreads `smoothing_parameter` over the other rows.
    """

    def __init__(
        self,
        smoothing_parameter: float = 0.3,
        weight: float = 1.0,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        if batch_axis != 0:
            raise ValueError(f"SDMLLoss needs its samples on axis 0, got batch_axis={batch_axis}")
        super().__init__(weight, batch_axis, **kwargs)
        self.smoothing_parameter = smoothing_parameter

    def hybrid_forward(self, F: Any, x1: Any, x2: Any) -> Any:
        differences = F.broadcast_sub(F.expand_dims(x1, axis=1), F.expand_dims(x2, axis=0))
        log_p = F.log_softmax(-F.sum(F.square(differences), axis=2), axis=1)
        # A graph does not know the batch's size, so the diagonal comes from the data: sorting equal
        # values numbers them.
        column = F.argsort(F.zeros_like(log_p), axis=1)
        is_match = column == F.transpose(column)
        others = 1 - is_match
        spread = F.broadcast_div(others, F.maximum(F.sum(others, axis=1, keepdims=True), 1))
        target = is_match * (1 - self.smoothing_parameter) + spread * self.smoothing_parameter
        divergence = F.sum(_divergence_terms(F, target, log_p), axis=1)
        return _apply_weighting(F, divergence, self._weight)


SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss
SoftmaxCELoss = SoftmaxCrossEntropyLoss
