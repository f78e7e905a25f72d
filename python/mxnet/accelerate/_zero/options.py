"""What to split, and in what portions."""

from __future__ import annotations

import numbers
from dataclasses import dataclass

_SIZES = (
    "reduce_bucket_size",
    "allgather_bucket_size",
    "prefetch_bucket_size",
    "param_persistence_threshold",
    "max_live_parameters",
    "sub_group_size",
)


@dataclass(frozen=True)
class Options:
    """The settings of docs/zero.md. Sizes count elements, and `dtype` is that of the weights."""

    stage: int = 0
    dtype: str | None = None
    reduce_bucket_size: float = 5e8
    allgather_bucket_size: float = 5e8
    overlap_comm: bool = True
    prefetch_bucket_size: float = 5e7
    param_persistence_threshold: float = 1e5
    offload_optimizer: bool = False
    pin_memory: bool = False
    max_live_parameters: float = 1e9
    sub_group_size: float = 1e9

    def __post_init__(self) -> None:
        if self.stage not in (0, 1, 2, 3) or isinstance(self.stage, bool):
            raise ValueError(f"the ZeRO stage is {self.stage!r}; expected 0, 1, 2 or 3")
        if self.dtype not in (None, "float16", "bfloat16"):
            raise ValueError(f"dtype is {self.dtype!r}; expected None, 'float16' or 'bfloat16'")
        for name in _SIZES:
            size = getattr(self, name)
            if not isinstance(size, numbers.Real) or not float(size) >= 0:
                raise ValueError(f"{name} is {size!r}; expected a number of elements, 0 or more")
        if self.offload_optimizer and self.stage == 0:
            raise ValueError("offload_optimizer needs a ZeRO stage of 1 or more")
