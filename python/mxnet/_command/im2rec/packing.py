"""The second step of im2rec: from `.lst` files to `.rec` and `.idx` files."""

import collections
import contextlib
import os
import unicodedata
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _core, _files, recordio, runtime
from ...base import MXNetError
from ...recordio import _pixels
from ..console import Failure, Progress, counted, report, tell

_IMAGE_ENDINGS = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp")


@dataclass(frozen=True)
class Packing:
    passes_through: bool
    shorter_side: int  # 0 keeps the size.
    crops: bool
    color: int
    encoding: str
    quality: int
    keeps_all_labels: bool
    threads: int


class _Item(NamedTuple):
    id: int
    labels: list[float]
    name: str
    line: int


def _path_of(root: str, name: str) -> str:
    name = os.fsdecode(name.encode())  # Files are named in UTF-8, whatever the locale.
    return name if _files.is_remote(name) else _files.join(root, name)


def _read_file(root: str, name: str) -> bytes:
    try:
        return _files.read_bytes(_path_of(root, name))
    except FileNotFoundError:
        # A list from Windows has backslashes, and macOS spells an accent as a letter of its own.
        slashed = name.replace("\\", "/")
        spellings = [unicodedata.normalize(form, slashed) for form in ("NFC", "NFD")]
        for other in dict.fromkeys([slashed, *spellings]):
            if other != name and _files.is_file(path := _path_of(root, other)):
                return _files.read_bytes(path)
        raise


def _reshape(pixels: NDArray[Any], packing: Packing) -> NDArray[Any]:
    height, width = pixels.shape[:2]
    side = min(height, width)
    if packing.crops:
        top, left = (height - side) // 2, (width - side) // 2
        pixels = pixels[top : top + side, left : left + side]
    if packing.shorter_side in (0, side):
        return pixels
    height, width = (length * packing.shorter_side // side for length in pixels.shape[:2])
    return _core.resize_image(np.ascontiguousarray(pixels), height, width)


def _convert(file: bytes, packing: Packing) -> bytes:
    pixels = _core.decode_image(file, packing.color)
    # Encoding again drops the orientation, so it is applied now.
    pixels = _reshape(_pixels.turn_upright(pixels, file), packing)
    if packing.encoding == ".jpg" and pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    return _pixels.encode(pixels, packing.encoding, packing.quality)


def _make_record(item: _Item, root: str, packing: Packing, can_decode: bool) -> bytes:
    file = _read_file(root, item.name)
    if not packing.passes_through:
        file = _convert(file, packing)
    elif can_decode and item.name.lower().endswith(_IMAGE_ENDINGS):
        _core.decode_image(file, 0)  # Better to hear of damage now than in the middle of training.
    label = item.labels if packing.keeps_all_labels and len(item.labels) > 1 else item.labels[0]
    return _core.encode_record(recordio.pack((0, label, item.id, 0), file))


def _in_order(
    work: Callable[[_Item], bytes], items: Iterable[_Item], threads: int
) -> Generator[tuple[_Item, Future[bytes]], None, None]:
    """Works a few items ahead, so that memory stays flat."""
    pool = ThreadPoolExecutor(threads)
    pending: collections.deque[tuple[_Item, Future[bytes]]] = collections.deque()
    try:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            if len(pending) > 4 * threads:
                yield pending.popleft()
        yield from pending
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _read_list(path: str, packing: Packing) -> list[_Item]:
    items = [_Item(*row) for row in _core.read_image_list(path, allows_repeated_ids=True)]
    shown = _files.shown(path)
    for item in items:
        if item.id < 0:
            raise Failure(f"{shown}, line {item.line}: an id cannot be negative; got {item.id}")
    if repeats := len(items) - len({item.id for item in items}):
        tell(f"note: {shown} repeats an id on {counted(repeats, 'line')}; a key finds the last")
    if not packing.keeps_all_labels and any(len(item.labels) > 1 for item in items):
        tell(f"note: {shown} has several labels on a line; without --pack-label, the first is kept")
    return items


def _pack_list(path: str, root: str, packing: Packing, can_decode: bool) -> int:
    items = _read_list(path, packing)
    stem = path.removesuffix(".lst")
    shown = _files.shown(f"{stem}.rec")
    records = _in_order(
        lambda item: _make_record(item, root, packing, can_decode), items, packing.threads
    )
    left_out = 0
    subject = f"packing {_files.shown(path)}"
    with (
        _files.save_together(),
        _files.atomic_write(f"{stem}.idx") as index,  # First, so that it is committed last.
        _files.atomic_write(f"{stem}.rec") as file,
        Progress(subject, len(items)) as progress,
        contextlib.closing(records),
    ):
        tell(f"{subject}: {counted(len(items), 'image')}")
        for item, outcome in records:
            try:
                record = outcome.result()
            except (OSError, MXNetError) as error:
                left_out += 1
                cause = error.strerror if isinstance(error, OSError) else error
                progress.tell(f"left out {_files.shown(_path_of(root, item.name))}: {cause}")
            else:
                index.write(b"%d\t%d\n" % (item.id, file.tell()))
                file.write(record)
            progress.advance()
        if items and left_out == len(items):
            raise Failure(
                f"no image of {_files.shown(path)} could be read from {_files.shown(root)}, "
                f"so {shown} was not written"
            )
        size = file.tell()
    losses = f"; left out {left_out:,} that could not be read" if left_out else ""
    report(f"{shown}: packed {counted(len(items) - left_out, 'image')} in {size:,} bytes{losses}")
    return left_out


def _find_lists(prefix: str) -> list[str]:
    """Those whose paths begin with `prefix`, or else those in the folder that it names."""
    for folder, start in (os.path.split(prefix), (prefix, "")):
        if folder and not _files.is_folder(folder):
            continue
        if lists := [
            os.path.join(folder, entry.name)
            for entry in _files.list_folder(folder or ".")
            if entry.name.startswith(start)
            and entry.name.endswith(".lst")
            and not (entry.is_folder or entry.name.startswith("._"))
        ]:
            return lists
    raise Failure(f"found no list {_files.shown(prefix)}*.lst; make one first, with --list")


def pack_lists(prefix: str, root: str, packing: Packing) -> int:
    """Returns how many images were left out."""
    can_decode = runtime.Features().is_enabled("OPENCV")
    if not can_decode and not packing.passes_through:
        raise Failure("this build has no OpenCV, so it can pack images only with --pass-through")
    if not _files.is_remote(root) and not _files.is_folder(root or "."):
        raise Failure(f"{root}: there is no such folder")
    return sum(_pack_list(path, root, packing, can_decode) for path in _find_lists(prefix))
