"""Dive into Deep Learning's helpers, which use mx.np throughout."""

import pytest
from both import both


@pytest.fixture(scope="module")
def d2l():
    with both("d2l") as sides:
        yield sides


@pytest.mark.parametrize("network", ["mlp", "lenet"])
def test_classifiers_learn_the_same_weights(d2l, network):
    result = d2l.agree(f"import d2l_models; result = d2l_models.{network}()", tolerance=1e-4)
    assert result["accuracy"] > 0.95


def test_a_gru_learns_the_same_weights_and_writes_the_same_text(d2l):
    result = d2l.agree("import d2l_models; result = d2l_models.language_model()", tolerance=1e-3)
    assert result["report"][1].startswith("time traveller travelle")


def test_a_transformer_learns_to_copy(d2l):
    # Adam magnifies rounding, so the two sides end at different weights.
    for result in d2l.run("import d2l_models; result = d2l_models.transformer()"):
        assert result["loss"] < 0.05
        assert result["copies"] == result["sentences"]
