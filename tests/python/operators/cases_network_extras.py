"""The rarer layers: other normalisations, resizing, unfolding, penalties and the old operators."""

import numpy as np

from operators.cases_nn import convolve
from operators.harness import NUMBERS, REALS, REFERENCE, Bad, Case, indices, uniform

IMAGES = (2, 3, 4, 5)


def energy_normalizations():
    for mode, axes in [("instance", (1, 2, 3)), ("channel", 1), ("spatial", (2, 3))]:

        def normalized(x, axes=axes):
            return x / np.sqrt((x * x).sum(axes, keepdims=True) + 0.5)

        yield Case("L2Normalization", [IMAGES], {"mode": mode, "eps": 0.5}, normalized)
        yield Case("L2Normalization", [(2, 3, 4)], {"mode": mode}, REFERENCE, dtypes=REALS)
    yield Case(
        "L2Normalization",
        [[[0, 0], [3, 4]]],
        {},
        lambda x: x / 5,
        grad=0,
        dtypes=("float32", "float16"),
    )
    yield Bad("L2Normalization", [(2, 3)], {"mode": "channel"}, "at least 3 axes")

    for size in (1, 3, 4, 9):
        params = {"nsize": size, "alpha": 0.7, "beta": 0.6, "knorm": 1.5}
        yield Case("LRN", [(2, 5, 2, 3)], params, REFERENCE)
    yield Case("LRN", [IMAGES], {"nsize": 5}, REFERENCE, grad=REFERENCE, dtypes=REALS)
    yield Case("LRN", [(2, 0, 2, 2)], {"nsize": 3}, lambda x: x)
    yield Bad("LRN", [IMAGES], {"nsize": 0}, "nsize is 0")
    yield Bad("LRN", [(2, 3)], {"nsize": 3}, r"\(2, 3\)")


def batch_norm(op, train, params):
    def oracle(x, gamma, beta, moving_mean, moving_var):
        axis = params.get("axis", 1)
        x = np.moveaxis(x, axis, -1)
        rows = x.reshape(-1, x.shape[-1])
        mean, var = moving_mean, moving_var
        if train and not params.get("use_global_stats"):
            mean, var = rows.mean(0), rows.var(0)
            momentum = params.get("momentum", 0.9)
            moving_mean = momentum * moving_mean + (1 - momentum) * mean
            moving_var = momentum * moving_var + (1 - momentum) * var
        scale = (var + params.get("eps", 1e-3)) ** -0.5
        y = (x - mean) * scale * (1 if params.get("fix_gamma", True) else gamma) + beta
        y = np.moveaxis(y, -1, axis)
        outputs = [np.maximum(y, 0), mean, scale] if op.endswith("ReLU") else [y, mean, var]
        return [*outputs[: 3 if params.get("output_mean_var") else 1], moving_mean, moving_var]

    shape = IMAGES if "axis" not in params else (4, 2, 3)
    inputs = [shape, (3,), (3,), (3,), uniform((3,), 0.5, 2)]
    infer = [shape, None, None, None, None]
    return Case(op, inputs, params, oracle, dtypes=REALS, mutates=[3, 4], train=train, infer=infer)


def batch_norms():
    tuned = {"eps": 0.1, "momentum": 0.6, "fix_gamma": False}
    for op, own in [
        ("BatchNorm_v1", {}),
        ("_contrib_SyncBatchNorm", {"key": "layer"}),
        ("_contrib_BatchNormWithReLU", {}),
    ]:
        yield batch_norm(op, False, own)
        yield batch_norm(op, True, own | tuned)
        yield batch_norm(op, True, own | {"output_mean_var": True})
        yield batch_norm(op, True, own | {"use_global_stats": True})
    yield batch_norm("_contrib_BatchNormWithReLU", True, tuned | {"axis": -1})
    yield batch_norm("_contrib_SyncBatchNorm", False, {"key": "layer", "ndev": 8})
    yield Bad("BatchNorm_v1", [IMAGES, (4,), (3,), (3,), (3,)], {}, r"gamma\) has shape \(4,\)")
    yield Bad("_contrib_SyncBatchNorm", [IMAGES, *[(3,)] * 4], {"key": "k", "ndev": 0}, "ndev is 0")


def enlarged(x, scale):
    return x.repeat(scale, 2).repeat(scale, 3)


def resizing():
    nearest = {"scale": 2, "sample_type": "nearest"}
    yield Case("UpSampling", [IMAGES], nearest | {"scale": 3}, lambda x: enlarged(x, 3))
    yield Case(
        "UpSampling",
        [(2, 1, 2, 4), (2, 3, 1, 2)],
        nearest,
        lambda x, y: np.concatenate([enlarged(x, 2), enlarged(y, 4)], 1),
    )
    yield Case(
        "UpSampling",
        [(2, 3, 2, 4), (2, 3, 4, 8)],
        nearest | {"multi_input_mode": "sum"},
        lambda x, y: enlarged(x, 2) + y,
    )
    for scale, side in [(1, 1), (2, 4), (3, 5)]:
        params = {"scale": scale, "sample_type": "bilinear", "num_filter": 3, "num_args": 1}
        yield Case(
            "UpSampling", [IMAGES, (3, 1, side, side)], params, REFERENCE, infer=[IMAGES, None]
        )
    bilinear = {"scale": 2, "sample_type": "bilinear", "num_filter": 2}
    yield Bad("UpSampling", [IMAGES, (3, 1, 4, 4)], bilinear, "num_filter is 2")
    yield Bad("UpSampling", [IMAGES, (2, 3, 2, 5)], nearest, "no whole scale")
    yield Bad("UpSampling", [IMAGES], nearest | {"scale": 0}, "scale is 0")
    yield Bad("UpSampling", [IMAGES], nearest, "int32", dtype="int32")

    op = "_contrib_AdaptiveAvgPooling2D"
    yield Case(op, [IMAGES], {}, lambda x: x.mean((2, 3), keepdims=True))
    for size in [3, (2, 7), (4, 5)]:
        yield Case(op, [IMAGES], {"output_size": size}, REFERENCE)
    yield Bad(op, [IMAGES], {"output_size": (2, 2, 2)}, "up to two sizes")
    yield Bad(op, [(2, 3, 0, 4)], {}, "images with pixels")

    op = "_contrib_BilinearResize2D"
    for aligns in (True, False):
        for height, width in [(7, 3), (1, 11), (4, 5)]:
            params = {"height": height, "width": width, "align_corners": aligns}
            yield Case(op, [IMAGES], params, REFERENCE)
    for mode in ["size", "odd_scale"]:
        params = {"mode": mode, "scale_height": 0.7, "scale_width": 2.5}
        yield Case(op, [(1, 2, 10, 5)], params, REFERENCE, grad=REFERENCE, dtypes=REALS)
    for mode in ["to_even_down", "to_even_up", "to_odd_down", "to_odd_up"]:
        yield Case(op, [IMAGES], {"mode": mode}, REFERENCE, dtypes=REALS, grad=0)
    yield Case(op, [IMAGES, (1, 1, 3, 6)], {"mode": "like"}, REFERENCE, wrt=[0])
    yield Case(op, [(1, 2, 1, 1)], {"height": 3, "scale_width": 3}, lambda x: enlarged(x, 3))
    yield Bad(op, [IMAGES], {"mode": "odd_scale", "scale_height": 2}, "needs scale_height and")
    yield Bad(op, [IMAGES], {"scale_height": "nan"}, "cannot scale a size of 4")
    yield Bad(op, [IMAGES], {"height": 0}, "height is 0")

    params = {"method": "nearest", "size": (2, 3), "channels_last": True, "transposed": True}
    yield Case(
        "_resample", [(2, 4, 6, 3)], params, lambda x: x.reshape(2, 2, 2, 3, 2, 3).sum((2, 4))
    )


def cropping():
    part = {"h_w": (2, 3), "offset": (1, 2)}
    yield Case("Crop", [IMAGES], part, lambda x: x[..., 1:3, 2:], dtypes=NUMBERS)
    yield Case("Crop", [IMAGES], {"h_w": (1, 2), "center_crop": True}, REFERENCE)
    yield Case("Crop", [IMAGES, (1, 1, 3, 2)], {"offset": (1, 0)}, REFERENCE, wrt=[0])
    yield Case("Crop", [IMAGES, IMAGES], {}, lambda x, _: x, wrt=[0])
    yield Bad("Crop", [IMAGES], part | {"offset": (3, 0)}, r"at offset \(3, 0\) does not fit")
    yield Bad("Crop", [IMAGES], {}, r"h_w is \(0, 0\)")
    yield Bad("Crop", [IMAGES] * 3, {}, "expected 1 or 2")


def old_operators():
    params = {"kernel": (2, 3), "num_filter": 4, "num_group": 2, "stride": (2, 1), "pad": (1, 0)}
    shapes = [(2, 4, 5, 5), (4, 2, 2, 3), (4,)]
    yield Case("Convolution_v1", shapes, params, REFERENCE, infer=[shapes[0], None, None])

    for kind in ("max", "avg", "sum"):
        for params in [
            {"kernel": (3, 2), "stride": (2, 2), "pad": (1, 1)},
            {"kernel": (3, 2), "stride": (2, 2), "pooling_convention": "full"},
            {"global_pool": True},
        ]:
            yield Case("Pooling_v1", [IMAGES], params | {"pool_type": kind}, REFERENCE)
    ties = np.array([[[[1.0, 1, 0], [1, -1, 0]]]])
    yield Case("Pooling_v1", [ties], {"kernel": (2, 2), "pad": (1, 1)}, REFERENCE, grad=REFERENCE)
    yield Bad("Pooling_v1", [(1, 1, 3, 3, 3)], {"kernel": (2, 2, 2)}, "a height and a width")
    yield Bad("Pooling_v1", [IMAGES], {"kernel": (5, 5)}, "the kernel spans 5")


def unfolding():
    def unfolded(x, params):
        depth = x.shape[1] * np.prod(params["kernel"])
        picks = np.eye(depth).reshape(depth, x.shape[1], *params["kernel"])
        columns = convolve(x, picks, **params)
        return columns.reshape(len(x), depth, np.prod(columns.shape[2:]))

    for shape, params in [
        ((2, 3, 6), {"kernel": (3,), "stride": (2,), "pad": (1,)}),
        (IMAGES, {"kernel": (2, 3), "stride": (1, 2), "dilate": (2, 1), "pad": (0, 2)}),
        ((1, 2, 3, 4, 3), {"kernel": (2, 2, 3), "pad": (1, 0, 1)}),
        ((0, 2, 3, 3), {"kernel": (2, 2)}),
    ]:

        def folded(columns, shape=shape, params=params):
            size = np.prod(shape)
            sources = unfolded(np.arange(1.0, size + 1).reshape(shape), params).astype(int)
            return np.bincount(sources.ravel(), columns.ravel(), size + 1)[1:].reshape(shape)

        yield Case("im2col", [shape], params, lambda x, params=params: unfolded(x, params))
        columns = unfolded(np.zeros(shape), params).shape
        yield Case("col2im", [columns], params | {"output_size": shape[2:]}, folded)
    yield Case("im2col", [IMAGES], {"kernel": (2, 3)}, REFERENCE, dtypes=REALS, grad=REFERENCE)
    fold = {"kernel": (2, 2), "output_size": (3, 3)}
    yield Bad("col2im", [(1, 6, 4)], fold, "6 rows")
    yield Bad("col2im", [(1, 8, 5)], fold, r"expected \(1, 8, 4\)")
    yield Bad("im2col", [IMAGES], {"kernel": (2,)}, r"\(2, 3, 4, 5\)")


def penalties():
    for linear in (False, True):
        params = {"margin": 0.75, "regularization_coefficient": 3, "use_linear": linear}
        for shape in [(5, 4), (2, 3, 4)]:
            labels = np.arange(np.prod(shape[:-1]), dtype=float).reshape(shape[:-1]) % 4
            yield Case(
                "SVMOutput",
                [shape, labels],
                params,
                lambda x, _: x,
                grad=REFERENCE,
                infer=[shape, None],
            )
    yield Bad("SVMOutput", [(5, 4), indices((4,), 4)], {}, r"expected \(5,\)")

    params = {"sparseness_target": 0.2, "penalty": 0.5, "momentum": 0.75}
    inputs = [uniform((5, 3), 0.1, 0.9), uniform((3,), 0.2, 0.8)]

    def moved(x, mean):
        return 0.75 * mean + 0.25 * x.mean(0)

    def gradient(head, x, mean):
        return head + 0.5 * (0.8 / (1 - moved(x, mean)) - 0.2 / moved(x, mean))

    for op in ("IdentityAttachKLSparseReg", "_sparsity_penalty"):
        yield Case(
            op,
            inputs,
            params,
            lambda x, mean: [x, moved(x, mean)],
            grad=gradient,
            mutates=[1],
            train=True,
            infer=[(5, 3), None],
        )
        yield Case(op, inputs, params, lambda x, mean: [x, mean], grad=0, mutates=[1])
    yield Bad("IdentityAttachKLSparseReg", inputs, {"momentum": 2}, "momentum is 2")


CASES = [
    *energy_normalizations(),
    *batch_norms(),
    *resizing(),
    *cropping(),
    *old_operators(),
    *unfolding(),
    *penalties(),
]
