"""Collects all that a model needs and the importer lacks, for one error."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from .._errors import UnsupportedModelError


class Refused(Exception):
    """A value cannot be had, for a reason that is already on the list."""


class Refusals:
    def __init__(self) -> None:
        self._places: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return bool(self._places)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def add(self, what: str, place: str) -> None:
        self._places[what][place] = None

    def error(self, model_name: str) -> UnsupportedModelError:
        lines = []
        for what, places in sorted(self._places.items()):
            others = f" and {len(places) - 1} more" if len(places) > 1 else ""
            lines.append(f"\n  {what} (at {next(iter(places))}{others})")
        return UnsupportedModelError(f"{model_name} needs what is not supported:{''.join(lines)}")
