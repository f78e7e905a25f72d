"""Generates images of squares, discs and triangles, with their classes and boxes."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

CLASSES = ("square", "disc", "triangle")
NO_OBJECT = -1

Floats = NDArray[np.float32]


def generate(
    count: int,
    size: int,
    rng: np.random.Generator,
    objects: tuple[int, int],
    sides: tuple[float, float],
) -> tuple[Floats, Floats]:
    """Returns images of shape (count, 3, size, size), from 0 to 1, and their labels.

    `objects` and `sides` are ranges: of the shapes in an image, and of a shape's side as a share of
    the image's. The labels have a row of (class, left, top, right, bottom) for each shape, in
    shares of the side, and rows of NO_OBJECT after those.
    """
    images = 0.3 * rng.random((count, 3, size, size), np.float32)
    labels = np.full((count, objects[1], 5), NO_OBJECT, np.float32)
    centers = (np.arange(size) + 0.5) / size
    for image, rows in zip(images, labels, strict=True):
        boxes = _scatter(int(rng.integers(*objects, endpoint=True)), sides, rng)
        for row, (left, top, side) in zip(rows, boxes, strict=False):
            kind = int(rng.integers(len(CLASSES)))
            row[:] = kind, left, top, left + side, top + side
            # From -1 to 1 across the box.
            x = (centers[None, :] - left) * 2 / side - 1
            y = (centers[:, None] - top) * 2 / side - 1
            image[:, _is_inside(CLASSES[kind], x, y)] = rng.uniform(0.4, 1, (3, 1))
    return images, labels


def _scatter(
    count: int, sides: tuple[float, float], rng: np.random.Generator
) -> list[tuple[float, float, float]]:
    """Places square boxes, as (left, top, side). One that would cover another is left out."""
    boxes: list[tuple[float, float, float]] = []
    for _ in range(count):
        side = rng.uniform(*sides)
        left, top = rng.uniform(0, 1 - side, 2)
        if not any(-side < left - x < s and -side < top - y < s for x, y, s in boxes):
            boxes.append((left, top, side))
    return boxes


def _is_inside(shape: str, x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.bool_]:
    if shape == "square":
        return (np.abs(x) <= 1) & (np.abs(y) <= 1)
    if shape == "disc":
        return x**2 + y**2 <= 1
    return (2 * np.abs(x) <= y + 1) & (y <= 1)
