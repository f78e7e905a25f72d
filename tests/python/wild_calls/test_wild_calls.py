"""Every operator gives a result or a clear error, whatever it is given.

MXWEAVE_WILD_ROUNDS makes the search longer, MXWEAVE_WILD_SEED picks other calls,
and MXWEAVE_WILD_OPERATORS is a pattern that picks operators. A fault that this finds becomes a row
of test_wild_findings.py.
"""

import multiprocessing
import os
import re
import signal
from concurrent.futures import ProcessPoolExecutor

import pytest

import mxnet as mx
from wild_calls.call import WAYS, Call, Operand, inf, nan  # noqa: F401
from wild_calls.drawing import draw
from wild_calls.search import call_count, search

ROUNDS = int(os.environ.get("MXWEAVE_WILD_ROUNDS", 3))
SEED = int(os.environ.get("MXWEAVE_WILD_SEED", 0))
PATTERN = os.environ.get("MXWEAVE_WILD_OPERATORS", "")
NAMES = [op.name for op in mx._core.list_operators() if re.search(PATTERN, op.name)]

# These need a subgraph, or code that a program registers.
NEED_MORE = re.compile(r"_sg_|_foreach$|_cond$|_while_loop$|Custom$")


def in_a_process(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


@pytest.fixture(scope="module")
def findings():
    return in_a_process(search, NAMES, SEED, ROUNDS)


def test_each_call_gives_a_result_or_a_clear_error(findings):
    reports = "\n\n".join(findings.faults.values())
    assert not reports, f"to repeat one, first `from wild_calls.call import *`\n\n{reports}"


@pytest.mark.parametrize("way", WAYS)
def test_a_fair_share_of_calls_gives_a_result(findings, way):
    counts = {name: findings.results[name, way] for name in NAMES if not NEED_MORE.match(name)}
    assert sum(counts.values()) >= 0.25 * sum(call_count(name, ROUNDS) for name in counts)
    never = [name for name, count in counts.items() if count == 0]
    # Updates have no gradient, and a few operators need what no row gives, such as a file.
    assert len(never) <= (0.12 if way == "with_backward" else 0.03) * len(counts), never


def search_of_faulty_operators():
    def misbehave(call):
        if call.op == "relu":
            os.abort()
        if call.op == "sin":
            signal.raise_signal(signal.SIGPROF)  # As the timer does.
        messages = {"cos": "cos: vector::reserve", "tan": "something is wrong"}
        raise mx.MXNetError(messages[call.op]) if call.op in messages else IndexError(call.op)

    Call.inferred = misbehave
    return search(["relu", "sin", "cos", "tan", "exp"], 0, 1).faults


def test_each_kind_of_fault_is_reported_with_its_call():
    faults = in_a_process(search_of_faulty_operators)
    assert {name: kind.partition(":")[0] for name, kind in faults} == {
        "relu": "SIGABRT",
        "sin": "hangs",
        "cos": "leaked",
        "tan": "not named",
        "exp": "raised IndexError",
    }
    for (name, _), report in faults.items():
        source = report.splitlines()[-1].removesuffix(".inferred()")
        assert repr(eval(source)) == repr(draw(name, 0, 0))
