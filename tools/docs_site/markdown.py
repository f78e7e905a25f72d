"""Writing MyST's Markdown."""

import re
from collections.abc import Iterable, Sequence

from . import ROOT


def code(text: str) -> str:
    return f"`{text}`"


def _fence_around(text: str, mark: str) -> str:
    return mark * max([3, *(len(run) + 1 for run in re.findall(f"{mark}+", text))])


def code_block(text: str, language: str) -> str:
    fence = _fence_around(text, "`")
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def directive(name: str, argument: str, *parts: str, option: str = "") -> str:
    body = paragraphs(*parts)
    fence = _fence_around(body, "~")
    head = f"{fence}{{{name}}} {argument}\n{option}".rstrip()
    return f"{paragraphs(head, body.strip())}{fence}"


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part.rstrip() for part in parts if part) + "\n"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows]
    top = [" | ".join(headings), " | ".join("---" for _ in headings)]
    return "\n".join(f"| {line} |" for line in top + lines) if lines else ""


def _link_to_page(mention: re.Match[str]) -> str:
    page = ROOT / mention[0]
    if not page.exists():
        return f"[{mention[0]}](/{mention[0]})"  # For Sphinx to report.
    return f"[{page.read_text().splitlines()[0].removeprefix('# ')}](/{mention[0]})"


def inline(text: str) -> str:
    """A comment's text, in which only backticks are markup, and `docs/NAME.md` is a link."""
    pieces = re.split(r"(`[^`]+`)", text)
    for i in range(0, len(pieces), 2):
        escaped = re.sub(r"[\\*_<>\[\]{}#~]", r"\\\g<0>", pieces[i])
        pieces[i] = re.sub(r"\bdocs/[\w/-]+\.md\b", _link_to_page, escaped)
    return "".join(pieces)


def prose(text: str) -> str:
    """A docstring or a comment. What is indented or set in columns keeps its layout."""
    parts = []
    for part in re.split(r"\n\s*\n", text.strip("\n")):
        lines = part.splitlines()
        entries = [re.fullmatch(r"(\w+(?:, \w+)*)((?: \(.*\))?: .*)", line) for line in lines]
        if part.startswith(("  ", ">>>")) or re.search(r"[^\s.]  +\S", part):
            parts.append(code_block(part, "text"))
        elif len(lines) > 1 and all(entries):
            parts.append("\n".join(f"- {code(m[1])}{inline(m[2])}" for m in entries if m))
        else:
            parts.append(inline(part))
    return paragraphs(*parts).rstrip()
