"""What a row of the table cannot say about the detection operators."""

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from operators.cases_detection import ALIGN, CASES, DEFORMABLE, SENSITIVE
from operators.harness import Case
from operators.running import Sample, to_numpy

WILD = [np.nan, np.inf, -np.inf, 3e38, -3e38, 1e19, -1e19, 3e9, -3e9, 1e-40, 0, -1]
GOOD_ROWS = [row for row in CASES if isinstance(row, Case)]


@pytest.mark.parametrize("op", sorted({row.op for row in GOOD_ROWS}))
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_wild_values_give_a_result_or_name_a_bad_index(op, dtype):
    rng = np.random.default_rng(0)
    for row in (row for row in GOOD_ROWS if row.op == op):
        sample = Sample(row, dtype)
        shapes = [y.shape for y in sample.call(sample.arrays())]
        for share in (0.03, 0.1, 0.3, 1):
            values = [
                np.where(rng.random(x.shape) < share, rng.choice(WILD, x.shape), x)
                for x in sample.values
            ]
            if "roi" in op.lower() and share > 0.03:  # Keeps the indices, so that kernels get on.
                values[1][:, 0] = sample.values[1][:, 0]
            try:
                assert [to_numpy(y).shape for y in sample.call(sample.arrays(values))] == shapes
                for gradient in sample.gradients(sample.arrays(values)):
                    gradient.wait_to_read()
            except mx.MXNetError as error:
                assert "is in image" in str(error) or "is matched to box" in str(error)


@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("ROIPooling", ALIGN),
        ("_contrib_ROIAlign", ALIGN),
        ("_contrib_PSROIPooling", SENSITIVE),
        ("_contrib_DeformablePSROIPooling", DEFORMABLE | {"no_trans": True}),
    ],
)
def test_a_region_that_is_not_finite_gives_zeros_and_spoils_no_other(op, params):
    rois = mx.nd.array([[0, 0, np.nan, 4, 4], [0, 2, 2, 8, 8], [0, 0, 0, np.inf, 4]])
    pooled = getattr(mx.nd._internal, op)(mx.nd.ones((1, 8, 6, 6)), rois, **params).asnumpy()
    np.testing.assert_allclose(pooled, np.broadcast_to([[[[0]]], [[[1]]], [[[0]]]], pooled.shape))


@pytest.mark.parametrize("angle", [0, 30, 135])
def test_a_huge_rotated_region_still_finds_the_image(angle):
    side = 4000
    roi = mx.nd.array([[0, 900, -700, side, side, angle]], dtype="float64")
    image = mx.nd.ones((1, 1, 39, 59), dtype="float64")
    mean = mx.nd.contrib.RROIAlign(image, roi, (1, 1), 1).asscalar()
    # There is a sample for each unit of area, and they count from -1 to the image's size.
    assert mean * side**2 == pytest.approx(40 * 60, rel=0.01)


def test_results_do_not_depend_on_the_thread_count():
    source = """
        import hashlib
        rng = np.random.default_rng(0)
        data = mx.nd.array(rng.normal(size=(2, 37, 20, 20)))
        corners = rng.uniform(0, 10, (51, 2))
        rois = mx.nd.array(np.c_[rng.integers(0, 2, 51), corners, corners + 9])
        data.attach_grad()
        with mx.autograd.record():
            pooled = mx.nd.contrib.ROIAlign(data, rois, (7, 7), 1)
        pooled.backward(pooled)
        kept = mx.nd.contrib.box_nms(mx.nd.array(rng.random((5, 2000, 6))))
        for result in pooled, data.grad, kept:
            print(hashlib.sha256(result.asnumpy()).hexdigest())
    """
    assert output_of(source, OMP_NUM_THREADS="1") == output_of(source, OMP_NUM_THREADS="3")
