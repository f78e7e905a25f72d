"""The moments of a training loop. A handler derives from the class of each that it wants."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimator import Estimator


class EventHandler:
    """The base of handlers. They are called in rising order of `priority`, which defaults to 0."""


class TrainBegin(EventHandler):
    """Handles the start of `Estimator.fit`."""

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Is called before the first epoch."""


class TrainEnd(EventHandler):
    """Handles the end of `Estimator.fit`."""

    def train_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Is called after the last epoch."""


class EpochBegin(EventHandler):
    """Handles the start of each pass over the data."""

    def epoch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Is called before an epoch's first batch."""


class EpochEnd(EventHandler):
    """Handles the end of each pass over the data, whole or cut short."""

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> bool | None:
        """Is called after an epoch's last batch. A true result ends the training."""
        return False


class BatchBegin(EventHandler):
    """Handles the start of each batch."""

    def batch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Is called with the keyword `batch`."""


class BatchEnd(EventHandler):
    """Handles the end of each batch."""

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> bool | None:
        """Is called with `batch`, `pred`, `label` and `loss`. A true result ends the epoch."""
        return False


def is_due(count: int, period: int | None) -> bool:
    """Whether `count` is a multiple of `period`, if there is one."""
    return bool(period and count % period == 0)
