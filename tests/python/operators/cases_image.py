"""Operators on images."""

import numpy as np

from operators.harness import Bad, Case, uniform

CHANNELS = {"mean": (0.5, -1, 2), "std": (2, 0.25, 3)}

CASES = [
    Case(
        "_image_to_tensor",
        [uniform((4, 5, 3), 0, 255)],
        {},
        lambda x: x.transpose(2, 0, 1) / 255,
        dtypes=["float32", "uint8", "int32"],
        out_dtype="float32",
        grad=lambda head, x: head.transpose(1, 2, 0) / 255,
    ),
    Case(
        "_image_to_tensor",
        [uniform((2, 4, 5, 2), 0, 255)],
        {},
        lambda x: x.transpose(0, 3, 1, 2) / 255,
        dtypes=["float32", "uint8"],
        out_dtype="float32",
        grad=lambda head, x: head.transpose(0, 2, 3, 1) / 255,
    ),
    Bad("_image_to_tensor", [(4, 5)], {}, r"\(4, 5\); expected an image of shape \(H, W, C\)"),
    Case("_image_normalize", [(1, 4, 5)], {"mean": 1, "std": 4}, lambda x: (x - 1) / 4),
    Case(
        "_image_normalize",
        [(2, 3, 4, 5)],
        CHANNELS,
        lambda x: (
            (x - np.reshape(CHANNELS["mean"], (3, 1, 1))) / np.reshape(CHANNELS["std"], (3, 1, 1))
        ),
    ),
    Bad("_image_normalize", [(2, 4, 5)], CHANNELS, "mean has 3 values"),
    Bad("_image_normalize", [(3, 4, 5)], {"std": ()}, "std has 0 values"),
]
