import itertools
import json
import time

import pytest

import mxnet as mx
from child import output_of
from mxnet import profiler


@pytest.fixture
def trace(tmp_path):
    """Runs the profiler. The result finishes the trace and returns it."""
    path = tmp_path / "trace.json"
    profiler.set_config(filename=path, aggregate_stats=True)
    profiler.dumps(reset=True)
    profiler.set_state("run")

    def finish():
        profiler.dump()
        return json.loads(path.read_text())

    finish.path = path
    yield finish
    if mx._core.profiler.has_unfinished_trace():
        profiler.dump()
    profiler.set_config()


def operators(trace):
    return [event["name"] for event in trace["traceEvents"] if event.get("cat") == "operator"]


def totals(**options):
    return json.loads(profiler.dumps(format="json", **options))


def test_the_trace_has_direct_and_planned_operators_in_order(trace):
    x = mx.nd._internal._ones((700, 700))
    mx.nd.CachedOp(mx.sym.var("x").exp().sum())(mx.nd.dot(x, x))
    found = trace()
    assert operators(found) == ["_ones", "dot", "exp", "sum"]
    spans = [event for event in found["traceEvents"] if event["ph"] == "X"]
    assert all(0 < a["dur"] <= b["ts"] - a["ts"] for a, b in itertools.pairwise(spans))
    assert totals()["Memory"]["Device Storage"]["Memory: cpu/0"]["Max"] >= 2 * 700 * 700 * 4 / 1e3


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"profile_symbolic": False}, ["_ones"]),
        ({"profile_imperative": False}, ["exp"]),
        ({"profile_imperative": False, "profile_all": True}, ["_ones", "exp"]),
    ],
)
def test_options_choose_the_operators(trace, options, expected):
    profiler.set_config(filename=trace.path, **options)
    mx.nd.CachedOp(mx.sym.var("x").exp())(mx.nd._internal._ones(3))
    assert operators(trace()) == expected
    assert profiler.dumps() == ""


def test_pauses_follow_the_order_of_the_program_and_not_of_the_queue(trace):
    x = mx.nd._internal._ones(2**20).sin()
    profiler.pause()
    x = x.cos()
    profiler.resume()
    x = x.tan()
    assert operators(trace()) == ["_ones", "sin", "tan"]
    x.exp()
    assert sorted(totals()["Time"]["operator"]) == ["_ones", "sin", "tan"]
    profiler.set_state("run")
    x.abs()
    assert operators(trace()) == ["abs"]


def test_a_programs_own_events(trace):
    domain = profiler.Domain('the "loop"')
    for span in domain.new_task("task"), domain.new_frame("frame"), profiler.Event("event"):
        span.start()
        time.sleep(0.002)
        span.stop()
    counter = domain.new_counter("counter", 5)
    counter += 2
    counter -= 4
    domain.new_marker("marker").mark("thread")

    events = trace()["traceEvents"][1:]
    assert [event["ph"] for event in events] == list("XXXCCCi")
    assert all(event["dur"] >= 2000 for event in events[:3])
    assert [event["args"]["counter"] for event in events[3:6]] == [5, 7, 3]
    assert events[6]["s"] == "t"
    times = totals()["Time"]
    assert set(times) == {'the "loop"', 'the "loop",frame', "event"}
    assert times['the "loop"']["counter"] == {"Count": 3, "Min": 3, "Max": 7, "Avg": 5}
    assert times["event"]["event"]["Total"] == pytest.approx(events[2]["dur"] / 1e3)


def test_the_table_sorts_and_resets(trace):
    mx.nd._internal._ones(2).exp().exp().exp().sin().sin()
    table = profiler.dumps(sort_by="count").partition("\noperator\n")[2].split("\n\n")[0]
    rows = [line.split()[:2] for line in table.splitlines()[3:]]
    assert rows == [["exp", "3"], ["sin", "2"], ["_ones", "1"]]
    ascending = totals(sort_by="count", ascending=True, reset=True)
    assert list(ascending["Time"]["operator"]) == ["_ones", "sin", "exp"]
    assert totals()["Time"] == {}


def test_memory_is_bounded(trace):
    log = mx._core.profiler
    for i in range(log.MAX_EVENTS + 3):
        log.record(log.Kind.COUNTER, "test", str(i), 0, i)
    events, dropped = log.trace()
    log.clear_trace()
    assert (len(events), dropped, events[0][2]) == (log.MAX_EVENTS, 3, "3")
    counts = [total[3] for total in log.totals(True)]
    assert (len(counts), sum(counts)) == (log.MAX_NAMES + 1, log.MAX_EVENTS + 3)


def test_the_trace_is_written_as_it_grows_and_at_exit(tmp_path):
    script = """
        import os, time
        path = os.environ["TRACE"]
        mx.profiler.set_config(filename=path, continuous_dump=True, dump_period=0.01)
        mx.profiler.set_state("run")
        while not os.path.exists(path):
            time.sleep(0.01)
        mx.profiler.set_config(filename=path)
        mx.nd._internal._ones(2)
    """
    output_of(script, TRACE=str(tmp_path / "trace.json"))
    assert operators(json.loads((tmp_path / "trace.json").read_text())) == ["_ones"]


def test_a_trace_that_cannot_be_written_is_kept(trace):
    mx.nd._internal._ones(2)
    profiler.set_config(filename=trace.path / "trace.json")
    with pytest.raises(FileNotFoundError, match=r"trace\.json/trace\.json"):
        profiler.dump()
    profiler.set_config(filename=trace.path)
    assert operators(trace()) == ["_ones"]


def test_a_fork_leaves_the_trace_to_its_parent(tmp_path):
    script = """
        import json, os, sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # Of forking beside threads.
        path = os.environ["TRACE"]
        mx.profiler.set_config(filename=path, continuous_dump=True, dump_period=1e-4)
        mx.profiler.set_state("run")
        for _ in range(5):
            mx.nd._internal._ones(2)
            if os.fork() == 0:
                mx.nd._internal._zeros(2)
                mx.profiler.set_config(filename=path + ".child")
                sys.exit()
            assert os.wait()[1] == 0
    """
    output_of(script, TRACE=str(tmp_path / "trace.json"))
    assert [path.name for path in tmp_path.iterdir()] == ["trace.json"]
    assert operators(json.loads((tmp_path / "trace.json").read_text())) == ["_ones"] * 5


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: profiler.set_config(file_name="x"), mx.MXNetError, "no option 'file_name'"),
        (lambda: profiler.set_config(dump_period=0), mx.MXNetError, "dump_period is 0"),
        (lambda: profiler.set_state("go"), KeyError, "'go'"),
        (lambda: profiler.pause("server"), mx.MXNetError, "'server'"),
        (lambda: profiler.dumps(sort_by="name"), AssertionError, "'name'"),
        (lambda: profiler.Event("late").stop(), mx.MXNetError, "'late' was stopped"),
        (lambda: profiler.Domain("d").new_marker("m").mark("all"), mx.MXNetError, "'all'"),
    ],
)
def test_bad_calls(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
