"""What the operator table cannot say of the rarer network operators."""

import numpy as np
import pytest

import mxnet as mx
from child import run_script
from reference import here


def test_nodes_are_saved_as_mxnet_saves_them(reference):
    source = """
sym, x, y = mx.sym, mx.sym.var("x"), mx.sym.var("y")
affine = {"transform_type": "affine", "target_shape": (2, 2)}
nodes = [
    sym.UpSampling(data=x, scale=2, sample_type="bilinear", num_filter=3, num_args=1, name="n"),
    sym.UpSampling(x, y, scale=2, sample_type="bilinear", num_filter=3, name="n"),
    sym.UpSampling(scale=2, sample_type="nearest", num_args=2, name="n"),
    sym.Crop(x, y, name="n"),
    sym.LRN(x, nsize=3, name="n"),
    sym.L2Normalization(x, name="n"),
    sym.BatchNorm_v1(x, output_mean_var=True, name="n"),
    sym.contrib.SyncBatchNorm(x, key="k", name="n"),
    sym.contrib.BatchNormWithReLU(x, name="n"),
    sym.IdentityAttachKLSparseReg(x, name="n"),
    sym.SVMOutput(x, name="n"),
    sym.BilinearSampler(x, name="n"),
    sym.GridGenerator(x, name="n", **affine),
    sym.SpatialTransformer(x, sampler_type="bilinear", name="n", **affine),
    sym.Correlation(x, name="n"),
    sym.contrib.ModulatedDeformableConvolution(x, kernel=(1, 1), num_filter=1, name="n"),
    sym.contrib.hawkesll(name="n"),
]
result = [(n.tojson(), n.list_outputs(), n.list_auxiliary_states()) for n in nodes]
"""
    for ours, theirs in zip(here(source), reference(source), strict=True):
        assert ours == theirs


def test_sync_batch_norm_refuses_to_train_on_a_share_of_a_batch():
    inputs = [mx.nd.ones((2, 3)), *(mx.nd.ones(3) for _ in range(4))]
    with mx.autograd.record():
        with pytest.raises(mx.MXNetError, match="SyncBatchNorm: ndev is 2"):
            mx.nd.contrib.SyncBatchNorm(*inputs, ndev=2, key="k")
        frozen = mx.nd.contrib.SyncBatchNorm(*inputs, ndev=2, key="k", use_global_stats=True)
    np.testing.assert_allclose(frozen.asnumpy(), 1, atol=1e-6)


def test_a_failure_inside_a_convolution_names_it():
    # The plain kernel unfolds these windows into 24 GiB, which is more than the process may have.
    result = run_script("""
        import resource
        x, w = (mx.nd.ones((1, 1, size), dtype="float64") for size in (2**17, 2**15))
        mx.nd.waitall()
        resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
        mx.nd.Convolution(x, w, kernel=2**15, num_filter=1, no_bias=True).wait_to_read()
    """)
    assert "Convolution: _convolution: out of memory" in result.stderr


def test_a_hybridized_prelu_has_the_true_gradient_for_its_slope():
    net = mx.gluon.nn.HybridSequential()
    doubled = mx.gluon.nn.HybridLambda(lambda F, x: 2 * x)
    net.add(doubled, mx.gluon.nn.PReLU(), doubled)
    net.initialize()
    net.hybridize()
    x = mx.nd.array([[-3, 5]])
    x.attach_grad()
    with mx.autograd.record():
        y = net(x)
    y.backward()
    assert net[1].alpha.grad().asscalar() == -12
