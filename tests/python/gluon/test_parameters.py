import pickle

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
from side_by_side import assert_agrees

TWO = [mx.cpu(0), mx.cpu(1)]


def ones(ctx=None, **kwargs):
    param = gluon.Parameter("w", shape=(2,), init="ones", **kwargs)
    param.initialize(ctx=ctx)
    return param


def backpropagate(param):
    with autograd.record():
        y = param.data() * 3
    y.backward()
    return param.grad().asnumpy().tolist()


def test_each_context_has_its_own_copy():
    param = ones(TWO)
    assert param.list_ctx() == [array.context for array in param.list_grad()] == TWO
    param.data(mx.cpu(1))[:] = 3
    assert param.data().asnumpy().tolist() == [1, 1]
    with mx.cpu(1):
        assert param.data().asnumpy().tolist() == [3, 3]
    with pytest.raises(RuntimeError, match=r"not on cpu\(2\)"):
        param.data(mx.cpu(2))
    param.reset_ctx(mx.cpu(2))
    assert param.data().context == mx.cpu(2)
    assert param.data().asnumpy().tolist() == [2, 2]


def test_grad_req_can_change_at_any_time():
    param = ones()
    assert [backpropagate(param) for _ in range(2)] == [[3, 3], [3, 3]]
    param.grad_req = "add"
    assert [backpropagate(param) for _ in range(2)] == [[3, 3], [6, 6]]
    param.zero_grad()
    assert backpropagate(param) == [3, 3]
    param.grad_req = "null"
    with pytest.raises(RuntimeError, match="'null'"):
        param.grad()
    with pytest.raises(AssertionError, match="'sum'"):
        param.grad_req = "sum"


def test_cast_keeps_values_and_gradients():
    param = ones(grad_req="add")
    backpropagate(param)
    param.cast("float64")
    assert param.data().dtype == param.grad().dtype == np.float64
    assert backpropagate(param) == [6, 6]


def test_values_wait_for_the_shape():
    layer = nn.Dense(2, use_bias=False)
    with pytest.raises(RuntimeError, match="not been initialized"):
        layer(nd.ones((1, 3)))
    layer.initialize()
    with pytest.raises(gluon.DeferredInitializationError, match=r"\(2, 0\)"):
        layer.weight.data()
    layer.weight.set_data(nd.full((2, 3), 2))
    assert layer(nd.ones((1, 3))).asnumpy().tolist() == [[6, 6]]
    with pytest.raises(AssertionError, match=r"\(2, 3\).*\(2, 4\)"):
        layer.weight.set_data(nd.ones((2, 4)))
    with pytest.raises(ValueError, match="incomplete shape"):
        gluon.Parameter("w", shape=(2, 0)).initialize()


def test_initializing_again_needs_force():
    param = ones()
    with pytest.warns(UserWarning, match="force_reinit"):
        param.initialize(mx.init.Zero())
    assert param.data().asnumpy().tolist() == [1, 1]
    param.initialize(mx.init.Zero(), force_reinit=True)
    assert param.data().asnumpy().tolist() == [0, 0]


def test_initializers_take_precedence_as_in_mxnet(reference):
    source = """
        params = gluon.ParameterDict("p_")
        for name in ("weight", "bias", "gamma", "other"):
            params.get(name, shape=2)
        params.get("own", shape=2, init="ones")
        params.get_constant("fixed", [4, 5])
        params.initialize(mx.init.Constant(3))
        params.setattr("grad_req", "add")
        result = {name: (p.data().asnumpy(), p.grad_req) for name, p in params.items()}
    """
    assert_agrees(reference, source)


def test_asking_again_completes_or_contradicts():
    params = gluon.ParameterDict("p_")
    first = params.get("w", shape=(2, 0))
    assert params.get("w", shape=(0, 3), dtype="float32") is first
    assert first.shape == (2, 3)
    with pytest.raises(AssertionError, match="dtype"):
        params.get("w", dtype="float16")
    with pytest.raises(AssertionError, match="two different parameters"):
        params.update({"p_w": gluon.Parameter("p_w")})
    assert params.get_constant("c", [1]) is params.get_constant("c", [1])
    with pytest.raises(AssertionError, match="another value"):
        params.get_constant("c", [2])
    with pytest.raises(KeyError, match="p_d"):
        params.get_constant("d")


def test_the_private_members_that_other_projects_use_are_those_of_mxnet(reference):
    source = """
        param = gluon.Parameter("weight", shape=(0,), allow_deferred_init=True)
        param.initialize("ones", [mx.cpu(2), mx.cpu(0)])
        result = [param._ctx_map, param._trainer, bool(param._deferred_init)]
        fill = param._init_impl
        param._init_impl = lambda data, ctx_list: fill(data * 3, ctx_list)
        param.shape = (1,)
        param._finish_deferred_init()
        result += [param._ctx_map, len(param._check_and_get(param._grad, list))]
        result.append(param._check_and_get(param._data, mx.cpu(0)).asnumpy())
    """
    assert_agrees(reference, source)


def test_a_constant_says_that_it_stays_one():
    constant = gluon.Constant("constant", [1])
    with pytest.warns(UserWarning, match="stays 'null'"):
        constant.grad_req = "write"
    assert constant.grad_req == "null"
    with pytest.raises(RuntimeError, match="is dense"):
        constant.row_sparse_data(nd.array([0]))


def test_a_hybridized_block_finds_arrays_that_were_replaced_or_moved():
    layer = mx.gluon.nn.Dense(1, in_units=1, use_bias=False)
    layer.initialize(mx.init.One(), [mx.cpu(0), mx.cpu(1)])
    layer.hybridize()

    def output_on(device):
        return layer(mx.nd.ones((1, 1), mx.cpu(device))).asscalar()

    layer.weight.data(mx.cpu(1))[:] = 2
    assert [output_on(device) for device in (0, 0, 1, 1, 0)] == [1, 1, 2, 2, 1]
    layer.weight._data[0] = mx.nd.full((1, 1), 3)  # As other projects do.
    assert output_on(0) == 3
    layer.weight._data = [mx.nd.full((1, 1), 4), layer.weight.data(mx.cpu(1))]
    assert output_on(0) == 4
    layer.weight.reset_ctx(mx.cpu(1))
    with pytest.raises(RuntimeError, match=r"not on cpu\(0\)"):
        output_on(0)


@pytest.mark.parametrize("contexts", [TWO, TWO[1:]], ids=str)
@pytest.mark.parametrize("hybridize", [False, True])
def test_an_unpickled_network_trains_on_its_own_contexts(contexts, hybridize):
    net = nn.Dense(1, in_units=2, use_bias=False)
    net.initialize("ones", contexts)
    net.hybridize(hybridize)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.25})
    net, trainer = pickle.loads(pickle.dumps((net, trainer)))
    with autograd.record():
        outputs = [net(nd.ones((1, 2), ctx)) for ctx in contexts]
    autograd.backward(outputs)
    trainer.step(len(contexts))
    for arrays in (outputs, net.weight.list_data(), net.weight.list_grad()):
        assert [array.context for array in arrays] == contexts
    for weight in net.weight.list_data():
        assert weight.asnumpy().tolist() == [[0.75, 0.75]]
