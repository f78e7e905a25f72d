"""Building symbols: names, structure, attributes and scopes."""

import copy
import pickle
import threading

import numpy as np
import pytest

import mxnet as mx
from mxnet import sym

PRELUDE = """
sym = mx.sym
def within(scope, make):
    with scope:
        return make()
with mx.name.NameManager():
    a, b, c = sym.var("a"), sym.var("b"), sym.var("c")
    fc = sym.FullyConnected(a, num_hidden=3, name="fc")
    bn = sym.BatchNorm(fc, name="bn")
    made = eval(expression)
    made = sym.Group(made) if isinstance(made, list) else made
result = {
    "json": made.tojson(),
    "name": made.name,
    "repr": repr(made),
    "inputs": made.list_inputs(),
    "arguments": made.list_arguments(),
    "states": made.list_auxiliary_states(),
    "outputs": made.list_outputs(),
    "internals": made.get_internals().list_outputs(),
    "attrs": made.list_attr(),
    "all attrs": made.attr_dict(),
}
"""

EXPRESSIONS = [
    "a",
    "bn",
    "fc.get_children()",
    "bn.get_internals()['fc_output']",
    "sym.Group([fc, fc, a + b]).get_children()",
    "sym.Group([a, b, c])[1:]",
    "[a + b, a - b, a * b, a / b, a % b, a ** b, -a, abs(a)]",
    "[a + 1, 1.5 + a, a - 1, 1 - a, a * 2, 2 * a, a / 2, 2 / a, a % 2, 2 % a, a ** 2, 2 ** a]",
    "[a == b, a != b, a > b, a >= b, a < b, a <= b, a == 1, a != 1, a > 1, a >= 1, a < 1, a <= 1]",
    "[a + np.float32(2), a * 1e-5]",
    "[sym.maximum(a, b), sym.maximum(1, a), sym.minimum(a, b), sym.minimum(a, 1)]",
    "[sym.pow(a, b), sym.power(a, 2), sym.power(2, a), sym.hypot(a, b), sym.hypot(a, 2)]",
    "[sym.zeros((1, 2)), sym.ones(3, dtype='int32', name='o'), sym.full((2,), 3), sym.eye(2)]",
    "[sym.arange(3), sym.arange(1, 5, 2, repeat=2, dtype=np.int32), sym.linspace(0, 1, 3)]",
    "[a.reshape((1, 2)), sym.Reshape(a, shape=[1, 2]), a.flatten(), a.expand_dims(0)]",
    "[a.astype('float16'), a.astype(np.int32), a.squeeze(), a.squeeze(1), a.swapaxes(0, 1)]",
    "[a.sum(axis=1), a.sum(axis=None), a.clip(0, 1), a.transpose((1, 0)), a.softmax()]",
    "[sym.identity(a), sym.stop_gradient(a), sym.op.relu(a), sym._internal._plus(a, b)]",
    "[sym.concat(a, b, dim=0), sym.add_n(a, b), sym.ElementWiseSum(a, b), sym.stack(a, b)]",
    "[sym.concat(num_args=2), sym.concat(arg0=a, arg1=b), sym.concat(a, num_args=2)]",
    "sym.concat(*[sym.var(f'v{i}') for i in range(11)])",
    "sym.split(a, 2)",
    "sym.split(a, 1)",
    "sym.split(a, 3)[1]",
    "sym.split_v2(a, 1)",
    "[sym.split_v2(a, 2), sym.split_v2(a, (1, 2), axis=1)]",
    "[sym.Dropout(a), sym.topk(a), sym.topk(a, ret_typ='value'), sym.topk(a, ret_typ='both')]",
    "sym.BatchNorm(a, output_mean_var=True)",
    "sym.BatchNorm(a, b, c, sym.var('m', init='uniform'), sym.var('v'))",
    "sym.BatchNorm(bn, moving_mean=bn.get_children()[3])",
    "sym.LeakyReLU(a, act_type='prelu')",
    "sym.SoftmaxOutput(fc, name='softmax')",
    "sym.Convolution(a, kernel=(3, 3), num_filter=4, no_bias=True)",
    "sym.Pooling(a, kernel=(2, 2), pool_type='avg')",
    "sym.elemwise_add(rhs=a)",
    "sym.FullyConnected(a, None, b, 3)",
    "sym.FullyConnected(data=a, weight=b, bias=None, num_hidden=3, no_bias=True, name='')",
    "sym.FullyConnected(a, num_hidden=3, attr={'__x__': '1'}, lr_mult=2)",
    "sym.var('v', {'lr_mult': '1', 'x': 'y'}, (1, 2), 2, 3, 'float16', mx.init.Zero(), __k__=3)",
    r"""sym.var('quo"te\\', attr={'text': 'a\tb\r\nc é'})""",
    "within(mx.AttrScope(ctx_group='g', __k__='v'), lambda: sym.BatchNorm(sym.var('q') + 1))",
    "within(mx.name.Prefix('net_'), lambda: sym.relu(sym.BatchNorm(sym.var('q'), name='n')))",
    "sym.relu(fc)(fc_weight=b * 2, name='top')",
    "sym.Group([a, fc])(a=b)",
]


@pytest.fixture(autouse=True)
def _fresh_names():
    with mx.name.NameManager():
        yield


@pytest.fixture
def net():
    hidden = sym.FullyConnected(sym.var("data"), num_hidden=3, name="fc")
    return sym.BatchNorm(hidden, name="bn")


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_builds_the_graph_that_mxnet_does(reference, expression):
    scope = {"mx": mx, "np": np, "expression": expression}
    exec(PRELUDE, scope)
    assert scope["result"] == reference(PRELUDE, expression=expression)


def test_a_control_character_is_saved_as_in_mxnet_and_escaped_by_tojson(reference, tmp_path):
    theirs = reference("result = mx.sym.var('x', attr={'text': text}).tojson()", text="a\x01")
    ours = mx.sym.var("x", attr={"text": "a\x01"})
    ours.save(tmp_path / "symbol.json")
    assert (tmp_path / "symbol.json").read_text() == theirs
    assert ours.tojson() == theirs.replace("\x01", "\\u0001") != theirs


def test_missing_inputs_become_variables(net):
    assert net.list_arguments() == ["data", "fc_weight", "fc_bias", "bn_gamma", "bn_beta"]
    assert net.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert net.list_outputs() == ["bn_output"]
    assert net.attr_dict()["bn_moving_var"] == {"__init__": '["one", {}]'}


def test_outputs_are_picked_by_position_name_or_slice():
    group = sym.Group([sym.var(name) for name in "abc"])
    assert [output.name for output in group] == ["a", "b", "c"]
    assert (group[-1].name, group["b"].name, group[np.int64(0)].name) == ("c", "b", "a")
    assert group[:-1].list_outputs() == ["a", "b"]
    assert group[0].get_children() is None


def test_composition_leaves_the_original_alone(net):
    before = net.tojson()
    composed = net(data=sym.var("image") * 2, name="top")
    assert composed.list_arguments()[0] == "image"
    assert composed.list_outputs() == ["top_output"]
    assert net.tojson() == before


def test_a_symbol_composes_with_itself():
    double = sym.var("x") * 2
    assert double(x=double).eval(x=mx.nd.ones(1))[0].asscalar() == 4


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))]
)
def test_copies_share_no_nodes(net, duplicate):
    twin = duplicate(net)
    assert twin.tojson() == net.tojson()
    twin.get_internals()["data"]._set_attr(lr_mult="0")
    assert twin.attr_dict()["data"] == {"lr_mult": "0", "__lr_mult__": "0"}
    assert "data" not in net.attr_dict()


def test_pickles_cross_to_mxnet_and_back(reference, net):
    source = "import pickle; result = pickle.dumps(pickle.loads(pickled))"
    assert pickle.loads(reference(source, pickled=pickle.dumps(net))).tojson() == net.tojson()


def test_setting_a_parameter_takes_effect_or_changes_nothing():
    layer = sym.FullyConnected(sym.var("x"), num_hidden=3)
    layer._set_attr(num_hidden="5")
    assert layer.infer_shape(x=(1, 2))[1] == [(1, 5)]
    for change in ({"no_bias": "True"}, {"num_hidden": "many"}):
        with pytest.raises(mx.MXNetError):
            layer._set_attr(name="renamed", **change)
    assert (layer.name, layer.list_attr()) == ("fullyconnected0", {"num_hidden": "5"})


def test_inner_attribute_scopes_win_and_leave_no_trace():
    inner = mx.AttrScope(colour="blue")
    with mx.AttrScope(colour="red", size="1"), inner:
        nested = sym.var("a", attr={"own": "yes"})
    with inner:
        alone = sym.var("b")
    assert nested.list_attr() == {"colour": "blue", "size": "1", "own": "yes"}
    assert alone.list_attr() == {"colour": "blue"}
    assert sym.var("c").list_attr() == {}


def test_scopes_belong_to_their_thread():
    made = []
    with mx.name.Prefix("main_"), mx.AttrScope(lr_mult="2"):
        thread = threading.Thread(target=lambda: made.append(sym.relu(sym.var("x"))))
        thread.start()
        thread.join()
        made.append(sym.relu(sym.var("x")))
    assert [(s.name, s.attr("lr_mult")) for s in made] == [("relu0", None), ("main_relu0", "2")]


def test_numbers_alone_give_numbers():
    assert (sym.maximum(1, 2), sym.minimum(1, 2), sym.pow(2, 3), sym.hypot(3, 4)) == (2, 1, 8, 5)


def test_a_numpy_scalar_on_the_left_gives_a_symbol():
    assert (np.float32(5) - sym.var("x")).eval(x=mx.nd.ones(1))[0].asscalar() == 4


def test_a_long_chain_overflows_no_stack():
    def work():
        chain = sym.var("x")
        for _ in range(100_000):
            chain = chain + 1
        loaded = sym.load_json(copy.copy(chain).tojson()) + sym.var("y")
        results.extend([len(loaded.get_internals()), loaded.infer_shape(y=(2,))[0]])

    results = []
    usual = threading.stack_size(512 * 1024)
    try:
        thread = threading.Thread(target=work)
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert results == [100_003, [(2,), (2,)]]


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("sym.FullyConnected(a)", mx.MXNetError, "FullyConnected: num_hidden is required"),
        ("sym.FullyConnected(a, num_hidden=1, foo=1)", mx.MXNetError, "no parameter 'foo'"),
        ("sym.relu(foo=a)", mx.MXNetError, "relu: there is no input 'foo'"),
        ("sym.FullyConnected(a, b, b, 1, True)", mx.MXNetError, "no input 'bias'"),
        ("sym.relu(sym.Group([a, b]))", mx.MXNetError, "data has 2 outputs"),
        ("sym.relu(mx.nd.ones(1))", TypeError, "data must be a Symbol; got NDArray"),
        ("sym.relu(a, data=b)", TypeError, "data is given twice"),
        ("sym.relu(a, out=b)", TypeError, "takes no out"),
        ("sym.concat([a, b])", TypeError, "must be a Symbol; got list"),
        ("sym.concat(a, b, num_args=1)", mx.MXNetError, "got 2 inputs; expected 1"),
        ("sym.concat(a, arg0=b)", mx.MXNetError, "'arg0' is given twice"),
        ("sym.BatchNorm(a, moving_mean=b * 2)", mx.MXNetError, "must be a variable"),
        ("sym.BatchNorm(a, moving_mean=b)(b=a * 2)", mx.MXNetError, "must be a variable"),
        ("sym.relu(a)(z=b)", mx.MXNetError, "no variable 'z'"),
        ("sym.relu(a)(b)", mx.MXNetError, "name the variables"),
        ("sym.relu(a, name=3)", TypeError, "name must be a string"),
        ("sym.var(3)", TypeError, "must be a string"),
        ("sym.var('v', k=3)", ValueError, "__k__"),
        ("sym.var('v', attr={'k': 3})", ValueError, "must be strings"),
        ("mx.AttrScope(k=3)", ValueError, "must be strings"),
        ("sym.Group([])", TypeError, "one or more symbols"),
        ("sym.Group([a, b])._set_attr(k='v')", mx.MXNetError, "group"),
        ("sym.Group([a, a])['a']", ValueError, "2 outputs are named 'a'"),
        ("a['z']", ValueError, "no outputs are named 'z'"),
        ("a[1]", IndexError, "no output 1"),
        ("a[:, 0]", TypeError, "integer, name or slice"),
        ("a + 'x'", TypeError, "with a str"),
        ("sym.maximum(a, 'x')", TypeError, "symbols or numbers"),
        ("a += 1", mx.base.NotImplementedForSymbol, r"\+= works on an NDArray"),
        ("bool(a)", mx.base.NotImplementedForSymbol, "bool works on an NDArray"),
        ("a.asnumpy()", mx.base.NotImplementedForSymbol, "asnumpy works on an NDArray"),
    ],
)
def test_mistakes_are_named(statement, error, message):
    with pytest.raises(error, match=message):
        exec(statement, {"mx": mx, "sym": sym, "a": sym.var("a"), "b": sym.var("b")})
