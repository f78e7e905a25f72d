"""Finds out which operators a piece of code runs."""

import json
import os
from collections import Counter
from contextlib import contextmanager

from mxnet import nd, profiler


@contextmanager
def operators_run():
    """Gives a Counter of names, which is filled when the block ends."""
    counts = Counter()
    nd.waitall()
    profiler.set_config(filename=os.devnull, aggregate_stats=True)
    profiler.dumps(reset=True)
    profiler.set_state("run")
    try:
        yield counts
        nd.waitall()
    finally:
        profiler.set_state("stop")
        totals = json.loads(profiler.dumps(format="json", reset=True))
        profiler.dump()  # Or the next trace would begin with these events.
        profiler.set_config()
    counts.update({name: row["Count"] for name, row in totals["Time"]["operator"].items()})
