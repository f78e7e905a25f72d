"""Checking that a block computes the same whether or not it is hybridized."""

from collections.abc import Callable, Sequence
from typing import Any

from .. import autograd
from ._comparing import assert_almost_equal

__all__ = ["check_gluon_hybridize_consistency"]


def _run(net: Any, data: Sequence[Any], with_gradients: bool) -> list[Any]:
    """The output, and then each input's gradient."""
    inputs = [array.copy() for array in data]
    if not with_gradients:
        return [net(*inputs).asnumpy()]
    for array in inputs:
        array.attach_grad()
    with autograd.record():
        output = net(*inputs)
    output.backward()
    return [output.asnumpy(), *(array.grad.asnumpy() for array in inputs)]


def check_gluon_hybridize_consistency(
    net_builder: Callable[[], Any],
    data_l: Sequence[Any],
    numpy_func: Callable[..., Any] | None = None,
    test_grad: bool = True,
    rtol: float = 1e-4,
    atol: float = 1e-4,
) -> None:
    """Asserts that hybridizing changes neither a block's output nor its inputs' gradients.

    `net_builder` makes the block, and `data_l` has its inputs. If there is a `numpy_func`, the
    output must also equal what that makes of them.
    """
    plain, hybrid = net_builder(), net_builder()
    plain.initialize()
    hybrid.initialize()
    wanted = _run(plain, data_l, test_grad)
    weights = plain._collect_params_with_prefix()
    for path, param in hybrid._collect_params_with_prefix().items():
        if not weights[path]._deferred_init:
            param.set_data(weights[path].data())
    hybrid.hybridize()
    for found, expected in zip(_run(hybrid, data_l, test_grad), wanted, strict=True):
        assert_almost_equal(found, expected, rtol=rtol, atol=atol)
    if numpy_func is not None:
        expected = numpy_func(*(array.asnumpy() for array in data_l))
        assert_almost_equal(wanted[0], expected, rtol=rtol, atol=atol)
