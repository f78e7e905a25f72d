"""Compares the tables of sampled arrays that programs/vision_networks.py makes."""

import numpy as np


def size_of(values):
    return float(np.sqrt(np.mean(np.square(values, dtype="float64")))) if values.size else 0.0


def distances(ours, theirs, floor=0.0):
    """For each name, how far the arrays are apart, as a share of the size of theirs.

    An array counts as no smaller than `floor` times the median one. That is for gradients that
    are zero but for rounding, such as that of a bias before a BatchNorm.
    """
    assert list(ours) == list(theirs)
    least = floor * np.median([size_of(values) for _, values in theirs.values()]) + 1e-30
    result = {}
    for name, (shape, values) in theirs.items():
        assert (ours[name][0], ours[name][1].dtype) == (shape, values.dtype), name
        result[name] = size_of(ours[name][1] - values) / max(size_of(values), least)
    return result


def assert_near(ours, theirs, tolerance, floor=0.0):
    far = {n: gap for n, gap in distances(ours, theirs, floor).items() if not gap <= tolerance}
    assert not far, f"{len(far)} of {len(theirs)} differ: {list(far.items())[:5]}"


def assert_gradients_near(ours, theirs):
    """Allows for the few units that rounding moves across a ReLU's kink.

    One of those changes its own channel's shift outright, so each array's worst element is left
    out. It also moves all earlier gradients a little, so the bound is far above the outputs'.
    """
    assert list(ours) == list(theirs)
    spared = dict(ours)
    for name, (shape, values) in ours.items():
        if values.size >= 8 and shape == theirs[name][0] and np.isfinite(values).all():
            worst = np.abs(values - theirs[name][1]).argmax()
            spared[name] = shape, values.copy()
            spared[name][1][worst] = theirs[name][1][worst]
    assert_near(spared, theirs, 3e-2, floor=0.1)
