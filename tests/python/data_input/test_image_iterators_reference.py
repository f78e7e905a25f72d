"""The image record iterators beside MXNet's: equal batches, or equal distributions."""

import numpy as np
import pytest

import mxnet as mx
from builds import needs_opencv
from image_records import coordinates, encoded, epochs, epochs_in, noise, write

pytestmark = needs_opencv

DETECTION = {"kind": "ImageDetRecordIter"}
MEANS = {"mean_r": 123.68, "mean_g": 116.28, "mean_b": 103.5}
DEVIATIONS = {"std_r": 58.4, "std_g": 57.1, "std_b": 57.4}
OBJECTS = [2, 5, 1, 0.3, 0.3, 0.6, 0.7, 2, 0.8, 0.1, 0.95, 0.3]
SIZES = [(41, 60), (60, 41), (33, 33), (40, 97), (75, 50), (37, 44), (64, 48)]


def name_of(value):
    return ",".join(f"{k}={v}" for k, v in value.items()) if isinstance(value, dict) else None


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Seven images of different sizes and kinds: with one label each, and with objects."""
    images = [
        encoded(noise(*size, 3, seed=i), ("JPEG", "PNG")[i % 2], "L" if i in (4, 5) else None)
        for i, size in enumerate(SIZES)
    ]
    labels = [OBJECTS[:7], [3, 6, 9, 2, 0.1, 0.1, 0.3, 0.3, 7, 4, 0.5, 0.5, 0.9, 0.9, 8], OBJECTS]
    folder = tmp_path_factory.mktemp("mixed")
    return write(folder / "a.rec", images), write(folder / "b.rec", images, labels * 3)


def assert_same(ours, theirs, tolerance=0):
    for our_epoch, their_epoch in zip(ours, theirs, strict=True):
        for mine, expected, allowed in zip(our_epoch, their_epoch, (tolerance, 0, 0), strict=True):
            np.testing.assert_allclose(mine, expected, rtol=0, atol=allowed, strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"data_shape": (3, 33, 33)},
        {"data_shape": (3, 58, 85)},
        {"data_shape": (3, 99, 77)},
        {"mirror": True},
        {"pad": 9, "fill_value": 7, "data_shape": (3, 50, 50)},
        {"resize": 29},
        {"resize": 70},
        {"resize": 29, "inter_method": 0},
        {"resize": 29, "inter_method": 3},
        {"resize": 29, "inter_method": 9},
        {"min_crop_size": 32, "max_crop_size": 32},
        {"random_resized_crop": True},
        {"rotate": 90},
        {"rotate": 180, "pad": 2},
        {"min_random_scale": 0.5, "max_random_scale": 0.5},
        {"min_img_size": 42, "max_img_size": 43},
        MEANS,
        {**MEANS, **DEVIATIONS, "mirror": True},
        {**MEANS, **DEVIATIONS, "scale": 0.017},
        {"dtype": "uint8"},
        {"dtype": "int8", **MEANS},
        {"kind": "ImageRecordUInt8Iter", "mirror": True},
        {"kind": "ImageRecordInt8Iter", **MEANS},
        {"kind": "ImageRecordIter_v1", **MEANS},
        {"kind": "ImageRecordUInt8Iter_v1"},
        {"num_parts": 3, "part_index": 1},
        {"kind": "ImageRecordIter_v1", "batch_size": 3, "round_batch": False},
        DETECTION,
        {**DETECTION, "num_crop_sampler": 0, "max_pad_scale": 0, "label_width": 0},
        {**DETECTION, "batch_size": 3, "label_pad_width": 20, "label_pad_value": -2},
        {**DETECTION, "rand_mirror_prob": 1, **MEANS, "scale": 0.5},
        {**DETECTION, "resize_mode": "shrink", "data_shape": (3, 50, 55), **MEANS},
        {**DETECTION, "resize_mode": "fit", "data_shape": (3, 50, 55)},
        {**DETECTION, "resize_mode": "shrink", "resize": 30, "data_shape": (3, 50, 55)},
    ],
    ids=name_of,
)
def test_batches_equal_the_references(mixed, reference, options):
    path = mixed[options.get("kind") == DETECTION["kind"]]
    options = {"data_shape": (3, 24, 27), **options}
    assert_same(epochs(path, **options), epochs_in(reference, path, **options))


def test_rounded_epochs_go_on_from_one_another(mixed, reference):
    # MXNet's newer iterator gives the same images, but at times a stale pad.
    options = {"data_shape": (3, 8, 8), "batch_size": 3, "kind": "ImageRecordIter_v1"}
    assert_same(epochs(mixed[0], 5, **options), epochs_in(reference, mixed[0], 5, **options))


@pytest.mark.parametrize(("channels", "kind"), [(1, "JPEG"), (4, "PNG")])
def test_grey_and_transparent_batches(tmp_path, reference, channels, kind):
    path = write(tmp_path / "a.rec", [encoded(noise(20, 20, max(channels, 3)), kind)])
    options = {"data_shape": (channels, 21, 22), "pad": 1, "mean_r": 3, "mean_a": 4, "std_a": 2}
    assert_same(epochs(path, **options), epochs_in(reference, path, **options))


@pytest.mark.parametrize("options", [{}, {"mirror": True, "scale": 0.5, "std_g": 2}, DETECTION])
def test_a_mean_image_is_made_as_the_reference_makes_it(mixed, tmp_path, reference, options):
    path, options = mixed[options == DETECTION], {"data_shape": (3, 24, 27), **options}
    ours, theirs = str(tmp_path / "ours.bin"), str(tmp_path / "theirs.bin")
    expected = epochs_in(reference, path, mean_img=theirs, **options)
    assert_same(epochs(path, mean_img=theirs, **options), expected)
    made = epochs(path, mean_img=ours, **options)
    np.testing.assert_allclose(*(mx.nd.load(p)["mean_img"].asnumpy() for p in (ours, theirs)), 1e-6)
    assert_same(made, epochs_in(reference, path, mean_img=ours, **options))


@pytest.mark.parametrize(
    "options", [{}, {"label_width": 2}, {"label_width": 7}, DETECTION], ids=name_of
)
def test_a_list_replaces_the_labels(mixed, tmp_path, reference, options):
    rows = (f"{100 + i}\t2\t5\t{i}\t0.1\t0.2\t0.5\t0.6\t{i}.jpg\n" for i in reversed(range(7)))
    (tmp_path / "a.lst").write_text("".join(rows))
    options = {"data_shape": (3, 8, 8), "path_imglist": str(tmp_path / "a.lst"), **options}
    path = mixed["kind" in options]
    assert_same(epochs(path, **options), epochs_in(reference, path, **options))


def test_a_published_data_set(real_files, reference):
    path = min((real_files / "recordio-cnocr").rglob("*.rec"))
    header, _ = mx.recordio.unpack(mx.recordio.MXRecordIO(str(path), "r").read())
    options = {"data_shape": (3, 32, 280), "label_width": max(header.flag, 1)}
    assert_same(epochs(str(path), **options), epochs_in(reference, str(path), **options))


@pytest.mark.parametrize(
    "options",
    [
        {"rotate": 30},
        {"rotate_list": "30", "min_aspect_ratio": 2, "max_aspect_ratio": 2},
        {"min_random_scale": 0.7, "max_random_scale": 0.7, "min_img_size": 90},
        {"resize": 77, "inter_method": 2},
        {"resize": 77, "inter_method": 4},
    ],
    ids=name_of,
)
def test_what_opencv_now_rounds_differently_is_within_one_level(tmp_path, reference, options):
    path = write(tmp_path / "a.rec", [encoded(coordinates(120, 200))])
    options = {"data_shape": (3, 32, 32), **options}
    assert_same(epochs(path, **options), epochs_in(reference, path, **options), tolerance=1)


SAMPLES = 1500
CROPS = {**DETECTION, "rand_crop_prob": 0.9, "min_crop_scales": 0.3, "max_crop_scales": 0.9}


@pytest.fixture(scope="module")
def repeated(tmp_path_factory):
    """One image many times over, so that its corners show what was done to it."""
    images = [encoded(coordinates(40, 60) * [4, 5, 1])] * SAMPLES
    folder = tmp_path_factory.mktemp("repeated")
    return write(folder / "a.rec", images), write(folder / "b.rec", images, [OBJECTS] * SAMPLES)


def features(epoch):
    data, labels, _ = epoch
    corners = data[:, :, ::7, ::7].reshape(SAMPLES, -1)
    first, second = np.triu_indices(corners.shape[1], 1)
    return np.column_stack([corners, corners[:, first] - corners[:, second], labels])


def distance(ours, theirs, slack):
    """Kolmogorov and Smirnov's statistic, forgiving values that differ by `slack`."""
    ours, theirs = np.sort(ours), np.sort(theirs)
    gaps = (
        np.searchsorted(a, a, "right") - np.searchsorted(b, a + slack, "right")
        for a, b in ((ours, theirs), (theirs, ours))
    )
    return max(gap.max() for gap in gaps) / SAMPLES


@pytest.mark.parametrize(
    "options",
    [
        {"rand_crop": True, "rand_mirror": True, "pad": 4},
        {"max_rotate_angle": 40},
        {"rotate_list": "10,90,200"},
        {"max_shear_ratio": 0.5, "max_aspect_ratio": 0.6, "rand_crop": True},
        {"min_random_scale": 0.3, "max_random_scale": 1.5, "min_img_size": 20, "rand_crop": True},
        {"min_crop_size": 10, "max_crop_size": 38, "rand_crop": True},
        {"random_resized_crop": True, "min_random_area": 0.08, "max_aspect_ratio": 0.25},
        {"random_resized_crop": True, "min_random_area": 0.6},
        {"random_resized_crop": True, "min_random_area": 0.1, "min_aspect_ratio": 0.5}
        | {"max_aspect_ratio": 3, "max_rotate_angle": 20},
        {"resize": 9, "inter_method": 10},
        {"brightness": 0.4},
        {"contrast": 0.9, "resize": 8},
        {"saturation": 0.9, "resize": 8},
        {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "pca_noise": 0.1, "resize": 8},
        {"pca_noise": 0.8},
        {"random_h": 36, "resize": 8},
        {"random_s": 50, "random_l": 50, "resize": 8},
        {"max_random_contrast": 0.3, "max_random_illumination": 40, **MEANS, "std_r": 0.5},
        CROPS,
        {**CROPS, "min_crop_aspect_ratios": 0.5, "max_crop_aspect_ratios": 2},
        {**CROPS, "min_crop_overlaps": 0.4, "max_crop_trials": 5},
        {**CROPS, "min_crop_object_coverages": 0.5, "max_crop_sample_coverages": 0.2},
        {**CROPS, "crop_emit_mode": "overlap", "emit_overlap_thresh": 0.7},
        {**CROPS, "num_crop_sampler": 2, "min_crop_overlaps": (0.5, 0.1)},
        {**CROPS, "rand_pad_prob": 0.7, "max_pad_scale": 2, "rand_mirror_prob": 0.3},
        {**DETECTION, "max_random_hue": 18, "random_hue_prob": 0.5}
        | {"max_random_saturation": 32, "random_saturation_prob": 0.6},
        {**DETECTION, "max_random_illumination": 32, "random_illumination_prob": 0.5}
        | {"max_random_contrast": 0.3, "random_contrast_prob": 0.7},
    ],
    ids=name_of,
)
def test_random_augmentation_has_the_references_distribution(repeated, reference, options):
    path = repeated["kind" in options]
    options = {"data_shape": (3, 8, 8), "batch_size": 100, **options}
    (ours,), (theirs,) = epochs(path, **options), epochs_in(reference, path, **options)
    assert len(np.unique(ours[0], axis=0)) > 2
    ours, theirs = features(ours), features(theirs)
    # Pixels may round differently. Equal distributions pass 0.08 once in ten thousand times.
    slacks = np.where(np.arange(ours.shape[1]) < 78, 1, 1e-5)
    distances = list(map(distance, ours.T, theirs.T, slacks))
    assert max(distances) < 0.08
