import pytest

from mxnet import nd
from mxnet.gluon import contrib, nn
from side_by_side import assert_same, program, run_here

LAYERS = [
    ("contrib.nn.Identity()", (2, 3)),
    ("joined(contrib.nn.Concurrent(axis=0), nn.Dense(3), contrib.nn.Identity())", (2, 3)),
    ("joined(contrib.nn.HybridConcurrent(), nn.Dense(2), contrib.nn.Identity())", (2, 3)),
    ("contrib.nn.PixelShuffle1D(3)", (2, 6, 4)),
    ("contrib.nn.PixelShuffle2D((2, 3))", (2, 12, 3, 2)),
    ("contrib.nn.PixelShuffle3D((3, 1, 2))", (1, 12, 2, 3, 4)),
    ("contrib.nn.PixelShuffle3D(2)", (2, 8, 1, 2, 3)),
    ("contrib.nn.SyncBatchNorm(num_devices=1, momentum=0.7)", (4, 3, 2, 2)),
    ("contrib.cnn.DeformableConvolution(4, 3, padding=1, activation='tanh')", (2, 2, 5, 4)),
    ("contrib.cnn.DeformableConvolution(4, (3, 2), 2, 1, 2, 2, 2, use_bias=False)", (2, 4, 6, 5)),
    ("contrib.cnn.ModulatedDeformableConvolution(3, 2, offset_use_bias=False)", (2, 2, 5, 4)),
    ("contrib.cnn.ModulatedDeformableConvolution(2, 3, num_deformable_group=2)", (1, 4, 4, 4)),
]


@pytest.mark.filterwarnings("ignore:each layer")
@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize(("layer", "shape"), LAYERS, ids=[layer for layer, _ in LAYERS])
def test_layer_has_the_names_values_and_gradients_of_mxnet(reference, layer, shape, hybridize):
    source = f"""
        from mxnet.gluon import contrib

        def joined(block, *branches):
            block.add(*branches)
            return block

        layer = {layer}
        params = layer.collect_params()
        layer.initialize()
        layer.hybridize(hybridize)
        x = uniform(*{shape})
        layer(x)
        randomize(layer)
        x.attach_grad()
        with autograd.record():
            y = layer(x) * 1
        result = {{
            "names": [list(params), list(layer._collect_params_with_prefix())],
            "output": y.asnumpy(),
        }}
        # On a CPU, MXNet cannot differentiate the modulated convolution.
        if not isinstance(layer, contrib.cnn.ModulatedDeformableConvolution):
            y.backward(uniform(*y.shape))
            learned = [p for p in params.values() if p.grad_req != "null"]
            result["gradients"] = [x.grad.asnumpy(), *(p.grad().asnumpy() for p in learned)]
            result["values"] = [p.data().asnumpy() for p in params.values()]
    """
    # Hybridized, MXNet loses the gradient through an Identity that is a graph of its own.
    expected = reference(program(source), hybridize=False)
    assert_same(run_here(source, hybridize=hybridize), expected, tolerance=1e-4)


def test_a_slice_of_branches_keeps_their_axis():
    branches = contrib.nn.HybridConcurrent(axis=0)
    branches.add(*(contrib.nn.Identity() for _ in range(3)))
    assert branches[:2](nd.ones((1, 5))).shape == (2, 5)


def test_batch_norm_relu_is_the_two_in_turn():
    fused, plain = nn.BatchNormReLU(), nn.BatchNorm()
    x = nd.array([[-1, 2], [3, -4]])
    for layer in (fused, plain):
        layer.initialize()
    assert fused(x).asnumpy().tolist() == nd.relu(plain(x)).asnumpy().tolist()
    assert fused.gamma.name.startswith("batchnormrelu")


@pytest.mark.parametrize(("rollover", "order"), [(True, [0, 3, 6, 1, 4, 2, 5]), (False, [0, 3, 6])])
def test_an_interval_sampler_knows_its_length(rollover, order):
    sampler = contrib.data.IntervalSampler(7, 3, rollover)
    assert (list(sampler), len(sampler)) == (order, len(order))


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda: contrib.data.IntervalSampler(3, 4), AssertionError, "length 3, got 4"),
        (lambda: contrib.nn.PixelShuffle2D((1, 2, 3)), AssertionError, "factor"),
        (lambda: contrib.nn.PixelShuffle1D(0), ValueError, "factor"),
        (lambda: contrib.cnn.DeformableConvolution(4, layout="NHWC"), ValueError, "'NHWC'"),
        (lambda: contrib.cnn.DeformableConvolution(4, 3, groups=4), ValueError, "18 channels"),
    ],
)
def test_bad_arguments_are_named(make, kind, message):
    with pytest.raises(kind, match=message):
        make()
