"""Times operators and your own code, for a Chrome trace or a table of totals.

Operators are timed where they run, so those inside a hybridized block or an executor show too.
"""

import atexit
import os
import threading
import warnings
from typing import Any, Self

from .. import _core
from ..base import MXNetError
from . import _reports

_log = _core.profiler

# With their letters in the trace's format, which has no scope narrower than a thread.
_MARKER_SCOPES = {"global": "g", "process": "p", "thread": "t", "task": "t", "marker": "t"}


@atexit.register
def _finish_at_exit() -> None:
    if _log.has_unfinished_trace():
        dump()


def _option_text(key: str, value: Any) -> bytes:
    if key == "filename":
        return os.fsencode(value)
    return str(float(value) if key == "dump_period" else bool(value)).encode()


def _require_worker(profile_process: str) -> None:
    if profile_process != "worker":
        raise MXNetError(f"profile_process is {profile_process!r}; the only process is 'worker'")


def set_config(**kwargs: Any) -> None:
    """Chooses what to record. Options that are left out go back to their defaults.

    filename: where `dump` writes the trace; by default profile.json.
    profile_imperative, profile_symbolic: time operators called directly, and those in graphs.
    profile_memory: note the memory in use after each operator.
    profile_api: time calls of the C API, which Python makes only through `base._LIB`.
    profile_all: all four, whatever they say. Each is on by default.
    continuous_dump, dump_period: also write the trace every so many seconds; by default 30.
    aggregate_stats: have `dumps` report totals.
    """
    _require_worker(kwargs.pop("profile_process", "worker"))
    _log.configure({key: _option_text(key, value) for key, value in kwargs.items()})


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """Starts recording with 'run', and stops with 'stop'."""
    _require_worker(profile_process)
    if state not in ("run", "stop"):
        raise KeyError(f"the state is {state!r}; expected 'run' or 'stop'")
    _log.set_running(state == "run")


def pause(profile_process: str = "worker") -> None:
    """Records nothing until `resume`."""
    _require_worker(profile_process)
    _log.set_paused(True)


def resume(profile_process: str = "worker") -> None:
    """Goes on recording after `pause`."""
    _require_worker(profile_process)
    _log.set_paused(False)


def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Writes the trace so far, for chrome://tracing or Perfetto. It keeps the latest 2^19 events.

    With `finished`, recording stops, and the next run starts a new trace. A trace that is never
    finished is written when the process ends.
    """
    _require_worker(profile_process)
    _log.dump(bool(finished))


def dumps(
    reset: bool = False, format: str = "table", sort_by: str = "total", ascending: bool = False
) -> str:
    """The totals by name, as a 'table' or as 'json'. Empty unless `aggregate_stats` is set.

    `sort_by` is 'total', 'avg', 'min', 'max' or 'count'. With `reset`, the totals start again.
    """
    if format not in ("table", "json"):
        raise AssertionError(f"the format is {format!r}; expected 'table' or 'json'")
    if sort_by not in _reports.SORT_KEYS:
        raise AssertionError(f"sort_by is {sort_by!r}; expected {_reports.SORT_KEYS}")
    if not _log.reports_totals():
        return ""
    _core.drain()
    sections = _reports.sections(_log.totals(bool(reset)), sort_by, ascending)
    return (_reports.as_table if format == "table" else _reports.as_json)(sections)


def profiler_set_config(mode: str = "symbolic", filename: str = "profile.json") -> None:
    """The old form of `set_config`. The mode is 'symbolic' or 'all'."""
    warnings.warn("profiler_set_config is the old name of set_config", stacklevel=2)
    if mode not in ("symbolic", "all"):
        raise MXNetError(f"the mode is {mode!r}; expected 'symbolic' or 'all'")
    set_config(filename=filename, profile_imperative=mode == "all")


def profiler_set_state(state: str = "stop") -> None:
    """The old name of `set_state`."""
    warnings.warn("profiler_set_state is the old name of set_state", stacklevel=2)
    set_state(state)


def dump_profile() -> None:
    """The old name of `dump`."""
    warnings.warn("dump_profile is the old name of dump", stacklevel=2)
    dump()


class _Named:
    def __init__(self, name: str, category: str) -> None:
        self.name = name
        self._category = category

    def __str__(self) -> str:
        return self.name

    def _record(self, kind: object, time: int, value: int) -> None:
        _log.record(kind, self._category, self.name, time, value)


class _Span(_Named):
    _start: int | None = None

    def start(self) -> None:
        """Begins a timed span. Call `mx.nd.waitall` before `stop` to include queued operators."""
        self._start = _log.now()

    def stop(self) -> None:
        """Ends the span, and records it if the profiler is running."""
        if self._start is None:
            raise MXNetError(f"{self.name!r} was stopped without having been started")
        self._record(_log.Kind.SPAN, self._start, _log.now() - self._start)
        self._start = None


class Domain:
    """A heading that groups tasks, frames, counters and markers."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __str__(self) -> str:
        return self.name

    def new_task(self, name: str) -> "Task":
        """A `Task` in this domain."""
        return Task(self, name)

    def new_frame(self, name: str) -> "Frame":
        """A `Frame` in this domain."""
        return Frame(self, name)

    def new_counter(self, name: str, value: int | None = None) -> "Counter":
        """A `Counter` in this domain."""
        return Counter(self, name, value)

    def new_marker(self, name: str) -> "Marker":
        """A `Marker` in this domain."""
        return Marker(self, name)


class Task(_Span):
    """A piece of work, timed from `start` to `stop`."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name, domain.name)


class Frame(_Span):
    """One turn of a loop, such as a batch, timed from `start` to `stop`."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name, f"{domain.name},frame")


class Event(_Span):
    """Something outside any domain, timed from `start` to `stop`."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "event")


class Counter(_Named):
    """An integer that the trace plots over time."""

    def __init__(self, domain: Domain, name: str, value: int | None = None) -> None:
        super().__init__(name, domain.name)
        self._value = 0
        self._lock = threading.RLock()
        if value is not None:
            self.set_value(value)

    def set_value(self, value: int) -> None:
        """Gives the counter a new value."""
        with self._lock:
            self._value = int(value)
            self._record(_log.Kind.COUNTER, _log.now(), self._value)

    def increment(self, delta: int = 1) -> None:
        """Adds to the counter, as `+=` does."""
        with self._lock:
            self.set_value(self._value + int(delta))

    def decrement(self, delta: int = 1) -> None:
        """Takes from the counter, as `-=` does."""
        self.increment(-delta)

    def __iadd__(self, delta: int) -> Self:
        self.increment(delta)
        return self

    def __isub__(self, delta: int) -> Self:
        self.decrement(delta)
        return self


class Marker(_Named):
    """A label for instants."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name, f"{domain.name},instant_marker")
        self.domain = domain

    def mark(self, scope: str = "process") -> None:
        """Marks this instant across the 'thread', the 'process' or the 'global' trace."""
        scopes = list(_MARKER_SCOPES)
        if scope not in scopes:
            raise MXNetError(f"the scope is {scope!r}; expected one of {scopes}")
        self._record(_log.Kind.MARKER, _log.now(), ord(_MARKER_SCOPES[scope]))
