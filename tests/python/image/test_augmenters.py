"""The functions and augmenters of mx.image. With the same seeds, they give what MXNet gives."""

import numpy as np
import pytest

import mxnet as mx
from builds import needs_opencv
from reference import here

pytestmark = needs_opencv

SEEDED = """
import random

def plain(value):
    if isinstance(value, mx.nd.NDArray):
        return value.asnumpy()
    return [plain(x) for x in value] if isinstance(value, (tuple, list)) else value

def chain(steps, x):
    return mx.image.SequentialAug(steps)(x), str([step.dumps() for step in steps])

def chain_boxes(steps, x, boxes):
    for step in steps:
        x, boxes = step(x, boxes)
    return x, boxes

result = []
for seed in range(count):
    rng = np.random.RandomState(seed)
    x = mx.nd.array(rng.uniform(0, 255, (*rng.randint(8, 40, 2), 3)))
    corners = np.sort(rng.uniform(0, 1, (1 + seed % 3, 2, 2)), axis=1).reshape(-1, 4)
    boxes = np.insert(corners, [0, 4], [seed, 7], axis=1).astype("float32")
    random.seed(seed)
    np.random.seed(seed)
    values = eval(call, {**vars(mx.image), **globals()})
    result.append(plain([values, random.random(), np.random.rand()]))
"""


def assert_alike(ours, theirs):
    if isinstance(theirs, list):
        for our, their in zip(ours, theirs, strict=True):
            assert_alike(our, their)
    elif isinstance(theirs, np.ndarray):
        tolerance = 2e-5 * np.abs(theirs).max()
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, strict=True)
    else:
        assert ours == theirs


@pytest.mark.parametrize(
    ("call", "count"),
    [
        ("resize_short(x, 17, 10), resize_short(x, 20, 9), ForceResizeAug((20, 15), 9)(x)", 12),
        ("scale_down(x.shape[:2], (33, 21)), fixed_crop(x, 3, 2, 30, 5)", 20),
        ("random_crop(x, (20, 15)), center_crop(x, (20, 15), 9), random_crop(x, (9, 8), 10)", 12),
        ("random_size_crop(x, (9, 8), (0.5, 0.9), (0.5, 2))", 20),
        ("copyMakeBorder(x, 1, 2, 3, 4, 2), imresize(x.astype('uint8'), 20, 10)", 3),
        ("random_rotate(x.transpose((2, 0, 1)), (-180, 180), seed % 3 == 1, seed % 3 == 2)", 12),
        ("random_rotate(mx.nd.stack(x, x).swapaxes(1, 3), (0, 90), zoom_out=True)", 3),
        ("color_normalize(x, mx.nd.array([1, 2, 3]), 2), x", 1),
        ("chain(CreateAugmenter((3, 8, 9), rand_crop=True, std=np.array([2.0])), x)", 3),
        ("chain(CreateAugmenter((3, 8, 9), 10, 1, 1, 1, None, None, *np.arange(1, 7) / 9), x)", 12),
        ("SequentialAug(CreateAugmenter((3, 8, 9), mean=True, std=True))(x)", 1),
        ("DetRandomCropAug()(x, boxes)", 60),
        ("DetRandomCropAug(0.6, (0.3, 3), (0.3, 0.5), 0.8, 5)(x, boxes)", 60),
        ("DetRandomPadAug()(x, boxes), DetRandomPadAug((0.3, 3), (1.5, 2), 3)(x, boxes)", 60),
        ("CreateMultiRandCropAugmenter([0.1, 0.5, 0.9], skip_prob=0.2)(x, boxes)", 20),
        ("str([x.dumps() for x in CreateDetAugmenter((3, 8, 9), 10, 1, 1, 1, *[True] * 3)])", 1),
        (
            "chain_boxes(CreateDetAugmenter((3, 8, 9), 20, 0.7, 0.6, 0.5, *[True] * 3, *[0.2] * 5),"
            "x, boxes)",
            20,
        ),
    ],
)
def test_seeded_calls_agree_with_the_reference(reference, call, count):
    assert_alike(here(SEEDED, call=call, count=count), reference(SEEDED, call=call, count=count))


def test_cubic_resizing_is_within_one_level_of_the_reference(reference):
    pixels = np.random.randint(0, 256, (40, 50, 3), np.uint8)
    theirs = reference(
        "result = mx.image.resize_short(mx.nd.array(x, dtype='uint8'), 31).asnumpy()", x=pixels
    )
    ours = mx.image.resize_short(mx.nd.array(pixels, dtype="uint8"), 31).asnumpy()
    np.testing.assert_allclose(ours.astype(int), theirs, atol=1)


def test_integers_are_normalised_without_wrapping():
    image = mx.nd.full((1, 1, 3), 10, dtype="uint8")
    result = mx.image.color_normalize(image, np.array([20, 30, 40]), 4)
    assert result.asnumpy().tolist() == [[[-2.5, -5, -7.5]]]
    assert image.asnumpy().tolist() == [[[10, 10, 10]]]


def test_a_rotation_has_a_gradient():
    image = mx.nd.ones((1, 3, 3))
    image.attach_grad()
    with mx.autograd.record():
        turned = mx.image.imrotate(image, 90)
    head = np.arange(9.0).reshape(1, 3, 3)
    turned.backward(mx.nd.array(head))
    np.testing.assert_allclose(image.grad.asnumpy(), np.rot90(head, -1, (1, 2)), atol=1e-5)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: mx.image.fixed_crop(x, -1, 0, 2, 2), r"2x2 pixels at \(-1, 0\)"),
        (lambda x: mx.image.resize_short(x, 2, 7), "Unknown interp method 7"),
        (lambda x: mx.image.imrotate(x, 1, True, True), "only one of"),
        (lambda x: mx.image.imrotate(x.expand_dims(0), [1, 2]), "2 angles for 1 images"),
        (lambda x: mx.image.CreateAugmenter((3, 2, 2), rand_resize=True), "needs rand_crop"),
        (lambda x: mx.image.CreateAugmenter((3, 2, 2), mean=[1, 2]), "1 or 3 values"),
        (lambda x: mx.image.imdecode("cat.jpg"), "imread takes a path"),
    ],
)
def test_bad_arguments(call, error):
    with pytest.raises(ValueError, match=error):
        call(mx.nd.ones((4, 4, 3)))


@pytest.mark.parametrize(("name", "axis"), [("left_right", 1), ("top_bottom", 0)])
def test_a_random_flip_takes_its_gradient_along(name, axis):
    image = mx.nd.arange(12).reshape(2, 2, 3)
    image.attach_grad()
    flips = 0
    for _ in range(100):
        with mx.autograd.record():
            result = getattr(mx.nd.image, f"random_flip_{name}")(image)
        result.backward(result)
        np.testing.assert_array_equal(image.grad.asnumpy(), image.asnumpy())
        flips += np.array_equal(result.asnumpy(), np.flip(image.asnumpy(), axis))
    assert 30 < flips < 70


@pytest.mark.parametrize(
    "call",
    [
        "random_brightness(x, 0.5, 2)",
        "random_hue(x, 0.9, 1.1)",
        "random_lighting(x, 0.3)",
        "random_color_jitter(x, 0.3, 0.4, 0, 0.1)",
    ],
)
def test_random_colours_are_distributed_as_in_the_reference(reference, call):
    source = (
        "mx.random.seed(0); x = mx.nd.array([[[200, 100, 50], [10, 120, 250]]])\n"
        f"result = mx.nd.stack(*[mx.nd.image.{call} for _ in range(2000)]).asnumpy()"
    )
    ours, theirs = here(source), reference(source)
    # Each bound is about five standard errors.
    assert (abs(ours.mean(0) - theirs.mean(0)) <= 0.16 * theirs.std(0) + 0.01).all()
    np.testing.assert_allclose(ours.std(0), theirs.std(0), rtol=0.12, atol=0.01)
