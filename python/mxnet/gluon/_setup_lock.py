"""The lock under which networks are traced and their parameters first filled."""

from __future__ import annotations

import os
import threading

# Blocks share parameters and children freely, so locks of their own would have no safe order.
# One lock costs nothing after a network's first call, and leaves blocks fit to copy and pickle.
_lock = threading.RLock()


def setup_lock() -> threading.RLock:
    """Returns the lock, which a thread may take again while it holds it."""
    return _lock


def _renew() -> None:
    global _lock
    _lock = threading.RLock()


# The thread that held the lock does not exist in a forked child.
os.register_at_fork(after_in_child=_renew)
