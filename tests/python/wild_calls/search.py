"""Runs drawn calls in a child process, which is replaced whenever a call ends it."""

import collections
import dataclasses
import mmap
import os
import pickle
import re
import resource
import signal
import struct
import tempfile
import traceback
import warnings
from pathlib import Path

import mxnet as mx
from wild_calls.call import WAYS
from wild_calls.drawing import draw, rows_by_operator
from wild_calls.judging import fault_in, fault_in_report

# A call that wants more memory than this gets an error, and does not slowly fill the machine.
MEMORY_BYTES = 1 << 30
# Calls take about a millisecond. One that computes or sleeps for this long is taken to hang.
CPU_SECONDS = 20
WALL_SECONDS = 600
_PLACE = struct.Struct("qq")  # The number of the running call, and its way.


@dataclasses.dataclass
class Findings:
    # For each operator and kind of fault, the first report, which ends with the call's source.
    faults: dict[tuple[str, str], str] = dataclasses.field(default_factory=dict)
    # How many calls gave a result, by operator and way.
    results: collections.Counter = dataclasses.field(default_factory=collections.Counter)

    def add_fault(self, call, way, report):
        kind = re.sub(r"0x\w+|-?\d+|\(.*?\)", "", report.partition("\n")[0])
        self.faults.setdefault((call.op, kind), f"{report}\n{call!r}.{way}()")


def call_count(name, rounds):
    """A round has more calls of an operator with more to get wrong."""
    op = mx._core.get_operator(name)
    return rounds * (1 + len(op.inputs) + len(op.fields))


def search(names, seed, rounds):
    """Calls the named operators. It forks, so give it a process of its own."""
    rows_by_operator()  # Once for all children.
    calls = [(name, seed, number) for name in names for number in range(call_count(name, rounds))]
    findings = Findings()
    place = mmap.mmap(-1, _PLACE.size)
    first = 0
    while first < len(calls):
        with tempfile.TemporaryFile() as notes, tempfile.TemporaryFile() as errors:
            _PLACE.pack_into(place, 0, first, 0)
            if (child := os.fork()) == 0:
                os.dup2(errors.fileno(), 2)
                _be_child(calls, first, place, notes)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            for number, way, fault in _unpickled(notes):
                if fault is None:
                    findings.results[calls[number][0], way] += 1
                else:
                    findings.add_fault(draw(*calls[number]), way, fault)
            if status == 0:
                break
            number, way = _PLACE.unpack(place)
            errors.seek(0)
            if fault := fault_in_report(status, errors.read().decode(errors="replace")):
                findings.add_fault(draw(*calls[number]), WAYS[way], fault)
            first = number + 1
    return findings


def _unpickled(file):
    end = file.seek(0, os.SEEK_END)
    file.seek(0)
    while file.tell() < end:
        yield pickle.load(file)


def _be_child(calls, first, place, notes):
    try:
        _confine()
        for number in range(first, len(calls)):
            _PLACE.pack_into(place, 0, number, 0)
            for way, fault in _outcomes(draw(*calls[number]), place, number):
                os.write(notes.fileno(), pickle.dumps((number, way, fault)))
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _confine():
    warnings.simplefilter("ignore")
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    resource.setrlimit(resource.RLIMIT_AS, (mapped + MEMORY_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _outcomes(call, place, number):
    """Yields each way that gives a result, with None, and each that has a fault, with that."""
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    signal.alarm(WALL_SECONDS)
    mx._core.seed_random(0, None)
    is_refused = False
    for index, way in enumerate(WAYS):
        if is_refused and way in ("into_out", "with_backward"):
            continue  # These begin with the same call.
        _PLACE.pack_into(place, 0, number, index)
        try:
            try:
                getattr(call, way)()
            finally:
                mx.nd.waitall()
        except Exception as error:
            is_refused |= way == "directly"
            if fault := fault_in(call, way, error):
                yield way, fault
        else:
            yield way, None
