"""Every target must accept its seeds, or else fuzzing would start outside the door."""

import subprocess

import pytest

import python_targets
import seeds
from run import BUILD, FUZZER, NATIVE_TARGETS, PYTHON_TARGETS


@pytest.mark.parametrize("target", NATIVE_TARGETS)
def test_a_native_target_accepts_its_seeds(target, tmp_path):
    paths = seeds.write(target, tmp_path)
    result = subprocess.run([BUILD / FUZZER, f"--target={target}", *paths], capture_output=True)
    assert paths and (result.returncode, result.stdout) == (0, b""), result.stderr


@pytest.mark.parametrize("target", PYTHON_TARGETS)
def test_a_python_target_accepts_its_seeds(target, tmp_path):
    paths = seeds.write(target, tmp_path)
    with python_targets.opened(target) as read:
        refused = [path.read_bytes() for path in paths if not read(path.read_bytes())]
    assert paths and not refused
