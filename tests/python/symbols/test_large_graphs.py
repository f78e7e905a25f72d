"""Graphs and tapes too large for recursion, or for work on every pair of their nodes.

benchmark/large_graphs.py measures many more shapes and uses.
"""

import subprocess
import sys
import textwrap
from pathlib import Path

from child import output_of

BENCHMARK = Path(__file__).parents[3] / "benchmark" / "large_graphs.py"


def run_on_small_stack(source):
    output_of(
        "import threading\n"
        "from concurrent.futures import ThreadPoolExecutor\n"
        "from mxnet import autograd, nd, sym\n"
        "N = 100_000\n"
        f"def main():\n{textwrap.indent(textwrap.dedent(source), '    ')}\n"
        "threading.stack_size(256 << 10)\n"
        "ThreadPoolExecutor(1).submit(main).result()\n"
    )


def test_a_ladder_of_diamonds_is_saved_loaded_trained_and_freed():
    run_on_small_stack("""
        y = sym.var("x")
        for _ in range(N // 4):
            y = (y + sym.relu(y)) * 0.5 + 1
        executor = sym.load_json(y.tojson()).simple_bind(mx.cpu(), x=(1,))
        assert executor.forward(is_train=True, x=nd.ones(1))[0].asscalar() == 1 + N // 4
        executor.backward()
        assert executor.grad_dict["x"].asscalar() == 1
    """)


def test_each_of_many_arguments_gets_its_dtype_and_its_gradient():
    run_on_small_stack("""
        count = N // 5
        parts = [sym.cast(sym.var(f"x{i}", shape=(1,)), "float64") for i in range(count)]
        executor = sym.concat(*parts, dim=0).simple_bind(mx.cpu())
        executor.forward(is_train=True)
        executor.backward(nd.arange(count, dtype="float64"))
        grads = nd.concat(*executor.grad_arrays, dim=0).asnumpy()
        np.testing.assert_array_equal(grads, np.arange(count, dtype="float32"), strict=True)
    """)


def test_an_array_is_split_into_many_parts():
    run_on_small_stack("""
        x = nd.arange(N)
        x.attach_grad()
        with autograd.record():
            y = nd.concat(*reversed(nd.split(x, N, axis=0)), dim=0)
        y.backward(x)
        np.testing.assert_array_equal(x.grad.asnumpy(), np.arange(N)[::-1])
        parts = mx.np.split(x.as_np_ndarray(), N)
        assert (len(parts), parts[-1].item()) == (N, N - 1)
        outputs = sym.split(sym.var("x"), N, axis=0).eval(x=x)
        assert (len(outputs), outputs[-1].asscalar()) == (N, N - 1)
    """)


def test_a_long_tape_is_differentiated_twice_made_a_symbol_and_dropped():
    run_on_small_stack("""
        x = nd.array([3])
        x.attach_grad()
        with autograd.record():
            y = x * x
            for _ in range(N):
                y = -y
            slope = autograd.grad(y, [x], create_graph=True)[0]
        assert len(autograd.get_symbol(y).get_internals()) == N + 2
        slope.backward(retain_graph=True)
        assert (slope.asscalar(), x.grad.asscalar()) == (6, 2)
    """)


def test_a_tape_of_functions_that_keep_their_inputs_is_dropped():
    run_on_small_stack("""
        import weakref

        class Keeper(autograd.Function):
            def forward(self, x):
                self.save_for_backward(x)
                return x + 1

        y = nd.zeros(1)
        y.attach_grad()
        first = Keeper()
        with autograd.record():
            y = first(y)
            for _ in range(N // 5):
                y = Keeper()(y)
        first = weakref.ref(first)
        assert y.asscalar() == 1 + N // 5 and first() is not None
        del y
        assert first() is None
    """)


def test_a_failure_reaches_the_end_of_a_long_chain():
    run_on_small_stack("""
        import pytest

        y = nd.take(nd.ones(2), nd.array([5]), mode="raise")
        for _ in range(N):
            y = y + 1
        with pytest.raises(mx.MXNetError, match="take"):
            y.asnumpy()
    """)


def test_the_benchmark_takes_graphs_through_every_use():
    command = [sys.executable, BENCHMARK, "--size", "120", "--shapes", "dense", "unrolled"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert any(line.startswith("unrolled: tape") for line in lines)
