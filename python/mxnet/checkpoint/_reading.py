"""Reading what `save` wrote. Nothing here is collective."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .. import _files, distributed
from .. import ndarray as nd
from .._files import AnyPath, shown
from ..base import MXNetError
from ..ndarray import NDArray
from ..ndarray._dtypes import numpy_dtype
from . import _description, _index, _layout, _objects, _shards
from ._description import Description
from ._errors import CheckpointError, blaming
from ._pieces import ArrayInfo, info_of
from ._shards import FileInfo, Record


class StoredArrays(Mapping[str, NDArray]):
    """A checkpoint's arrays by name. Each look-up reads one whole, onto `cpu(0)`."""

    def __init__(self, entries: dict[str, _index.Entry], files: _shards.Folder) -> None:
        self._entries, self._files = entries, files

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> NDArray:
        info = self.info(name)
        if info.stype != "default":
            return self._decoded(name, self._entries[name].records[0])
        return nd.from_numpy(self._values(name, 0, info.size).reshape(info.shape))

    def info(self, name: str) -> ArrayInfo:
        """An array's shape, dtype and storage type, without reading it."""
        return self._entries[name].info

    def read(self, name: str, start: int, stop: int) -> NDArray:
        """The elements from `start` up to `stop` in row-major order, as a dense vector."""
        start, stop, size = operator.index(start), operator.index(stop), self.info(name).size
        if not 0 <= start <= stop <= size:
            raise IndexError(f"cannot read the elements {start} to {stop}; {name!r} has {size}")
        return nd.from_numpy(self._values(name, start, stop))

    def _records(self, name: str, start: int, stop: int) -> list[Record]:
        records = self._entries[name].records
        if (start, stop) == (0, self.info(name).size):
            return records
        return [record for record in records if max(start, record.start) < min(stop, record.stop)]

    def _verify(self, name: str, start: int, stop: int) -> None:
        for record in self._records(name, start, stop):
            self._files.record(record)

    def _decoded(self, name: str, record: Record) -> NDArray:
        encoded, info = self._files.record(record), self.info(name)
        where = f"{shown(_files.join(self._files.path, record.file))}, at byte {record.offset}"
        try:
            array = _shards.decode(encoded)
        except MXNetError as error:
            raise CheckpointError(f"{where}: {error}") from None
        found = info_of(array)
        count = record.stop - record.start
        is_piece = info.stype == "default" and found == info._replace(shape=(count,))
        if not is_piece and (found, count) != (info, info.size):
            raise CheckpointError(f"{where}: it has {found}, but the index says {name!r} is {info}")
        return array

    def _values(self, name: str, start: int, stop: int) -> np.ndarray[Any, Any]:
        records = self._records(name, start, stop)
        for record in records:  # So that files bear out the size before it is allocated.
            self._files.require(record.file)
        values = np.empty(stop - start, numpy_dtype(self.info(name).dtype))
        for record in records:
            stored = self._decoded(name, record).asnumpy().reshape(-1)
            low, high = max(start, record.start), min(stop, record.stop)
            values[low - start : high - start] = stored[low - record.start : high - record.start]
        return values


class Checkpoint:
    """A checkpoint that `save` wrote. Shards are read, and checked, only as they are needed.

    `weights` and `state` hold its arrays. `path` is its folder, `step` is as it was given, and
    `num_ranks` is how many ranks saved it.
    """

    def __init__(self, directory: AnyPath, tag: str | int | None = None) -> None:
        """Opens `directory/tag`; without a tag, `directory` if it is one, or else its latest."""
        path = _layout.require_description(_layout.absolute(directory), tag)
        self._open(_description.read(path))

    @classmethod
    def _described_by(cls, description: Description) -> Checkpoint:
        checkpoint = cls.__new__(cls)
        checkpoint._open(description)
        return checkpoint

    def _open(self, description: Description) -> None:
        if (shards := description.shards) is None:
            raise CheckpointError(
                f"{description.name} describes weights alone, which mxnet.checkpoint.load reads"
            )
        self.path = description.base_dir
        folder = _files.join(self.path, shards.folder)
        index_info = FileInfo(shards.index_bytes, shards.index_crc32)
        contents = _shards.Folder(folder, {_layout.INDEX: index_info}).frame(_layout.INDEX)
        index = _index.parse(bytes(contents), _files.join(folder, _layout.INDEX))
        names = [name for name in index.files if name.startswith("weights")]
        if set(description.files) != {_layout.absolute(_files.join(folder, n)) for n in names}:
            raise CheckpointError(
                f"{description.name}: checkpoints must list the files that were saved, "
                f"which are {', '.join(names)} in {shards.folder}"
            )
        self._files = _shards.Folder(folder, index.files)
        self.step: int = index.step
        self.num_ranks: int = index.ranks
        self.weights = StoredArrays(index.weights, self._files)
        self.state = StoredArrays(index.state, self._files)

    def client_state(self, allow_pickle: bool = False) -> Any:
        """What `save` was given. Without `allow_pickle`, one that needed a pickle is refused."""
        return self._object(_layout.CLIENT_STATE, allow_pickle)

    def rank_state(self, rank: int | None = None, allow_pickle: bool = False) -> Any:
        """What a rank gave `save`, by default this rank. None if the job had no such rank."""
        rank = distributed.rank() if rank is None else rank
        return self._object(_layout.rank_state_file(rank), allow_pickle)

    def verify(self) -> None:
        """Reads every byte, and raises an error that names each missing or damaged file."""
        records: dict[str, list[Record]] = {name: [] for name in self._files.infos}
        for arrays in (self.weights, self.state):
            for name in arrays:
                for record in arrays._records(name, 0, arrays.info(name).size):
                    records[record.file].append(record)
        faults = []
        for name, its_records in records.items():
            try:
                self._files.frame(name)
                for record in its_records:
                    self._files.record(record)
            except CheckpointError as error:
                faults.append(str(error))
        if faults:
            raise CheckpointError("\n".join(faults))

    def _object(self, name: str, allow_pickle: bool) -> Any:
        if name not in self._files.infos:
            return None
        where = shown(_files.join(self._files.path, name))
        return _objects.decode(self._files.frame(name), where, allow_pickle)


def tags(directory: AnyPath) -> list[str]:
    """The tags of the checkpoints in a directory, with the numbers in them in numeric order."""
    root = _layout.absolute(directory)
    with blaming(root):
        return _layout.tags_in(root)
