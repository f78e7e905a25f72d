"""What keeps a library out of the wheel."""

import json

import pytest
from wheels import licences

pytestmark = pytest.mark.slice


@pytest.mark.parametrize(
    ("files", "licence", "has_text", "problem"),
    [
        (["lib/libx.so"], "MIT", False, "the package x has no licence text"),
        (["lib/libx.so"], "GPL-2.0-or-later", True, "libx.so of x is under GPL-2.0-or-later"),
        ([], "MIT", True, "no package owns .*libx.so"),
    ],
)
def test_a_library_is_refused(tmp_path, monkeypatch, files, licence, has_text, problem):
    monkeypatch.setattr(licences, "COMPILED_IN", ())
    texts = tmp_path / "x" / "info" / "licenses"
    texts.mkdir(parents=True)
    if has_text:
        (texts / "COPYING").write_text("terms")
    record = {"name": "x", "version": "1", "license": licence, "files": files}
    record["extracted_package_dir"] = str(tmp_path / "x")
    (tmp_path / "conda-meta").mkdir()
    (tmp_path / "conda-meta" / "x.json").write_text(json.dumps(record))
    with pytest.raises(SystemExit, match=problem):
        licences.collect(licences.Environment(tmp_path), [tmp_path / "lib/libx.so"], tmp_path)
