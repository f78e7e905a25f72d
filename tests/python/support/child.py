"""Running a test's script in a process of its own."""

import os
import subprocess
import sys
import textwrap


def run_script(source, **environment):
    """Runs `source` with `mx` and `np` imported. A script that hangs fails the test."""
    script = "import numpy as np\nimport mxnet as mx\n" + textwrap.dedent(source)
    return subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=300,
    )


def output_of(source, **environment):
    """What the script prints. It must succeed, and print nothing else."""
    result = run_script(source, **environment)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()
