"""Runs a downstream library on mxweave and on MXNet 1.9.1, each in a process of its own."""

import contextlib
import sys
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from downstream_libraries import launch

from reference import Reference, find_python
from side_by_side import assert_same

# The modules in here run inside those processes, where they can be imported.
PROGRAMS = Path(__file__).with_name("programs")


class Both:
    """`ours` and `theirs` each run source as the `reference` fixture does.

    A process lasts from call to call, unless one fails, so a library is imported once.
    """

    def __init__(self, library, stack):
        home = stack.enter_context(tempfile.TemporaryDirectory())
        self.ours = _start(sys.executable, launch(library, ours=True), home, stack)
        self.theirs = _start(find_python(), launch(library, ours=False), home, stack)
        is_ours = "result = hasattr(mx, '_core')"
        assert self.run(is_ours) == (True, False), "each side must import its own mxnet"

    def run(self, source, /, **values):
        """Our result and the reference's. Both count automatic names from zero, and are seeded."""
        source = _FRESH + textwrap.indent(textwrap.dedent(source), "    ")
        with ThreadPoolExecutor(1) as pool:
            theirs = pool.submit(self.theirs, source, **values)
            return self.ours(source, **values), theirs.result()

    def agree(self, source, /, tolerance=1e-5, **values):
        """Asserts that the results are the same, as `assert_same` has it, and returns ours."""
        ours, theirs = self.run(source, **values)
        assert theirs is not None, "the program sets no result"
        assert_same(ours, theirs, tolerance)
        return ours


_FRESH = """
import random as _random
_random.seed(0), np.random.seed(0), mx.random.seed(0)
with mx.name.NameManager():
"""


def _start(python, how, home, stack):
    flags, variables = how
    variables["PYTHONPATH"] += f":{PROGRAMS}"
    side = Reference(python, flags, MXNET_HOME=home, MPLBACKEND="agg", **variables)
    stack.callback(side.close)
    return side


@contextlib.contextmanager
def both(library):
    """For a module's fixture. `library` names a file in requirements/."""
    with contextlib.ExitStack() as stack:
        yield Both(library, stack)
