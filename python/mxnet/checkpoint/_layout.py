"""The names in a folder of checkpoints, and how to find one there."""

import json
import os
import re
from typing import Any

from .. import _files
from .._files import AnyPath, shown
from ._errors import CheckpointError, blaming

FORMAT_VERSION = 1
LATEST = "latest"
DESCRIPTION = "checkpoint.json"
_DEEPSPEED_DESCRIPTION = "ds_inference_config.json"
INDEX = "index.json"
CLIENT_STATE = "client_state.json"
GROUPS = ("weights", "state")
SHARDS_FOLDER = re.compile(r"shards-[0-9a-f]{16}")
# What a save puts in that folder. The last form is the file layer's name for an unfinished file.
OUR_FILE = re.compile(
    r"(weights|state)-\d+\.params|(index|client_state|rank_state-\d+)\.json|\.saving-\d+-\d+"
)
PYTORCH_ADVICE = (
    "PyTorch's files are pickles, which are never opened here; convert each with PyTorch, by "
    "passing its tensors to numpy.savez under their names"
)


def array_file(group: str, rank: int) -> str:
    return f"{group}-{rank:05d}.params"


def rank_state_file(rank: int) -> str:
    return f"rank_state-{rank:05d}.json"


def absolute(path: AnyPath) -> str:
    """A path that stays right if the working folder changes."""
    text = _files.path_text(path)
    if not text:
        raise CheckpointError("the path is empty")
    return text.rstrip("/") if _files.is_remote(text) else os.path.realpath(text)


def is_on_web(path: str) -> bool:
    """A web server can only be read, and does not tell folders from files."""
    return _files.is_remote(path) and not path.lower().startswith("s3:")


def check_tag(tag: object) -> str:
    """A tag is a folder's name, which `latest` must be able to hold. A number is its digits."""
    text = str(tag) if type(tag) is int else tag
    if (
        not isinstance(text, str)
        or text in (".", "..", LATEST, DESCRIPTION)
        or "/" in text
        or text != text.strip()
        or not text.isprintable()
    ):
        raise CheckpointError(
            f"the tag {tag!r} cannot name a checkpoint's folder; expected one such as 'step10'"
        )
    return text


def folder_of(directory: str, tag: str) -> str:
    return _files.join(directory, tag) if tag else directory


def read_file(path: str) -> bytes:
    with blaming(path):
        return _files.read_bytes(path)


def read_start(path: str) -> bytes:
    """Enough of a file to tell what kind it is."""
    with blaming(path), _files.open_file(path) as file:
        return file.read(512)


def parse_json(contents: bytes, path: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if key in members:
                raise ValueError(f"the key {key!r} is given twice")
            members[key] = value
        return members

    try:
        return json.loads(contents, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise CheckpointError(f"{shown(path)} is not valid JSON: {error}") from None


def read_latest(directory: str) -> str | None:
    """The tag that `latest` holds, or None if there is no such file."""
    path = _files.join(directory, LATEST)
    if not _files.exists(path):
        return None
    contents = read_file(path)
    try:
        if tag := contents.decode(json.detect_encoding(contents)).strip().removesuffix("/"):
            return check_tag(tag)
    except (UnicodeError, CheckpointError):
        pass
    raise CheckpointError(f"{shown(path)} holds {contents[:80]!r}; expected one line with a tag")


def _description_in(folder: str) -> str | None:
    paths = (_files.join(folder, name) for name in (DESCRIPTION, _DEEPSPEED_DESCRIPTION))
    return next(filter(_files.is_file, paths), None)


def has_description(folder: str) -> bool:
    return _description_in(folder) is not None


def tags_in(directory: str) -> list[str]:
    if not _files.is_folder(directory):
        return []
    entries = _files.list_folder(directory)
    names = [entry.name for entry in entries if entry.is_folder and has_description(entry.path)]
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(30), name))


def find_description(directory: str, tag: str | int | None) -> str | None:
    """The path of a tag's description, or else the directory's own, or else the latest one's.

    None means that there is neither a tag nor a file `latest`.
    """
    with blaming(directory):
        origin = ""
        if tag is None and not has_description(directory):
            if (tag := read_latest(directory)) is None:
                return None
            origin = f", which {shown(_files.join(directory, LATEST))} names,"
        folder = folder_of(directory, check_tag("" if tag is None else tag))
        if path := _description_in(folder):
            return path
        raise CheckpointError(f"{shown(folder)}{origin} {_lack(folder, directory)}")


def require_description(directory: str, tag: str | int | None) -> str:
    if path := find_description(directory, tag):
        return path
    raise CheckpointError(why_none(directory))


def why_none(directory: str) -> str:
    with blaming(directory):
        return f"{shown(directory)} {_lack(directory, directory, f'no file {LATEST!r} and ')}"


def _lack(folder: str, directory: str, also: str = "") -> str:
    if is_on_web(folder):
        return f"has {also}no {DESCRIPTION}"
    if not _files.is_folder(folder):
        lack = "is not a folder" if _files.exists(folder) else "does not exist"
    else:
        lack = f"has {also}no {DESCRIPTION}"
        if any(entry.name.endswith(".pt") for entry in _files.list_folder(folder)):
            lack += f". {PYTORCH_ADVICE}"
    if tags := tags_in(directory):
        lack += f"; the last tags there are {', '.join(tags[-5:])}"
    return lack
