"""Parallel branches, sub-pixel upsampling, and BatchNorm across devices."""

from __future__ import annotations

from typing import Any

from .... import ndarray as nd
from ...block import HybridBlock
from ...nn import HybridSequential, Sequential
from ...parameter import ParameterDict

__all__ = ["Concurrent", "HybridConcurrent", "Identity"]


class Concurrent(Sequential):
    """Gives every child the same input, and joins their outputs along `axis`."""

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def _empty_like(self) -> Concurrent:
        return type(self)(axis=self.axis, prefix=self._prefix)

    def forward(self, x: Any) -> Any:
        """Runs the branches and joins their outputs."""
        return nd.concat(*(branch(x) for branch in self), dim=self.axis)


class HybridConcurrent(HybridSequential):
    """A `Concurrent` of hybrid blocks, which can run as one graph."""

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def _empty_like(self) -> HybridConcurrent:
        return type(self)(axis=self.axis, prefix=self._prefix)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """Runs the branches and joins their outputs."""
        return F.concat(*(branch(x) for branch in self), dim=self.axis)


class Identity(HybridBlock):
    """Returns its input: the branch of a `Concurrent` that skips the others."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """Returns `x`."""
        return x
