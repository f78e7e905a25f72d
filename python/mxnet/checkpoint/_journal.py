"""Notes of the changes that are under way, by which the next save clears up after a killed one.

A note names a tag and the folders of shards that the change makes or gives up. Whichever of those
the tag's description does not name is left over. Nothing is deleted that no note names.
"""

from __future__ import annotations

import json
import re
import secrets
import warnings
from typing import NamedTuple

from .. import _files
from . import _layout, _storage
from ._errors import CheckpointError

_NOTE = re.compile(r"\.unfinished-([0-9a-f]{16})")


def shards_in_use(folder: str) -> str | None:
    """The shards that a tag's description names. Raises if that is damaged, or not ours."""
    if not _files.exists(path := _files.join(folder, _layout.DESCRIPTION)):
        return None
    match _layout.parse_json(_layout.read_file(path), path):
        case {"shards": {"folder": str(name)}} if _layout.SHARDS_FOLDER.fullmatch(name):
            return name
    raise CheckpointError(f"{_files.shown(path)} was not written by mxnet.checkpoint.save")


class Change(NamedTuple):
    directory: str
    token: str
    tag: str
    old_shards: list[str]

    @staticmethod
    def new(directory: str, tag: str, old_shards: list[str]) -> Change:
        return Change(directory, secrets.token_hex(8), tag, old_shards)

    @property
    def folder(self) -> str:
        return _layout.folder_of(self.directory, self.tag)

    @property
    def shards(self) -> str:
        return f"shards-{self.token}"

    @property
    def note(self) -> str:
        return _files.join(self.directory, f".unfinished-{self.token}")

    @property
    def description_draft(self) -> str:
        return _files.join(self.folder, f".{_layout.DESCRIPTION}-{self.token}")

    @property
    def latest_draft(self) -> str:
        return _files.join(self.directory, f".{_layout.LATEST}-{self.token}")

    def begin(self) -> None:
        note = json.dumps({"tag": self.tag, "old": self.old_shards})
        try:
            _storage.create(self.note, note.encode())
            _storage.sync_folder(self.directory)
        except CheckpointError:  # `finish` would leave it, if the disk still cannot sync.
            _storage.remove_file(self.note)
            raise

    def finish(self) -> None:
        """Clears up, however far the change got. What cannot go now is left for the next save."""
        try:
            self._remove_leftovers()
        except (CheckpointError, OSError) as error:
            warnings.warn(f"files that no checkpoint needs remain: {error}", stacklevel=1)

    def _remove_leftovers(self) -> None:
        if _files.is_folder(self.folder):
            # The description must be on the disk before the shards of the one before it go.
            _storage.sync_folder(self.folder)
            in_use = shards_in_use(self.folder)
            for name in (self.shards, *self.old_shards):
                if name != in_use:
                    _remove_shards(_files.join(self.folder, name))
            _storage.remove_file(self.description_draft)
            if self.tag:
                _storage.remove_folder_if_empty(self.folder)
        _storage.remove_file(self.latest_draft)
        _storage.remove_file(self.note)


def _remove_shards(folder: str) -> None:
    if _files.is_folder(folder):
        for entry in _files.list_folder(folder):
            if _layout.OUR_FILE.fullmatch(entry.name) and not entry.is_folder:
                _storage.remove_file(entry.path)
        _storage.remove_folder_if_empty(folder)


def finish_killed_changes(directory: str) -> None:
    for entry in _files.list_folder(directory) if _files.is_folder(directory) else []:
        if not (name := _NOTE.fullmatch(entry.name)):
            continue
        contents = _layout.read_file(entry.path)
        try:
            note = json.loads(contents)
            old = [shards for shards in note["old"] if _layout.SHARDS_FOLDER.fullmatch(shards)]
            change = Change(directory, name[1], _layout.check_tag(note["tag"]), old)
        except (ValueError, LookupError, TypeError, RecursionError, CheckpointError):
            _storage.remove_file(entry.path)  # It was cut short, so its change never began.
        else:
            change.finish()
