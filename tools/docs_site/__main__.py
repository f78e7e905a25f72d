"""Builds the manual, with its reference, as a site. Any warning is a failure."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from . import ROOT, ManualError, Pages, linked_files, navigation, reference


def written_pages() -> Pages:
    paths = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    return {str(path.relative_to(ROOT)): path.read_text() for path in sorted(paths)}


def write_sources(folder: Path) -> None:
    pages, generated = written_pages(), reference.pages()
    pages[navigation.FRONT_PAGE] += navigation.sidebar(pages, reference.ENTRANCES)
    pages |= generated
    pages |= linked_files.pages(pages)
    for name, text in pages.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    for picture in ROOT.glob("docs/**/*.svg"):
        shutil.copy(picture, folder / picture.relative_to(ROOT))


def main() -> int:
    argparse.ArgumentParser(prog="./run docs", description=__doc__).parse_args()
    folder = Path(os.environ["MXWEAVE_BUILD"]) / "docs"
    sources, site = folder / "sources", folder / "html"
    # From nothing, since Sphinx warns only of the pages that it reads again.
    shutil.rmtree(folder, ignore_errors=True)
    try:
        write_sources(sources)
    except ManualError as error:
        print(f"docs: {error}", file=sys.stderr)
        return 1
    options = ["--quiet", "--fail-on-warning", "--doctree-dir", str(folder / "trees")]
    options += ["--conf-dir", str(Path(__file__).parent)]
    if status := subprocess.call([sys.executable, "-m", "sphinx", *options, sources, site]):
        return status
    shutil.copy(site / Path(navigation.FRONT_PAGE).with_suffix(".html"), site / "index.html")
    print(f"The manual is at {(site / 'index.html').as_uri()}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
