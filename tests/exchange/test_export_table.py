"""Every row of every exported operator: in each dtype and form, and at both ends of the opsets."""

import pytest

from mxnet.onnx import UnsupportedModelError
from mxnet.onnx._exporting import DEFAULT_OPSET, HIGHEST_OPSET, LOWEST_OPSET
from onnx_runs import imported_again
from operators.exporting import CASES, check_row

# With every size open, these leave open how many axes are indexed, or how many the result has.
OPEN_RANKS = {
    *(f"indexing-{op}-{row}" for op in ("gather_nd", "scatter_nd") for row in (1, 2)),
    "indexing-_scatter_set_nd-1",
    "plumbing-_sized-elements",
}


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


@pytest.mark.parametrize(("opset", "form"), [(DEFAULT_OPSET, "fixed"), (LOWEST_OPSET, "dynamic")])
@pytest.mark.parametrize("name", [name for name in CASES if "float32" in CASES[name].dtypes])
def test_a_row_comes_back_through_the_importer(tmp_path, name, opset, form):
    if form == "dynamic" and name in OPEN_RANKS:
        with pytest.raises(UnsupportedModelError, match="only known when the model runs"):
            check(tmp_path, name, "float32", opset, form, imported_again)
    else:
        check(tmp_path, name, "float32", opset, form, imported_again)
