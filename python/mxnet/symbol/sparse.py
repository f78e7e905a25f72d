"""The operators that programs call on symbols of sparse arrays."""

from typing import TYPE_CHECKING, Any

from .._fronts.operators import offer

__all__: list[str] = []

offer(__name__, "_sparse_")

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
