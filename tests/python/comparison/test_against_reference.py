"""A slice of `./run test reference`, all of `./run test api`, and checks of the two themselves."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from comparison import api, intended_api, intended_results, observing
from comparison.calls import calls_of
from comparison.difference import compare
from comparison.results import Comparison, unintended
from comparison.sparse_calls import sparse_calls_of
from operators.harness import Case
from reference import find_python

PAGE = Path(__file__).resolve().parents[3] / "docs" / "differences.md"


@pytest.fixture(scope="module")
def comparison(reference):
    comparison = Comparison(find_python())
    yield comparison
    comparison.close()


def test_a_row_of_each_operator_and_a_variation_of_it(comparison):
    first_rows = {row.op: (name, row) for name, row in reversed(comparison.shared_rows())}
    calls = []
    for name, row in first_rows.values():
        options = list(calls_of(name, row, seed=0, variations=1))
        calls += options[:1] + options[1:][-1:]
    assert "\n".join(map(str, unintended(comparison.differences(calls)))) == ""
    assert comparison.num_agreed > len(calls) / 2
    assert list(comparison.missing_choices(calls)) == []


def test_a_row_of_each_sparse_operator_in_every_mix_of_storage_types(comparison):
    first_rows = {row.op: (name, row) for name, row in reversed(comparison.shared_rows())}
    calls = [
        call
        for op, named_row in first_rows.items()
        if mx._core.get_operator(op).has_sparse_form
        for call in sparse_calls_of(*named_row, seed=0)
    ]
    agreed = comparison.num_agreed
    assert "\n".join(map(str, unintended(comparison.differences(calls)))) == ""
    assert comparison.num_agreed - agreed > len(calls) / 3


@pytest.mark.parametrize("module", api.ALL_MODULES)
def test_names_signatures_and_docstrings(module, reference):
    assert api.unintended(api.differences(module, reference)) == []


def test_each_intended_difference_has_its_line_in_the_manual():
    text = " ".join(PAGE.read_text().split())
    entries = intended_api.INTENDED + intended_results.INTENDED
    reasons = {entry.reason for entry in entries}
    assert {reason for reason in reasons if reason not in text} == set()


def test_a_slightly_wrong_result_is_noticed():
    call = next(calls_of("exp", Case("exp", [(2, 3)]), seed=0, variations=0))
    (right,) = observing.observe_all([("forward", call.message())])
    (output,) = right["output"]
    for kind, wrong in {
        "output values": right | {"output": [output * np.float32(1.0001)]},
        "output shape": right | {"output": [output.T]},
        "output dtype": right | {"output": [output.astype(float)]},
        "input values": right | {"input": [output]},
        "we raise": {"error": "MXNetError"},
    }.items():
        assert [d.kind for d in unintended(compare(call, "forward", wrong, right))] == [kind]


def test_a_crash_costs_only_its_own_call(comparison):
    row = Case("_mod", [[1], [1]], dtypes=["int32"])
    fine = next(calls_of("fine", row, seed=0, variations=0))
    by_zero = dataclasses.replace(
        fine, row=dataclasses.replace(row, op="elemwise_div"), values=[np.zeros(1, "int32")] * 2
    )
    agreed = comparison.num_agreed
    (difference,) = comparison.differences([fine, by_zero, fine])
    assert (difference.theirs, comparison.num_agreed) == (observing.CRASH, agreed + 2)


@pytest.mark.parametrize(
    ("ours", "fault"),
    [
        (lambda a, b=1, c=2, **options: 0, None),
        (lambda a, b=2, **options: 0, "b is 2 by default, not 1"),
        (lambda a, *, b=1, **options: 0, "does not take b at position 1"),
        (lambda a, **options: 0, "lacks the parameter b"),
        (lambda a, b=1: 0, "lacks **kwargs"),
    ],
)
def test_a_wrong_signature_is_noticed(ours, fault):
    mine, theirs = (
        api.surface.describe(f)["parameters"] for f in (ours, lambda a, b=1, **kwargs: 0)
    )
    assert list(api.signature_faults(mine, theirs)) == [fault] * bool(fault)
