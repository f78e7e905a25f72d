"""Times operators and your own code, for a Chrome trace or a table of totals.

Operators are timed where they run, so those inside a hybridized block or an executor show too.
"""

import atexit
import dataclasses
import os
import threading
import warnings
from typing import Any, Self

from . import _core, _profile_reports
from ._files import atomic_write
from .base import MXNetError

_log = _core.profiler


@dataclasses.dataclass
class _Config:
    filename: str | os.PathLike[str] = "profile.json"
    profile_all: bool = False
    profile_symbolic: bool = True
    profile_imperative: bool = True
    profile_memory: bool = True
    profile_api: bool = True
    continuous_dump: bool = False
    dump_period: float = 30
    aggregate_stats: bool = False


class _Profiler:
    def __init__(self) -> None:
        self.config = _Config()
        self.is_running = False
        self.is_paused = False
        self.owner: int | None = None  # The process that has a trace to finish. Not its children.
        self._writing = threading.Lock()
        self._stop_dumping = threading.Event()

    def apply(self) -> None:
        """Puts the state into effect, after the operators that were called under the old one."""
        _core.drain()
        config = self.config
        is_on = self.is_running and not self.is_paused
        subjects = config.profile_imperative, config.profile_symbolic, config.profile_memory, True
        _log.choose(*(is_on and bool(config.profile_all or wanted) for wanted in subjects))
        self._stop_dumping.set()
        if self.is_running and config.continuous_dump:
            self._stop_dumping = threading.Event()
            arguments = self._stop_dumping, config.dump_period
            threading.Thread(target=self._keep_dumping, args=arguments, daemon=True).start()

    def _keep_dumping(self, stop: threading.Event, period: float) -> None:
        while not stop.wait(period):
            self.write()

    def write(self) -> None:
        with self._writing, atomic_write(self.config.filename) as file:
            _profile_reports.write_trace(file, *_log.trace())

    def finish_at_exit(self) -> None:
        if self.owner == os.getpid():
            dump()


_profiler = _Profiler()
atexit.register(_profiler.finish_at_exit)


def _require_worker(profile_process: str) -> None:
    if profile_process != "worker":
        raise MXNetError(f"profile_process is {profile_process!r}; the only process is 'worker'")


def set_config(**kwargs: Any) -> None:
    """Chooses what to record. Options that are left out go back to their defaults.

    filename: where `dump` writes the trace; by default profile.json.
    profile_imperative, profile_symbolic: time operators called directly, and those in graphs.
    profile_memory: note the memory in use after each operator.
    profile_all: all three, whatever they say. Each is on by default.
    profile_api: time calls of the C API, of which Python makes none.
    continuous_dump, dump_period: also write the trace every so many seconds; by default 30.
    aggregate_stats: have `dumps` report totals.
    """
    _require_worker(kwargs.pop("profile_process", "worker"))
    options = [field.name for field in dataclasses.fields(_Config)]
    if unknown := [key for key in kwargs if key not in options]:
        raise MXNetError(f"the profiler has no option {unknown[0]!r}; expected one of {options}")
    config = _Config(**kwargs)
    if not config.dump_period > 0:
        raise MXNetError(f"dump_period is {config.dump_period}; expected a positive number")
    _profiler.config = config
    _profiler.apply()


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """Starts recording with 'run', and stops with 'stop'."""
    _require_worker(profile_process)
    if state not in ("run", "stop"):
        raise KeyError(f"the state is {state!r}; expected 'run' or 'stop'")
    if state == "run" and _profiler.owner != os.getpid():
        _log.clear_trace()
        _profiler.owner = os.getpid()
    _profiler.is_running, _profiler.is_paused = state == "run", False
    _profiler.apply()


def pause(profile_process: str = "worker") -> None:
    """Records nothing until `resume`."""
    _require_worker(profile_process)
    _profiler.is_paused = True
    _profiler.apply()


def resume(profile_process: str = "worker") -> None:
    """Goes on recording after `pause`."""
    _require_worker(profile_process)
    _profiler.is_paused = False
    _profiler.apply()


def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Writes the trace so far, for chrome://tracing or Perfetto. It keeps the latest 2^19 events.

    With `finished`, recording stops, and the next run starts a new trace. A trace that is never
    finished is written when the process ends.
    """
    _require_worker(profile_process)
    _core.drain()
    _profiler.write()
    if finished:
        set_state("stop")
        _profiler.owner = None


def dumps(
    reset: bool = False, format: str = "table", sort_by: str = "total", ascending: bool = False
) -> str:
    """The totals by name, as a 'table' or as 'json'. Empty unless `aggregate_stats` is set.

    `sort_by` is 'total', 'avg', 'min', 'max' or 'count'. With `reset`, the totals start again.
    """
    if format not in ("table", "json"):
        raise AssertionError(f"the format is {format!r}; expected 'table' or 'json'")
    if sort_by not in _profile_reports.SORT_KEYS:
        raise AssertionError(f"sort_by is {sort_by!r}; expected {_profile_reports.SORT_KEYS}")
    if not _profiler.config.aggregate_stats:
        return ""
    _core.drain()
    sections = _profile_reports.sections(_log.totals(bool(reset)), sort_by, ascending)
    return (_profile_reports.as_table if format == "table" else _profile_reports.as_json)(sections)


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
        scopes = list(_profile_reports.MARKER_SCOPES)
        if scope not in scopes:
            raise MXNetError(f"the scope is {scope!r}; expected one of {scopes}")
        self._record(_log.Kind.MARKER, _log.now(), scopes.index(scope))
