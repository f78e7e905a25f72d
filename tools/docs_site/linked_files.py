"""A page for each source file and folder that the manual links to.

It has the file's own path with `.md` added, which is where MyST looks for a link's target. So the
links need no rewriting, and the site needs no repository to point at.
"""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from . import ROOT, Pages
from .markdown import code, code_block

_UNLISTED = "---\norphan: true\nnosearch: true\n---\n\n"
_LANGUAGES = {
    **dict.fromkeys((".h", ".cc", ".cu", ".cuh"), "cpp"),
    ".c": "c",
    ".py": "python",
    ".sh": "bash",
    ".yml": "yaml",
    ".toml": "toml",
    ".cmake": "cmake",
}
_MOST_LINES_OF_A_FOLDER = 1500  # A larger one only lists its files.


def targets(name: str, text: str) -> Iterator[str]:
    """The paths from the root that a page links to. Pictures are not among them."""
    prose = re.sub(r"^(`{3,}).*?^\1$", "", text, flags=re.MULTILINE | re.DOTALL)
    for target in re.findall(r"(?<!!)\[[^\[\]]*\]\(([^)#:\s]+)[)#]", prose):
        yield posixpath.normpath(posixpath.join(posixpath.dirname(name), target))


def _listing(path: Path) -> str:
    try:
        return code_block(path.read_text(), _LANGUAGES.get(path.suffix, "text"))
    except UnicodeDecodeError:
        return "This file is not text."


def _folder(path: Path) -> str:
    entries = sorted(each for each in path.iterdir() if not each.name.startswith((".", "__pyc")))
    names = "\n".join(f"- {code(each.name + '/' * each.is_dir())}" for each in entries)
    files = [f"## {code(each.name)}\n\n{_listing(each)}" for each in entries if each.is_file()]
    is_small = sum(text.count("\n") for text in files) <= _MOST_LINES_OF_A_FOLDER
    return "\n\n".join([names, *files]) if is_small else names


def pages(linking: Pages) -> Pages:
    """A target that does not exist gets none, and Sphinx then reports the link."""
    found = {}
    for name in {target for page in linking.items() for target in targets(*page)} - linking.keys():
        path = ROOT / name
        if not path.exists() or name.startswith("..") or f"{name}.md" in linking:
            continue
        if path.suffix == ".md":
            found[name] = _UNLISTED + path.read_text()
        else:
            body = _folder(path) if path.is_dir() else _listing(path)
            found[f"{name}.md"] = f"{_UNLISTED}# {code(name)}\n\n{body}\n"
    return found | pages(linking | found) if found else {}  # Those may link to more.
