"""The onnx package's own node tests, at their own tolerances, and what the manual says of them."""

import collections
import re

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import mxnet as mx
from mxnet.onnx._import import functions, translators  # noqa: F401
from mxnet.onnx._import.node import TRANSLATORS
from onnx_backend import ImporterBackend
from onnx_node_cases import MANUAL, claimed_operators, listed_operators, node_cases, partly_passing
from onnx_texts import expected_of

pytestmark = pytest.mark.filterwarnings("ignore:.*mx.random.seed")

COUNTED_RELEASE = re.search(r"node tests of onnx (\d+\.\d+)", MANUAL.read_text())[1]
IS_COUNTED_RELEASE = onnx.__version__.startswith(f"{COUNTED_RELEASE}.")
of_counted_release = pytest.mark.skipif(
    not IS_COUNTED_RELEASE, reason=f"the manual counts the cases of onnx {COUNTED_RELEASE}"
)


def by_onnx_runtime(case, inputs):
    """From the operator itself, where the case has its function's body."""
    name = case.name.partition("_expanded")[0]
    return expected_of(next(x.model for x in node_cases() if x.name == name), *inputs)


def by_the_reference_evaluator(case, inputs):
    names = [info.name for info in case.model.graph.input]
    return ReferenceEvaluator(case.model).run(None, dict(zip(names, inputs, strict=True)))


# Cases whose stored results are wrong in some release, and what gives the results to expect.
DISPUTED = {
    # They divide by a fractional length, where the specification has the result's.
    r"resize_downsample_scales_(linear|cubic)_align_corners": by_onnx_runtime,
    # They wrap around, where the specification saturates.
    r"qlinearmatmul_\dD_int8_float\d+": by_onnx_runtime,
    # It counts what lies beyond the padding, which the same case in onnx 1.21 does not.
    r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": by_onnx_runtime,
    # It divides 0 by 0.
    r"l2normalization_axis_0": by_onnx_runtime,
    # Its own rounding in float16 uses up 87% of the tolerance.
    r"attention_4d_causal_fp16(_expanded)?": by_onnx_runtime,
    # The body takes the logarithm of a sum that has rounded to 1, and they expect what it lost.
    r"logsoftmax_small_log_probability_.*_expanded(_ver18)?": by_the_reference_evaluator,
}
# The manual gives the reasons.
FAILING = r"dft_inverse(_opset19)?|affine_grid_2d(_align_corners)?_expanded"


def is_named(case, pattern):
    return re.fullmatch(f"test_(?:{pattern})", case.name) is not None


def data_sets_of(case):
    """With disputed results replaced, except in the cases that the manual counts as passing."""
    judge = next((judge for name, judge in DISPUTED.items() if is_named(case, name)), None)
    if judge is None or (IS_COUNTED_RELEASE and case.kind == "exact"):
        return case.data_sets()
    return [(inputs, judge(case, inputs)) for inputs, _ in case.data_sets()]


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


def assert_passes(case, data_sets):
    assert data_sets
    for inputs, expected in data_sets:
        assert_gives(case, case.model, inputs, expected)


@for_each_operator("exact")
def test_every_case_of_a_claimed_operator_passes(cases):
    for case in cases:
        assert_passes(case, data_sets_of(case))


@for_each_operator("partly")
def test_the_cases_of_an_unclaimed_operator_give_the_right_results(cases):
    for case in cases:
        if not is_named(case, FAILING):
            assert_passes(case, data_sets_of(case))


@for_each_operator("exact")
def test_cases_pass_as_exporters_would_write_them(cases):
    """With all inputs but the first stored in the file, and that one's batch size left open."""
    for case in cases:
        inputs, expected = data_sets_of(case)[0]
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


def test_cases_with_other_types_are_refused_by_the_name_of_the_type():
    kinds = r"strings|u?int\d|float[468]|bfloat16|complex|[Ss]equence|[Oo]ptional"
    for case in cases_of("types"):
        with pytest.raises(mx.onnx.UnsupportedModelError, match=rf"\n.*({kinds}).*\(at "):
            ImporterBackend.prepare(case.model)


def test_cases_of_other_operators_are_refused_by_the_name_of_the_operator():
    for case in cases_of("missing"):
        try:
            ImporterBackend.prepare(case.model)
        except mx.onnx.UnsupportedModelError as error:
            error_text = str(error)
        else:  # A newer release's operator, which is expanded from its function.
            assert not IS_COUNTED_RELEASE, case.name
            assert_passes(case, case.data_sets())
            continue
        assert any(node.op_type in error_text for node in case.nodes), case.name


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
            assert_passes(case, case.data_sets())
        except (AssertionError, mx.onnx.UnsupportedModelError):
            return False
        return True

    cases = [case for case in cases_of("partly") if name in case.operators]
    assert (sum(map(passes, cases)), len(cases)) == partly_passing()[name]
