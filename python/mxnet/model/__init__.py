"""Checkpoints, and `FeedForward`, the trainer that came before modules."""

from .. import io, metric  # noqa: F401 (as in MXNet)
from .. import ndarray as nd  # noqa: F401 (as in MXNet)
from .. import symbol as sym  # noqa: F401 (as in MXNet)
from .._checkpoint import load_checkpoint, load_params, save_checkpoint
from ..callback import BatchEndParam, _multiple_callbacks
from ..kvstore._updating import (
    _create_kvstore,
    _initialize_kvstore,
    _update_params,
    _update_params_on_kvstore,
)
from ._feed_forward import FeedForward

__all__ = [
    "BatchEndParam",
    "FeedForward",
    "_create_kvstore",
    "_initialize_kvstore",
    "_multiple_callbacks",
    "_update_params",
    "_update_params_on_kvstore",
    "load_checkpoint",
    "load_params",
    "save_checkpoint",
]
