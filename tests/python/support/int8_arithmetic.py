"""NumPy's account of the 8-bit kernels, and random calls that are checked against it."""

import itertools

import numpy as np

import mxnet as mx


def stored(values, dtype, low=-np.inf, high=np.inf):
    values = np.clip(values, low, high)
    if dtype == "float32":
        return values
    limits = np.iinfo(dtype)
    return np.clip(np.rint(np.nan_to_num(values)), limits.min, limits.max)


def sums(data, weight, stride=None, dilate=None, pad=None, num_group=1):
    """Of a channels-first convolution, in float64."""
    kernel = weight.shape[2:]
    ones = (1,) * len(kernel)
    stride, dilate = stride or ones, dilate or ones
    data = np.pad(data, [(0, 0), (0, 0), *((each, each) for each in pad or (0,) * len(kernel))])
    spans = [size - (k - 1) * d for size, k, d in zip(data.shape[2:], kernel, dilate, strict=True)]
    total = 0
    for tap in itertools.product(*map(range, kernel)):
        cuts = (
            slice(t * d, t * d + span, s)
            for t, d, span, s in zip(tap, dilate, spans, stride, strict=True)
        )
        seen = data[:, :, *cuts].astype("float64")
        part = np.einsum(
            "ngc...,gfc->ngf...",
            seen.reshape(len(seen), num_group, -1, *seen.shape[2:]),
            weight[:, :, *tap].reshape(num_group, -1, weight.shape[1]),
        )
        total = total + part.reshape(len(seen), -1, *seen.shape[2:])
    return total


def per_filter(values, rank):
    return np.reshape(values, (-1, *(1,) * (rank - 2)))


def draw(rng, dtype, shape):
    """Half are at the ends of the range, where pairs of products overflow 16 bits."""
    if dtype == "float32":
        return rng.normal(0, 50, shape).astype(dtype)
    low, high = (0, 255) if dtype == "uint8" else (-128, 127)
    return rng.integers(low - 128, high + 128, shape).clip(low, high).astype(dtype)


def random_window(rng):
    rank = rng.choice([1, 2, 2, 2, 3])
    groups, channels, filters = [
        (1, rng.choice([1, 3, 4]), rng.choice([8, 32, 64])),
        (1, rng.integers(1, 70), rng.integers(1, 70)),
        (1, rng.choice([16, 64, 128]), rng.choice([16, 64, 96])),
        (rng.integers(2, 40), 1, 1),
        (rng.integers(2, 5), rng.choice([1, 3, 4, 16]), rng.choice([2, 4, 16])),
    ][rng.integers(5)]

    def each(*choices):
        picked = rng.choice(choices, 1 if rng.random() < 0.7 else rank)
        return tuple(int(value) for value in np.broadcast_to(picked, rank))

    kernel = each(1, 1, 2, 3, 3, 5, 7) if rank < 3 else each(1, 2, 3)
    window = {"stride": each(1, 1, 2, 2, 3), "dilate": each(1, 1, 1, 2), "pad": each(0, 0, 1, 3)}
    image = [
        (k - 1) * d + 1 + rng.integers(0, 24 // rank)
        for k, d in zip(kernel, window["dilate"], strict=True)
    ]
    data = (rng.integers(1, 3), groups * channels, *image)
    return data, (groups * filters, channels, *kernel), window | {"num_group": int(groups)}


def check_random_convolution(rng):
    data_shape, weight_shape, window = random_window(rng)
    data = draw(rng, rng.choice(["uint8", "int8"]), data_shape)
    weight = draw(rng, "int8", weight_shape)
    if rng.random() < 0.5:
        # Whole steps, whether there are 127 or 64 of them.
        steps = per_filter(rng.uniform(0.5, 2, len(weight)), weight.ndim + 1)
        weight = (np.sign(weight) * steps).astype("float32")
    exact = sums(data, weight.astype("float64"), **window)
    size = max(np.abs(exact).max(), 1)
    scale = (rng.uniform(-300, 300, len(weight)) / size).astype("float32")
    shift = rng.normal(0, 20, len(weight)).astype("float32")
    exact = exact * per_filter(scale, data.ndim) + per_filter(shift, data.ndim)
    inputs = [data, weight, scale, shift]
    dtypes = ["uint8", "uint8", "int8", "int32", "float32"]
    if rng.random() < 0.5:
        inputs += [draw(rng, rng.choice(dtypes), exact.shape), np.float32([rng.uniform(0.1, 1)])]
        exact = exact + inputs[4] * inputs[5].astype("float64")
    result = {"dtype": str(rng.choice(dtypes))}
    result |= [{}, {"low": 0}, {"low": -20, "high": 90}][rng.integers(3)]

    got = mx.nd._internal._int8_convolution(
        *(mx.nd.array(each, dtype=each.dtype) for each in inputs),
        kernel=weight_shape[2:],
        num_filter=len(weight),
        has_residual=len(inputs) > 4,
        **window,
        **result,
    ).asnumpy()
    # Float32 may put a value on either side of a tie, and no further.
    call = ([(each.shape, each.dtype.name) for each in inputs], window, result)
    assert np.all(got >= stored(exact - 1e-3, **result)), call
    assert np.all(got <= stored(exact + 1e-3, **result)), call
