"""The profiler's totals, as a table or as JSON."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from .. import _core
from .._printable import printable

_Kind = _core.profiler.Kind

SORT_KEYS = ("total", "avg", "min", "max", "count")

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
            values = (f"{getattr(row, field):.4f}" for field in columns)
            table.append([printable(row.name), str(row.calls), *values])
        width = max(24, *(len(name) for name, *_ in table))
        lines += ["", printable(category), "=" * 17]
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
