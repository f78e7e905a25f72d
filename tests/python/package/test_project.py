"""Rules about the source tree and the documentation."""

import re
from pathlib import Path

import pytest

import mxnet as mx
from builds import HAS_OPENCV
from child import output_of

ROOT = Path(__file__).resolve().parents[3]
LAYERS = [
    "base",
    "engine",
    "storage",
    "ndarray",
    "kernel",
    "operator",
    "imperative",
    "distributed",
    "executor",
    "io",
    "kvstore",
    "c_api",
]


def includes():
    for path in sorted((ROOT / "src").rglob("*.[ch]*")):
        for header in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.MULTILINE):
            yield path.relative_to(ROOT / "src"), Path(header)


def test_includes_point_one_way():
    upward = [
        f"{path} includes {header}"
        for path, header in includes()
        if header.parts[0] in LAYERS[LAYERS.index(path.parts[0]) + 1 :]
    ]
    assert not upward


def test_no_test_module_imports_another():
    """What tests share belongs in support/, or beside them under another name."""
    pattern = re.compile(r"^from (?!mxnet)(\w+\.)*test_\w+ import", re.MULTILINE)
    assert not [path for path in (ROOT / "tests").rglob("*.py") if pattern.search(path.read_text())]


def test_onednn_stays_in_its_own_folders():
    users = {
        path for path, header in includes() if "dnnl" in header.name or "onednn" in header.parts
    }
    assert users
    assert all("onednn" in path.parts for path in users)


def test_the_manual_lists_the_settings_as_the_library_has_them():
    rows = [
        f"| `{name}`{' (at start)' if fixed else ''} | `{default}` | {meaning} |"
        for name, default, fixed, meaning in mx.config.settings()
    ]
    lines = (ROOT / "docs" / "settings.md").read_text().splitlines()
    assert [line for line in lines if line.startswith("| `")] == rows


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RECIPE = ROOT / "docs" / "adding-an-operator.md"


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != RECIPE and code_blocks(page, "python")],
    ids=lambda page: page.name,
)
def test_the_manuals_examples_run(page, tmp_path, monkeypatch):
    if page.name == "data.md" and not HAS_OPENCV:
        pytest.skip("this build has no OpenCV")
    monkeypatch.chdir(tmp_path)
    output_of("\n".join(code_blocks(page, "python")))


def test_the_manuals_links_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_recipe_quotes_real_code():
    files = ["src/operator/contrib/quadratic.cc", "tests/python/operators/cases_contrib.py"]
    code = " ".join(" ".join((ROOT / file).read_text() for file in files).split())
    for block in code_blocks(RECIPE, "(?:cpp|python)"):
        assert " ".join(block.split()) in code
