"""The name by which stored pickles know these functions."""

from .model import load_checkpoint, load_params, save_checkpoint

__all__ = ["load_checkpoint", "load_params", "save_checkpoint"]
