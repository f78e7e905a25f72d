"""The integer arithmetic that the quantized operators are composed of."""

import numpy as np

from int8_arithmetic import per_filter, stored, sums
from operators.harness import Bad, Case, fixed, indices

EDGES = fixed([-1e10, -64.25, -0.75, -0.25, 0.25, 0.75, 1.25, 63.75, 200, np.inf, np.nan])
TWO = fixed([2])
IMAGES = indices((2, 4, 5, 6), 256, dtype="uint8")
WEIGHT = indices((3, 4, 3, 3), 128, -128, "int8")
SCALE, SHIFT = fixed([1 / 256, -1 / 512, 1 / 1024]), fixed([3, -4, 5])
WINDOW = {"kernel": (3, 3), "num_filter": 3}


def case(op, inputs, params, oracle, dtype):
    return Case(
        op, inputs, params, oracle, dtypes=["float32"], out_dtype=dtype, grad=0, tolerance=0
    )


def layer(data, weight, scale, shift, **window):
    return sums(data, weight, **window) * per_filter(scale, 4) + per_filter(shift, 4)


def windows(x):
    return np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))[:, :, ::2, ::2]


def padded(x, value):
    return np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=value)


CASES = [
    *(
        case("_rescale", [EDGES, TWO], {"dtype": t}, lambda x, f, t=t: stored(x * f, t), t)
        for t in ("uint8", "int8")
    ),
    case("_rescale", [IMAGES, fixed([0.25])], {}, np.multiply, "float32"),
    case(
        "_rescale",
        [IMAGES, TWO, indices((2, 4, 5, 6), 999, -999, "int32"), fixed([0.5])],
        {"dtype": "int32", "has_other": True, "low": 0, "high": 500},
        lambda x, f, y, g: stored(x * f + y * g, "int32", 0, 500),
        "int32",
    ),
    Bad("_rescale", [(2,), TWO], dtype="float64", error="data is float64"),
    Bad("_rescale", [(2,), TWO], {"dtype": "int64"}, error="dtype is int64"),
    case(
        "_int8_convolution",
        [IMAGES, WEIGHT, SCALE, SHIFT],
        WINDOW | {"pad": (1, 0), "stride": (2, 1), "dtype": "int8"},
        lambda *inputs: stored(layer(*inputs, pad=(1, 0), stride=(2, 1)), "int8"),
        "int8",
    ),
    case(
        "_int8_convolution",
        [IMAGES, WEIGHT, SCALE, SHIFT, indices((2, 3, 3, 4), 99, -99, "int8"), TWO],
        WINDOW | {"has_residual": True, "dtype": "uint8"},
        lambda x, w, a, b, r, f: stored(layer(x, w, a, b) + r * f, "uint8"),
        "uint8",
    ),
    case(
        "_int8_convolution_last",
        [
            indices((2, 5, 6, 4), 128, -128, "int8"),
            indices((3, 3, 3, 4), 128, -128, "int8"),
            SCALE,
            SHIFT,
        ],
        WINDOW | {"channels_last": True, "weight_channels_last": True},
        lambda x, w, a, b: np.moveaxis(
            layer(np.moveaxis(x, 3, 1), np.moveaxis(w, 3, 1), a, b), 1, 3
        ),
        "float32",
    ),
    Bad("_int8_convolution", [(2, 4, 5, 6), WEIGHT, SCALE, SHIFT], WINDOW, error="data is float32"),
    Bad("_int8_convolution_last", [IMAGES, WEIGHT, SCALE, SHIFT], WINDOW, error="channels_last"),
    case(
        "_int8_pooling",
        [indices((2, 5, 6, 83), 0, -128, "int8")],
        {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1), "layout": "NHWC"},
        lambda x: np.moveaxis(windows(padded(np.moveaxis(x, 3, 1), -128)).max((4, 5)), 1, 3),
        "int8",
    ),
    case(
        "_int8_pooling",
        [IMAGES],
        {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1), "pool_type": "avg"},
        lambda x: np.rint(windows(padded(x, 0)).mean((4, 5))),
        "uint8",
    ),
    case(
        "_int8_pooling",
        [IMAGES],
        {"global_pool": True, "pool_type": "avg", "layout": "NHWC"},
        lambda x: np.rint(x.mean((1, 2), keepdims=True)),
        "uint8",
    ),
    Bad("_int8_pooling", [IMAGES], {"kernel": (2, 2), "pool_type": "sum"}, error="'max' or 'avg'"),
    Bad("_int8_pooling", [(1, 1, 2, 2)], {"kernel": (2, 2)}, error="data is float32"),
]
