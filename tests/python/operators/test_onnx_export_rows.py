"""Each row of each exported operator, once. tests/exchange has them in every form and dtype."""

import itertools

import pytest

import mxnet as mx
from builds import HAS_OPENCV
from mxnet.onnx._exporting import DEFAULT_OPSET, HIGHEST_OPSET, LOWEST_OPSET
from operators.exporting import CASES, SUPPORTED, check_row

FORMS = [(LOWEST_OPSET, "dynamic"), (DEFAULT_OPSET, "fixed"), (HIGHEST_OPSET, "weights")]
NAMES = {}
for name, case in CASES.items():
    NAMES.setdefault(mx._core.get_operator(case.op).name, []).append(name)

# Their rows draw random numbers, or the table has none. See test_onnx_export_{graphs,int8}.py.
TESTED_APART = {
    *("_cond", "_foreach", "_while_loop", "_contrib_boolean_mask"),
    *("_random_normal", "_random_normal_like", "_random_randint"),
    *("_random_uniform", "_random_uniform_like"),
    *("_sg_mkldnn_conv", "_sg_mkldnn_fully_connected"),
    *("_sg_mkldnn_selfatt_qk", "_sg_mkldnn_selfatt_valatt"),
}
if not HAS_OPENCV:
    TESTED_APART.add("_image_resize")


@pytest.mark.parametrize("op", NAMES)
def test_an_operator_gives_the_same_in_onnx_runtime(tmp_path, op):
    for name, (opset, form) in zip(NAMES[op], itertools.cycle(FORMS)):
        check_row(tmp_path, name, CASES[name].dtypes[0], opset, form)


def test_every_exported_operator_has_a_row():
    exported = {mx._core.get_operator(op).name for op in SUPPORTED - {"null"}}
    assert exported - NAMES.keys() == TESTED_APART
