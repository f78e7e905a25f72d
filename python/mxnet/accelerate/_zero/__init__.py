"""The training state behind the Accelerator, split among the ranks as ZeRO's stages say.

docs/zero.md is the manual. A `Slot` is a parameter, and a `Bucket` is some of them laid end to end
and cut into a shard for each rank. `TrainingState` ties the other modules together.
"""

from .options import Options
from .state import TrainingState

__all__ = ["Options", "TrainingState"]
