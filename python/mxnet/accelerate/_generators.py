"""The states of the three global random generators: Python's, NumPy's and MXNet's."""

from __future__ import annotations

import hashlib
import json
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import _core
from .. import distributed as dist
from .. import random as mx_random

# By the generator's name. They are lists and numbers, so that JSON leaves them as they are.
States = dict[str, Any]


def set_seed(seed: int, device_specific: bool = False) -> None:
    """Seeds `random`, `numpy.random` and `mx.random`; with `device_specific`, by `seed + rank`."""
    _seed_all(seed + dist.rank() if device_specific else seed)


def _seed_all(seed: int) -> None:
    np.random.seed(seed)  # First, as it is the strictest about its argument.
    random.seed(int(seed))
    mx_random.seed(seed)


def capture() -> States:
    version, words, spare = random.getstate()
    kind, keys, *rest = np.random.get_state()
    seed, streams = _core.random_state()
    return {
        "python": [version, list(words), spare],
        "numpy": [kind, np.asarray(keys).tolist(), *rest],
        "mxnet": [seed, [[context, *stream] for context, stream in streams.items()]],
    }


def restore(states: States) -> None:
    """Sets the generators that `states` names."""
    if "python" in states:
        version, words, spare = states["python"]
        random.setstate((version, tuple(words), spare))
    if "numpy" in states:
        np.random.set_state(tuple(states["numpy"]))
    if "mxnet" in states:
        seed, streams = states["mxnet"]
        _core.set_random_state(seed, {context: stream for context, *stream in streams})


@contextmanager
def left_as_they_are() -> Iterator[None]:
    before = capture()
    try:
        yield
    finally:
        restore(before)


def branch(states: States, number: int) -> States:
    """Returns states that follow from the arguments, and whose draws are unrelated to `states`'."""
    digest = hashlib.sha256(json.dumps([states, number], sort_keys=True).encode()).digest()
    with left_as_they_are():
        _seed_all(int.from_bytes(digest[:4]))
        return capture()


def of_this_rank(read: Callable[[int], States], ranks: int) -> States:
    """Picks from the states that `read` gives for each rank of a job that may have been smaller.

    A new rank shares a generator's state if all the old ones did, and otherwise gets its own.
    """
    if dist.rank() < ranks:
        return read(dist.rank())
    first, *others = map(read, range(ranks))
    own = branch(first, dist.rank())
    return {
        name: state if all(other[name] == state for other in others) else own[name]
        for name, state in first.items()
    }


class SharedDraws:
    """Gives one pass over the data the same random numbers on every rank, and in a resumed run.

    `start` alone decides them. The first draws are those that rank 0 would make anyway, and move
    its generators on. Later ones come from a branch, so what the program draws meanwhile is moot.
    """

    def __init__(self, start: States | None = None) -> None:
        self.is_replay = start is not None
        self.start: States = start or dist.broadcast_object(capture(), 0, "a loader's new pass")
        self._later: States | None = None

    @contextmanager
    def drawing(self) -> Iterator[None]:
        own = capture()
        restore(self._later or self.start)
        try:
            yield
        finally:
            if self._later is not None:
                self._later = capture()
            else:
                self._later = branch(self.start, 0)
                if not self.is_replay:
                    own = {name: state for name, state in own.items() if state != self.start[name]}
            restore(own)
