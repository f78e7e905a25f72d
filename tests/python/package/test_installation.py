"""The version, and what is said when Apache MXNet is installed in the same folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mxnet as mx
import mxweave
from child import output_of

IMPORT = ["-c", "import mxnet; print(mxnet.nd.ones(1).asscalar())"]
VERSION = ["-m", "mxweave", "--version"]
VERSION_LINE = f"mxweave {mxweave.__version__}, with the API of MXNet 1.9.1\n"
# Stand-ins for its files. As there, libinfo is imported before anything that could fail.
THEIR_FILES = {
    "__init__.py": "from . import libinfo\nraise SystemExit('their library was loaded')",
    "libinfo.py": "",
    "symbol_doc.py": "",
}


@pytest.fixture
def site(tmp_path):
    """A folder in which mxweave is installed."""
    folder = tmp_path / "site"
    (folder / "mxnet").mkdir(parents=True)
    shutil.copytree(Path(mxweave.__file__).parent, folder / "mxweave")
    for entry in Path(mx.__file__).parent.iterdir():
        if entry.name == "__init__.py":
            shutil.copy(entry, folder / "mxnet")
        elif entry.name != "__pycache__":
            (folder / "mxnet" / entry.name).symlink_to(entry)
    return folder


def record(site, name):
    info = site / f"{name.replace('-', '_')}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (info / "RECORD").write_text("mxnet/__init__.py,,\n")


def install_theirs(site, name, is_last):
    (site / "mxnet").mkdir(parents=True, exist_ok=True)
    for file, text in THEIR_FILES.items():
        if is_last or not (site / "mxnet" / file).exists():
            (site / "mxnet" / file).write_text(text)
    if name:
        record(site, name)


def python(words, *folders):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))}
    return subprocess.run(
        [sys.executable, *words], env=environment, capture_output=True, text=True, check=False
    )


def test_a_sound_installation_says_nothing_and_loads_only_what_is_asked_for(site):
    script = """if True:
        import sys, mxnet
        print({"mxweave", "importlib.metadata"} & set(sys.modules))
        from mxweave.__main__ import main
        main()
        print({"mxnet.gluon", "mxnet._command.train"} & set(sys.modules))
    """
    result = python(["-c", script, "diagnose"], site)
    lines = result.stdout.splitlines()
    assert (lines[0], lines[-1], result.stderr) == ("set()", "set()", "")


def test_the_list_of_commands_does_not_load_gluon():
    script = "import sys; from mxnet._command import _parser; _parser([]); print(*sys.modules)"
    modules = output_of(script).split()
    assert "mxnet._command.train" in modules
    assert "mxnet.gluon" not in modules


def test_if_ours_came_last_it_works_with_a_warning(site):
    record(site, "mxweave")
    install_theirs(site, "mxnet-cu112", is_last=False)
    for words, output in [(IMPORT, "1.0\n"), (VERSION, VERSION_LINE)]:
        result = python(words, site)
        assert (result.returncode, result.stdout) == (0, output)
        assert result.stderr.count("-m pip uninstall --yes mxnet-cu112 mxweave\n") == 1


@pytest.mark.parametrize("words", [IMPORT, VERSION])
def test_if_theirs_came_last_it_stops(site, words):
    install_theirs(site, "mxnet", is_last=True)
    result = python(words, site)
    assert result.returncode == 1
    assert "Apache MXNet was installed over mxweave" in result.stderr
    assert "-m pip uninstall --yes mxnet mxweave\n" in result.stderr
    assert ("Traceback" in result.stderr) == (words is IMPORT)


def test_files_that_no_installer_knows_are_to_be_deleted(site):
    install_theirs(site, None, is_last=True)
    assert f"Delete {site / 'mxnet'}," in python(VERSION, site).stderr


def test_the_command_explains_what_uninstalling_theirs_left(site):
    (site / "mxnet" / "__init__.py").unlink()
    result = python(VERSION, site)
    assert result.returncode == 1
    assert result.stderr.startswith(f"mxweave: error: files are missing from {site / 'mxnet'}")


def test_the_command_names_one_that_is_earlier_on_the_path(site, tmp_path):
    install_theirs(tmp_path / "user", "mxnet-mkl", is_last=True)
    result = python(VERSION, tmp_path / "user", site)
    assert f"finds {tmp_path / 'user' / 'mxnet'} before mxweave" in result.stderr
    assert result.stderr.endswith("-m pip uninstall --yes mxnet-mkl\n")
