"""Well-known networks, and their published weights."""

from . import model_store, vision

__all__ = ["model_store", "vision"]
