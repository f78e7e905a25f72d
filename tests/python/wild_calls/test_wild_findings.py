"""The calls in which test_wild_calls.py has found a fault, each with the answer that is due."""

import numpy as np
import pytest

import mxnet as mx
from wild_calls.call import Call, Operand, nan

MOST = 2**63 - 1
VAST = 2**40


def reals(shape, *values, stype="default"):
    return Operand(shape, "float32", list(values or [1]), stype)


def told(op, shapes, **params):
    return Call(op, [reals((1,))] * len(shapes), params, told=[*shapes, None]).inferred


def label(row):
    return f"{row.__self__.op}-{row.__name__}" if callable(row) else ""


FILTER = {"kernel": (3,), "num_filter": 1, "no_bias": True}
PASS = {"back_end": "tiled", "mode": "lstm", "workspace": True}
SINGULAR = reals((2, 2))
CHANNELS = [reals((3,))] * 4

REFUSED = [
    # Sizes that overflowed.
    (told("Convolution", [(1, 1, MOST), None], pad=(1,), **FILTER), "too large"),
    (told("Deconvolution", [(1, 1, MOST), None], **FILTER), "too large"),
    (told("Deconvolution", [(1, 1, 2**61), None], stride=(5,), **FILTER), r"more than 2\^63"),
    (told("Pooling", [(1, 1, MOST)], kernel=(2,), pad=(1,)), "too large"),
    (told("im2col", [(1, 1, MOST)], kernel=(2,), pad=(1,)), "too large"),
    (told("UpSampling", [(1, MOST, 1, 1)] * 2, scale=1, sample_type="nearest"), "too large"),
    (told("_npi_insert_tensor", [(MOST,), (2,), (2,)]), "too large"),
    (told("_two_bit_encode", [(MOST,), None], threshold=1), "too large"),
    (told("_two_bit_sum", [(1, MOST)], threshold=1), r"more than 2\^63"),
    (told("_contrib_calibrate_entropy", [(MOST,), None]), "too large"),
    (told("_rnn_pass", [(2**32, 2, 8), *[None] * 4, (2, 2**32), None], **PASS), r"more than 2\^63"),
    # Errors that named only a part of a composition.
    (Call("_npi_inv", [SINGULAR]).directly, "matrix 0 is singular"),
    (Call("_npi_inv", [SINGULAR]).as_plan, "matrix 0 is singular"),
    (Call("_npi_tensorinv", [SINGULAR], {"ind": 1}).directly, "matrix 0 is singular"),
    (Call("_npi_svd", [reals((2, 2), nan)]).directly, "an infinity or a NaN"),
    (Call("_npi_pareto", [reals((2,), 0)]).directly, "a is 0; expected a positive"),
    (Call("_npi_take", [reals((2,)), reals((1,), 2)], {"mode": "raise"}).directly, "index 2"),
    (Call("_linalg_gelqf", [reals((2, 2), 0)]).with_backward, "is singular"),
    (Call("_write_back", [reals((2,)), reals((2,))]).directly, "expected a sparse array"),
]

# With the values of the first output, or of the first gradient.
ANSWERED = [
    (Call("_contrib_div_sqrt_dim", [Operand((2, 1), "bool", [1, 0])]).directly, [[True], [False]]),
    (Call("_np_prod", [reals((2,), 1, 0)], {"dtype": "bool"}).with_backward, [0, 1]),
    (
        Call(
            "_sample_uniform",
            [reals((2,), 3, stype="row_sparse"), 0],
            out=Operand((2,), "float64", [0]),
        ).into_out,
        [3, 3],
    ),
    (
        Call(
            "Convolution",
            [reals((1, 17, 2, 2)), reals((33, 17, 1, 1))],
            {"kernel": (1, 1), "num_filter": 33, "no_bias": True, "stride": (2**31 - 1,) * 2},
        ).directly,
        np.full((1, 33, 1, 1), 17),
    ),
    # Loops over the vast axis of an empty array.
    (
        Call("BatchNorm", [reals((VAST, 3, 0)), *CHANNELS], train=True).with_backward,
        np.zeros((VAST, 3, 0)),
    ),
    (
        Call(
            "_int8_pooling",
            [Operand((1, VAST, 0, 2), "uint8", [])],
            {"global_pool": True, "pool_type": "avg", "layout": "NHWC"},
        ).directly,
        np.zeros((1, 1, 1, 2)),
    ),
]


@pytest.mark.parametrize(("run", "error"), REFUSED, ids=label)
def test_refused(run, error):
    with pytest.raises(mx.MXNetError, match=error) as raised:
        run()
    assert run.__self__.op in str(raised.value)


@pytest.mark.parametrize(("run", "expected"), ANSWERED, ids=label)
def test_answered(run, expected):
    result = run()[0]
    assert result.shape == np.shape(expected)
    np.testing.assert_array_equal(result.asnumpy(), expected)


def test_an_array_in_place_of_a_dtype_is_refused():
    with pytest.raises(TypeError, match="Cast: got an NDArray in place of dtype"):
        mx.nd.Cast(mx.nd.ones(1), mx.nd.ones(1))


def test_the_symbol_of_a_tape_does_not_say_what_its_nodes_were_parts_of():
    x = mx.nd.eye(2)
    x.attach_grad()
    with mx.autograd.record():
        y = mx.nd._internal._npi_inv(x)
    text = mx.autograd.get_symbol(y).tojson()
    assert "_linalg_inverse" in text and "__within__" not in text
