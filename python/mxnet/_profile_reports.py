"""What the profiler recorded, as a Chrome trace, a table or JSON."""

import json
import os
from collections.abc import Iterable
from typing import Any, BinaryIO, NamedTuple

from . import _core

_Kind = _core.profiler.Kind

SORT_KEYS = ("total", "avg", "min", "max", "count")
# With their letters in the trace format, which has no scope narrower than a thread.
MARKER_SCOPES = {"global": "g", "process": "p", "thread": "t", "task": "t", "marker": "t"}

_MEMORY = "Device Storage"


class _Row(NamedTuple):
    name: str
    calls: int
    total: float
    min: float
    max: float
    avg: float


# By unit and category.
_Sections = dict[tuple[str, str], list[_Row]]


def write_trace(file: BinaryIO, events: Iterable[tuple[Any, ...]], dropped: int) -> None:
    process = os.getpid()
    letters = list(MARKER_SCOPES.values())
    title = {"name": "process_name", "ph": "M", "pid": process, "args": {"name": "mxnet"}}
    file.write(b'{"traceEvents": [\n' + json.dumps(title).encode())
    for kind, category, name, time, value, thread in events:
        event = {"name": name, "cat": category, "ts": time / 1e3, "pid": process, "tid": thread}
        if kind == _Kind.SPAN:
            event |= {"ph": "X", "dur": value / 1e3}
        elif kind == _Kind.COUNTER:
            event |= {"ph": "C", "args": {name: value}}
        else:
            event |= {"ph": "i", "s": letters[value]}
        file.write(b",\n" + json.dumps(event).encode())
    file.write(b'\n], "displayTimeUnit": "ms", "otherData": {"droppedEvents": %d}}\n' % dropped)


def sections(totals: Iterable[tuple[Any, ...]], sort_by: str, ascending: bool) -> _Sections:
    found: _Sections = {}
    for kind, category, name, count, *values in totals:
        if kind == _Kind.SPAN:
            unit, scale = "ms", 1e6
        else:
            unit, scale = ("kB", 1e3) if category == _MEMORY else ("", 1)
        total, low, high = (value / scale for value in values)
        row = _Row(name, count, total, low, high, total / count)
        found.setdefault((unit, category), []).append(row)
    field = "calls" if sort_by == "count" else sort_by
    for rows in found.values():
        rows.sort(key=lambda row: getattr(row, field), reverse=not ascending)
    return found


def _columns(unit: str) -> dict[str, str]:
    """The headings of a section, by the fields that it shows."""
    label = {"ms": "Time (ms)", "kB": "Use (kB)", "": "Value"}[unit]
    spread = {field: f"{field.title()} {label}" for field in ("min", "max", "avg")}
    return {"total": label, **spread} if unit == "ms" else spread


def as_table(sections: _Sections) -> str:
    lines = ["", "Profile Statistics:"]
    for (unit, category), rows in sections.items():
        columns = _columns(unit)
        table = [["Name", "Total Count", *columns.values()]]
        table.append(["-" * len(heading) for heading in table[0]])
        for row in rows:
            table.append([row.name, str(row.calls), *(f"{getattr(row, f):.4f}" for f in columns)])
        width = max(24, *(len(row.name) for row in rows))
        lines += ["", category, "=" * 17]
        lines += [name.ljust(width) + "".join(f" {c:>16}" for c in rest) for name, *rest in table]
    return "\n".join(lines) + "\n"


def as_json(sections: _Sections) -> str:
    report: dict[str, Any] = {"Time": {}, "Memory": {}, "Unit": {"Time": "ms", "Memory": "kB"}}
    for (unit, category), rows in sections.items():
        part = report["Memory" if unit == "kB" else "Time"].setdefault(category, {})
        for row in rows:
            values = {field.title(): getattr(row, field) for field in _columns(unit)}
            part[row.name] = {"Count": row.calls, **values}
    return json.dumps(report, indent=4)
