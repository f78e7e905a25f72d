"""What an estimator does with one batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .... import autograd
from ....context import Context
from ....ndarray import NDArray
from ...utils import split_and_load

if TYPE_CHECKING:
    from .estimator import Estimator

__all__ = ["BatchProcessor"]

Slices = list[NDArray]


class BatchProcessor:
    """Runs a network on a batch whose first two items are the data and the labels.

    A subclass can handle other batches. Each result is a list with one item for each context.
    """

    def _get_data_and_label(
        self, batch: Any, ctx: Sequence[Context], batch_axis: int = 0
    ) -> tuple[Slices, Slices]:
        return split_and_load(batch[0], ctx, batch_axis), split_and_load(batch[1], ctx, batch_axis)

    def evaluate_batch(
        self, estimator: Estimator, val_batch: Any, batch_axis: int = 0
    ) -> tuple[Slices, Slices, Slices, Slices]:
        """Returns the data, labels, predictions and losses, by `val_net` and `val_loss`."""
        data, labels = self._get_data_and_label(val_batch, estimator.context, batch_axis)
        predictions = list(map(estimator.val_net, data))
        return data, labels, predictions, list(map(estimator.val_loss, predictions, labels))

    def fit_batch(
        self, estimator: Estimator, train_batch: Any, batch_axis: int = 0
    ) -> tuple[Slices, Slices, Slices, Slices]:
        """Computes the gradients, and returns the data, labels, predictions and losses."""
        data, labels = self._get_data_and_label(train_batch, estimator.context, batch_axis)
        with autograd.record():
            predictions = list(map(estimator.net, data))
            losses = list(map(estimator.loss, predictions, labels))
        autograd.backward(losses)
        return data, labels, predictions, losses
