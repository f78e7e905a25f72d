"""Where MXNet kept `mxnet.kvstore.kvstore_server` in its earlier releases."""

from .kvstore.kvstore_server import KVStoreServer

__all__ = ["KVStoreServer"]
