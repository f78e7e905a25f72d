"""oneDNN's bfloat16 kernels, which it emulates on AVX-512, against float64."""

from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from operators.running import to_array, to_numpy, widened

FLAGS = set(Path("/proc/cpuinfo").read_text().split())
pytestmark = pytest.mark.skipif(
    not mx.runtime.Features().is_enabled("MKLDNN"), reason="this build has no oneDNN"
)

IMAGES, WINDOW = (2, 4, 7, 6), {"kernel": (3, 3), "num_filter": 6}
CALLS = [
    ("FullyConnected", [(5, 19), (7, 19), (7,)], {"num_hidden": 7}),
    ("dot", [(19, 5), (19, 7)], {"transpose_a": True}),
    ("batch_dot", [(3, 5, 9), (3, 7, 9)], {"transpose_b": True}),
    ("Convolution", [IMAGES, (6, 4, 3, 3), (6,)], {**WINDOW, "pad": (1, 1)}),
    ("Convolution", [IMAGES, (6, 2, 3, 3), (6,)], {**WINDOW, "num_group": 2, "stride": (2, 1)}),
    ("Convolution", [IMAGES, (6, 4, 3, 3), (6,)], {**WINDOW, "dilate": (2, 1)}),
    ("Convolution", [IMAGES, (4, 1, 3, 3), (4,)], {**WINDOW, "num_filter": 4, "num_group": 4}),
    # oneDNN is not given this one, so it is widened after all.
    ("Convolution", [IMAGES, (6, 4, 1, 1), (6,)], {**WINDOW, "kernel": (1, 1), "stride": (2, 2)}),
    ("Convolution", [(2, 3, 9), (6, 3, 2), (6,)], {**WINDOW, "kernel": (2,)}),
    ("Deconvolution", [IMAGES, (4, 6, 3, 3)], {**WINDOW, "stride": (2, 2)}),
]


@pytest.mark.parametrize("kernels", ["onednn", "widened"])
@pytest.mark.parametrize("in_a_plan", [False, True])
@pytest.mark.parametrize(("op", "shapes", "params"), CALLS)
def test_results_and_gradients_are_rounded_once(op, shapes, params, in_a_plan, kernels):
    def results(dtype):
        rng = np.random.default_rng(0)

        def draw(shape):
            return to_array(widened(rng.uniform(-1, 1, shape), "bfloat16"), dtype)

        inputs = [draw(shape) for shape in shapes]
        block = mx.gluon.nn.HybridLambda(lambda F, *xs: getattr(F, op)(*xs, **params))
        block.hybridize(in_a_plan)
        for x in inputs:
            x.attach_grad()
        with mx.autograd.record():
            y = block(*inputs)
        y.backward(draw(y.shape))
        return [to_numpy(array) for array in (y, block(*inputs), *(x.grad for x in inputs))]

    with mx.config.override(MXNET_CPU_BFLOAT16=kernels):
        found = results("bfloat16")
    for array, exact in zip(found, results("float64"), strict=True):
        np.testing.assert_allclose(array, exact, 2**-8, 1e-5)


@pytest.mark.skipif("avx512vl" not in FLAGS, reason="oneDNN has bfloat16 only from AVX-512 on")
def test_the_setting_chooses_the_kernels():
    source = """
    import mxnet as mx
    for kernels in ("onednn", "widened", "auto"):
        mx.config.set("MXNET_CPU_BFLOAT16", kernels)
        x, w = (mx.nd.ones(shape, dtype="bfloat16") for shape in ((1, 16, 4, 4), (16, 16, 3, 3)))
        x.attach_grad()
        w.attach_grad()
        with mx.autograd.record():
            y = mx.nd.Convolution(x, w, kernel=(3, 3), num_filter=16, no_bias=True)
            y = mx.nd.FullyConnected(y, y.flatten(), num_hidden=1, no_bias=True)
        y.backward()
        mx.nd.waitall()
        print("=====", flush=True)
    """
    forced, never, by_default = (
        {
            word
            for line in part.splitlines()
            if "bf16:" in line and ",exec," in line
            for word in line.split(",")
        }
        for part in output_of(source, ONEDNN_VERBOSE="1").split("=====")[:3]
    )
    assert {"matmul", "forward_training", "backward_data", "backward_weights"} <= forced
    assert not never
    assert bool(by_default) == ("avx512_bf16" in FLAGS)
