"""The manual's pages, as the tests read them."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[3]
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
GUIDES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PAGES = GUIDES + TUTORIALS

_FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    code: str
    line: int  # That of the opening fence.
    is_nested: bool  # In a list.


def blocks(page, *languages):
    """The page's fenced blocks in those languages, or else all of them."""
    text = page.read_text()
    return [
        Block(m[2], textwrap.dedent(m[3]), text.count("\n", 0, m.start()) + 1, bool(m[1]))
        for m in _FENCE.finditer(text)
        if not languages or m[2] in languages
    ]


def prose(page):
    return _FENCE.sub("", page.read_text())


def page_id(page):
    return str(page.relative_to(ROOT)).removeprefix("docs/")
