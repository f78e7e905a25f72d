"""What can be checked of the manual without building its site."""

import ast
import re

import pytest
from docs_site import ManualError, navigation

import mxnet as mx
from builds import HAS_OPENCV
from child import output_of
from comparison.surface import find
from manual import GUIDES, PAGES, ROOT, blocks, page_id, prose

# Their blocks quote the project's own files, and are no programs.
RECIPE = ROOT / "docs" / "adding-an-operator.md"
FOR_CONTRIBUTORS = (RECIPE, ROOT / "CONTRIBUTING.md")
each_page = pytest.mark.parametrize("page", PAGES, ids=page_id)


def examples(page):
    return [block.code for block in blocks(page, "python") if not block.is_nested]


@pytest.mark.parametrize(
    "page",
    [page for page in GUIDES if page not in FOR_CONTRIBUTORS and examples(page)],
    ids=page_id,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    if page.name == "data.md" and not HAS_OPENCV:
        pytest.skip("this build has no OpenCV")
    monkeypatch.chdir(tmp_path)
    output_of("\n".join(examples(page)))


def test_the_examples_that_cannot_run_here_are_python():
    """They are marked `py`, or lie inside a list."""
    for page in PAGES:
        for block in blocks(page, "py", "python"):
            ast.parse("\n" * block.line + block.code, page)


def test_the_recipe_quotes_real_code():
    files = ["src/operator/contrib/quadratic.cc", "tests/python/operators/cases_contrib.py"]
    code = " ".join(" ".join((ROOT / file).read_text() for file in files).split())
    for block in blocks(RECIPE, "cpp", "python"):
        assert " ".join(block.code.split()) in code


def test_the_settings_are_listed_as_the_library_has_them():
    rows = [
        f"| `{name}`{' (at start)' if fixed else ''} | `{default}` | {meaning} |"
        for name, default, fixed, meaning in mx.config.settings()
    ]
    lines = (ROOT / "docs" / "settings.md").read_text().splitlines()
    assert [line for line in lines if line.startswith("| `")] == rows


def anchors(page):
    """As a repository's viewer makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no #{anchor}"


SHORT_NAMES = {"mx": "mxnet", "gluon": "mxnet.gluon", "npx": "mxnet.npx", "amp": "mxnet.amp"}
SAID_TO_BE_MISSING = {"mx.library", "mx.nd.imdecode"}


@each_page
def test_the_python_names_exist(page):
    for name in set(
        re.findall(rf"`((?:mxnet|{'|'.join(SHORT_NAMES)})(?:\.\w+)+)[`(]", prose(page))
    ):
        first, _, rest = name.partition(".")
        if name not in SAID_TO_BE_MISSING:
            find(f"{SHORT_NAMES.get(first, first)}.{rest}")


@each_page
def test_the_files_that_are_named_exist(page):
    folders = "benchmark|bindings|example|include|python/mxnet|python/src|src|tests|tools"
    for path in re.findall(rf"[ `]((?:{folders})/[a-z_0-9/.]+)[ `\n]", page.read_text()):
        assert (ROOT / path).exists()


def test_the_contents_reach_every_page():
    pages = {str(page.relative_to(ROOT)): page.read_text() for page in PAGES}
    assert "<docs/tutorials/first-steps>" in navigation.sidebar(pages, {})
    with pytest.raises(ManualError, match=r"needs a row for docs/new\.md"):
        navigation.sidebar(pages | {"docs/new.md": "# New"}, {})
