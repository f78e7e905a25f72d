import numpy as np
import pytest

import mxnet as mx
from side_by_side import assert_agrees, program, run_here


def filled(initializer, shape, name="layer_weight"):
    return f"""
        array = nd.full({shape}, 7)
        mx.init.{initializer}(mx.init.InitDesc("{name}"), array)
        result = array.asnumpy()
    """


@pytest.mark.parametrize(
    ("initializer", "shape", "name"),
    [
        ("Zero()", (2,), "a_weight"),
        ("One()", (2,), "a_weight"),
        ("Constant(nd.array([1, 2]))", (3, 2), "a_weight"),
        ("Bilinear()", (2, 1, 4, 4), "a_weight"),
        ("Bilinear()", (1, 1, 3, 5), "a_weight"),
        ("LSTMBias(2)", (8,), "a_weight"),
        *(("Xavier()", (2,), f"a_{end}") for end in ("bias", "gamma", "beta", "min", "max")),
        ("Mixed(['b', '.*'], [mx.init.Zero(), mx.init.One()])", (2,), "ab_weight"),
        ("Load({'arg:a_weight': nd.ones(2)})", (2,), "a_weight"),
        ("Load({}, mx.init.Constant(2))", (2,), "a_weight"),
    ],
)
def test_fixed_values_are_those_of_mxnet(reference, initializer, shape, name):
    assert_agrees(reference, filled(initializer, shape, name))


RANDOM = [
    "Uniform()",
    "Normal(2)",
    "Xavier()",
    "Xavier('gaussian', 'in', 2)",
    "Xavier(factor_type='out')",
    "MSRAPrelu(slope=0.5)",
    "Orthogonal()",
]


@pytest.mark.parametrize("initializer", RANDOM)
def test_random_values_are_distributed_as_in_mxnet(reference, initializer):
    source = filled(initializer, (60, 100, 3, 3))
    ours, theirs = run_here(source), reference("mx.random.seed(0)" + program(source))
    shares = [0.02, 0.25, 0.5, 0.75, 0.98]
    # Five standard errors of the difference of two normal samples' outer quantiles.
    atol = 0.09 * theirs.std()
    np.testing.assert_allclose(np.quantile(ours, shares), np.quantile(theirs, shares), atol=atol)


def test_descriptions_are_those_of_mxnet(reference):
    source = f"""
        made = [{", ".join(f"mx.init.{one}" for one in [*RANDOM, "Constant(2)", "Zero()"])}]
        result = [(one.dumps(), mx.init.create(one.dumps()).dumps()) for one in made]
    """
    assert_agrees(reference, source)


def test_orthogonal_rows_are_orthogonal():
    weight = run_here(filled("Orthogonal(2, 'normal')", (3, 2, 4))).reshape(3, 8)
    np.testing.assert_allclose(weight @ weight.T, 4 * np.eye(3), atol=1e-5)


@pytest.mark.parametrize(
    ("source", "kind", "message"),
    [
        (filled("Xavier()", (2,)), ValueError, r"layer_weight has shape \(2,\)"),
        (filled("Xavier('cauchy')", (2, 2)), ValueError, "cauchy"),
        (filled("One()", (2,), "odd"), ValueError, "'odd'"),
        (filled("create('nothing')", (2,)), AssertionError, "'nothing'.*xavier"),
    ],
)
def test_mistakes_are_named(source, kind, message):
    with pytest.raises(kind, match=message):
        run_here(source)


def test_a_family_of_classes_is_created_in_every_spelling():
    class Shape:
        def __init__(self, sides=0):
            self.sides = sides

    @mx.registry.get_alias_func(Shape, "shape")("box")
    @mx.registry.get_register_func(Shape, "shape")
    class Square(Shape):
        pass

    create = mx.registry.get_create_func(Shape, "shape")
    specs = [Square(4), '["box", {"sides": 4}]', '{"shape": "box", "sides": 4}']
    made = [create("SQUARE", 4), create({"shape": "box", "sides": 4}), *map(create, specs)]
    assert [(type(one), one.sides) for one in made] == [(Square, 4)] * 5
