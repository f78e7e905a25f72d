import numpy as np
import pytest

from mxnet import gluon, nd
from side_by_side import assert_agrees, assert_same, run_here

SCORES = "uniform(4, 3, low=-3, high=3)"
SHARES = "uniform(4, 3, low=0.05, high=0.95)"
SIGNS = "nd.sign(uniform(4, 3))"
CLASSES = "nd.array([0, 2, 1, 2])"
COUNTS = "nd.floor(uniform(4, 3, low=1, high=6))"
ROW_WEIGHTS = "uniform(4, 1, low=0)"
CLASS_WEIGHTS = "uniform(1, 3, low=0.5, high=2)"

LOSSES = [
    ("L2Loss()", SCORES, "uniform(12)"),
    ("L2Loss(3, batch_axis=1)", SCORES, SCORES, ROW_WEIGHTS),
    ("L1Loss(2)", SCORES, SCORES, ROW_WEIGHTS),
    ("L1Loss()", "uniform(4)", "uniform(4)"),
    ("HuberLoss(1.5)", SCORES, SCORES, ROW_WEIGHTS),
    ("SigmoidBCELoss()", SCORES, SHARES),
    ("SigmoidBCELoss()", f"{SCORES} * 100", SHARES),
    ("SigmoidBCELoss(weight=2)", SCORES, SHARES, ROW_WEIGHTS, CLASS_WEIGHTS),
    ("SigmoidBCELoss(from_sigmoid=True)", SHARES, SHARES),
    ("SigmoidBCELoss(from_sigmoid=True)", SHARES, SHARES, "None", CLASS_WEIGHTS),
    ("LogisticLoss()", SCORES, SIGNS, ROW_WEIGHTS),
    ("LogisticLoss(label_format='binary')", SCORES, f"{SIGNS} > 0"),
    ("SoftmaxCELoss()", SCORES, CLASSES),
    ("SoftmaxCELoss(from_logits=True, weight=2)", SCORES, CLASSES, ROW_WEIGHTS),
    ("SoftmaxCELoss(sparse_label=False)", SCORES, SHARES),
    ("SoftmaxCELoss(axis=1)", "uniform(2, 3, 2)", f"{CLASSES}.reshape(2, 2)"),
    ("KLDivLoss()", SCORES, SHARES),
    ("KLDivLoss(from_logits=False, axis=0)", SCORES, SHARES, ROW_WEIGHTS),
    ("HingeLoss(0.5)", SCORES, SIGNS, ROW_WEIGHTS),
    ("SquaredHingeLoss(weight=2)", SCORES, SIGNS),
    ("TripletLoss(2, weight=3)", SCORES, SCORES, SCORES),
    ("PoissonNLLLoss()", SCORES, COUNTS, ROW_WEIGHTS),
    ("PoissonNLLLoss(from_logits=False)", SHARES, COUNTS),
    ("CosineEmbeddingLoss(margin=0.1)", SCORES, SCORES, "nd.array([1, -1, -1, 1])", ROW_WEIGHTS),
    ("SDMLLoss()", SCORES, SCORES),
    ("SDMLLoss(0.1)", SHARES, SHARES),
]


def loss_and_gradient(loss, arguments, hybridize):
    return f"""
        loss = gluon.loss.{loss}
        loss.hybridize({hybridize})
        arguments = [{", ".join(arguments)}]
        arguments[0].attach_grad()
        with autograd.record():
            value = loss(*arguments)
        value.backward(uniform(*value.shape))
        result = value.asnumpy(), arguments[0].grad.asnumpy()
    """


@pytest.mark.parametrize("case", LOSSES, ids=lambda case: case[0])
def test_loss_agrees_with_mxnet(reference, case):
    assert_agrees(reference, loss_and_gradient(case[0], case[1:], False))


@pytest.mark.parametrize("case", LOSSES, ids=lambda case: case[0])
def test_hybridizing_changes_nothing(case):
    assert_same(*(run_here(loss_and_gradient(case[0], case[1:], on)) for on in (True, False)))


def test_weighted_divergences_over_more_axes_agree_with_mxnet(reference):
    arguments = ("uniform(2, 3, 4)", "uniform(2, 3, 4, low=0)")
    assert_agrees(reference, loss_and_gradient("KLDivLoss(False, 1, weight=2)", arguments, False))


def test_sdml_loss_honours_its_weight():
    x = nd.eye(2)
    doubled, plain = (gluon.loss.SDMLLoss(weight=w)(x, x).asnumpy() for w in (2, 1))
    np.testing.assert_allclose(doubled, 2 * plain)


def test_full_poisson_loss_adds_the_constant_and_takes_counts_of_zero(reference):
    full = "gluon.loss.PoissonNLLLoss(compute_full=True)"
    assert_agrees(reference, f"result = {full}({SCORES}, {COUNTS}).asnumpy()")
    loss = gluon.loss.PoissonNLLLoss(compute_full=True)
    assert loss(nd.zeros((1, 2)), nd.array([[0, 1]])).asscalar() == 1


def test_a_logit_of_zero_has_its_gradient():
    arguments = ("nd.zeros((2, 1))", "nd.array([0, 1])")
    source = loss_and_gradient("SigmoidBCELoss()", arguments, False)
    _, gradient = run_here(source.replace("uniform(*value.shape)", ""))
    np.testing.assert_allclose(gradient, [[0.5], [-0.5]])


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="'signed' or 'binary'"):
        gluon.loss.LogisticLoss(label_format="soft")
    with pytest.raises(AssertionError, match="weight must be a number"):
        gluon.loss.L1Loss(weight=nd.ones(1))(nd.ones(2), nd.ones(2))
