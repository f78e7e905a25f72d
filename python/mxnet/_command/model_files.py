"""Finding the files that a MODEL argument stands for."""

import os
import re
from typing import NamedTuple

from .. import _files
from .._saved_models import epoch_path, symbol_path
from .console import Failure, Misuse

_ENDINGS = ("params", "safetensors", "npz")  # In order of preference.
_ENDING = rf"\.(?:{'|'.join(_ENDINGS)})"
_SYMBOL_ENDINGS = ("-symbol.json", ".json")


class ModelFiles(NamedTuple):
    symbol: str | None
    params: str | None
    epoch: int | None


def find_files(source: str, params: str | None, epoch: int | None) -> ModelFiles | None:
    """`source` is a prefix, a file of the model or its folder. None if it is none of these."""
    if params is not None and epoch is not None:
        raise Misuse("--params and --epoch both choose the weights; give one")
    if _files.is_file(source) and not source.lower().endswith(".json"):
        if params is not None or epoch is not None:
            raise Misuse(f"{_files.shown(source)} is itself the weights; name the symbol or prefix")
        prefix = re.sub(rf"(-\d{{4,}})?{_ENDING}$", "", source)
        return ModelFiles(_symbol_of(prefix), source, _epoch_of(source))
    symbol = source if _files.is_file(source) else _symbol_of(source) or _symbol_in(source)
    if symbol is None:
        return None
    if params is None:
        params = _params_of(re.sub(r"(-symbol)?\.json$", "", symbol, flags=re.I), epoch)
    if params is None and _files.is_folder(source) and _symbol_of(source) is None:
        paths = [
            e.path for e in _files.list_folder(source) if re.match(rf"[^.].*{_ENDING}$", e.name)
        ]
        params = paths[0] if len(paths) == 1 else None
    return ModelFiles(symbol, params, _epoch_of(params or ""))


def _first_file(paths: list[str]) -> str | None:
    return next(filter(_files.is_file, paths), None)


def _symbol_of(prefix: str) -> str | None:
    return _first_file([prefix + ending for ending in _SYMBOL_ENDINGS])


def _symbol_in(folder: str) -> str | None:
    if not _files.is_folder(folder):
        return None
    paths = [entry.path for entry in _files.list_folder(folder) if not entry.name.startswith(".")]
    for ending in _SYMBOL_ENDINGS:
        found = [path for path in paths if path.endswith(ending)]
        if len(found) > 1:
            names = ", ".join(map(os.path.basename, found[:5]))
            raise Failure(f"{_files.shown(folder)} holds several models; name one, as of {names}")
        if found:
            return found[0]
    return None


def _epoch_of(path: str) -> int | None:
    match = re.search(rf"-(\d{{4,}}){_ENDING}$", path)
    return int(match[1]) if match else None


def _saved_epochs(prefix: str) -> list[int]:
    folder, stem = os.path.split(prefix)
    if prefix.startswith(("http://", "https://")):  # Which cannot be listed.
        return []
    names = (entry.name for entry in _files.list_folder(folder or "."))
    matches = (re.fullmatch(rf"{re.escape(stem)}-(\d{{4,}}){_ENDING}", name) for name in names)
    return sorted({int(match[1]) for match in matches if match})


def _params_of(prefix: str, epoch: int | None) -> str | None:
    saved = _saved_epochs(prefix)
    chosen = max(saved, default=0) if epoch is None else epoch
    found = _first_file([epoch_path(prefix, chosen, ending) for ending in _ENDINGS])
    if found is None and epoch is not None:
        others = f"; the epochs are {', '.join(map(str, saved))}" if saved else ""
        raise Failure(f"{_files.shown(symbol_path(prefix))} has no epoch {epoch}{others}")
    return found or _first_file([f"{prefix}.{ending}" for ending in _ENDINGS])
