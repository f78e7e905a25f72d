"""Whole zoo networks that MXNet 1.9.1 fused or quantized."""

import numpy as np
import pytest

import mxnet as mx
from conftest import reference  # noqa: F401

EXPORT = """
from mxnet.contrib.quantization import quantize_net

mx.random.seed(0)
net = mx.gluon.model_zoo.vision.get_model(name, classes=64)
net.initialize(mx.init.MSRAPrelu(factor_type="in"))
x = mx.nd.array(data)
exact = net(x).asnumpy()
if options:
    batches = mx.gluon.data.DataLoader(mx.gluon.data.ArrayDataset(x, x), len(x))
    net = quantize_net(net, calib_data=batches, **options)
    net.hybridize()
else:
    net.optimize_for(x, backend="MKLDNN")
result = exact, net(x).asnumpy()
net.export(prefix)
"""


@pytest.mark.parametrize(
    "options",
    [
        None,
        {"calib_mode": "naive", "quantize_mode": "smart"},
        {"calib_mode": "naive", "quantize_mode": "full"},
        {"calib_mode": "none", "quantize_mode": "smart"},
    ],
    ids=["fused", "smart", "full", "uncalibrated"],
)
@pytest.mark.parametrize(
    "name", ["resnet18_v1", "resnet18_v2", "mobilenet0.25", "mobilenetv2_0.25", "squeezenet1.1"]
)
def test_a_network_stays_close_to_float(reference, tmp_path, name, options):  # noqa: F811
    if name == "resnet18_v2" and options and options["calib_mode"] == "none":
        pytest.skip("MXNet cannot run a BatchNorm of its own without calibration")
    data = np.random.default_rng(0).normal(size=(2, 3, 224, 224)).astype("float32")
    prefix = str(tmp_path / "net")
    exact, theirs = reference(EXPORT, name=name, data=data, options=options, prefix=prefix)
    net = mx.gluon.SymbolBlock.imports(f"{prefix}-symbol.json", "data", f"{prefix}-0000.params")
    ours = net(mx.nd.array(data)).asnumpy()

    def error_of(result):
        return np.linalg.norm(result - exact) / np.linalg.norm(exact)

    print(f"here {error_of(ours):.2g}, in MXNet {error_of(theirs):.2g}")
    assert error_of(ours) < (min(1.5 * error_of(theirs), 0.2) if options else 1e-5)
