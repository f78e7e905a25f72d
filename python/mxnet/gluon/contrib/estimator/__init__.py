"""A ready-made training loop, which event handlers extend."""

from . import batch_processor, estimator, event_handler, utils
from .batch_processor import BatchProcessor
from .estimator import Estimator
from .event_handler import *  # noqa: F403

__all__ = ["BatchProcessor", "Estimator"]
__all__ += event_handler.__all__
