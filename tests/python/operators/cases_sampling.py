"""Bilinear sampling and what is built on it, and Correlation."""

import numpy as np

from operators.cases_nn import convolve
from operators.harness import REALS, REFERENCE, Bad, Case, uniform

IMAGES = (2, 4, 4, 5)


def sample(images, y, x):
    """Each pixel has a tent of height 1 over it. The points are (count, points)."""
    rows = np.maximum(1 - abs(y[..., None] - np.arange(images.shape[2])), 0)
    columns = np.maximum(1 - abs(x[..., None] - np.arange(images.shape[3])), 0)
    return np.einsum("ncyx,npy,npx->ncp", images, rows, columns)


def core():
    size = {"image": IMAGES[2:]}
    points = [uniform((2, 150), -1.5, 4.5), uniform((2, 150), -1.5, 5.5)]

    def cut(images, y, x):
        inside = (y >= 0) & (y < 4) & (x >= 0) & (x < 5)
        return sample(images, np.minimum(y, 3), np.minimum(x, 4)) * inside[:, None]

    def spread(values, y, x):
        pixels = np.eye(20).reshape(1, 20, 4, 5).repeat(2, 0)
        return np.einsum("ncp,nkp->nck", values, sample(pixels, y, x)).reshape(IMAGES)

    yield Case("_bilinear_sample", [IMAGES, *points], size, sample)
    yield Case("_bilinear_sample", [IMAGES, *points], size | {"edge": "cut"}, cut)
    yield Case("_bilinear_spread", [(2, 4, 150), *points], size, spread)


def transformers():
    exact = {"dtypes": REALS, "grad": REFERENCE}
    grid = uniform((2, 2, 3, 6), -1.4, 1.4)
    yield Case("BilinearSampler", [IMAGES, grid], {}, REFERENCE, infer=[IMAGES, (0, 2, 3, 6)])
    on_pixels = np.array([[[[-1.5, -1, 0, 1, 1.5]], [[0, -1, 0, 1, 0]]]])
    yield Case("BilinearSampler", [(1, 2, 3, 5), on_pixels], {}, REFERENCE, **exact)
    far = np.array([[[[np.nan, 0, np.inf, -np.inf, 1e30, 0]], [[0, np.nan, 0, 0, 0, -3e9]]]])
    yield Case(
        "BilinearSampler",
        [(1, 1, 3, 3), far],
        {},
        lambda *_: np.array([[[[np.nan, np.nan, 0, 0, 0, 0]]]]),
        dtypes=REALS,
        wrt=[0],
        grad=lambda head, x, _: np.zeros_like(x),
        label="far",
    )
    yield Case("BilinearSampler", [(2, 1, 0, 3), grid], {}, lambda *_: np.zeros((2, 1, 3, 6)))
    yield Bad("BilinearSampler", [IMAGES, (2, 3, 4, 4)], {}, r"grid\) has shape \(2, 3, 4, 4\)")
    yield Bad("BilinearSampler", [IMAGES, (3, 2, 4, 4)], {}, r"grid\) has shape \(3, 2, 4, 4\)")

    affine = {"transform_type": "affine", "target_shape": (3, 4)}
    yield Case("GridGenerator", [(2, 6)], affine, REFERENCE, infer=[(2, 0)])
    yield Case("GridGenerator", [(2, 2, 3, 4)], {"transform_type": "warp"}, REFERENCE)
    yield Case(
        "GridGenerator",
        [(2, 6)],
        affine | {"target_shape": (1, 1)},
        lambda maps: maps[:, 2::3, None, None],
    )
    yield Bad("GridGenerator", [(2, 6)], {"transform_type": "affine"}, r"target_shape is \(0, 0\)")
    yield Bad("GridGenerator", [(2, 5)], affine, r"\(2, 5\)")

    inputs, params = [IMAGES, uniform((2, 6), -0.8, 0.8)], affine | {"sampler_type": "bilinear"}
    yield Case("SpatialTransformer", inputs, params, REFERENCE, infer=[IMAGES, None])
    yield Case("SpatialTransformer", inputs, params, REFERENCE, **exact)


def deformable_convolutions():
    plain, modulated = "_contrib_DeformableConvolution", "_contrib_ModulatedDeformableConvolution"
    params = {"kernel": (2, 3), "num_filter": 6, "stride": (2, 1), "pad": (1, 2), "dilate": (1, 2)}
    groups = {"num_group": 2, "num_deformable_group": 2}
    shapes = [IMAGES, (2, 24, 3, 5), (6, 2, 2, 3), (6,)]
    yield Case(plain, shapes, params | groups, REFERENCE, infer=[IMAGES, None, None, None])
    yield Case(plain, shapes, params | groups, REFERENCE, dtypes=REALS, grad=REFERENCE)
    unbiased = params | {"no_bias": True}
    yield Case(plain, [IMAGES, (2, 12, 3, 5), (6, 4, 2, 3)], unbiased, REFERENCE)
    far = np.resize([np.nan, np.inf, -np.inf, 1e30, -1e30, 3e9, -3e9], (2, 12, 3, 5))
    yield Case(
        plain,
        [IMAGES, far, (6, 4, 2, 3)],
        unbiased,
        lambda *_: np.zeros((2, 6, 3, 5)),
        dtypes=REALS,
        grad=lambda head, *inputs: [np.zeros_like(x) for x in inputs],
        label="far",
    )

    def with_mask(x, offset, mask, weight, bias):
        i, j, row, column = np.indices((2, 3, 3, 5))
        offset = offset.reshape(4, 2, 3, 2, 3, 5)
        y = (offset[:, :, :, 0] + i + 2 * row - 1).reshape(4, -1)
        across = (offset[:, :, :, 1] + 2 * j + column - 2).reshape(4, -1)
        taps = sample(x.reshape(4, 2, 4, 5), y, across) * mask.reshape(4, 1, -1)
        return convolve(taps.reshape(2, 24, 3, 5), weight.reshape(6, 12, 1, 1), bias, num_group=2)

    shapes = [*shapes[:2], (2, 12, 3, 5), *shapes[2:]]
    yield Case(modulated, shapes, params | groups, with_mask, infer=[IMAGES, *[None] * 4])
    yield Case(
        modulated,
        [IMAGES, np.zeros((2, 12, 3, 5)), np.ones((2, 6, 3, 5)), (6, 4, 2, 3)],
        unbiased,
        lambda x, offset, mask, weight: convolve(x, weight, **params),
        wrt=[0, 2, 3],
    )
    yield Bad(plain, [IMAGES, (2, 6, 3, 5), (6, 4, 2, 3)], unbiased, r"expected \(2, 12, 3, 5\)")
    yield Bad(modulated, shapes, params | {"num_deformable_group": 3}, "has 4 channels")
    yield Bad(modulated, shapes, params | {"layout": "NHWC"}, "expected NCHW")


def correlations():
    pair = [(2, 3, 7, 6)] * 2
    wide = {"kernel_size": 3, "max_displacement": 3, "stride1": 2, "stride2": 2, "pad_size": 2}
    yield Case("Correlation", pair, {}, REFERENCE, infer=[pair[0], None])
    yield Case("Correlation", pair, wide, REFERENCE)
    yield Case("Correlation", pair, wide | {"is_multiply": False}, REFERENCE)
    same = [np.ones((1, 1, 3, 3))] * 2
    yield Case("Correlation", same, {"is_multiply": False}, REFERENCE, grad=REFERENCE)
    yield Bad("Correlation", pair, {"max_displacement": 999, "pad_size": 999}, "stride2 is 999")
    yield Bad("Correlation", pair, {"kernel_size": 2}, "an odd number")
    yield Bad("Correlation", pair, {"max_displacement": 3}, "no room")
    yield Bad("Correlation", [pair[0], IMAGES], {}, r"data2\) has shape")


CASES = [*core(), *transformers(), *deformable_convolutions(), *correlations()]
