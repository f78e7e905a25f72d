"""Takes a row of the operator table through the ONNX exporter and ONNX Runtime."""

import re
import warnings

import numpy as np
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from onnxruntime.capi.onnxruntime_pybind11_state import RuntimeException

import mxnet as mx
from onnx_runs import assert_alike, assert_within_a_step, exported, in_onnx_runtime
from operators.harness import Case
from operators.running import TOLERANCES, Sample
from operators.table import ROWS

SUPPORTED = set(mx.onnx.get_operator_support())

# What the exporter may refuse of the rows that it claims.
REFUSALS = [
    "opset 13:.*ROIAlign: aligned=True needs opset 16",
    "opset 13:.*_backward_gather_nd: .* needs opset 16",
    "(_resample|_bilinear_sample): .* is a gradient",
    "_index: an index with arrays",
    "Dropout: mode 'always'",
    "_image_resize: only interp 0 and 1",
    "_image_resize: ONNX rounds interpolated integers",
    "(Cast|amp_cast|amp_multicast|_sample_multinomial): bfloat16",
]
DYNAMIC_REFUSALS = ["Deconvolution: target_shape", "squeeze: without an axis"]
# Rows whose results ONNX leaves to the runtime.
UNSPECIFIED = {
    # Integer arithmetic without a result: the lowest over -1, and 0 to the power of -1.
    "elementwise-_power-2",
    *("elementwise-elemwise_div-2", "elementwise-elemwise_div-3", "elementwise-_mod-2"),
    # The precision of what lies between: a power past 2^53, and squares out of range.
    *("elementwise-_power_scalar-6", *(f"reduce-norm-{row}" for row in range(12, 16))),
    # A mean, a sequence, an image and a range of nothing, and a region that ends before it begins.
    *("quantization-_contrib_quantize_v2-8", "quantization-_contrib_quantize_v2-16"),
    *("reduce-mean-5", "rnn-RNN-12", "sampling-BilinearSampler-4"),
    "detection-_contrib_ROIAlign-mirrored",
}


def _is_exported(case):
    """Training is not, and nor is what becomes of NaN and infinity."""
    if not isinstance(case, Case) or case.op not in SUPPORTED or case.train:
        return False
    if case.check and re.search("random|multinomial", case.op):
        return False
    values = Sample(case, case.dtypes[0]).values
    return case.dtypes[0] != "bfloat16" and all(np.isfinite(x).all() for x in values)


CASES = {name: case for name, case in ROWS if _is_exported(case) and name not in UNSPECIFIED}


def check_row(folder, name, dtype, opset, form, run=in_onnx_runtime):
    """False if the file is valid, but ONNX Runtime has no kernel for the dtype or the opset.

    `form` is "fixed", "dynamic" for no known size, or "weights" for constants after one input.
    """
    case = CASES[name]
    sample = Sample(case, dtype)
    expected = [y.asnumpy() for y in sample.call(sample.arrays())]
    inputs = {f"x{i}": x.asnumpy() for i, x in enumerate(sample.arrays())}
    params, options = {}, {"opset_version": opset}
    if form == "weights":
        params = {key: inputs.pop(key) for key in list(inputs)[1:]}
    elif form == "dynamic" and all(x.size for x in inputs.values()):
        shapes = {key: (None,) * x.ndim for key, x in inputs.items()}
        options |= {"dynamic": True, "dynamic_input_shapes": shapes}
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the model fixes the shape")
            path = exported(folder, sample.symbol(), params, inputs, **options)
    except mx.MXNetError as error:
        allowed = REFUSALS + (DYNAMIC_REFUSALS if form == "dynamic" else [])
        if re.search("|".join(allowed), str(error), re.DOTALL):
            return True
        raise
    try:
        actual = run(path, inputs)
    except (NoKernel, RuntimeException) as error:
        lacks_kernel = isinstance(error, NoKernel) or "does not support double" in str(error)
        if not lacks_kernel or (dtype == "float32" and opset <= 21):
            raise
        return False
    # ONNX's attributes are float32, and a chain of 16-bit calls rounds after each.
    tolerances = {"float16": 2 * TOLERANCES["float16"], "float64": 1e-6}
    narrowest = min([dtype, *(y.dtype.name for y in expected if y.dtype.kind == "f")])
    tolerance = tolerances.get(narrowest, TOLERANCES["float32"]) * case.tolerance
    if "quantize" in case.op and expected[0].dtype.kind != "f":
        assert_within_a_step(actual.pop(0), expected.pop(0))
    assert_alike(actual, expected, tolerance)
    return True
