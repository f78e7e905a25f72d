import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
from side_by_side import assert_agrees, assert_same, program, run_here

NETWORKS = """
    def chain(*layers):
        net = nn.HybridSequential()
        net.add(*layers)
        return net

    def normalized(channels, kernel, *after, **kwargs):
        conv = nn.Conv2D(channels, kernel, padding=kernel // 2, **kwargs)
        return chain(conv, nn.BatchNorm(), *after)

    class Residual(gluon.HybridBlock):
        def __init__(self, body, shortcut):
            super().__init__()
            self.body, self.shortcut = body, shortcut
        def hybrid_forward(self, F, x):
            return self.body(x) + self.shortcut(x)

    def relu():
        return nn.Activation("relu")

    def relu6():
        return nn.HybridLambda(lambda F, x: F.clip(x, 0, 6))

    def convnet():
        blocks = [normalized(channels, 3, relu(), nn.MaxPool2D(2)) for channels in (32, 64)]
        return chain(*blocks, nn.Dense(128, "relu"), nn.Dropout(0.5), nn.Dense(10))

    def resnet_block():
        body = chain(normalized(8, 3, relu(), strides=2, use_bias=False), normalized(8, 3))
        return chain(Residual(body, normalized(8, 1, strides=2)), relu(), nn.GlobalAvgPool2D())

    def mobilenet_block():
        depthwise = normalized(24, 3, relu6(), groups=24, use_bias=False)
        body = chain(normalized(24, 1, relu6()), depthwise, normalized(4, 1))
        return chain(Residual(body, nn.Dropout(0)), nn.GlobalAvgPool2D(), nn.Flatten())
"""
INPUT_SHAPES = {
    "convnet": (2, 1, 28, 28),
    "resnet_block": (2, 4, 9, 9),
    "mobilenet_block": (2, 4, 9, 9),
}
SAVE = """
    net = globals()[name]()
    net.initialize(mx.init.Xavier())
    net.hybridize()
    with autograd.record():  # Moves the running statistics, which MXNet does in the backward pass.
        y = net(nd.array(x))
    y.backward()
    net.export(path, epoch=7)
    net.save_parameters(path + ".params")
    result = net(nd.array(x)).asnumpy()
"""
LOAD = """
    imported = gluon.SymbolBlock.imports(path + "-symbol.json", "data", path + "-0007.params")
    rebuilt = globals()[name]()
    rebuilt.load_parameters(path + ".params")
    result = [net(nd.array(x)).asnumpy() for net in (imported, rebuilt)]
"""


@pytest.mark.parametrize("we_save", [True, False], ids=["to_mxnet", "from_mxnet"])
@pytest.mark.parametrize("name", INPUT_SHAPES)
def test_models_cross_between_us_and_mxnet(reference, tmp_path, name, we_save):
    def run_there(source, **values):
        return reference(program(source), **values)

    save, load = (run_here, run_there) if we_save else (run_there, run_here)
    x = np.random.randn(*INPUT_SHAPES[name]).astype(np.float32)
    values = {"name": name, "x": x, "path": str(tmp_path / name)}
    expected = save(NETWORKS + SAVE, **values)
    assert expected.std() > 0.01
    assert_same(load(NETWORKS + LOAD, **values), [expected, expected])


def test_a_published_resnet_gives_the_outputs_of_mxnet(reference, real_files):
    source = """
        net = gluon.SymbolBlock.imports(path + "-symbol.json", ["data"], path + "-0000.params")
        result = net(uniform(2, 3, 32, 32)).asnumpy(), list(net._collect_params_with_prefix())
    """
    path = str(real_files / "cifar-resnet20-v1" / "cifar_resnet20_v1")
    assert_agrees(reference, source, tolerance=1e-4, path=path)


def test_export_names_inputs_and_arrays_as_mxnet_does(reference, tmp_path):
    source = """
        class Three(gluon.HybridBlock):
            def __init__(self):
                super().__init__()
                self.norm = nn.BatchNorm()
            def hybrid_forward(self, F, a, absent, b):
                return self.norm(a), a + b
        net = Three()
        net.initialize()
        net.hybridize()
        net(nd.ones((1, 2)), None, nd.ones((1, 2)))
        net.export(path)
        graph = mx.sym.load(path + "-symbol.json")
        result = graph.list_inputs(), graph.list_outputs(), list(nd.load(path + "-0000.params"))
    """
    assert_agrees(reference, source, path=str(tmp_path / "three"))


def mlp(hidden=3, outputs=2, **kwargs):
    net = nn.HybridSequential(**kwargs)
    with net.name_scope():
        net.add(nn.Dense(hidden, in_units=4), nn.BatchNorm(), nn.Dense(outputs, in_units=hidden))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    net(nd.ones((1, 4)))
    return net


def values_of(net):
    return [param.data().asnumpy() for param in net.collect_params().values()]


@pytest.fixture
def imported(tmp_path):
    net = mlp()
    net.export(tmp_path / "m")
    files = tmp_path / "m-symbol.json", "data", tmp_path / "m-0000.params"
    return net, gluon.SymbolBlock.imports(*files)


@pytest.mark.parametrize("hybridize", [False, True])
def test_an_imported_model_trains_inside_another(imported, hybridize):
    class Twice(gluon.HybridBlock):
        def __init__(self, inner):
            super().__init__()
            self.inner = inner

        def hybrid_forward(self, F, x):
            return self.inner(x) * self.inner(F.square(x))

    x = nd.array(np.random.randn(5, 4))
    results = []
    for inner in imported:
        outer = Twice(inner)
        outer.hybridize(hybridize)
        with autograd.record(train_mode=False):
            y = outer(x)
        y.backward(train_mode=False)
        gluon.Trainer(outer.collect_params(), "sgd").step(1)
        results.append({name: p.data().asnumpy() for name, p in outer.collect_params().items()})
    assert_same(*(sorted(result.items()) for result in results))


def test_an_imported_model_can_be_cast(imported):
    net, block = imported
    x = nd.array(np.random.randn(5, 4))
    block.cast("float16")
    np.testing.assert_allclose(block(x.astype("float16")).asnumpy(), net(x).asnumpy(), atol=1e-2)


def test_a_symbol_block_exposes_inner_layers_and_shares_parameters():
    net, data = mlp(), mx.sym.var("data")
    inner = net(data).get_internals()[f"{net[0].name}_fwd_output"]
    features = gluon.SymbolBlock([inner, inner * 2], data, net.collect_params())
    x = nd.array(np.random.randn(5, 4))
    expected = net[0](x).asnumpy()
    assert_same([y.asnumpy() for y in features(x)], [expected, expected * 2])


def test_a_symbol_block_finds_its_shapes():
    data = mx.sym.var("data")
    block = gluon.SymbolBlock(mx.sym.FullyConnected(data, num_hidden=2, name="fc"), data)
    block.initialize(mx.init.One())
    assert block(nd.ones((1, 3))).asnumpy().tolist() == [[4, 4]]
    with pytest.raises(AssertionError, match="must be a variable"):
        gluon.SymbolBlock(data * 2, data + 1)


def test_files_with_full_or_stripped_names_load(tmp_path):
    net, path = mlp(prefix="a_"), tmp_path / "net.params"
    net.collect_params().save(path, strip_prefix="a_")
    other = mlp(prefix="b_")
    other.load_parameters(path)
    assert_same(values_of(other), values_of(net))
    with pytest.raises(ValueError, match="cannot strip 'b_'"):
        net.collect_params().save(path, strip_prefix="b_")


def test_a_lone_layer_and_shared_parameters_load(tmp_path):
    def tied():
        net = nn.Sequential()
        net.add(nn.Dense(2, in_units=2))
        net.add(nn.Dense(2, params=net[0].params))
        return net

    net, path = tied(), tmp_path / "net.params"
    net.initialize()
    net.save_parameters(path, deduplicate=True)
    assert len(nd.load(str(path))) == 2
    other, layer = tied(), nn.Dense(2)
    other.load_parameters(path)
    net[0].save_parameters(path)
    layer.load_parameters(path, ctx=mx.cpu(1))
    assert layer.weight.list_ctx() == [mx.cpu(1)]
    assert_same([values_of(other), values_of(layer)], [values_of(net)] * 2)


@pytest.mark.parametrize(
    ("change", "message", "remedy"),
    [
        ({"2.bias": None}, "lacks '2.bias'", {"allow_missing": True}),
        ({"3.bias": np.ones(2, np.float32)}, "has '3.bias'", {"ignore_extra": True}),
        ({"2.bias": np.ones(2)}, "saved as float64", {"cast_dtype": True}),
        ({"2.bias": np.ones(5, np.float32)}, r"\(2,\) but was saved as \(5,\)", None),
    ],
)
def test_a_file_that_does_not_fit_changes_nothing(tmp_path, change, message, remedy):
    source, net, path = mlp(), mlp(), str(tmp_path / "net.params")
    source.save_parameters(path)
    arrays = {name: array.asnumpy() for name, array in nd.load(path).items()} | change
    nd.save(path, {k: nd.array(v, dtype=v.dtype) for k, v in arrays.items() if v is not None})
    before = values_of(net)
    with pytest.raises(AssertionError, match=f"net.params.*{message}"):
        net.load_parameters(path)
    assert_same(values_of(net), before)
    if remedy:
        net.load_parameters(path, **remedy)
        assert_same(values_of(net)[:-1], values_of(source)[:-1])


def test_misuse_of_export_and_imports_is_named(tmp_path):
    with pytest.raises(RuntimeError, match="hybridize"):
        nn.Dense(1).export(tmp_path / "m")
    mlp().export(tmp_path / "m")
    with pytest.raises(AssertionError, match="no input 'image', only 'data'"):
        gluon.SymbolBlock.imports(tmp_path / "m-symbol.json", "image")
    nd.save(str(tmp_path / "list"), [nd.ones(1)])
    with pytest.raises(mx.MXNetError, match="list is not a parameter file"):
        mlp().load_parameters(tmp_path / "list")
