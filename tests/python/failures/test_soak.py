"""The soak, at its shortest."""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[3] / "benchmark" / "soak.py"


def test_it_finds_a_planted_leak_and_no_other():
    command = [sys.executable, SCRIPT, "--minutes", "0", "--leak", "file"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.splitlines()[-1:] == ["These grew: open files"], result.stderr
    assert result.returncode == 1
