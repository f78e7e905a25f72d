"""How much memory a model needs, worked out from its graph without allocating any weights."""

from .estimate import BITS, TRAINABLE, Estimate, for_inference, for_training
from .model import Model

__all__ = ["BITS", "TRAINABLE", "Estimate", "Model", "for_inference", "for_training"]
