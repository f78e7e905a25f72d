"""Checkpoints that the ranks of a job write together, and that any number of ranks can read.

docs/checkpoints.md is the manual, and docs/formats.md has the layout.
"""

from ._errors import CheckpointError
from ._pieces import ArrayInfo, Piece
from ._reading import Checkpoint, StoredArrays, tags
from ._restoring import restore
from ._saving import remove, save
from ._weights import load

__all__ = [
    "ArrayInfo",
    "Checkpoint",
    "CheckpointError",
    "Piece",
    "StoredArrays",
    "load",
    "remove",
    "restore",
    "save",
    "tags",
]
