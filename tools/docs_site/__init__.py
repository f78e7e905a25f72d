"""Builds the manual as a site. Use it through `./run docs`.

The site's sources are the repository's pages, at their own paths so that their links hold, with
generated pages beside them. Only `__main__` needs Sphinx.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = "docs/reference"

Pages = dict[str, str]  # Markdown, by its path from the root.


class ManualError(Exception):
    """A fault in the manual, or in the code that it is generated from."""
