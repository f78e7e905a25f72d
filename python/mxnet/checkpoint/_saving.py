"""Saving and removing checkpoints.

A save writes its shards to a folder with a new name. Replacing the description, which names that
folder, is the one step that commits it. So no file of a whole checkpoint is ever overwritten.
"""

from __future__ import annotations

import contextlib
import json
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import _core, _files, autograd, distributed
from .._files import AnyPath, shown
from ..ndarray import NDArray
from . import _description, _journal, _layout, _objects, _shards, _storage
from ._errors import CheckpointError, on_first_rank, together
from ._journal import Change
from ._pieces import Arrays, Span, choose_writers, spans_of
from ._shards import FileInfo, Record

_SAVING = "saving a checkpoint"


class _Request(NamedTuple):
    """What a rank tells the others before anything is written."""

    tag: str
    save_latest: bool
    step: int
    spans: list[Span]


class _Written(NamedTuple):
    files: dict[str, FileInfo]
    records: dict[Span, list[Record]]
    copies: list[tuple[Span, list[int]]]  # The checksums of pieces that were another's to write.


def save(
    directory: AnyPath,
    weights: Arrays,
    state: Arrays | None = None,
    *,
    tag: str | int | None = None,
    step: int = 0,
    client_state: Any = None,
    rank_state: Any = None,
    save_latest: bool = True,
) -> str:
    """Saves a checkpoint in `directory/tag`, and returns that folder. Every rank must call it.

    `weights` are what `load` returns, and `state` is any other arrays, such as an optimizer's.
    Each maps names to an NDArray, which is taken from the first rank that has one, or to this
    rank's `Piece` or list of pieces. `client_state` is rank 0's, and `rank_state` each rank's own.

    `tag` is `global_step<step>` by default, and `save_latest` writes it to `directory/latest`.
    With the tag '', `directory` itself is the checkpoint. If the save fails on any rank, all raise
    a CheckpointError. What was saved before stays whole, even if the job is killed.
    """
    spans: list[tuple[Span, NDArray]] = []
    objects: dict[str, bytes] = {}

    def prepare() -> _Request:
        _check_writable(directory)
        if _core.is_in_save_group():  # Its description would appear before its shards.
            raise ValueError("a sharded checkpoint cannot be saved inside save_together")
        spans.extend(spans_of(weights, state))
        if distributed.rank() == 0 and client_state is not None:
            objects[_layout.CLIENT_STATE] = _objects.encode(client_state, "client_state")
        if rank_state is not None:
            name = _layout.rank_state_file(distributed.rank())
            objects[name] = _objects.encode(rank_state, "rank_state")
        number = operator.index(step)
        checked_tag = _layout.check_tag(f"global_step{number}" if tag is None else tag)
        moves_latest = bool(save_latest and checked_tag)
        return _Request(checked_tag, moves_latest, number, [span for span, _ in spans])

    with autograd.pause(), contextlib.ExitStack() as cleanup:
        requests = together(_SAVING, prepare)
        request = _agreed(requests)
        writers = choose_writers([each.spans for each in requests])
        root = _layout.absolute(directory)
        try:
            change = on_first_rank(_SAVING, lambda: _begin(root, request, cleanup))
            change = change._replace(directory=root)  # Machines may mount it at different paths.
            written = together(_SAVING, lambda: _write(change, spans, writers, objects))
            on_first_rank(_SAVING, lambda: _commit(change, request, writers, written))
        except CheckpointError:  # All ranks have it, so they are still in step.
            on_first_rank(_SAVING, cleanup.close)
            raise
        on_first_rank(_SAVING, cleanup.close)
    return _layout.folder_of(_files.path_text(directory), request.tag)


def remove(directory: AnyPath, tag: str | int = "") -> None:
    """Removes a checkpoint, and `latest` if that names it. Every rank must call it.

    Files that `save` did not write stay, and so does a folder that holds any.
    """

    def work() -> None:
        _check_writable(directory)
        root, name = _layout.absolute(directory), _layout.check_tag(tag)
        description = _layout.require_description(root, name)
        if _description.read(description).shards is None:
            raise CheckpointError(f"{shown(description)} was not written by mxnet.checkpoint.save")
        with _changing(root, name) as change:
            if name and _layout.read_latest(root) == name:
                _storage.remove_file(_files.join(root, _layout.LATEST))
                _storage.sync_folder(root)
            _storage.remove_file(description)
            _storage.sync_folder(change.folder)
        if not name:
            _storage.remove_folder_if_empty(root)

    on_first_rank("removing a checkpoint", work)


def _check_writable(directory: AnyPath) -> None:
    if _layout.is_on_web(path := _layout.absolute(directory)):
        raise CheckpointError(f"{shown(path)} can only be read; expected a folder or s3://")


def _agreed(requests: list[_Request]) -> _Request:
    for field in ("tag", "save_latest", "step"):
        values = [getattr(request, field) for request in requests]
        for rank, value in enumerate(values):
            if value != values[0]:
                raise CheckpointError(
                    f"{field} is {values[0]!r} on rank 0, but {value!r} on rank {rank}"
                )
    return requests[0]


def _shards_to_replace(folder: str) -> list[str]:
    try:
        in_use = _journal.shards_in_use(folder)
    except CheckpointError as error:
        if isinstance(error.__cause__, OSError):
            raise
        # Beside our shards, it is our description that was damaged, and a save should mend that.
        names = [entry.name for entry in _files.list_folder(folder)]
        if shards := [name for name in names if _layout.SHARDS_FOLDER.fullmatch(name)]:
            return shards
        raise CheckpointError(f"{error}; move it away, or choose another folder") from None
    return [in_use] if in_use else []


@contextlib.contextmanager
def _changing(directory: str, tag: str) -> Iterator[Change]:
    with _storage.locked(directory):
        _journal.finish_killed_changes(directory)
        change = Change.new(directory, tag, _shards_to_replace(_layout.folder_of(directory, tag)))
        try:
            change.begin()
            yield change
        finally:
            change.finish()


def _begin(directory: str, request: _Request, cleanup: contextlib.ExitStack) -> Change:
    # A reader could not tell which of the two kinds is the newer.
    latest = _files.join(directory, _layout.LATEST)
    if request.save_latest and _layout.has_description(directory):
        raise CheckpointError(f"{shown(directory)} is itself a checkpoint, so it cannot hold tags")
    if not request.tag and _files.exists(latest):
        raise CheckpointError(f"{shown(latest)} exists, so a checkpoint there needs a tag")
    if request.save_latest and _files.is_folder(latest):
        raise CheckpointError(f"{shown(latest)} is a folder; expected a file that holds a tag")
    _storage.make_folder(directory)
    change = cleanup.enter_context(_changing(directory, request.tag))
    _storage.make_folder(_files.join(change.folder, change.shards))
    return change


def _write(
    change: Change,
    spans: list[tuple[Span, NDArray]],
    writers: dict[Span, int],
    objects: dict[str, bytes],
) -> _Written:
    if not _files.exists(change.note):
        raise CheckpointError(
            f"{shown(change.directory)} is not the folder that rank 0 is saving to; "
            "all ranks must share it"
        )
    rank, folder = distributed.rank(), _files.join(change.folder, change.shards)
    written = _Written({}, {}, [])
    own: dict[str, dict[Span, NDArray]] = {group: {} for group in _layout.GROUPS}
    for span, values in spans:
        if writers[span] == rank and span not in own[span.group]:
            own[span.group][span] = values
        elif span.is_piece:
            written.copies.append((span, _shards.checksums(span, values)))
    for group, arrays in own.items():
        if arrays:
            name = _layout.array_file(group, rank)
            written.files[name], records = _shards.write(folder, name, arrays)
            written.records.update(records)
    for name, contents in objects.items():
        written.files[name] = _shards.write_plain(folder, name, contents)
    _storage.sync_folder(folder)
    return written


def _index(writers: dict[Span, int], written: list[_Written]) -> dict[str, Any]:
    for rank, each in enumerate(written):
        for span, checksums in each.copies:
            if checksums != [record.crc32 for record in written[writers[span]].records[span]]:
                raise CheckpointError(
                    f"ranks {writers[span]} and {rank} have different values for the elements "
                    f"{span.start} to {span.stop} of {span.name!r}"
                )
    index: dict[str, Any] = {group: {} for group in _layout.GROUPS}
    for span, rank in writers.items():
        entry = index[span.group].setdefault(span.name, {**span.info._asdict(), "records": []})
        entry["records"] += written[rank].records[span]
    index["files"] = {name: info for each in written for name, info in each.files.items()}
    return index


def _commit(
    change: Change, request: _Request, writers: dict[Span, int], written: list[_Written]
) -> None:
    folder = _files.join(change.folder, change.shards)
    index = {"ranks": len(written), "step": request.step, **_index(writers, written)}
    for name, info in index["files"].items():
        _shards.check_size(_files.join(folder, name), info)
    index_info = _shards.write_plain(folder, _layout.INDEX, json.dumps(index).encode())
    _storage.sync_folder(folder)
    description = {
        "type": "ds_model",
        "version": 1.0,
        "checkpoints": [
            f"{change.shards}/{name}" for name in index["files"] if name.startswith("weights")
        ],
        "shards": {
            "format": _layout.FORMAT_VERSION,
            "folder": change.shards,
            "index_bytes": index_info.bytes,
            "index_crc32": index_info.crc32,
            "saved_in": shown(change.folder),
        },
    }
    text = json.dumps(description, indent=2) + "\n"
    path = _files.join(change.folder, _layout.DESCRIPTION)
    drafts = {path: (change.description_draft, text.encode())}
    if request.save_latest:
        latest = _files.join(change.directory, _layout.LATEST)
        drafts[latest] = (change.latest_draft, request.tag.encode())
    _storage.publish(drafts)
