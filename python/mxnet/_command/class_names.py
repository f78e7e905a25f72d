"""Files that name a classifier's classes."""

import ast
import csv
import io
import json
import re
from collections.abc import Sequence
from typing import Any

from .. import _files
from .console import Failure, counted, tell
from .options import decode_text

_SEPARATOR = r"(?:\s*[,;:|]\s*|\s+)"
_NUMBER = r'"?(?P<number>\d{1,9})"?'
_NUMBERED = [
    re.compile(rf"{_NUMBER}\.?{_SEPARATOR}(?P<name>.+)"),
    re.compile(rf"(?P<name>.+?){_SEPARATOR}{_NUMBER}"),  # As `mxweave im2rec` prints them.
]
# Words in the heading of a table's column of names, the surest first.
_NAME_HEADINGS = ("name", "label", "class", "category")


def read_class_names(path: str, classes: int) -> list[str]:
    """A name on each line, perhaps numbered; a table; or a list or mapping in JSON or Python."""
    text = decode_text(_files.read_bytes(path)).replace("\xa0", " ").replace("\0", "").strip()
    literal = _literal(text) if text.startswith(("[", "{")) else None
    if literal is None:
        names = _from_table(text, classes, path) or _from_lines(text, classes)
    else:
        names = _from_literal(literal)
    if names is None:
        raise Failure(f"{_files.shown(path)}: its numbers skip or repeat; expected 0, 1, 2, ...")
    if len(names) != classes:
        raise Failure(
            f"{_files.shown(path)} has {counted(len(names), 'name')}, and the model gives "
            f"{counted(classes, 'score')}; expected a name on each line, and no heading"
        )
    return names


def _literal(text: str) -> list[Any] | dict[Any, Any] | None:
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, list | dict) else None
    return None


def _in_order(pairs: Sequence[tuple[Any, Any]]) -> list[str] | None:
    """The names by their numbers, which count from 0 or from 1."""
    # A column of floats is saved as 0.0, 1.0 and so on.
    pairs = [(re.sub(r"\.0+$", "", str(number).strip()), name) for number, name in pairs]
    if not all(number.isdecimal() and len(number) < 20 for number, _ in pairs):
        return None
    names = {int(number): name for number, name in pairs}
    first = 0 if 0 in names else 1
    numbers = range(first, first + len(pairs))
    return [_joined(names[n]) for n in numbers] if names.keys() == set(numbers) else None


def _joined(name: Any) -> str:
    return " ".join(map(str, name)) if isinstance(name, list | tuple) else str(name)


def _from_literal(value: list[Any] | dict[Any, Any]) -> list[str] | None:
    if isinstance(value, dict) and isinstance(value.get("id2label"), list | dict):
        value = value["id2label"]  # A config.json from the Hugging Face hub.
    if not isinstance(value, dict):
        return list(map(_joined, value))
    if all(isinstance(number, int) for number in value.values()):
        return _in_order([(number, name) for name, number in value.items()])
    return _in_order(list(value.items()))


def _from_table(text: str, classes: int, path: str) -> list[str] | None:
    """One column of a table that has a heading for the names, or a column of numbers."""
    for delimiter in "\t;,|":
        lines = io.StringIO(text, newline=None)
        try:
            cells = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            continue
        rows = [[cell.strip() for cell in row] for row in cells if "".join(row).strip()]
        rows = [row for row in rows if not row[0].startswith("#") or row is rows[0]]
        above, rows = rows[:-classes], rows[-classes:]
        # Rows of other lengths are names with commas in them.
        if len(rows) != classes or len({len(row) for row in above[-1:] + rows}) > 1:
            continue
        if above and any(map(_is_number, above[-1])):
            continue  # It is no heading, but one class too many.
        columns = list(zip(*rows, strict=True))
        texts = [i for i, column in enumerate(columns) if not all(map(_is_number, column))]
        texts = [i for i in texts if any(columns[i])]
        headings = [heading.lower() for heading in above[-1]] if above else [""] * len(columns)
        headed = [i for word in _NAME_HEADINGS for i in texts if word in headings[i]]
        if len(columns) < 2 or not texts:
            continue
        names = columns[(headed or texts)[0]]
        ordered = (_in_order(list(zip(column, names, strict=True))) for column in columns)
        if found := next(filter(None, ordered), None):
            if len(texts) > 1 and not headed:
                tell(
                    f"{_files.shown(path)}: taking the names from column {texts[0] + 1}; "
                    "the heading 'name' chooses another"
                )
            return found
        if headed and not _is_number(rows[0][0]):
            return list(names)
    return None


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?[\d.,]+%?", cell) is not None


def _unquoted(name: str) -> str:
    is_quoted = len(name) > 1 and name[0] == name[-1] == '"'
    return name[1:-1].replace('""', '"') if is_quoted else name


def _from_lines(text: str, classes: int) -> list[str] | None:
    # A spreadsheet pads its rows with separators.
    lines = [line.strip(" \t,;") for line in re.split("[\r\n]", text)]
    if len(lines) != classes:  # Otherwise an empty line is a class without a name.
        lines = [line for line in lines if line.strip('" \t,;')]
    if len(lines) > classes:
        lines = [line for line in lines if not line.startswith("#")]
    if len(lines) == 1 and classes > 1:
        return [name.strip() for name in next(csv.reader(lines, skipinitialspace=True))]
    for pattern in _NUMBERED:
        # Numbers tell the names from a heading above them.
        matches = [pattern.fullmatch(line) for line in lines[-classes:]]
        pairs = [(match["number"], _unquoted(match["name"])) for match in matches if match]
        has_more = len(lines) > classes and pattern.fullmatch(lines[-classes - 1])
        names = _in_order(pairs) if len(pairs) == classes and not has_more else None
        # In "class 0" and "class 1" the number is part of the name.
        if names and len(set(names)) > 1:
            return names
    return list(map(_unquoted, lines))
