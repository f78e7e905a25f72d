"""Showing text that came from a file, such as a layer's name, without letting it act."""

import re

# Controls, line separators, the marks that reorder text, undecodable bytes and non-characters.
_ACTIVE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` as one line, with Python's escapes for whatever a terminal would obey."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
