"""What a user chooses of a run."""

from dataclasses import dataclass

MODES = ("imperative", "hybrid", "symbolic")
DTYPES = ("float32", "float16", "bfloat16")


@dataclass(frozen=True)
class Settings:
    """What decides the result of a run."""

    epochs: int = 3
    batch_size: int = 128
    lr: float = 0.001
    seed: int = 0
    dtype: str = "float32"
