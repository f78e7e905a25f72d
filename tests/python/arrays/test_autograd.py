"""The tape. Each operator's own gradient is tested from the operator table."""

import gc
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import MXNetError, autograd, nd


def variable(values, grad_req="write", **options):
    array = nd.array(values, **options)
    array.attach_grad(grad_req)
    return array


@pytest.mark.parametrize("grad_req, expected", [("write", [3, 5]), ("add", [6, 10])])
def test_gradients_overwrite_or_add(grad_req, expected):
    x = variable([1, 2], grad_req)
    for _ in range(2):
        with autograd.record():
            y = x * x + x
        y.backward()
    assert_array_equal(x.grad.asnumpy(), expected)


def test_several_heads_with_their_own_gradients():
    x, frozen = variable([1, 2]), variable([3, 4], "null")
    with autograd.record():
        heads = [x * frozen, x, nd.ones(2) * 2]
    autograd.backward(heads, [nd.array([10, 100]), None, None])
    assert_array_equal(x.grad.asnumpy(), [31, 401])
    assert_array_equal(frozen.grad.asnumpy(), [0, 0])


def test_a_blocked_variable_gets_zeros_and_an_unused_one_is_left_alone():
    blocked, unused = variable([1]), variable([1])
    blocked.grad[:] = unused.grad[:] = 5
    with autograd.record():
        y = nd.BlockGrad(blocked) * unused.detach()
        with autograd.pause():
            constant = unused * 2
        y = y + constant
    y.backward()
    assert (blocked.grad.asscalar(), blocked._fresh_grad) == (0, True)
    assert (unused.grad.asscalar(), unused._fresh_grad) == (5, False)


def test_a_gradient_returns_to_its_variables_context_and_dtype():
    x = variable([1, 2], ctx=mx.cpu(1), dtype="float16")
    with autograd.record():
        y = x.as_in_context(mx.cpu(0)).astype("float64") * 3
    (gradient,) = autograd.grad(y, x)
    assert (gradient.context, gradient.dtype) == (mx.cpu(1), np.float16)
    assert_array_equal(gradient.asnumpy(), [3, 3])


def test_grad_leaves_the_buffers_alone_and_gives_separate_arrays():
    x, y = variable([1]), variable([2])
    with autograd.record():
        total = x + y
        z = total * total
    grads = autograd.grad(z, [x, y, total])
    grads[0] += 1
    assert [grad.asscalar() for grad in grads] == [7, 6, 6]
    assert x.grad.asscalar() == 0


def test_fourth_derivative():
    x = variable([0.3, 1.2], dtype="float64")
    with autograd.record():
        y = nd.exp(2 * x) + nd.sin(x)
        for _ in range(3):
            (y,) = autograd.grad(y, x, create_graph=True)
    y.backward()
    assert_allclose(x.grad.asnumpy(), 16 * np.exp(2 * x.asnumpy()) + np.sin(x.asnumpy()))


def test_the_tape_is_freed_unless_retained():
    x = variable([3])
    with autograd.record():
        trunk = x * x
        first, second = trunk + 1, trunk * 2
    first.backward(retain_graph=True)
    second.backward()
    assert x.grad.asscalar() == 12
    for head in (first, second):
        with pytest.raises(MXNetError, match="retain_graph"):
            head.backward()


def test_a_result_from_a_freed_tape_is_a_constant():
    weight, state = variable([2]), nd.ones(1)
    for _ in range(3):
        with autograd.record():
            state = state * weight
        state.backward()
    assert weight.grad.asscalar() == 4


def test_all_outputs_of_a_composition_are_freed_together():
    def gradient(carry):
        weights, state = variable([0.5] * 12), nd.ones((1, 1, 1))
        for _ in range(2):
            with autograd.record():
                options = {"state_size": 1, "num_layers": 1, "mode": "gru", "state_outputs": True}
                output, state = nd.RNN(nd.ones((3, 1, 1)), weights, carry(state), **options)
            assert len(autograd.get_symbol(state)) == 1
            output.backward()
        return weights.grad.asnumpy()

    np.testing.assert_array_equal(gradient(lambda state: state), gradient(nd.NDArray.detach))


def test_outputs_with_no_part_in_common_are_freed_apart():
    x, y = variable([2]), variable([3])
    with autograd.record():
        first, second = nd.amp_multicast(x * x, y * y, num_outputs=2)
    first.backward()
    second.backward()
    assert (x.grad.asscalar(), y.grad.asscalar()) == (4, 6)


def test_the_tape_keeps_only_what_rules_read():
    x = variable(np.ones(250_000))
    nd.waitall()
    before, _ = mx._core.pool_usage()
    with autograd.record():
        y = x
        for _ in range(20):
            y = y * 2 + 1
    nd.waitall()
    assert mx._core.pool_usage()[0] - before < 2 * x.size * 4


def test_a_long_tape_needs_no_deep_stack():
    x = variable([1], dtype="float64")
    for differentiates in (True, False):
        with autograd.record():
            y = x
            for _ in range(200_000):
                y = y + x
        if differentiates:
            y.backward()
        del y
    assert x.grad.asscalar() == 200_001


def test_writing_in_place_while_recording():
    x, total = variable([3]), nd.array([5])
    with autograd.record():
        total *= x  # Its old value is a factor of the gradient.
        for array in (x, total):
            with pytest.raises(MXNetError, match="in place"):
                array += 1
            with pytest.raises(MXNetError, match="in place"):
                array[0] = 1
    total.backward()
    assert (total.asscalar(), x.grad.asscalar()) == (15, 5)


def test_what_cannot_be_differentiated_is_refused():
    x, other = variable([1, 2]), variable([1])
    with autograd.record():
        y = x * 2
    with pytest.raises(MXNetError, match=r"inside autograd\.record"):
        (x * 2).backward()
    with pytest.raises(MXNetError, match=r"has shape \(3,\); expected \(2,\)"):
        y.backward(nd.ones(3))
    with pytest.raises(MXNetError, match="attach_grad"):
        autograd.grad(y, nd.ones(2))
    with pytest.raises(MXNetError, match="do not depend on variable 1"):
        autograd.grad(y, [x, other])
    with pytest.raises(MXNetError, match="grad_req is 'sum'"):
        x.attach_grad("sum")
    with pytest.raises(MXNetError, match="gradient buffer"):
        autograd.mark_variables(x, nd.ones(3))


def test_scopes_nest_and_belong_to_their_thread():
    def mode():
        return autograd.is_recording(), autograd.is_training()

    seen = []
    with autograd.record():
        seen.append(mode())
        for scope in (autograd.pause(), autograd.pause(True), autograd.predict_mode()):
            with scope:
                seen.append(mode())
        thread = threading.Thread(target=lambda: seen.append(mode()))
        thread.start()
        thread.join()
    assert [*seen, mode()] == [(1, 1), (0, 0), (0, 1), (1, 0), (0, 0), (0, 0)]


def test_a_scope_nests_in_itself_and_restores_only_its_own_switches():
    scope = autograd.record(train_mode=1)
    with pytest.raises(ZeroDivisionError), scope:
        with scope:
            pass
        assert (autograd.is_recording(), autograd.is_training()) == (True, True)
        raise ZeroDivisionError
    assert (autograd.is_recording(), autograd.is_training()) == (False, False)
    with autograd.train_mode():
        autograd.set_recording(True)
    assert (autograd.set_recording(False), autograd.is_training()) == (True, False)


class ScaledAndExponential(autograd.Function):
    def forward(self, x, y):
        self.save_for_backward(nd.exp(y))
        return x * 2, self.saved_tensors[0]

    def backward(self, first, second):
        first *= 2
        return first, second * self.saved_tensors[0]


def test_a_function_gives_its_own_gradient():
    x, y = variable([1]), variable([1])
    head_grad = nd.array([3])
    with autograd.record():
        scaled, _ = ScaledAndExponential()(x, y)
    scaled.backward(head_grad)
    assert (x.grad.asscalar(), y.grad.asscalar(), head_grad.asscalar()) == (6, 0, 3)


def test_a_function_that_saves_its_output_does_not_leak():
    function = ScaledAndExponential()
    with autograd.record():
        outputs = function(variable([1]), variable([1]))
    function = weakref.ref(function)
    assert function() is not None
    del outputs
    gc.collect()
    assert function() is None


@pytest.mark.parametrize(
    "gradients, message", [([], "returned 0 gradients"), ([nd.ones(2)], r"returned .*\(2,\)")]
)
def test_a_functions_wrong_gradients_are_refused(gradients, message):
    class Wrong(autograd.Function):
        def forward(self, x):
            return x.copy()

        def backward(self, _):
            return gradients

    with autograd.record():
        y = Wrong()(variable([1]))
    with pytest.raises(MXNetError, match=message):
        y.backward()
    assert not autograd.is_training()


def test_the_tape_becomes_a_symbol():
    x, weight = mx.nd.array([1, -2]), mx.nd.array([3, 4])
    x.attach_grad()
    with mx.autograd.record():
        hidden = x * weight
        y = mx.nd.relu(hidden + 1) + mx.nd.BlockGrad(hidden)
    symbol = mx.autograd.get_symbol(y)
    assert symbol.list_arguments() == ["var0", "null1"]
    assert symbol.eval(var0=x, null1=weight)[0].asnumpy().tolist() == [7, -8]
    y.backward()
    with pytest.raises(mx.MXNetError, match="retain_graph"):
        mx.autograd.get_symbol(y)
