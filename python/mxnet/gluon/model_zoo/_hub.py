"""Finding the weights that `pretrained` names: on the Hugging Face hub, or on a disk."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from ... import _files

PREFIX = "hf:"
WEIGHTS, CONFIG = "model.safetensors", "config.json"


class Source(NamedTuple):
    """`fetch` returns the path of the weights. It comes last, since `config` may rule them out."""

    name: str  # For errors.
    config: dict[str, Any]
    fetch: Callable[[], str]


def names_source(pretrained: object) -> bool:
    """Whether it is more than a flag. A string such as "yes" has always meant True."""
    if not isinstance(pretrained, str):
        return isinstance(pretrained, os.PathLike)
    return any(mark in pretrained for mark in ":/.") or _files.is_file(f"{pretrained}/{WEIGHTS}")


def find(pretrained: str | os.PathLike[str], cache: str | None) -> Source:
    """`cache` is the folder for downloads, or None for the one that other libraries share."""
    if isinstance(pretrained, str) and pretrained.startswith(PREFIX):
        return _on_hub(pretrained, cache)
    path = os.path.expanduser(_files.path_text(pretrained))
    name, config = _files.shown(path), {}
    if not _files.is_file(path):
        folder, path = path, _files.join(path, WEIGHTS)
        if not _files.is_file(path):
            raise FileNotFoundError(
                f"{name} is neither a file nor a folder with a {WEIGHTS}; a model on the Hugging "
                f"Face hub is written '{PREFIX}OWNER/NAME'"
            )
        if _files.is_file(config_path := _files.join(folder, CONFIG)):
            config = _read_config(config_path)
    return Source(name, config, lambda: path)


def _read_config(path: str) -> dict[str, Any]:
    try:
        config = json.loads(_files.read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{_files.shown(path)} is not JSON: {error}") from None
    if not isinstance(config, dict):
        raise ValueError(f"{_files.shown(path)} is not a JSON object")
    return config


def _on_hub(name: str, cache: str | None) -> Source:
    repository, at, revision = name.removeprefix(PREFIX).partition("@")
    if not repository or (at and not revision):
        raise ValueError(f"got {name!r}; expected '{PREFIX}OWNER/NAME', or that and '@REVISION'")
    if cache is not None and _files.is_remote(cache):
        raise ValueError(f"root is {_files.shown(cache)}; the hub's downloads need a local folder")

    def download(file: str) -> str | None:
        return _download(name, repository, revision or None, file, cache)

    def fetch() -> str:
        if path := download(WEIGHTS):
            return path
        raise FileNotFoundError(f"{name} has no {WEIGHTS}, and pickled weights are not read")

    config = download(CONFIG)
    return Source(name, _read_config(config) if config else {}, fetch)


def _download(
    name: str, repository: str, revision: str | None, file: str, cache: str | None
) -> str | None:
    """The file's path in the cache, or None if the repository has no such file."""
    try:
        import huggingface_hub
        from huggingface_hub import errors
    except ImportError as error:
        raise ImportError(
            f"pretrained={name!r} needs the package huggingface_hub, which the extra "
            "mxweave[hub] installs"
        ) from error
    try:
        return huggingface_hub.hf_hub_download(repository, file, revision=revision, cache_dir=cache)
    except errors.LocalEntryNotFoundError as error:
        if huggingface_hub.try_to_load_from_cache(repository, file, cache, revision) is not None:
            return None  # The cache remembers that there is no such file.
        raise OSError(
            f"cannot get {name} from the Hugging Face hub, and it is not in the cache: "
            f"{error.__cause__ or error}\nCopy its {WEIGHTS} from a machine that can, and give "
            "that file as `pretrained`"
        ) from error
    except errors.EntryNotFoundError:
        return None
    except errors.RevisionNotFoundError as error:
        raise FileNotFoundError(f"{repository} has no revision {revision!r}") from error
    except errors.RepositoryNotFoundError as error:
        raise FileNotFoundError(
            f"the Hugging Face hub has no model {repository}, or it needs a token in HF_TOKEN"
        ) from error
    except OSError as error:
        raise OSError(f"cannot get {name} from the Hugging Face hub: {error}") from error
