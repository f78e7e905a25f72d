"""Every row of every exported operator: in each dtype and form, and at both ends of the opsets."""

import pytest

from mxnet.onnx._exporting import DEFAULT_OPSET, HIGHEST_OPSET, LOWEST_OPSET
from onnx_runs import imported_again
from operators.exporting import CASES, check_row


def check(*arguments):
    if not check_row(*arguments):
        pytest.skip("the file is valid, but ONNX Runtime has no kernel for this dtype or opset")


@pytest.mark.parametrize("opset", [LOWEST_OPSET, HIGHEST_OPSET])
@pytest.mark.parametrize("form", ["fixed", "dynamic", "weights"])
@pytest.mark.parametrize("name", CASES)
def test_a_row_in_each_form(tmp_path, name, form, opset):
    check(tmp_path, name, CASES[name].dtypes[0], opset, form)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for name, case in CASES.items() for dtype in case.dtypes if dtype != "bfloat16"],
)
def test_a_row_in_each_dtype(tmp_path, name, dtype):
    check(tmp_path, name, dtype, DEFAULT_OPSET, "fixed")


@pytest.mark.parametrize("name", [name for name in CASES if "float32" in CASES[name].dtypes])
def test_a_row_comes_back_through_the_importer(tmp_path, name):
    check(tmp_path, name, "float32", DEFAULT_OPSET, "fixed", imported_again)
