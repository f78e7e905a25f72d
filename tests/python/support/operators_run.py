"""Finds out which operators a piece of code runs."""

import json
from collections import Counter
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from mxnet import _core, nd, profiler


@contextmanager
def operators_run():
    """Gives a Counter of names, which is filled when the block ends."""
    counts = Counter()
    nd.waitall()
    with TemporaryDirectory() as folder:
        profiler.set_config(filename=f"{folder}/trace.json", aggregate_stats=True)
        profiler.dumps(reset=True)
        profiler.set_state("run")
        try:
            yield counts
        finally:
            nd.waitall()
            profiler.dump()  # Or the next trace would start with these events.
            totals = json.loads(profiler.dumps(format="json", reset=True))
            profiler.set_config()
    counts.update({name: row["Count"] for name, row in totals["Time"]["operator"].items()})


@contextmanager
def falling_back(is_expected):
    """Asserts whether some operator inside makes its sparse inputs dense."""
    before = _core.fallback_count()
    yield
    assert (_core.fallback_count() > before) == is_expected, "whether the call falls back"
