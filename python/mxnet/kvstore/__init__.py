"""Key-value stores, which sum gradients and share weights among devices. Also named `mx.kv`."""

from . import base, kvstore
from .base import KVStoreBase, create
from .kvstore import KVStore

__all__ = ["KVStore", "KVStoreBase", "create"]
