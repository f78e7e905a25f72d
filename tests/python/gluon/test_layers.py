import inspect

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
from side_by_side import assert_agrees

SEQUENCES, IMAGES, VOLUMES = (2, 4, 7), (2, 4, 7, 6), (2, 4, 5, 4, 4)

LAYERS = [
    ("Dense(3)", IMAGES),
    ("Dense(3, 'tanh', use_bias=False, flatten=False)", SEQUENCES),
    ("Dense(3, in_units=28, prefix='own_')", SEQUENCES),
    ("Dropout(0)", SEQUENCES),
    ("Flatten()", IMAGES),
    ("HybridLambda('tanh')", SEQUENCES),
    ("HybridLambda(lambda F, x: F.relu(x) * 2)", SEQUENCES),
    ("Embedding(5, 3)", (2, 4)),
    ("BatchNorm()", IMAGES),
    ("BatchNorm(axis=2, momentum=0.5, epsilon=0.1, center=False, scale=False)", SEQUENCES),
    ("BatchNorm(use_global_stats=True, in_channels=4)", IMAGES),
    ("LayerNorm()", SEQUENCES),
    ("LayerNorm(axis=1, epsilon=0.1, scale=False)", IMAGES),
    ("InstanceNorm()", IMAGES),
    ("InstanceNorm(axis=2, scale=True, in_channels=7)", IMAGES),
    ("GroupNorm(2)", IMAGES),
    *((f"Activation('{f}')", SEQUENCES) for f in ("relu", "sigmoid", "softrelu", "softsign")),
    ("LeakyReLU(0.1)", SEQUENCES),
    ("PReLU()", SEQUENCES),
    ("PReLU(in_channels=4)", IMAGES),
    ("ELU(0.5)", SEQUENCES),
    ("GELU()", SEQUENCES),
    ("Swish(2)", SEQUENCES),
    ("Conv1D(3, 2, strides=2, padding=1)", SEQUENCES),
    ("Conv2D(6, (3, 2), (1, 2), 1, (2, 1), groups=2, activation='relu')", IMAGES),
    ("Conv2D(4, 3, groups=4, use_bias=False, in_channels=4)", IMAGES),
    ("Conv3D(2, 2, padding=(0, 1, 0))", VOLUMES),
    ("Conv1DTranspose(3, 3, 2, 1, 1)", SEQUENCES),
    ("Conv2DTranspose(6, 3, 2, 1, (1, 0), groups=2, in_channels=4)", IMAGES),
    ("Conv3DTranspose(2, 2, use_bias=False)", VOLUMES),
    ("MaxPool1D(ceil_mode=True)", SEQUENCES),
    ("MaxPool2D(3, 2, 1)", IMAGES),
    ("MaxPool3D()", VOLUMES),
    ("AvgPool1D(3, 1, 1)", SEQUENCES),
    ("AvgPool2D(3, 2, 1, count_include_pad=False)", IMAGES),
    ("AvgPool2D(layout='NHWC')", IMAGES),
    ("AvgPool3D((1, 2, 2))", VOLUMES),
    *(
        (f"Global{kind}Pool{len(shape) - 2}D()", shape)
        for kind in ("Max", "Avg")
        for shape in (SEQUENCES, IMAGES, VOLUMES)
    ),
    ("ReflectionPad2D(2)", IMAGES),
]


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize(("layer", "shape"), LAYERS, ids=[layer for layer, _ in LAYERS])
def test_layer_has_the_names_values_and_gradients_of_mxnet(reference, layer, shape, hybridize):
    source = f"""
        layer = nn.{layer}
        params = layer.collect_params()
        declared = [(name, p.shape, p.grad_req) for name, p in params.items()]
        layer.initialize()
        layer.hybridize({hybridize})
        x = uniform(*{shape})
        if isinstance(layer, nn.Embedding):
            x = nd.floor(nd.abs(x) * 5)
        layer(x)
        randomize(layer)
        if isinstance(layer, nn.BatchNorm) and layer.gamma.grad_req == "null":
            layer.gamma.set_data(nd.ones(layer.gamma.shape))  # MXNet overwrites a fixed gamma.
        predicted = layer(x).asnumpy()
        x.attach_grad("null" if isinstance(layer, nn.Embedding) else "write")
        with autograd.record():
            y = layer(x)
        y.backward(uniform(*y.shape))
        result = {{
            "declared": declared,
            "nodes": layer(mx.sym.var("x")).list_outputs(),
            "outputs": [predicted, y.asnumpy()],
            "input gradient": None if isinstance(layer, nn.Embedding) else x.grad.asnumpy(),
            "gradients": [p.grad().asnumpy() for p in params.values() if p.grad_req != "null"],
            "values": [p.data().asnumpy() for p in params.values()],
        }}
    """
    assert_agrees(reference, source, tolerance=1e-4)


def test_signatures_are_those_of_mxnet(reference):
    modules = {"nn": nn, "loss": gluon.loss, "utils": gluon.utils}
    names = [f"{key}.{name}" for key, module in modules.items() for name in module.__all__]
    for klass in ("Parameter", "ParameterDict", "Trainer", "Block", "HybridBlock", "SymbolBlock"):
        members = inspect.getmembers(getattr(gluon, klass), inspect.isfunction)
        names += [klass, *(f"{klass}.{name}" for name, _ in members if name[0] != "_")]
    names.remove("Block.forward")  # Only ever overridden.
    our_own = ("freeze_batch_norm", "Block.load_dict", "recompute", "recompute_automatically")
    names = [name for name in names if not name.endswith(our_own)]
    source = """
        import inspect, operator
        def describe(p):
            is_plain = isinstance(p.default, (int, float, str, tuple, type(None)))
            return p.name, p.default if is_plain else type(p.default).__name__
        def signature(name):
            parameters = inspect.signature(operator.attrgetter(name)(gluon)).parameters.values()
            kept = (p for p in parameters if p.kind != p.VAR_KEYWORD)
            return [describe(p) for p in kept if p.name != "params_format"]  # Our own.
        result = {name: signature(name) for name in names}
    """
    assert_agrees(reference, source, names=names)


def test_a_network_prints_as_in_mxnet(reference):
    source = """
        net = nn.Sequential()
        inner = nn.HybridSequential()
        inner.add(nn.Conv2D(2, 3, padding=1, activation="relu"), nn.BatchNorm(), nn.MaxPool2D())
        net.add(inner, nn.LayerNorm(), nn.Dropout(0.5), nn.Lambda("tanh"), nn.Dense(3))
        result = [repr(net), repr(net.collect_params())]
        net.initialize()
        net(nd.ones((1, 1, 4, 4)))
        result += [repr(net), repr(net[1:3]), len(net), net[-1].name]
    """
    assert_agrees(reference, source)


def test_selu_has_the_values_of_mxnet_and_the_true_gradient(reference):
    assert_agrees(reference, "result = nn.SELU()(uniform(9)).asnumpy()")
    # MXNet's own gradient is off by several percent for negative inputs.
    layer, x = nn.SELU(), nd.array([-2, -0.5, 1], dtype="float64")
    x.attach_grad()
    with autograd.record():
        y = layer(x)
    y.backward()
    slope = (layer(x + 1e-5) - layer(x - 1e-5)) / 2e-5
    np.testing.assert_allclose(x.grad.asnumpy(), slope.asnumpy(), rtol=1e-6)


def test_dropout_acts_only_in_training():
    layer, x = nn.Dropout(0.5, axes=(1,)), nd.ones((200, 3))
    assert (layer(x).asnumpy() == 1).all()
    with autograd.record():
        y = layer(x).asnumpy()
    assert set(y.ravel()) == {0, 2}
    assert (y == y[:, :1]).all()


def test_a_network_can_be_cast_to_float16():
    net = nn.HybridSequential()
    net.add(nn.Embedding(5, 4), nn.Conv1D(2, 3), nn.BatchNorm(), nn.Dense(2))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    x = nd.array([[0, 4, 2]])
    expected = net(x).asnumpy()
    net.cast("float16")
    assert net[2].gamma.data().dtype == np.float32
    assert net(x).dtype == np.float16
    np.testing.assert_allclose(net(x).asnumpy(), expected, atol=5e-3)


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda: nn.Conv2D(1, (1, 2, 3)), AssertionError, r"kernel_size .* \(1, 2, 3\)"),
        (lambda: nn.Conv2D(4, 1, groups=3), ValueError, "groups=3 must divide channels=4"),
        (lambda: nn.MaxPool1D(layout="NCHW"), AssertionError, "NCW or NWC"),
        (lambda: nn.LeakyReLU(-1), AssertionError, "negative"),
        (lambda: nn.HybridLambda("no_such"), AssertionError, "no_such"),
        (lambda: nn.Lambda(3), ValueError, "got 3"),
        (lambda: nn.HybridSequential().add(nn.Sequential()), ValueError, "HybridSequential"),
        (lambda: nn.Sequential().add([nn.Flatten()]), TypeError, "must be a Block"),
    ],
)
def test_bad_arguments_are_named(make, kind, message):
    with pytest.raises(kind, match=message):
        make()
