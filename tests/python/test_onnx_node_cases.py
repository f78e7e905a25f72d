"""The onnx package's own node tests, at their own tolerances, and what the manual says of them."""

import collections
import re

import numpy as np
import onnx
import pytest

import mxnet as mx
from mxnet.onnx._import import functions, translators  # noqa: F401
from mxnet.onnx._import.node import TRANSLATORS
from onnx_backend import ImporterBackend
from onnx_node_cases import MANUAL, claimed_operators, listed_operators, node_cases, partly_passing

pytestmark = pytest.mark.filterwarnings("ignore:.*mx.random.seed")

COUNTED_RELEASE = re.search(r"node tests of onnx (\d+\.\d+)", MANUAL.read_text())[1]
# Releases disagree on the results of a few cases, so only one can be held to.
of_counted_release = pytest.mark.xfail(
    not onnx.__version__.startswith(f"{COUNTED_RELEASE}."),
    reason=f"the manual counts the cases of onnx {COUNTED_RELEASE}",
    raises=(AssertionError, pytest.fail.Exception),
)


def cases_of(kind):
    return [case for case in node_cases() if case.kind == kind]


def for_each_operator(kind):
    groups = collections.defaultdict(list)
    for case in cases_of(kind):
        is_body = "_expanded" in case.name
        groups["function bodies" if is_body else case.nodes[-1].op_type].append(case)
    return pytest.mark.parametrize("cases", groups.values(), ids=groups.keys())


def assert_gives(case, model, inputs, expected):
    for ours, theirs in zip(ImporterBackend.run_model(model, inputs), expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), case.name
        np.testing.assert_allclose(ours, theirs, case.rtol, case.atol, err_msg=case.name)


def assert_passes(case):
    assert case.data_sets()
    for inputs, expected in case.data_sets():
        assert_gives(case, case.model, inputs, expected)


@of_counted_release
@for_each_operator("exact")
def test_every_case_of_a_claimed_operator_passes(cases):
    for case in cases:
        assert_passes(case)


@of_counted_release
@for_each_operator("exact")
def test_cases_pass_as_exporters_would_write_them(cases):
    """With all inputs but the first stored in the file, and that one's batch size left open."""
    for case in cases:
        inputs, expected = case.data_sets()[0]
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        model.ir_version = max(model.ir_version, 4)  # Before that, initializers were inputs too.
        graph = model.graph
        for info, array in zip(graph.input[1:], inputs[1:], strict=True):
            graph.initializer.append(onnx.numpy_helper.from_array(array, info.name))
        del graph.input[1:]
        if inputs and inputs[0].ndim > 1 and "Unique" not in case.operators:
            graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
        assert_gives(case, model, inputs[:1], expected)


@for_each_operator("random")
def test_random_cases_follow_their_distributions(cases):
    for case in cases:
        ((inputs, expected),) = case.data_sets()
        model = ImporterBackend.prepare(case.model)
        draws = [
            np.stack(each) for each in zip(*(model.run(inputs) for _ in range(100)), strict=True)
        ]
        assert [(x.dtype, x.shape[1:]) for x in draws] == [(x.dtype, x.shape) for x in expected]
        is_kept = draws[0] != 0
        if "Dropout" in case.operators:
            chance, kept_value = 1 - inputs[1], inputs[0] / (1 - inputs[1])
        else:
            # Some releases give Bernoulli a body that asks whether the draw is the greater.
            is_opposite = any(n.op_type == "Greater" and n.input[1] == "x" for n in case.nodes)
            chance, kept_value = 1 - inputs[0] if is_opposite else inputs[0], 1
        np.testing.assert_allclose(draws[0], is_kept * kept_value, case.rtol, case.atol)
        for mask in draws[1:]:
            np.testing.assert_array_equal(mask, is_kept)
        # Five standard deviations, for each element and for all together.
        assert np.abs(is_kept.mean(0) - chance).max() < 5 * 0.5 / np.sqrt(len(is_kept))
        assert abs(is_kept.mean() - np.mean(chance)) < 5 * 0.5 / np.sqrt(is_kept.size)


@of_counted_release
def test_cases_with_other_types_are_refused_by_the_name_of_the_type():
    kinds = r"strings|u?int\d|float[468]|bfloat16|complex|[Ss]equence|[Oo]ptional"
    for case in cases_of("types"):
        with pytest.raises(mx.onnx.UnsupportedModelError, match=rf"\n.*({kinds}).*\(at "):
            ImporterBackend.prepare(case.model)


@of_counted_release
def test_cases_of_other_operators_are_refused_by_the_name_of_the_operator():
    for case in cases_of("missing"):
        with pytest.raises(mx.onnx.UnsupportedModelError, match=case.nodes[0].op_type):
            ImporterBackend.prepare(case.model)


def test_the_manual_lists_every_translator():
    assert listed_operators("Translated") | partly_passing().keys() == TRANSLATORS.keys()
    assert not claimed_operators() & partly_passing().keys()


def test_expanded_operators_have_a_function_and_no_translator():
    assert not listed_operators("Expanded") & TRANSLATORS.keys()
    for name in filter(onnx.defs.has, listed_operators("Expanded")):
        assert functions.has_function(onnx.defs.get_schema(name)), name


@of_counted_release
def test_the_manual_counts_the_cases():
    counts = re.findall(r"^\| ([\d,]+) \| ", MANUAL.read_text(), re.M)
    kinds = ("exact", "random", "partly", "types", "missing")
    assert counts == [f"{len(cases_of(kind)):,}" for kind in kinds]


@of_counted_release
@pytest.mark.parametrize("name", partly_passing())
def test_the_manual_counts_what_passes_of_an_unclaimed_operator(name):
    def passes(case):
        try:
            assert_passes(case)
        except (AssertionError, mx.onnx.UnsupportedModelError):
            return False
        return True

    cases = [case for case in cases_of("partly") if name in case.operators]
    assert (sum(map(passes, cases)), len(cases)) == partly_passing()[name]
