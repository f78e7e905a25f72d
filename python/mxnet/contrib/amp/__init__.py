"""Automatic mixed precision: 16-bit arithmetic where it is safe, on float32 weights."""

from . import loss_scaler
from ._autocast import autocast, current_autocast
from .loss_scaler import LossScaler

__all__ = ["LossScaler", "autocast", "current_autocast", "loss_scaler"]
