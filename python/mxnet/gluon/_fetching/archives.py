"""Keeps checked copies of files that are published inside zip archives."""

from __future__ import annotations

import hashlib
import os
import tempfile
import warnings
import zipfile
import zlib
from pathlib import PurePosixPath

from ... import _files
from .download import CHUNK_BYTES, check_sha1, download


def ensure_file(path: _files.AnyPath, sha1: str, archive_url: str) -> None:
    """Unless `path` has that checksum, replaces it by the archive's member of its name."""
    path, shown = _files.path_text(path), _files.shown(path)
    if _files.exists(path):
        if check_sha1(path, sha1):
            return
        warnings.warn(f"{shown} fails its checksum, so it is downloaded again", stacklevel=3)

    folder, name = os.path.split(path)
    _files.make_folder(folder)
    # A folder of its own, since the workers of one job all ask for a file at once.
    with tempfile.TemporaryDirectory(dir=None if _files.is_remote(path) else folder) as scratch:
        try:
            archive = download(archive_url, scratch)
        except OSError as error:
            raise OSError(
                f"{error}; put the file at {shown}, or name a mirror in MXNET_GLUON_REPO"
            ) from error
        try:
            unpack(archive, path, sha1)
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            source = _files.shown(archive_url)
            raise ValueError(f"cannot take {name} from {source}: {error}") from error


def unpack(archive: _files.AnyPath, path: _files.AnyPath, sha1: str) -> None:
    """Writes `path` from the member of that name, in any folder, if its checksum is right."""
    digest, wanted = hashlib.sha1(), os.path.basename(_files.path_text(path))
    with _files.open_file(archive) as packed, zipfile.ZipFile(packed) as files:
        names = [name for name in files.namelist() if PurePosixPath(name).name == wanted]
        if not names:
            raise ValueError("the archive has no such file")
        with files.open(names[0]) as member, _files.atomic_write(path) as file:
            while chunk := member.read(CHUNK_BYTES):
                digest.update(chunk)
                file.write(chunk)
            if digest.hexdigest() != sha1:
                raise ValueError(f"its SHA-1 is {digest.hexdigest()}, not {sha1}")
