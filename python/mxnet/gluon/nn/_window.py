"""Checks of the arguments that convolution and pooling layers share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

Sizes = int | Sequence[int]

_LAYOUTS = {1: ("NCW", "NWC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def per_axis(argument: str, sizes: Sizes, rank: int) -> tuple[int, ...]:
    """Returns a size for each of `rank` axes; a single number serves them all."""
    expanded = tuple(sizes) if isinstance(sizes, Iterable) else (sizes,) * rank
    if len(expanded) != rank:
        raise AssertionError(f"{argument} must be a number or {rank} of them, got {sizes!r}")
    return expanded


def checked_layout(layout: str, rank: int) -> str:
    """Returns `layout` if it describes a batch of images with `rank` axes."""
    if layout not in _LAYOUTS[rank]:
        raise AssertionError(f"layout must be {' or '.join(_LAYOUTS[rank])}, got {layout!r}")
    return layout
