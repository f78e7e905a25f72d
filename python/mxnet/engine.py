"""MXNet's hint to the engine about how many small operators to group.

Programs may give it, but it changes nothing: here small operators run at once on the caller's
thread, which costs less than any grouping.
"""

import contextlib
import operator
import threading
from collections.abc import Iterator

_hint = threading.local()


def set_bulk_size(size: int) -> int:
    """Notes this thread's bulk size, and returns the one before."""
    before = getattr(_hint, "size", 0)
    _hint.size = operator.index(size)
    return before


@contextlib.contextmanager
def bulk(size: int) -> Iterator[None]:
    """Sets the bulk size for the length of a `with` statement."""
    before = set_bulk_size(size)
    try:
        yield
    finally:
        set_bulk_size(before)
