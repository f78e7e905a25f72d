"""MXNet's quantized operators. Each array of integers comes with its range, as two more arrays."""

from functools import partial

import numpy as np

from int8_arithmetic import per_filter, stored, sums
from operators.cases_nn import pool
from operators.cases_rnn import Network
from operators.harness import FLOATS, Bad, Case, fixed, indices, uniform

LEVELS = {"int8": 127.5, "uint8": 255.5, "int32": 2**31}
WHOLE_LEVELS = {"int8": 127, "uint8": 255}
EIGHT_BITS = ("int8", "uint8")
PAIRS = [(left, right) for left in EIGHT_BITS for right in EIGHT_BITS]
IMAGES = (2, 4, 5, 6)
EXTREMES = fixed([-np.inf, -1e30, -1.3, 0, 0.7, 2.9, 1e30, np.inf, np.nan])


def ends(*values):
    return [fixed([value]) for value in values]


RANGE, OTHER_RANGE, BIAS_RANGE = ends(-1.1, 2.3), ends(-3.7, 1.3), ends(-0.7, 0.9)
NOTHING = ends(0, 0)


def integers(shape, dtype):
    limits = np.iinfo(dtype)
    return indices(shape, limits.max + 1, limits.min, dtype)


def calibrated(low, high):
    return {"min_calib_range": low, "max_calib_range": high}


def magnitude(low, high):
    return np.maximum(np.abs(low), np.abs(high))


def step(low, high, dtype):
    return magnitude(low, high) / LEVELS[dtype]


def rounded(reals, limit, dtype, levels=LEVELS):
    """In a range that ends at `limit`."""
    return stored(reals * (levels[dtype] / limit if limit else 0), dtype)


def case(op, inputs, params, oracle, dtype, dtypes=("float32",), **options):
    dtype = [dtype, "float32", "float32"]
    name = f"_contrib_{op}"
    return Case(name, inputs, params, oracle, dtypes=dtypes, out_dtype=dtype, grad=0, **options)


def bad(op, inputs, params, error, **options):
    return Bad(f"_contrib_{op}", inputs, params, error, **options)


def finite_range(x):
    finite = x[np.isfinite(x)]
    return (finite.min(), finite.max()) if finite.size else (0, 0)


def quantize(x, low, high, dtype, levels=LEVELS):
    limit = magnitude(low, high)
    return rounded(x, limit, dtype, levels), *((-limit, limit) if dtype == "int8" else (low, high))


def dequantize(x, low, high, dtype):
    return x * step(low, high, dtype)


def quantize_v2(data, dtype, known=None, out_type=None, **options):
    params = {"out_type": out_type or dtype} | (calibrated(*known) if known else {})

    def oracle(x):
        return quantize(x, *(known or finite_range(x)), dtype)

    return case("quantize_v2", [data], params, oracle, dtype, **options)


def quantize_asym(data, known=None):
    def oracle(x):
        low, high = known or finite_range(x)
        scale = 255 / (high - low) if high > low else 1
        return stored((x - low) * scale, "uint8"), scale, -low * scale

    return case("quantize_asym", [data], calibrated(*known) if known else {}, oracle, "uint8")


def requantize(data, dtype, known=None, out_type=None):
    def oracle(x, low, high):
        reals = x * step(low, high, "int32")
        limit = magnitude(*(known or finite_range(reals)))
        return rounded(reals, limit, dtype, WHOLE_LEVELS), -limit * (dtype == "int8"), limit

    params = {"out_type": out_type or dtype} | (calibrated(*known) if known else {})
    return case("requantize", [data, *ends(-3e6, 3e6)], params, oracle, dtype)


def conversions():
    reals, wide = uniform((3, 7), -1.5, 3), indices((3, 7), 2000, -3000, "int32")
    for t in EIGHT_BITS:
        for inputs in [reals, *RANGE], [EXTREMES, *RANGE], [reals, *NOTHING]:
            oracle = partial(quantize, dtype=t, levels=WHOLE_LEVELS)
            yield case("quantize", inputs, {"out_type": t}, oracle, t)
        yield quantize_v2(reals, t, dtypes=FLOATS, infer=[(3, 7)])
        yield quantize_v2(reals, t, (-1.1, 2.3))
        yield quantize_v2(EXTREMES, t, (-1.1, 2.3))
        yield quantize_v2(reals, t, (0, 0))
        for data in fixed([np.nan, -1.3, np.inf, 2.9]), fixed([0, 0]), fixed([np.nan]), (0, 3):
            yield quantize_v2(data, t)
        for known in None, (-1.1, 2.3), (0, 0):
            yield requantize(wide, t, known)
        yield requantize(fixed([0, 0], "int32"), t)
    for t, known in ("int8", None), ("int8", (-0.1, 2.3)), ("uint8", (0, 2.3)):
        yield quantize_v2(reals, t, known, "auto")
        yield requantize(wide, t, known, "auto")
    for t in LEVELS:
        oracle = partial(dequantize, dtype=t)
        inputs = [integers((3, 7), t), *OTHER_RANGE]
        yield case("dequantize", inputs, {}, oracle, "float32", infer=[(3, 7), None, None])
    yield quantize_asym(uniform((2, 3, 4), -1.5, 3))
    yield quantize_asym(uniform((2, 3, 4), -1.5, 3), (-1.1, 2.3))
    yield quantize_asym(EXTREMES, (-1.1, 2.3))
    yield quantize_asym(fixed([3, 3]))

    signed, unsigned = integers((3, 7), "int8"), integers((3, 7), "uint8")
    yield case("quantize_v2", [signed], {}, lambda x: (x, -127.5, 127.5), "int8")
    yield case("quantize_v2", [signed], calibrated(-1, 2), lambda x: (x, -1, 2), "int8")
    yield case("quantize_v2", [unsigned], {"out_type": "auto"}, lambda x: (x, 0, 255.5), "uint8")
    yield case(
        "quantize_v2", [unsigned], {}, lambda x: (rounded(x, 255.5, "int8"), 0, 255.5), "int8"
    )
    for data in EXTREMES, wide, (40000,), (0,):
        yield Case(
            "_finite_range",
            [data],
            {},
            finite_range,
            dtypes=["float32"],
            out_dtype="float32",
            grad=0,
        )

    yield bad("quantize", [signed, *RANGE], {}, "int8; expected a floating-point")
    yield bad("quantize", [reals, (2,), (2,)], {}, r"min_range\) has shape \(2,\); expected \(1,\)")
    yield bad("quantize_v2", [wide], {}, "data has dtype int32")
    yield bad("quantize_v2", [reals], {"min_calib_range": 0}, "must be given together")
    for known in (2, 1), (0, np.inf), (np.nan, 1):
        yield bad("quantize_v2", [reals], calibrated(*known), "expected finite ends, the lower")
    yield bad("dequantize", [reals, *RANGE], {}, "float32; expected int8, uint8 or int32")
    yield bad("dequantize", [signed, (1,), (1,)], {}, "float64; expected float32", dtype="float64")
    yield bad("requantize", [signed, *RANGE], {}, "int8; expected int32")
    yield Bad("_finite_range", [signed], error="int8; expected float32 or int32")


def smoothed(counts):
    empty = counts == 0
    counts = np.where(empty, 1e-4, counts - 1e-4 * empty.sum() / (~empty).sum())
    return counts / counts.sum()


def divergence(histogram, margin, levels):
    places = np.arange(len(histogram)).clip(margin, len(histogram) - 1 - margin) - margin
    clipped = np.bincount(places, histogram)
    kept = np.append(0, histogram[margin + 1 : len(histogram) - margin])
    if not kept.any():
        return np.finfo("float32").max
    groups = np.minimum(np.arange(len(kept)) // (len(kept) // levels), levels - 1)
    shares = np.bincount(groups, kept) / np.maximum(np.bincount(groups, kept != 0), 1)
    p, q = smoothed(clipped), smoothed(shares[groups] * (clipped != 0))
    return np.sum(p * np.log(p / q))


def calibrate_entropy(samples, bins, levels):
    def oracle(histogram, edges):
        margins = range((bins - levels) // 2, -1, -1)
        best = min(margins, key=lambda margin: divergence(histogram, margin, levels))
        return edges[-1 - best], divergence(histogram, best, levels)

    limit = np.abs(samples).max(initial=1)
    inputs = [fixed(each) for each in np.histogram(samples, bins, (-limit, limit))]
    params = {"num_quantized_bins": levels}
    return case("calibrate_entropy", inputs, params, oracle, "float32", infer=[(bins,), None])


def calibrations():
    rng = np.random.default_rng(0)
    yield calibrate_entropy(rng.standard_t(4, 3000), 101, 15)
    yield calibrate_entropy(rng.laplace(size=300).clip(0), 61, 8)
    yield calibrate_entropy(rng.normal(size=500), 40, 7)
    yield calibrate_entropy([], 9, 3)
    three = {"num_quantized_bins": 3}
    yield bad("calibrate_entropy", [(9,), (10,)], {}, "9 bins; expected at least .* 255")
    yield bad("calibrate_entropy", [(9,), (9,)], three, r"\(9,\); expected \(10,\)")
    yield bad("calibrate_entropy", [[1, -2, 1], (4,)], three, "hist holds -2", deferred=True)


def keeping_range(op, dtype, params, function, shape=IMAGES):
    def oracle(x, low, high):
        return function(x), low, high

    inputs = [integers(shape, dtype), *RANGE]
    return case(f"quantized_{op}", inputs, params, oracle, dtype, infer=[shape, None, None])


def single_arrays():
    for t in EIGHT_BITS:
        yield keeping_range("act", t, {"act_type": "relu"}, lambda x: x.clip(0))
        yield keeping_range("flatten", t, {}, lambda x: x.reshape(2, -1))
        for window in (
            {"kernel": (2, 2), "stride": (2, 2)},
            {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1), "pool_type": "avg"},
            {"kernel": (3, 3), "pad": (1, 1), "pool_type": "avg", "count_include_pad": False},
            {"kernel": (2, 3), "stride": (2, 2), "pooling_convention": "full"},
            {"kernel": (1, 1), "global_pool": True, "pool_type": "avg"},
        ):
            yield keeping_range("pooling", t, window, lambda x, w=window: np.rint(pool(x, **w)))
    table = [indices((2, 3), 5), integers((5, 4), "int8"), *RANGE]
    sizes = {"input_dim": 5, "output_dim": 4}
    yield case(
        "quantized_embedding",
        table,
        sizes,
        lambda i, w, low, high: (w[i.astype(int)], low, high),
        "int8",
        infer=[(2, 3), None, None, None],
    )

    images = [integers(IMAGES, "int8"), *RANGE]
    yield bad("quantized_act", images, {"act_type": "tanh"}, "'tanh'; expected 'relu'")
    yield bad("quantized_pooling", images, {"kernel": (2, 2), "pool_type": "sum"}, "'max' or 'avg'")
    yield bad("quantized_flatten", [IMAGES, *RANGE], {}, "float32; expected int8 or uint8")
    yield bad("quantized_embedding", [(2,), (5, 4), *RANGE], sizes, "float32; expected int8")


def product_range(product_step, left, right):
    """MXNet's counts 127 or 255 steps in each operand's range."""
    excess = LEVELS[left] / WHOLE_LEVELS[left] * LEVELS[right] / WHOLE_LEVELS[right]
    return -product_step * excess * 2**31, product_step * excess * 2**31


def combinations(left, right):
    inputs = [integers((2, 3, 4), left), integers((2, 3, 4), right), *RANGE, *OTHER_RANGE]
    narrow = "uint8" if left == right == "uint8" else "int8"

    def reals(x, y, *ranges):
        return x * step(*ranges[:2], left), y * step(*ranges[2:], right)

    def check_wide_sums(outputs, values):
        total, low, high = outputs
        np.testing.assert_allclose([low, high], [[-6], [6]], rtol=1e-6)
        expected = np.add(*reals(*values)).clip(-6, 6)
        np.testing.assert_allclose(total * step(low, high, "int32"), expected, atol=2e-6)

    def products(x, y, *ranges):
        return x * y, *product_range(np.multiply(*reals(1, 1, *ranges)), left, right)

    def within(function, dtype):
        return lambda *values: (rounded(function(*reals(*values)), 4.1, dtype), -1, 4.1)

    def joined(*values):
        return rounded(np.concatenate(reals(*values), -1), 3.7, narrow), -3.7, 2.3

    add, multiply, known = "quantized_elemwise_add", "quantized_elemwise_mul", calibrated(-1, 4.1)
    yield case(add, inputs, {}, None, "int32", check=check_wide_sums)
    yield case(add, inputs, known, within(np.add, narrow), narrow, infer=[(2, 3, 4), *[None] * 5])
    yield case(multiply, inputs, {}, products, "int32")
    yield case(multiply, inputs, known, within(np.multiply, "int8"), "int8")
    floats = {"enable_float_output": True}
    yield case(multiply, inputs, floats, lambda *values: np.multiply(*reals(*values)), "float32")
    yield case("quantized_concat", inputs, {"num_args": 2, "dim": -1}, joined, narrow)


def bad_combinations():
    x, y = integers((2, 3), "int8"), integers((3, 3), "int8")
    zeros = [x, x, *NOTHING, *NOTHING]
    yield case("quantized_elemwise_add", zeros, {}, lambda x, *_: (0 * x, 0, 0), "int32")
    yield bad("quantized_elemwise_add", [x, y, *RANGE * 2], {}, r"\(3, 3\); expected \(2, 3\)")
    yield bad("quantized_elemwise_mul", [x, (2, 3), *RANGE * 2], {}, "rhs has dtype float32")
    yield bad(
        "quantized_concat", [x, y, *RANGE * 2], {"num_args": 2}, r"input 1 has shape \(3, 3\)"
    )
    yield bad("quantized_concat", [x, x, *RANGE], {"num_args": 2}, "got 4 inputs; expected 6")


def weighted_sum(op, dtype, shapes, params, function):
    def check(outputs, values):
        x, w, bias, *ranges = values
        product_step = step(*ranges[:2], dtype) * step(*ranges[2:4], "int8")
        bias = bias * step(*ranges[4:], "int8") / product_step
        total = function(x, w) + (per_filter(bias, x.ndim) if op == "conv" else bias)
        np.testing.assert_allclose(outputs[0], total, rtol=0, atol=0.52)
        np.testing.assert_allclose(outputs[1:], product_range(product_step, dtype, "int8"), 1e-6)

    data, weight = shapes
    inputs = [integers(data, dtype), integers(weight, "int8"), integers(weight[:1], "int8")]
    inputs += [*RANGE, *OTHER_RANGE, *BIAS_RANGE]
    infer = [data, *[None] * 8]
    return case(f"quantized_{op}", inputs, params, None, "int32", check=check, infer=infer)


def check_bias_survives(outputs, values):
    total, low, high = outputs
    bias = values[2] * step(*values[-2:], "int8")
    np.testing.assert_allclose(total * step(low, high, "int32"), [bias], rtol=0.01)


def weighted_sums():
    for t in EIGHT_BITS:
        for extra, function, weight in (
            ({}, lambda x, w: x.reshape(2, -1) @ w.T, (5, 12)),
            ({"flatten": False}, lambda x, w: x @ w.T, (5, 4)),
        ):
            params = {"num_hidden": 5, **extra}
            yield weighted_sum("fully_connected", t, [(2, 3, 4), weight], params, function)
        for window, shapes in (
            ({}, [IMAGES, (3, 4, 3, 3)]),
            ({"stride": (2, 1), "pad": (1, 2), "dilate": (1, 2)}, [IMAGES, (3, 4, 3, 2)]),
            ({"num_group": 2}, [(2, 4, 7), (6, 2, 3)]),
        ):
            params = {"kernel": shapes[1][2:], "num_filter": shapes[1][0]}
            yield weighted_sum("conv", t, shapes, params | window, partial(sums, **window))

    dense, three = "quantized_fully_connected", {"num_hidden": 3}
    weight, bias = integers((3, 4), "int8"), integers((3,), "int8")
    for data_range in NOTHING, ends(0, 1e-12):
        inputs = [fixed([[0] * 4], "uint8"), weight, bias, *data_range, *RANGE, *BIAS_RANGE]
        yield case(dense, inputs, three, None, "int32", check=check_bias_survives)
    data = integers((2, 4), "int8")
    yield bad(dense, [data, (3, 4), bias, *RANGE * 3], three, r"weight\) has dtype float32")
    yield bad(dense, [data, weight, bias, *RANGE * 3], {"num_hidden": 2}, r"weight\) has shape")
    window = {"kernel": (1, 1), "num_filter": 3, "no_bias": True}
    inputs = [IMAGES, integers((3, 4, 1, 1), "int8"), *RANGE * 2]
    yield bad("quantized_conv", inputs, window, "float32; expected int8 or uint8")


def batch_norm(dtype, shape, known, axis=1, fix_gamma=False):
    def oracle(x, gamma, beta, mean, variance, low, high):
        reals = np.moveaxis(x * step(low, high, dtype), axis, -1)
        reals = (reals - mean) / np.sqrt(variance + 1e-3) * (1 if fix_gamma else gamma) + beta
        reals = np.moveaxis(reals, -1, axis)
        if known:
            return rounded(reals, magnitude(*known), "int8"), *known
        return quantize(reals, *finite_range(reals), "int8")

    channels = (shape[axis],)
    inputs = [integers(shape, dtype), *[channels] * 3, uniform(channels, 0.5, 2), *RANGE]
    params = {"axis": axis, "fix_gamma": fix_gamma} | (calibrated(*known) if known else {})
    infer = [shape, *[None] * 6] if all(shape) else None
    return case("quantized_batch_norm", inputs, params, oracle, "int8", infer=infer)


def batch_norms():
    for t in EIGHT_BITS:
        yield batch_norm(t, IMAGES, (-3.1, 4.3))
    yield batch_norm("int8", IMAGES, (0, 4.3), fix_gamma=True)
    yield batch_norm("int8", IMAGES, None)
    yield batch_norm("uint8", (3, 5), (-3.1, 4.3))
    yield batch_norm("int8", (2, 3, 4), (-3.1, 4.3), axis=-1)
    yield batch_norm("int8", (2, 3, 0), (-3.1, 4.3))
    inputs = [integers((2, 3), "int8"), *[(3,)] * 4, *RANGE]
    yield bad("quantized_batch_norm", inputs, {"output_mean_var": True}, "output_mean_var is True")
    yield bad("quantized_batch_norm", inputs, {"axis": 0}, r"gamma\) has shape \(3,\)")


def lstm(**params):
    network = Network("lstm", **params)
    shape, *others = network.inputs()
    inputs = [integers(shape, "uint8"), *others, *ends(85, 100)]

    def oracle(x, vector, state, cell, scale, shift):
        return network.packed((x - shift) / scale, vector, state, cell)

    params = network.params | {"quantized": "true"}
    infer = [shape, *[None] * 5]
    return case("quantized_rnn", inputs, params, oracle, "float32", infer=infer, tolerance=4)


def recurrent():
    row = lstm()
    yield row
    yield lstm(num_layers=2, bidirectional=True, state_outputs=False)
    for change, error in (
        ({"mode": "gru"}, "'gru'; expected 'lstm'"),
        ({"use_sequence_length": True}, "no input for the lengths"),
        ({"quantised": True}, "no parameter 'quantised'"),
    ):
        yield bad("quantized_rnn", row.inputs, row.params | change, error)


CASES = [
    *conversions(),
    *calibrations(),
    *single_arrays(),
    *(row for pair in PAIRS for row in combinations(*pair)),
    *bad_combinations(),
    *weighted_sums(),
    *batch_norms(),
    *recurrent(),
]
