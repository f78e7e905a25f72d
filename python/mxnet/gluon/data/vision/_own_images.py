"""Data sets of the user's own images, in a RecordIO file or in a folder for each class."""

from __future__ import annotations

import os
import struct
import unicodedata
import warnings
from collections.abc import Callable
from typing import Any

from .... import _files, image, recordio
from ....base import MXNetError
from ....image._reading import cause_of
from ..dataset import Dataset, RecordFileDataset

# What file managers and archivers leave among a person's files, besides names with a leading dot.
_CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "desktop.ini", "thumbs.db"}


class ImageRecordDataset(RecordFileDataset):
    """The images of a RecordIO file such as `mxweave im2rec` writes, with its `.idx` beside it.

    A sample is a uint8 image of (height, width, channels) and its label, which is a number or a
    NumPy array, or `transform` of the two. `flag` is 1 for RGB or 0 for grey.
    """

    def __init__(
        self, filename: _files.AnyPath, flag: int = 1, transform: Callable[..., Any] | None = None
    ) -> None:
        super().__init__(filename)
        self._flag = flag
        self._transform = transform

    def __getitem__(self, idx: Any) -> Any:
        record = super().__getitem__(idx)
        try:
            header, encoded = recordio.unpack(record)
            pixels = image.imdecode(encoded, self._flag)
        except (MXNetError, ValueError, struct.error) as error:
            raise self._damaged(idx, cause_of(error)) from None
        sample = pixels, header.label
        return sample if self._transform is None else self._transform(*sample)


class ImageFolderDataset(Dataset):
    """The JPEG and PNG images in `root`, which has a folder for each class.

    A sample is a uint8 image of (height, width, channels) and the number of its class, or
    `transform` of the two. `flag` is 1 for RGB or 0 for grey. `synsets` names the classes, in
    order, and `items` has each sample's path and label. Hidden files and folders are passed over;
    whatever else is left out gets a warning.
    """

    def __init__(
        self, root: _files.AnyPath, flag: int = 1, transform: Callable[..., Any] | None = None
    ) -> None:
        self._root = os.path.expanduser(_files.path_text(root))
        self._flag = flag
        self._transform = transform
        self._exts = [".jpg", ".jpeg", ".png"]
        self._list_images(self._root)

    def _list_images(self, root: str) -> None:
        self.synsets: list[str] = []
        self.items: list[tuple[str, int]] = []
        left_out = []
        for folder in _visible_entries(root):
            if not folder.is_folder:
                left_out.append(folder.path)
                continue
            for entry in _visible_entries(folder.path):
                if entry.is_folder or os.path.splitext(entry.name)[1].lower() not in self._exts:
                    left_out.append(entry.path)
                else:
                    self.items.append((entry.path, len(self.synsets)))
            self.synsets.append(folder.name)
        if left_out:
            others = f" and {len(left_out) - 1} more" if len(left_out) > 1 else ""
            warnings.warn(
                f"ignoring {_files.shown(left_out[0])}{others}: an image must lie directly in its "
                f"class's folder, and end in one of {', '.join(self._exts)}",
                stacklevel=3,
            )

    def __getitem__(self, idx: Any) -> Any:
        path, label = self.items[idx]
        try:
            pixels = image.imread(path, self._flag)
        except MXNetError as error:  # It names the file.
            raise MXNetError(f"sample {idx % len(self)}: {error}") from None
        return (pixels, label) if self._transform is None else self._transform(pixels, label)

    def __len__(self) -> int:
        return len(self.items)


def _visible_entries(folder: str) -> list[_files.Entry]:
    entries = [
        entry
        for entry in _files.list_folder(folder)
        if not entry.name.startswith(".") and entry.name.lower() not in _CLUTTER
    ]
    # A Mac may store an accent apart from its letter, which must not renumber the classes.
    return sorted(entries, key=lambda entry: unicodedata.normalize("NFC", entry.name))
