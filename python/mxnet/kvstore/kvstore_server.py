"""MXNet's parameter server, for programs that name it. Here every process is a worker."""

from __future__ import annotations

from typing import Any, NoReturn

from ..base import MXNetError

__all__ = ["KVStoreServer"]


class KVStoreServer:
    """What a process with ``DMLC_ROLE=server`` would run."""

    def __init__(self, kvstore: Any) -> None:
        self.kvstore = kvstore

    def run(self) -> NoReturn:
        """Raises an error, since the workers keep the values themselves."""
        raise MXNetError(
            "there are no servers; start the workers alone, with `mxweave launch` or mpirun"
        )
