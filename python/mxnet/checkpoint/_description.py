"""DeepSpeed's description of a checkpoint: a JSON file, or the same as a dict."""

from __future__ import annotations

import difflib
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .. import _files
from .._files import shown
from . import _layout
from ._errors import CheckpointError
from ._slicing import Slicing
from ._weight_files import refuse_pytorch

_REQUIRED = ("type", "checkpoints", "version")
_OPTIONAL = ("parallelization", "mp_size", "tp_size", "base_dir", "dtype", "axes", "shards")
_DTYPES = {
    "float16": ("fp16", "half"),
    "bfloat16": ("bf16",),
    "float32": ("fp32", "float"),
    "float64": ("fp64", "double"),
}


class Shards(NamedTuple):
    """What `save` adds to a description."""

    folder: str
    index_bytes: int
    index_crc32: int


class Description(NamedTuple):
    """Paths are absolute."""

    name: str  # For errors.
    base_dir: str
    is_megatron: bool
    version: float
    files: list[str]
    unsliced_files: list[str]  # Those under "non_tp".
    is_tensor_parallel: bool
    mp_size: int
    dtype: str | None
    axes: dict[str, Slicing | None]
    shards: Shards | None


def read(path: str) -> Description:
    start = _layout.read_start(path)
    refuse_pytorch(path, start)
    if start.startswith(b"\x12\x01\0\0"):
        raise CheckpointError(
            f"{shown(path)} holds arrays, which mx.nd.load reads; expected a JSON description"
        )
    keys = _layout.parse_json(_layout.read_file(path), path)
    return parse(keys, shown(path), os.path.dirname(path))


def parse(keys: Any, name: str = "the description", folder: str | None = None) -> Description:
    """`folder` is where the description's file is, if it has one."""
    try:
        return _parse(keys, name, folder)
    except ValueError as error:
        raise CheckpointError(f"{name}: {error}") from None


def _check_keys(keys: Any, what: str, required: Sequence[str], optional: Sequence[str]) -> None:
    if not isinstance(keys, Mapping):
        raise ValueError(f"{what} is a {type(keys).__name__}; expected an object with keys")
    known = [*required, *optional]
    for key in keys:
        if key not in known:
            close = difflib.get_close_matches(str(key).lower(), known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"expected {', '.join(known)}"
            raise ValueError(f"{what} has the unknown key {key!r}; {hint}")
    for key in required:
        if key not in keys:
            raise ValueError(f"{what} lacks the key {key!r}")


def _parse(keys: Any, name: str, folder: str | None) -> Description:
    if isinstance(keys, Mapping) and isinstance(keys.get("shards"), Mapping):
        _check_format(keys["shards"].get("format"))  # First, since a later one may have more keys.
    _check_keys(keys, "it", _REQUIRED, _OPTIONAL)
    keys = {key: value for key, value in keys.items() if value is not None or key in _REQUIRED}
    is_megatron = _is_megatron(keys["type"])
    versions = (0.0, 1.0, 2.0) if is_megatron else (1.0,)
    version = keys["version"]
    if isinstance(version, bool) or version not in versions:
        numbers = " or ".join(map(str, versions))
        raise ValueError(f"version is {version!r}; expected the number {numbers}")

    shards = None
    if "shards" in keys:
        shards, saved_in = _shards(keys["shards"])
        if folder is None and "base_dir" not in keys:
            folder = saved_in
    base_dir = _resolve(folder or os.getcwd(), keys.get("base_dir", ""), "base_dir")

    listed, unsliced = keys["checkpoints"], []
    has_groups = isinstance(listed, Mapping)
    if has_groups:
        _check_keys(listed, "checkpoints", ("tp",), ("non_tp",))
        unsliced = _paths(base_dir, listed.get("non_tp", []), "non_tp")
    files = _paths(base_dir, listed["tp"] if has_groups else listed, "checkpoints")
    if not files and not shards:
        raise ValueError("checkpoints lists no files" + (" under 'tp'" if has_groups else ""))

    parallelization = keys.get("parallelization", "tp" if has_groups else "pp")
    if parallelization not in ("pp", "tp"):
        raise ValueError(f"parallelization is {parallelization!r}; expected 'pp' or 'tp'")
    if has_groups and parallelization == "pp":
        raise ValueError("parallelization is 'pp', but checkpoints lists slices under 'tp'")
    if shards and parallelization == "tp":
        raise ValueError("parallelization is 'tp', but the shards of a save are not tensor slices")
    mp_size = _mp_size(keys, len(files))
    if parallelization == "pp" and not is_megatron and mp_size not in (1, len(files)):
        raise ValueError(f"{mp_size} slices of each weight need the parallelization 'tp'")
    return Description(
        name=name,
        base_dir=base_dir,
        is_megatron=is_megatron,
        version=float(version),
        files=files,
        unsliced_files=unsliced,
        is_tensor_parallel=parallelization == "tp",
        mp_size=mp_size,
        dtype=_dtype(keys["dtype"]) if "dtype" in keys else None,
        axes=_axes(keys.get("axes", {})),
        shards=shards,
    )


def _check_format(version: Any) -> None:
    if version != _layout.FORMAT_VERSION:
        raise ValueError(
            f"its format is {version!r}, and this release reads format {_layout.FORMAT_VERSION}"
        )


def _shards(keys: Any) -> tuple[Shards, str]:
    _check_keys(keys, "shards", ("format", *Shards._fields, "saved_in"), ())
    match keys:
        case {"folder": str(folder), "index_bytes": int(size), "index_crc32": int(crc32)} if (
            _layout.SHARDS_FOLDER.fullmatch(folder) and isinstance(keys["saved_in"], str)
        ):
            return Shards(folder, size, crc32), keys["saved_in"]
    raise ValueError(f"shards is damaged: {keys!r}")


def _is_megatron(kind: Any) -> bool:
    lower = kind.lower() if isinstance(kind, str) else ""
    if lower not in ("megatron", "ds_model") and "bloom" not in lower:
        raise ValueError(
            f"type is {kind!r}; expected 'Megatron', 'ds_model' or a name that contains 'bloom'"
        )
    return lower == "megatron"


def _resolve(folder: str, path: Any, key: str) -> str:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"{key} has {path!r}; expected a path")
    text = os.path.expanduser(_files.path_text(path))
    return _layout.absolute(text if _files.is_remote(text) else _files.join(folder, text))


def _paths(folder: str, listed: Any, key: str) -> list[str]:
    if not isinstance(listed, list | tuple):
        raise ValueError(f"{key} has {listed!r}; expected a list of paths")
    paths = [_resolve(folder, path, key) for path in listed]
    for position, path in enumerate(paths):
        if paths.index(path) < position:
            raise ValueError(f"{key} lists {shown(path)} twice")
    return paths


def _integer(value: Any, key: str, least: int) -> int:
    if type(value) not in (int, float) or value % 1 != 0 or value < least:
        raise ValueError(f"{key} is {value!r}; expected a whole number from {least} up")
    return int(value)


def _mp_size(keys: Mapping[str, Any], num_files: int) -> int:
    sizes = {key: _integer(keys[key], key, 1) for key in ("mp_size", "tp_size") if key in keys}
    if len(set(sizes.values())) > 1:
        raise ValueError(f"mp_size is {sizes['mp_size']}, but tp_size is {sizes['tp_size']}")
    for key, size in sizes.items():
        if num_files % size:
            raise ValueError(f"{key} is {size}, which does not divide the {num_files} files")
    return next(iter(sizes.values()), num_files)


def _dtype(value: Any) -> str:
    text = str(getattr(value, "__name__", value)).lower().removeprefix("torch.")
    for name, aliases in _DTYPES.items():
        if text in (name, *aliases):
            return name
    raise ValueError(f"dtype is {value!r}; expected one of {', '.join(_DTYPES)}")


def _axes(axes: Any) -> dict[str, Slicing | None]:
    if not isinstance(axes, Mapping) or not all(isinstance(key, str) for key in axes):
        raise ValueError(f"axes is {axes!r}; expected an object from names to axes")
    slicings: dict[str, Slicing | None] = {}
    for pattern, value in axes.items():
        what = f"axes[{pattern!r}]"
        if isinstance(value, Mapping):
            _check_keys(value, what, ("axis",), ("fused",))
            fused = _integer(value.get("fused", 1), f"{what}['fused']", 1)
            slicings[pattern] = Slicing(_integer(value["axis"], f"{what}['axis']", 0), fused)
        else:
            slicings[pattern] = None if value is None else Slicing(_integer(value, what, 0))
    return slicings
