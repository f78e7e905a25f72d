"""Binding a symbol to arrays, and running it."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd, sym

CPU = mx.cpu()
a, b = sym.var("a"), sym.var("b")
product = sym.elemwise_mul(a, b, name="product")
dense = sym.FullyConnected(a, num_hidden=3, name="fc")


def values(array):
    return array.asnumpy().tolist()


def bind_product(grad_req="write"):
    """Gradient arrays start as 100, to show what is written and what is added."""
    args = [nd.array([1, 2]), nd.array([3, 4])]
    return product.bind(CPU, args, [nd.full(2, 100), nd.full(2, 100)], grad_req)


def test_the_arrays_stay_the_same_from_run_to_run():
    executor = bind_product()
    output = executor.outputs[0]
    assert output.shape == (2,)
    assert executor.forward()[0] is output is executor.output_dict["product_output"]
    assert values(output) == [3, 8]
    executor.arg_dict["a"][:] = 10
    executor.forward(b=np.array([5, 6]))
    assert values(output) == [50, 60]
    assert values(executor.arg_arrays[1]) == [5, 6]


@pytest.mark.parametrize(
    ("grad_req", "expected"),
    [
        ("write", [[3, 40], [1, 20]]),
        ("add", [[106, 180], [102, 140]]),
        ("null", [[100, 100], [100, 100]]),
        (["add", "write"], [[106, 180], [1, 20]]),
        ({"b": "write"}, [[100, 100], [1, 20]]),
    ],
)
@pytest.mark.parametrize("is_train", [True, False])
def test_grad_req(grad_req, expected, is_train):
    executor = bind_product(grad_req)
    executor.forward(is_train=is_train)
    for _ in range(2):
        executor.backward(nd.array([1, 10]))
    assert [values(grad) for grad in executor.grad_arrays] == expected


def test_only_arguments_with_a_gradient_array_get_one():
    args = {"a": nd.array([1, 2]), "b": nd.array([3, 4]), "unused": nd.ones(5)}
    executor = product.bind(CPU, args, {"b": nd.zeros(2)})
    executor.forward(is_train=True)
    executor.backward({"product_output": nd.array([2, 2])})
    assert executor.grad_dict["a"] is None
    assert values(executor.grad_dict["b"]) == [2, 4]
    assert product.bind(CPU, args).grad_arrays is None


def test_output_gradients_that_are_left_out_are_ones():
    executor = sym.Group([a * 2, a * 3]).simple_bind(CPU, a=(1,))
    executor.forward(is_train=True)
    executor.backward()
    assert values(executor.grad_dict["a"]) == [5]
    executor.backward([nd.array([10])])
    assert values(executor.grad_dict["a"]) == [23]


def test_outputs_may_be_inputs_repeats_or_constants():
    net = sym.Group([a, a * a, a, sym.ones((0,)) + sym.stop_gradient(b)])
    executor = net.bind(CPU, [nd.array([3]), nd.array([7])], [nd.full(1, 100), nd.full(1, 100)])
    assert [values(output) for output in executor.forward(True)] == [[3], [9], [3], [8]]
    executor.backward([nd.array([scale]) for scale in (1, 10, 100, 1000)])
    assert [values(grad) for grad in executor.grad_arrays] == [[161], [0]]
    executor.outputs[0][:] = 0
    assert values(executor.arg_dict["a"]) == [3]


def test_auxiliary_states_move_only_in_training():
    executor = sym.BatchNorm(a, momentum=0.5, name="bn").simple_bind(CPU, a=(2, 1))
    executor.forward(a=nd.array([[2], [6]]))
    assert [values(state) for state in executor.aux_arrays] == [[0], [0]]
    executor.forward(is_train=True)
    executor.backward()
    assert values(executor.aux_dict["bn_moving_mean"]) == [2]
    assert values(executor.aux_dict["bn_moving_var"]) == [2]


def test_running_records_nothing_on_the_tape():
    executor = bind_product()
    executor.arg_dict["a"].attach_grad()
    with mx.autograd.record():
        output = executor.forward(b=nd.ones(2))[0]
    with pytest.raises(mx.MXNetError):
        output.backward()


def test_later_changes_to_the_symbol_do_not_reach_an_executor():
    scaled = a * 2
    executor = scaled.bind(CPU, [nd.ones(2)])
    scaled._set_attr(scalar="5")
    assert values(executor.forward()[0]) == [2, 2]


def test_simple_bind_infers_dtypes_and_defaults_to_float32():
    net = sym.FullyConnected(sym.cast(a, "float64"), num_hidden=2, name="fc")
    executor = net.simple_bind(mx.cpu(1), {"fc_bias": "write"}, a=(1, 3), label=(1,))
    assert [array.dtype for array in executor.arg_arrays] == [np.float32, np.float64, np.float64]
    assert [grad is None for grad in executor.grad_arrays] == [True, True, False]
    assert executor.forward()[0].context == mx.cpu(1)
    assert product.simple_bind(CPU, type_dict={"b": "int32"}, a=(1,)).outputs[0].dtype == np.int32


def test_simple_bind_shares_parameters_states_and_buffers():
    net = sym.BatchNorm(dense)
    pool = {}
    sharing = {"shared_arg_names": ["fc_weight"], "shared_buffer": pool}
    first = net.simple_bind(CPU, **sharing, a=(4, 2))
    second = net.simple_bind(CPU, **sharing, shared_exec=first, a=(1, 2))
    assert second.arg_dict["fc_weight"] is first.arg_dict["fc_weight"]
    assert second.grad_dict["fc_weight"] is first.grad_dict["fc_weight"]
    assert second.aux_arrays[0] is first.aux_arrays[0]
    first.arg_dict["a"][:] = 7
    assert values(second.arg_dict["a"]) == [[7, 7]]
    net.simple_bind(CPU, **sharing, shared_exec=first, a=(9, 2))
    assert pool["a"].shape == (9, 2)
    with pytest.raises(mx.MXNetError, match="cannot share fc_weight"):
        net.simple_bind(CPU, **sharing, shared_exec=first, a=(4, 5))


def test_reshape_shares_memory_where_it_fits():
    executor = dense.simple_bind(CPU, a=(4, 2))
    smaller = executor.reshape(a=(1, 2))
    larger = executor.reshape(allow_up_sizing=True, a=(5, 2))
    executor.arg_dict["fc_weight"][:] = 1
    executor.arg_dict["a"][:] = 2
    assert values(smaller.forward(is_train=True)[0]) == [[4, 4, 4]]
    assert values(larger.forward(a=nd.ones((5, 2)))[0]) == [[2, 2, 2]] * 5
    smaller.backward(nd.ones((1, 3)))
    assert values(executor.grad_dict["fc_weight"]) == [[2, 2]] * 3
    assert executor.reshape(True, a=(4, 1)).arg_dict["fc_weight"].shape == (3, 1)


def test_copy_params_from_converts_dtypes_and_copies_all_or_nothing():
    executor = dense.simple_bind(CPU, a=(1, 2))
    bias = nd.array([1, 2, 3], dtype="float64")
    with pytest.raises(ValueError, match="no argument 'extra'"):
        executor.copy_params_from({"fc_bias": bias, "extra": bias})
    assert values(executor.forward()[0]) == [[0, 0, 0]]
    executor.copy_params_from({"fc_bias": bias, "extra": bias}, allow_extra_params=True)
    assert values(executor.forward()[0]) == [[1, 2, 3]]


def test_the_default_grad_req_does_not_hinder_a_graph_without_gradients():
    types = {"a": "int32"}
    executor = (a * 2).simple_bind(CPU, type_dict=types, a=(1,))
    assert values(executor.forward(a=np.array([4]))[0]) == [8]
    executor = sym.sgd_update(a, b, lr=1).simple_bind(CPU, a=(1,))
    assert values(executor.forward(b=nd.ones(1))[0]) == [-1]


def test_eval_takes_empty_arrays():
    assert (a + 1).eval(a=nd.zeros((0, 3)))[0].shape == (0, 3)


def ran(executor):
    executor.forward(is_train=True)
    return executor


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("product.bind('cpu', [two, two])", TypeError, "expected a Context"),
        ("product.bind(CPU, {'a': two})", ValueError, "args lacks b"),
        ("product.bind(CPU, [two])", ValueError, r"args has 1 arrays; expected 2 \(a, b\)"),
        ("product.bind(CPU, [two, np.ones(2)])", TypeError, "ndarray for b"),
        ("product.bind(CPU, [two, three])", mx.MXNetError, r"product: .*\(3,\).*\(2,\)"),
        ("product.bind(CPU, [two, two], [two, three])", mx.MXNetError, "gradient array of b"),
        ("product.bind(mx.cpu(1), [two, two])", mx.MXNetError, r"a is on cpu\(0\)"),
        ("bind_product('sum')", ValueError, "grad_req is 'sum'"),
        ("bind_product(['add'])", ValueError, "grad_req has 1 entries"),
        ("sym.BatchNorm(a).bind(CPU, [two] * 3)", ValueError, "aux_states has 0 arrays"),
        ("(a + sym.var('a')).eval(a=two)", mx.MXNetError, "two variables named 'a'"),
        ("sym.zeros((0, 2)).eval()", mx.MXNetError, "does not follow from the arguments"),
        ("product.simple_bind(CPU, z=(1,))", mx.MXNetError, "shape of a, b; .* no input named z"),
        ("a.simple_bind(CPU, stype_dict={'a': 'coo'}, a=(1, 1))", mx.MXNetError, "a is 'coo'"),
        (
            "sym.var('v', {'ctx_group': 'g'}).bind(CPU, [two], group2ctx={'g': mx.cpu(1)})",
            mx.MXNetError,
            "v is on cpu",
        ),
        ("bind_product().forward(a=three)", ValueError, r"a has shape \(3,\)"),
        ("bind_product().forward(z=two)", TypeError, "no argument 'z'"),
        ("bind_product().forward(a=[1, 2])", ValueError, "expected an array"),
        ("bind_product().backward(two)", mx.MXNetError, "needs a forward pass"),
        ("ran(bind_product()).backward([two, two])", mx.MXNetError, "2 gradients for 1 outputs"),
        ("ran(bind_product()).backward(three)", mx.MXNetError, r"\(3,\)"),
        ("ran(bind_product()).backward(two, is_train=False)", mx.MXNetError, "is_train=False"),
        ("bind_product().copy_params_from({'a': three})", mx.MXNetError, "a has shape"),
        ("bind_product().reshape(a=(1,))", mx.MXNetError, "shape of b .* partial_shaping"),
        ("bind_product().reshape(a=(3,), b=(3,))", mx.MXNetError, "allow_up_sizing"),
    ],
)
def test_mistakes_are_named(statement, error, message):
    with pytest.raises(error, match=message):
        exec(statement, {**globals(), "two": nd.ones(2), "three": nd.ones(3)})


BUILD = """
sym = mx.sym
with mx.name.NameManager():
    net = sym.Convolution(sym.var("data"), kernel=(3, 3), num_filter=8, pad=(1, 1), no_bias=True)
    net = sym.Activation(sym.BatchNorm(net, fix_gamma=False), act_type="relu")
    net = net + sym.Convolution(net, kernel=(3, 3), num_filter=8, pad=(1, 1), num_group=8)
    net = sym.Pooling(net, kernel=(2, 2), stride=(2, 2), pool_type="max")
    net = sym.SoftmaxOutput(sym.FullyConnected(net, num_hidden=5), name="softmax")
shapes, _, state_shapes = net.infer_shape(data=data.shape)
random = np.random.RandomState(1)
args = {
    name: mx.nd.array(random.normal(0, 0.3, shape))
    for name, shape in zip(net.list_arguments(), shapes)
    if name not in ("data", "softmax_label")
}
states = {
    name: mx.nd.array(random.uniform(0.5, 1, shape))
    for name, shape in zip(net.list_auxiliary_states(), state_shapes)
}
mx.model.save_checkpoint(prefix, 0, net, args, states)
"""

TRAIN = """
net, args, states = mx.model.load_checkpoint(prefix, 0)
executor = net.simple_bind(mx.cpu(), data=data.shape)
executor.copy_params_from(args, states)
for step in range(3):
    executor.forward(is_train=True, data=data, softmax_label=np.arange(len(data)))
    executor.backward()
    for name in args:
        executor.arg_dict[name][:] -= 0.01 * executor.grad_dict[name]
result = {"data gradient": executor.grad_dict["data"].asnumpy()}
result["prediction"] = executor.forward()[0].asnumpy()
for name, array in {**executor.arg_dict, **executor.aux_dict}.items():
    result[name] = array.asnumpy()
"""


@pytest.mark.parametrize("writer", ["mxweave", "mxnet"])
def test_a_checkpoint_from_either_side_trains_alike_on_both(reference, tmp_path, writer):
    def here(source, **given):
        scope = {"mx": mx, "np": np, **given}
        exec(source, scope)
        return scope.get("result")

    data = np.random.normal(size=(4, 3, 6, 6)).astype(np.float32)
    given = {"prefix": str(tmp_path / "net"), "data": data}
    (here if writer == "mxweave" else reference)(BUILD, **given)
    ours, theirs = here(TRAIN, **given), reference(TRAIN, **given)
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-4, atol=1e-5, err_msg=name)
