"""What each stage takes, by the allocator's own count."""

import time

import pytest
from zero_training import STAGES, backward, bytes_in_use, prepared, start_measuring

import mxnet as mx
from mxnet import distributed as dist
from mxnet import nd
from mxnet.gluon import nn
from ranks import call_on_ranks

# Halves and thirds of a layer are sizes that the pool does not round up.
INPUTS, UNITS, LAYERS = 128, 192, 32
COUNT = LAYERS * INPUTS * UNITS


def wait_for(file):
    while not file.exists():
        time.sleep(0.01)


def evaluate(net, rows):
    """The bytes added at the peak and in the end. The input is late, so gathers could run ahead."""
    slow = nd.full(1 << 20, 1.5)
    start = bytes_in_use()
    mx._core.take_pool_peak()
    for _ in range(4):
        nd.gamma(slow, out=slow)
    net(rows * slow[:1].astype(rows.dtype))
    left = bytes_in_use() - start
    return mx._core.take_pool_peak() - start, left


def measure(stage, hybridize, signal):
    """Bytes for each parameter: before an update, at a step's peak, and what evaluation adds."""
    start = start_measuring()
    net = nn.HybridSequential()
    for inputs, units in [(INPUTS, UNITS), (UNITS, INPUTS)] * (LAYERS // 2):
        net.add(nn.Dense(units, in_units=inputs, use_bias=False))
    net.initialize(mx.init.Constant(0.001))
    net.hybridize(hybridize)
    state = prepared(net, stage, dtype="float16", reduce_bucket_size=2 * INPUTS * UNITS)
    rows = nd.ones((2, INPUTS), dtype="float16")
    backward(state, net, rows)
    state.update()

    backward(state, net, rows, sync=False)
    held = bytes_in_use() - start
    assert state.bytes_held() == pytest.approx(held, rel=0.02)
    mx._core.take_pool_peak()
    # The others start late. So rank 0 must get through a step without waiting for them, and its
    # engine has every chance to run ahead.
    if dist.rank() > 0:
        wait_for(signal)
    backward(state, net, rows)
    state.scale_gradients(1 / state.gradient_norm().clip(1, 10))
    state.update()
    time.sleep(0.05)
    signal.touch()
    nd.waitall()
    peak = mx._core.take_pool_peak() - start
    return [size / COUNT for size in (held, peak, *evaluate(net, rows))]


@pytest.mark.parametrize(("ranks", "hybridize"), [(2, False), (3, True)])
def test_state_and_peak_fall_with_each_stage(tmp_path, ranks, hybridize):
    # Stage 3 needs no 16-bit shard of the weights, so it takes 2 / ranks less than the paper says.
    formulas = [16, 4 + 12 / ranks, 2 + 14 / ranks, 14 / ranks]
    results = [call_on_ranks(ranks, measure, s, hybridize, tmp_path / str(s)) for s in STAGES]
    for stage, formula in enumerate(formulas):
        for held, peak, rise_in_evaluation, left_by_evaluation in results[stage]:
            print(f"stage {stage}: {held:.2f} bytes per parameter, {peak:.2f} at the peak")
            assert held == pytest.approx(formula, rel=0.02)
            if stage >= 2:  # All the gradients, or all the weights, would be 2 more.
                assert peak < formula + 1.5
            if stage == 3:
                assert rise_in_evaluation < 1.5
                assert left_by_evaluation < 0.01
