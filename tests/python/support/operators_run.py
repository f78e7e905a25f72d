"""Finds out which operators a piece of code runs."""

import json
from collections import Counter
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from mxnet import nd, profiler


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
