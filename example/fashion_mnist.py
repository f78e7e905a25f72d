"""The data, the network and the checkpoints of `mxweave train`, for the other trainers."""

from mxnet._command.train import checkpoint, data, model

__all__ = ["checkpoint", "data", "model"]
