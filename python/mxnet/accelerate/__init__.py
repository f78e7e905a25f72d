"""One Gluon script for one process or many, with accumulation, mixed precision and ZeRO."""

from ._accelerator import Accelerator
from ._generators import set_seed
from ._loaders import PreparedLoader, skip_first_batches
from ._scheduler import PreparedScheduler
from ._trainer import PreparedTrainer

__all__ = [
    "Accelerator",
    "PreparedLoader",
    "PreparedScheduler",
    "PreparedTrainer",
    "set_seed",
    "skip_first_batches",
]
