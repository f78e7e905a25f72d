import copy
import gc
import pickle
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
from side_by_side import assert_agrees, assert_same

both_ways = pytest.mark.parametrize("hybridize", [False, True])


def small_net(hybridize=False, ctx=None):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(4, 3, activation="relu"), nn.BatchNorm(), nn.MaxPool2D(), nn.Dense(3))
    net.initialize(mx.init.Xavier(), ctx)
    net.hybridize(hybridize)
    return net


def images(count=2, ctx=None):
    return nd.array(np.random.rand(count, 2, 6, 6), ctx)


def test_automatic_names_are_those_of_mxnet(reference):
    source = """
        class Pair(gluon.Block):
            def __init__(self, **kwargs):
                super().__init__(**kwargs)
                self.outside = nn.Dense(1)
                with self.name_scope():
                    self.first, self.named = nn.Dense(1, "relu"), nn.Dense(1, prefix="named_")
                    self.bare = nn.HybridSequential(prefix="")
                    with self.bare.name_scope():
                        self.bare.add(nn.Dense(1), nn.Conv1D(1, 1), nn.Conv2D(1, 1))
                with self.name_scope():
                    self.last = nn.Dense(1)
                    self.tied = nn.Dense(1, params=self.last.params)
                    self.own = self.params.get("own", shape=(1,))

        outer = nn.Sequential()
        with outer.name_scope():
            outer.add(Pair(), Pair(prefix="x"), Pair(prefix=""))
        twin = Pair(params=outer[0].collect_params())
        result = [twin.first.weight is outer[0].first.weight, list(outer.collect_params(".*bias"))]
        for block in (outer, twin, Pair(), Pair(prefix="")):
            block.apply(lambda b: result.append((b.name, b.prefix, b.params.prefix)))
            result += [list(block.collect_params()), list(block._collect_params_with_prefix())]
    """
    assert_agrees(reference, source)


@both_ways
def test_nested_inputs_and_outputs_agree_with_mxnet(reference, hybridize):
    source = f"""
        class Nested(gluon.HybridBlock):
            def __init__(self):
                super().__init__()
                self.dense = nn.Dense(2)
                self.shift = self.params.get_constant("shift", [[1, 2]])
            def hybrid_forward(self, F, absent, pair, last, shift):
                halves = F.split(pair[1][0], num_outputs=2, axis=1)
                return [F.broadcast_add(self.dense(pair[0]), shift), [last]], halves
        block = Nested()
        block.initialize(mx.init.One())
        block.hybridize({hybridize})
        (a, (b,)), (c, d) = block(None, [uniform(3, 5), (uniform(1, 4),)], uniform(2))
        result = [array.asnumpy() for array in (a, b, c, d)]
    """
    assert_agrees(reference, source)


class Scale(gluon.HybridBlock):
    traces = 0

    def hybrid_forward(self, F, x, factor=None):
        self.traces += F is mx.sym
        return (x if factor is None else x * factor) + F.ones((1,))


def test_a_graph_is_traced_once_and_keeps_its_nesting():
    block = Scale()
    block.hybridize(static_alloc=True, static_shape=True)
    assert block(nd.ones(1)).asscalar() == block(nd.ones(1), None).asscalar() == 2
    assert block.traces == 1
    with pytest.raises(ValueError, match="nested as"):
        block(nd.ones(1), nd.ones(1))
    block.hybridize()
    assert block(nd.ones(1), nd.full(1, 3)).asscalar() == 4
    with pytest.raises(ValueError, match="got int"):
        block(nd.ones(1), 3)


@both_ways
def test_a_call_stays_on_the_context_of_its_input(hybridize):
    net, block = small_net(hybridize, [mx.cpu(0), mx.cpu(1)]), Scale()
    block.hybridize(hybridize)
    x = images(ctx=mx.cpu(1))
    assert net(x).context == block(nd.ones(1, mx.cpu(1))).context == mx.cpu(1)
    assert_same(net(x).asnumpy(), net(x.copyto(mx.cpu(0))).asnumpy())


def test_a_hybridized_block_follows_changes():
    net, x = small_net(hybridize=True), images()
    net(x)
    net[3].weight.set_data(nd.zeros(net[3].weight.shape))
    net[3].bias.initialize(mx.init.Constant(-2), force_reinit=True)
    assert (net(x).asnumpy() == -2).all()
    net.add(nn.HybridLambda("abs"))
    assert (net(x).asnumpy() == 2).all()
    net.cast("float64")
    assert net(x.astype("float64")).dtype == np.float64


@both_ways
def test_inputs_that_do_not_fit_leave_the_block_usable(hybridize):
    net = small_net(hybridize)
    with pytest.raises(mx.MXNetError, match=r"Convolution.*\(2, 3\)"):
        net(nd.ones((2, 3)))
    with pytest.raises(ValueError, match="got ndarray"):
        net(np.ones((1, 2, 6, 6)))
    assert net(images()).shape == (2, 3)


def test_infer_shape_completes_parameters_without_values():
    layer = nn.Dense(3)
    layer.infer_shape(nd.ones((2, 4, 5)))
    layer.initialize()
    assert layer.weight.data().shape == (3, 20)


@both_ways
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_trains_on_its_own(hybridize, duplicate):
    net, x = small_net(hybridize), images()
    before = net(x).asnumpy()
    twin = duplicate(net)
    assert_same(twin(x).asnumpy(), before)
    with autograd.record():
        y = twin(x)
    y.backward()
    gluon.Trainer(twin.collect_params(), "sgd").step(1)
    assert not np.allclose(twin(x).asnumpy(), before)
    assert_same(net(x).asnumpy(), before)


def test_hooks_see_each_call_until_detached():
    layer, seen = nn.Activation("relu"), []
    x = nd.array([-1])
    handle = layer.register_forward_pre_hook(lambda block, args: seen.append(args[0].asscalar()))
    with layer.register_forward_hook(lambda block, args, y: seen.append(y.asscalar())):
        layer(x)
    layer(x)
    handle.detach()
    layer(x)
    assert seen == [-1, 0, -1]


def test_summary_lists_shapes_and_counts(capsys):
    net = small_net()
    net.summary(images())
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"Conv2D-2 (2, 4, 4, 4) 76", "Dense-5 (2, 3) 51"} <= set(lines)
    assert {"Total params: 143", "Non-trainable params: 8"} <= set(lines)
    assert not net[0]._forward_hooks
    net.hybridize()
    with pytest.raises(AssertionError, match="hybridized"):
        net.summary(images())


def test_mistakes_in_a_definition_are_named():
    block = gluon.Block()
    block.layer, block.hidden = nn.Dense(1), [nn.Dense(1)]
    with pytest.warns(UserWarning, match="Block.hidden"):
        block.collect_params()
    with pytest.raises(TypeError, match="cannot be replaced"):
        block.layer = None
    with pytest.raises(NotImplementedError, match="TensorRT"):
        block.hybridize(backend="TensorRT")


def in_eight_threads(work):
    barrier = threading.Barrier(8)

    def start_together(index):
        barrier.wait()
        return work(index)

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(start_together, range(8)))


@both_ways
@pytest.mark.parametrize("attempt", range(3))
@pytest.mark.usefixtures("frequent_thread_switches")
def test_eight_threads_share_a_network_from_its_first_call(hybridize, attempt):
    net = small_net(hybridize)
    inputs = [images(1 + index % 3) for index in range(8)]
    outputs = in_eight_threads(lambda index: [net(inputs[index]).asnumpy() for _ in range(5)])
    for x, repeats in zip(inputs, outputs, strict=True):
        assert_same(repeats, [net(x).asnumpy()] * 5)


@both_ways
@pytest.mark.usefixtures("frequent_thread_switches")
def test_eight_threads_differentiate_one_network(hybridize):
    net = small_net(hybridize)
    net.collect_params().setattr("grad_req", "null")
    inputs = [images() for _ in range(8)]

    def gradient(index):
        x = inputs[index].copy()
        x.attach_grad()
        with autograd.record(train_mode=False):
            y = net(x)
        y.backward(train_mode=False)
        return x.grad.asnumpy()

    assert_same(in_eight_threads(gradient), [gradient(index) for index in range(8)])


@pytest.fixture
def frequent_thread_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("monitor_all", [False, True])
def test_an_operator_hook_hears_the_names_that_it_does_in_mxnet(reference, monitor_all):
    source = """
        body = nn.HybridSequential()
        body.add(nn.Dense(2), nn.BatchNorm())
        net = nn.Sequential()
        net.add(body, nn.Lambda("relu"), nn.Dense(1))
        net.initialize()
        net.hybridize()
        net(uniform(1, 3))
        result = []
        net.register_op_hook(lambda name, op, array: result.append((name, op)), monitor_all)
        net(uniform(1, 3)).wait_to_read()
    """
    assert_agrees(reference, source, monitor_all=monitor_all)


def test_an_operator_hook_sees_values_and_outlasts_the_graph():
    net, seen = small_net(), []
    net.register_op_hook(lambda name, op, array: seen.append(array.asnumpy()))
    for _ in range(2):
        net.hybridize()
        seen.clear()
        output = net(images()).asnumpy()
        assert len(seen) == 5
        assert_same(seen[-1], output)


def test_nested_arguments_are_freed_without_the_garbage_collector():
    block = nn.HybridLambda(lambda F, x, rest: [x + rest[0], [x * rest[0]]])
    block.hybridize()
    x = nd.ones(2)
    block(x, [x])
    gc.disable()
    try:
        outputs = block(x, [x])
        references = [weakref.ref(array) for array in (x, outputs[0], outputs[1][0])]
        del x, outputs
        assert [reference() for reference in references] == [None] * 3
    finally:
        gc.enable()


@pytest.mark.parametrize("hybridize", [False, True])
def test_a_symbol_block_keeps_its_shape_hints_inside_another_block(hybridize):
    data = mx.sym.var("data")
    graph = mx.sym.concat(data, mx.sym.var("w_weight", shape=(2, 4)), dim=0)
    net = nn.HybridSequential()
    net.add(gluon.SymbolBlock(graph, data))
    net.initialize("ones")
    net.hybridize(hybridize)
    assert net(nd.zeros((1, 4))).asnumpy().tolist() == [[0] * 4, [1] * 4, [1] * 4]
