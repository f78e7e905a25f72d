"""The filters that weigh a pixel by its distance from a point."""

from __future__ import annotations

from ...symbol import Symbol
from .formulas import where
from .sizes import call


def linear_weights(distances: Symbol) -> Symbol:
    return call("relu", 1 - call("abs", distances))


def cubic_weights(distances: Symbol, slope: float) -> Symbol:
    """Keys's cubic convolution (1981). `slope` is the filter's at a distance of 1."""
    x = call("clip", call("abs", distances), a_min=0, a_max=2)
    near = (x * (slope + 2) - (slope + 3)) * x * x + 1
    far = (x - 1) * call("square", x - 2) * slope
    return where(x <= 1, near, far)
