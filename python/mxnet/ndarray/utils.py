"""Saving and loading arrays in files."""

import contextlib
import io
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .. import _core, _files
from ..base import MXNetError
from ._index_order import index_order
from .ndarray import NDArray

Path = str | bytes | os.PathLike[str]

# Python 2 saved names as any bytes. Those that are not UTF-8 survive a load and a save unchanged.
_NAME_CODING = ("utf-8", "surrogateescape")
# The ends of the library's errors for a zip archive in bzip2 or LZMA, which only Python has.
_ODD_COMPRESSION = tuple(
    f"zip's method {method}; expected it to be stored or deflated" for method in (12, 14)
)
_PACKED_PIECE = 64


def save(
    fname: Path,
    data: NDArray | Sequence[NDArray] | Mapping[str, NDArray],
    *,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Saves an array, or a list or dict of them. An old file stays until this one is whole.

    A name that ends in `.safetensors` gets that format, which may have `metadata`. Any other gets
    MXNet's.
    """
    names: list[str]
    if isinstance(data, NDArray):
        data = [data]
    if isinstance(data, Mapping):
        names, arrays = list(data), list(data.values())
    elif isinstance(data, list | tuple):
        names, arrays = [], list(data)
    else:
        raise ValueError(f"cannot save {type(data).__name__}; expected an NDArray, list or dict")
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"the names of saved arrays must be strings; got {name!r}")
    texts = dict(metadata or {})
    if not all(isinstance(text, str) for pair in texts.items() for text in pair):
        raise TypeError(f"the keys and values of metadata must be strings; got {metadata!r}")
    path = _files.path_text(fname)
    _core.save_arrays(
        os.fsencode(path), arrays, [name.encode(*_NAME_CODING) for name in names], texts
    )


def load(fname: Path) -> Any:
    """Loads arrays onto `cpu(0)`: a dict if they were saved with names, and otherwise a list.

    The file's content tells its format: MXNet's, safetensors, or the npz and npy that MXNet 2.0
    writes. A sparse array with unsorted indices is refused, except inside `sparse.sort_on_load()`.
    """
    with _opened(fname) as reader:
        try:
            return _contents(*_core.load_arrays(reader.stream, index_order.get()))
        except MXNetError as error:
            if not str(error).endswith(_ODD_COMPRESSION):
                raise
        return _contents(*_load_repacked(_files.read_bytes(fname), _files.shown(fname)))


def load_frombuffer(buf: bytes) -> Any:
    """As `load`, from the bytes of a file."""
    try:
        return _contents(*_core.load_arrays_from_memory(buf, index_order.get()))
    except MXNetError as error:
        if not str(error).endswith(_ODD_COMPRESSION):
            raise
    return _contents(*_load_repacked(buf, "buffer"))


def load_metadata(fname: Path) -> dict[str, str]:
    """The metadata of a safetensors file, without reading its arrays. Other formats have none."""
    with _opened(fname) as reader:
        return _core.load_metadata(reader.stream)


@contextlib.contextmanager
def _opened(fname: Path) -> Iterator[_files.Reader]:
    try:
        with _files.Reader(fname) as reader:
            yield reader
    except OSError as error:
        raise MXNetError(f"{_files.shown(fname)}: {error.strerror or error}") from None


def _load_repacked(archive: bytes, name: str) -> Any:
    import zipfile

    stored = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(stored, "w") as new:
            for member in dict.fromkeys(old.namelist()):
                with old.open(member) as packed, new.open(member, "w", force_zip64=True) as plain:
                    # zipfile unpacks all that it has read before it looks at the member's size,
                    # and a few hundred bytes of bzip2 can hold gigabytes.
                    packed.MIN_READ_SIZE = _PACKED_PIECE  # type: ignore[attr-defined]
                    while piece := packed.read1(_PACKED_PIECE):  # type: ignore[attr-defined]
                        plain.write(piece)
        return _core.load_arrays_from_memory(stored.getbuffer(), index_order.get())
    except Exception as error:  # Each decompressor has errors of its own.
        raise MXNetError(f"{name}: {str(error).removeprefix('buffer: ')}") from None


def _contents(arrays: list[NDArray], names: list[bytes]) -> list[NDArray] | dict[str, NDArray]:
    if not names:
        return arrays
    return {name.decode(*_NAME_CODING): array for name, array in zip(names, arrays, strict=True)}
