"""Rules about the source tree and the documentation."""

import re
from pathlib import Path

import mxnet as mx

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ["base", "engine", "storage", "ndarray", "kernel", "operator", "imperative", "executor"]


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
