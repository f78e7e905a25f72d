"""The vision transforms, against MXNet 1.9.1's."""

import json

import numpy as np
import pytest

import mxnet as mx
from builds import needs_opencv
from mxnet.gluon.data import ArrayDataset, DataLoader
from mxnet.gluon.data.vision import transforms as T
from side_by_side import assert_agrees

IMAGE = np.random.RandomState(0).randint(256, size=(20, 30, 3)).astype(np.uint8)

# Those whose random numbers, if any, are Python's or NumPy's, and so the same on both sides.
REPEATABLE = [
    "T.Resize(8)",
    "T.Resize((12, 7), interpolation=0)",
    "T.Resize(10, keep_ratio=True, interpolation=3)",
    "T.CropResize(1, 2, 9, 7)",
    "T.CropResize(1, 2, 9, 7, (5, 12), 0)",
    "T.CenterCrop(9)",
    "T.CenterCrop((40, 8), 2)",
    "T.RandomResizedCrop(8)",
    "T.RandomResizedCrop((8, 9), (0.5, 0.6), (1, 2), 0)",
    "T.RandomApply(T.Resize(4), 0.6)",
    "T.Compose([T.Resize(16), T.CenterCrop(12), T.ToTensor(), T.Normalize(0.5, 0.25)])",
    "T.Compose([T.ToTensor(), T.Rotate(30)])",
    "T.Compose([T.ToTensor(), T.Rotate(-70, zoom_in=True)])",
    "T.Compose([T.ToTensor(), T.RandomRotation((-40, 10), zoom_out=True, rotate_with_proba=0.6)])",
]


@pytest.mark.filterwarnings("ignore:each layer of")
@pytest.mark.parametrize("transform", REPEATABLE)
@needs_opencv
def test_a_transform_gives_mxnets_image(reference, transform):
    source = f"""
        import random as python_random
        T = gluon.data.vision.transforms
        python_random.seed(0)
        np.random.seed(0)
        step, x = {transform}, nd.array(image, dtype="uint8")
        result = [step(x).asnumpy() for _ in range(3)]
        step.hybridize()
        result += [step(x).asnumpy() for _ in range(3)]
    """
    assert_agrees(reference, source, 1e-4, image=IMAGE)


# These draw from mx.random, whose numbers differ. The operators have tests of their own.
RANDOM_OPERATORS = [
    "T.RandomFlipLeftRight()",
    "T.RandomFlipTopBottom()",
    "T.RandomBrightness(0.3)",
    "T.RandomContrast(1.5)",
    "T.RandomSaturation(0.5)",
    "T.RandomHue(0.25)",
    "T.RandomColorJitter(0.1, 0.2, 0.3, 0.4)",
    "T.RandomLighting(0.1)",
]


@pytest.mark.parametrize("transform", RANDOM_OPERATORS)
def test_a_random_transform_is_mxnets_graph_and_varies_when_hybridized(reference, transform):
    source = f"T = mx.gluon.data.vision.transforms; result = {transform}(mx.sym.var('x')).tojson()"
    step = eval(transform)

    def calls(graph):
        nodes = json.loads(graph)["nodes"]
        return [(n["op"], {k: float(v) for k, v in n.get("attrs", {}).items()}) for n in nodes]

    assert calls(step(mx.sym.var("x")).tojson()) == calls(reference(source))
    step.hybridize()
    images = [step(mx.nd.array(IMAGE, dtype="uint8")).asnumpy() for _ in range(12)]
    assert {(image.shape, image.dtype) for image in images} == {(IMAGE.shape, IMAGE.dtype)}
    assert len({image.tobytes() for image in images}) > 1


@pytest.mark.parametrize(
    "options", [{}, {"num_workers": 2}, {"num_workers": 2, "thread_pool": True}]
)
def test_each_image_of_a_batch_is_augmented_by_itself(options):
    steps = T.Compose([T.RandomFlipLeftRight(), T.RandomFlipTopBottom(), T.Cast()])
    data = ArrayDataset(mx.nd.array([IMAGE] * 80, dtype="uint8")).transform_first(steps)
    flips = IMAGE, IMAGE[::-1], IMAGE[:, ::-1], IMAGE[::-1, ::-1]
    for batch in DataLoader(data, 40, **options):
        found = {image.astype(np.uint8).tobytes() for image in batch.asnumpy()}
        assert found == {flip.tobytes() for flip in flips}


@needs_opencv
def test_what_mxnet_cannot_run_has_its_plain_meaning():
    x = mx.nd.array(IMAGE, dtype="uint8")
    expected = T.Resize(5)(x[2:9, 1:10]).asnumpy()
    np.testing.assert_array_equal(T.CropResize(1, 2, 9, 7, 5)(x).asnumpy(), expected)
    assert T.RandomApply([T.Resize(4), T.ToTensor()], 1)(x).shape == (3, 4, 4)
    assert T.RandomApply([T.Resize(4)], 0)(x) is x


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: T.Rotate(3)(mx.nd.array(IMAGE, dtype="uint8")), TypeError, "put ToTensor before"),
        (lambda: T.RandomRotation((5, 5)), ValueError, "angle_limits"),
        (lambda: T.RandomRotation((0, 5), rotate_with_proba=2), ValueError, "from 0 to 1, got 2"),
        (lambda: T.RandomApply(T.Cast(), -1), ValueError, "from 0 to 1, got -1"),
        (lambda: T.RandomHue(-0.1), ValueError, "hue must not be negative"),
        (lambda: T.CenterCrop((1, 2, 3)), ValueError, r"\(width, height\), got \(1, 2, 3\)"),
    ],
)
def test_bad_arguments_are_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
