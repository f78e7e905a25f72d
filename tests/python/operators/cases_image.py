"""Operators on images."""

import colorsys

import numpy as np

from builds import HAS_OPENCV
from operators.harness import ALL, FLOATS, REALS, REFERENCE, Bad, Case, uniform

CHANNELS = {"mean": (0.5, -1, 2), "std": (2, 0.25, 3)}
IMAGE = uniform((6, 7, 3), 0, 255)
GREY = uniform((6, 7, 1), 0, 255)
LUMA = np.array([[0.299], [0.587], [0.114]])


def unchanged(head, _):
    return head


def adjusting(name, image, factor, oracle, dtypes=REALS):
    params = {"min_factor": factor, "max_factor": factor}
    return Case(f"_image_random_{name}", [image], params, oracle, dtypes=dtypes, grad=unchanged)


def turned(image, turns):
    def turn(pixel):
        hue, saturation, value = colorsys.rgb_to_hsv(*pixel)
        return colorsys.hsv_to_rgb((hue + turns) % 1, saturation, value)

    return np.apply_along_axis(turn, 2, image.astype(float))


def is_flipped_or_not(axis):
    def check(outputs, inputs):
        assert any(np.array_equal(outputs[0], x) for x in (inputs[0], np.flip(inputs[0], axis)))

    return check


def is_scaled_evenly(outputs, inputs):
    factors = outputs[0] / inputs[0]
    assert np.ptp(factors) < 1e-5
    assert 0.5 <= factors.mean() <= 1.5


def is_shifted_evenly(outputs, inputs):
    shifts = (outputs[0] - inputs[0]).reshape(-1, 3)
    assert np.ptp(shifts, axis=0).max() < 1e-3
    assert 0 < np.abs(shifts).max() < 20


def padded(mode, **options):
    return lambda x: np.pad(x, [(1, 2), (3, 0), (0, 0)], mode, **options)


BORDER = {"top": 1, "bot": 2, "left": 3, "right": 0}
JITTER = {"brightness": 0, "contrast": 0, "saturation": 0, "hue": 0}
CROP = {"x": 2, "y": 1, "width": 4, "height": 3}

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
    Case("_image_crop", [(5, 6, 3)], CROP, lambda x: x[1:4, 2:6], dtypes=ALL),
    Case("_image_crop", [(2, 5, 7, 1)], CROP, lambda x: x[:, 1:4, 2:6]),
    Bad("_image_crop", [(5, 5, 3)], CROP, r"4x3 pixels at \(2, 1\) from shape \(5, 5, 3\)"),
    Bad("_image_crop", [(5, 6, 3)], {**CROP, "x": -1}, "no negative position"),
    Case("_image_flip_left_right", [(3, 4, 3)], {}, lambda x: x[:, ::-1], dtypes=ALL),
    Case("_image_flip_left_right", [(2, 3, 4, 1)], {}, lambda x: x[:, :, ::-1], dtypes=ALL),
    Case("_image_flip_top_bottom", [(3, 4, 3)], {}, lambda x: x[::-1], dtypes=ALL),
    Case("_image_flip_top_bottom", [(2, 4, 3, 1)], {}, lambda x: x[:, ::-1]),
    Bad("_image_flip_top_bottom", [(3, 4)], {}, "expected an image"),
    Case("_image_random_flip_left_right", [(3, 4, 3)], check=is_flipped_or_not(1), grad=0),
    Case("_image_random_flip_top_bottom", [(3, 4, 3)], check=is_flipped_or_not(0), grad=0),
    Bad("_image_random_flip_left_right", [(2, 3, 4, 3)], {}, "expected one image"),
    adjusting("brightness", IMAGE, 1.5, lambda x: x * 1.5, FLOATS),
    adjusting("brightness", IMAGE, 1.5, lambda x: np.minimum(x * 1.5, 255), ["uint8"]),
    adjusting("contrast", IMAGE, 0.5, lambda x: (x + (x @ LUMA).mean()) / 2),
    adjusting("contrast", GREY, 0.5, lambda x: (x + x.mean()) / 2),
    adjusting("saturation", IMAGE, 0.25, lambda x: x / 4 + x @ LUMA * 0.75),
    adjusting("saturation", GREY, 0.25, lambda x: x),
    adjusting("hue", uniform((6, 7, 3), 50, 255), 1.3, lambda x: turned(x, 0.3)),
    adjusting("hue", IMAGE, 0, lambda x: x, ["uint8"]),
    adjusting("hue", IMAGE, 1 / 3, lambda x: np.roll(x, 1, axis=2), ["uint8"]),
    Bad("_image_random_hue", [(2, 2, 4)], {"min_factor": 0, "max_factor": 1}, "1 or 3 channels"),
    Bad("_image_random_contrast", [IMAGE], {"min_factor": -1, "max_factor": 1}, "min_factor is -1"),
    Case("_image_random_color_jitter", [IMAGE], JITTER, lambda x: x, grad=unchanged),
    Case(
        "_image_random_color_jitter",
        [IMAGE],
        {**JITTER, "brightness": 0.5},
        check=is_scaled_evenly,
        dtypes=REALS,
        grad=0,
    ),
    Case(
        "_image_adjust_lighting",
        [uniform((6, 7, 3), 50, 255)],
        {"alpha": (0.5, -1, 2)},
        REFERENCE,
        dtypes=["float32", "uint8"],
        grad=unchanged,
    ),
    Bad("_image_adjust_lighting", [IMAGE], {"alpha": (1, 2)}, "alpha has 2 values"),
    Case("_image_random_lighting", [IMAGE], check=is_shifted_evenly, dtypes=REALS, grad=0),
]

ON_OPENCV = [
    *(
        Case(
            "_cvimresize",
            [uniform((6, 7, 3), 100, 200)],
            {"w": width, "h": 4, "interp": interp},
            REFERENCE,
            dtypes=["float32"] if interp == 2 else ["float32", "uint8"],  # Cubic rounds otherwise.
            grad=0,
        )
        for interp in range(5)
        for width in (5, 11)
    ),
    Case(
        "_image_resize",
        [(2, 4, 6, 5)],
        {"size": 2, "keep_ratio": True, "interp": 3},
        lambda x: x.reshape(2, 2, 2, 3, 2, 5).mean(axis=(2, 4)),
        grad=0,
    ),
    Case(
        "_image_resize",
        [(2, 3, 3)],
        {"size": (9, 4), "interp": 0},
        lambda x: x.repeat(2, axis=0).repeat(3, axis=1),
        dtypes=["float32", "uint8", "int8", "int32"],
        grad=0,
    ),
    Case("_image_resize", [IMAGE], {"size": 5}, REFERENCE, dtypes=["float32", "uint8"], grad=0),
    Bad("_image_resize", [IMAGE], {"size": (1, 2, 3)}, "one or two positive numbers"),
    Bad("_image_resize", [IMAGE], {"size": 3, "interp": 9}, "interp is 9"),
    Bad("_image_resize", [IMAGE], {"size": 2**40}, "too many pixels"),
    Bad("_image_resize", [IMAGE], {"size": 3}, "got int64", dtype="int64"),
    Bad("_cvimresize", [IMAGE], {"w": 0, "h": 3}, "the size is 0x3"),
    *(
        Case("_cvcopyMakeBorder", [(4, 5, 3)], {**BORDER, "type": kind}, padded(mode), grad=0)
        for kind, mode in enumerate(["constant", "edge", "symmetric", "wrap", "reflect"])
    ),
    Case(
        "_cvcopyMakeBorder",
        [(4, 5, 6)],
        {**BORDER, "value": 7},
        padded("constant", constant_values=7),
        dtypes=["float32", "uint8", "int32"],
        grad=0,
    ),
    Case("_cvcopyMakeBorder", [IMAGE], {**BORDER, "values": (7, 8, 9)}, REFERENCE, grad=0),
    Bad("_cvcopyMakeBorder", [IMAGE], {**BORDER, "top": -1}, "width is -1"),
]
if HAS_OPENCV:
    CASES += ON_OPENCV
