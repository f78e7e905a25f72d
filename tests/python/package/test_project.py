"""Rules about the source tree."""

import re
from pathlib import Path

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
