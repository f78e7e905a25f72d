"""What is in the archive."""

import email
import re
import zipfile

import pytest
from venvs import ENVIRONMENT, ROOT, WHEEL

pytestmark = pytest.mark.slice


@pytest.fixture(scope="module")
def archive():
    with zipfile.ZipFile(WHEEL) as opened:
        yield opened


def test_it_is_for_any_recent_linux():
    assert WHEEL.name.endswith("-manylinux_2_28_x86_64.whl")


def test_it_has_every_module_and_the_stubs(archive):
    names = set(archive.namelist())
    sources = {str(path.relative_to(ROOT / "python")) for path in ROOT.glob("python/mxnet/**/*.py")}
    assert sources <= names
    assert "mxnet/py.typed" in names
    stubs = b"".join(archive.read(name) for name in names if name.endswith(".pyi"))
    assert b"def Convolution(" in stubs


def test_every_bundled_library_has_its_licence(archive):
    names = archive.namelist()
    information = next(name for name in names if name.endswith("/METADATA")).split("/")[0]
    texts = email.message_from_bytes(archive.read(f"{information}/METADATA")).get_all(
        "License-File"
    )
    assert all(archive.read(f"{information}/licenses/{text}") for text in texts)
    assert {"LICENSE", "3rdparty/NOTICE.md", "bundled/libstdcxx/COPYING3"} <= set(texts)

    index = archive.read(f"{information}/licenses/bundled/README.md").decode()
    rows = [line.strip("| ").split(" | ") for line in index.splitlines() if line.startswith("| ")]
    for package, *_ in rows[1:]:
        assert any(text.startswith(f"bundled/{package}/") for text in texts), package
    listed = {file.split(".")[0] for *_, files in rows for file in files.split(", ")}
    bundled = re.findall(r"mxweave\.libs/(\S+?)(?:_mxweave)?-[0-9a-f]{8}\.", "\n".join(names))
    assert len(bundled) == sum(bool(re.match(r"mxweave\.libs/.", name)) for name in names) > 0
    assert set(bundled) <= listed


def test_nothing_looks_for_files_of_the_machine_that_built_it(archive):
    paths = [
        path
        for content in map(archive.read, archive.namelist())
        for folder in (ENVIRONMENT, ROOT)
        for path in re.findall(re.escape(bytes(folder)) + rb"/[^\0]*", content)
    ]
    assert not [path for path in paths if not path.endswith(b".h")]  # Those are for messages.
