"""Linear algebra on arrays that hold batches of matrices in their last two axes."""

from typing import TYPE_CHECKING, Any

from .._fronts.operators import offer

__all__: list[str] = []

offer(__name__, "_linalg_")

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
