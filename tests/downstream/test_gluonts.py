"""GluonTS trains, predicts and stores its models here as it does on MXNet."""

import math
from itertools import product

import numpy as np
import pytest
from both import both
from scipy.stats import ks_2samp

MAIN = ["deepar", "feedforward", "transformer", "deepstate", "mqcnn", "nbeats"]
OTHERS = """nbeats-interpretable mqrnn tft deepfactor gaussian-process canonical-rnn deepvar gpvar
    lstnet renewal"""
OUTPUTS = """gaussian laplace gamma poisson negative-binomial pareto piecewise-linear spline binned
    mixture"""
MODELS = [*MAIN, *OTHERS.split(), *(f"deepar:{output}" for output in OUTPUTS.split())]
DRAW_NOTHING = [
    *(f"{model}:centre" for model in ("deepar", "feedforward", "transformer")),
    *("mqcnn", "nbeats", "nbeats-interpretable", "mqrnn", "tft", "lstnet"),
]
# GluonTS cannot make a graph of these on either side: they read values or shapes as they predict.
NEED_ARRAYS = ["deepstate", "nbeats-interpretable", "renewal", "deepar:pareto", "deepar:mixture"]
# MXNet refuses to hybridize these, whose outputs include None.
ONLY_OUR_GRAPHS = ["mqcnn", "mqrnn", "tft"]
SAVED = [
    (model, form)
    for model in dict.fromkeys(MODELS + DRAW_NOTHING)
    for form in ("block", "symbol")
    if form == "block" or model not in NEED_ARRAYS + ONLY_OUR_GRAPHS
]
SLICE = [
    *((model, "hybridized") for model in MAIN),
    ("deepar:centre", "symbol", "theirs"),
    ("transformer:centre", "block", "theirs"),
    ("mqcnn", "block", "theirs"),
    ("nbeats", "symbol", "ours"),
]


def cases(rows):
    return [pytest.param(*row, marks=[pytest.mark.slice] * (row in SLICE)) for row in rows]


@pytest.fixture(scope="module")
def gluonts():
    with both("gluonts") as sides:
        yield sides


def program(*lines):
    return "\n".join(["import gluonts_models as g", *lines])


def assert_same_training(ours, theirs):
    (our_losses, our_gradients), (their_losses, their_gradients) = ours, theirs
    assert np.isfinite(their_losses).all()
    np.testing.assert_allclose(our_losses, their_losses, rtol=2e-5)
    assert list(our_gradients) == list(their_gradients)
    largest = max(np.abs(gradient).max() for gradient in their_gradients.values())
    assert largest > 0
    for name, expected in their_gradients.items():
        # A gradient that should be zero holds only the rounding of larger ones.
        error = 2e-4 * np.abs(expected).max() + 1e-6 * largest
        np.testing.assert_allclose(our_gradients[name], expected, 0, error, err_msg=name)


def assert_same_forecasts(model, ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert np.isfinite(ours).all()
    if model in DRAW_NOTHING:
        np.testing.assert_allclose(ours, theirs, 1e-4, 1e-4)
    else:  # The two sides draw different numbers, from what must be the same distributions.
        chances = ks_2samp(ours, theirs, axis=1, method="asymp").pvalue
        assert chances.min() > 1e-4 / chances.size


@pytest.mark.parametrize(("model", "mode"), cases(product(MODELS, ["hybridized", "imperative"])))
def test_losses_and_gradients(gluonts, model, mode):
    source = program("_, r = g.train(model, hybridize)", "result = r.losses, r.gradients")
    assert_same_training(*gluonts.run(source, model=model, hybridize=mode == "hybridized"))


@pytest.mark.parametrize("model", MAIN)
def test_learns_with_dropout_as_well_as_on_mxnet(gluonts, model):
    source = program("result = g.train(model, dropout=True, batches=40, rate=5e-3)[1].losses")
    ours, theirs = gluonts.run(source, model=model)
    progress = theirs[0] - theirs[-1]
    assert progress > 0
    assert math.isclose(ours[-1], theirs[-1], abs_tol=progress / 4)


@pytest.mark.parametrize(
    ("model", "form", "writer"), cases((*row, side) for row in SAVED for side in ("theirs", "ours"))
)
def test_a_saved_predictor_forecasts_alike_on_both_sides(gluonts, model, form, writer, tmp_path):
    values = {"model": model, "folder": str(tmp_path / "predictor")}
    source = program(
        "mx.random.seed(0), np.random.seed(0)",
        "g.save(g.train(model, batches=2, rate=2e-2)[0], model, form, folder)",
    )
    getattr(gluonts, writer)(source, form=form, **values)
    source = program("result = g.forecast(g.load(folder), model, samples)")
    values["samples"] = None if model in DRAW_NOTHING else 500
    assert_same_forecasts(model, *gluonts.run(source, **values))


@pytest.mark.parametrize("model", ONLY_OUR_GRAPHS)
def test_a_graph_that_mxnet_cannot_make_forecasts_as_its_block_does(gluonts, model, tmp_path):
    source = program(
        "predictor = g.train(model)[0]",
        "expected = g.forecast(predictor, model)",
        "g.save(predictor, model, 'symbol', folder)",
        "result = g.forecast(g.load(folder), model), expected",
    )
    assert_same_forecasts(model, *gluonts.ours(source, model=model, folder=str(tmp_path / "p")))


def test_wavenet_trains_alike_in_both_modes(gluonts):
    """MXNet's wheel fails on this model, inside oneDNN's layouts."""
    source = program(
        "np.random.seed(0)",
        "with mx.name.NameManager():",
        "    predictor, r = g.train('wavenet', hybridize)",
        "assert np.isfinite(g.forecast(predictor, 'wavenet')).all()",
        "result = r.losses, r.gradients",
    )
    assert_same_training(*(gluonts.ours(source, hybridize=mode) for mode in (True, False)))
