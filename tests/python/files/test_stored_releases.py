"""Files that each release wrote, from tests/fixtures, open in this one."""

import json

import numpy as np
import pytest

import mxweave
from release_sets import EXPECTED, SETS, files_in, unpack, write_set
from stored_formats import FORMATS, plain

STORED = sorted(path.parent for path in SETS.glob(f"*/*/{EXPECTED}"))


def check(stored, scratch):
    unpack(stored, scratch)
    kind = FORMATS[stored.name]
    found, expected = plain(kind.read(scratch)), json.loads((stored / EXPECTED).read_text())
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        if isinstance(value, dict):
            assert found[name]["kind"] == value["kind"], name
            limit = getattr(kind, "tolerance", 1e-5) * max(map(abs, value["values"]), default=0)
            np.testing.assert_allclose(found[name]["values"], value["values"], 0, limit, True, name)
        else:
            assert found[name] == value, name


@pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_file_opens(stored, tmp_path):
    check(stored, tmp_path)


def test_this_release_has_a_file_of_each_format():
    stored = {path.name for path in STORED if path.parent.name == mxweave.__version__}
    assert stored == set(FORMATS), "run tests/fixtures/release_sets.py"


def test_a_new_set_opens_and_is_never_replaced(tmp_path):
    assert write_set(tmp_path / "set") == list(FORMATS)
    before = files_in(tmp_path / "set")
    assert write_set(tmp_path / "set") == []
    assert files_in(tmp_path / "set") == before
    for name in FORMATS:
        check(tmp_path / "set" / name, tmp_path / name)
