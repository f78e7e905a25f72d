"""Keeps checked copies of files that are published inside zip archives."""

from __future__ import annotations

import hashlib
import tempfile
import warnings
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from .._files import atomic_write
from ._download import _CHUNK_BYTES, check_sha1, download


def ensure_file(path: Path, sha1: str, archive_url: str) -> None:
    """Unless `path` has that checksum, replaces it by the archive's member of its name."""
    if path.exists():
        if check_sha1(path, sha1):
            return
        warnings.warn(f"{path} fails its checksum, so it is downloaded again", stacklevel=3)

    path.parent.mkdir(parents=True, exist_ok=True)
    # A folder of its own, since the workers of one job all ask for a file at once.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        try:
            archive = download(archive_url, scratch)
        except OSError as error:
            raise OSError(
                f"{error}; put the file at {path}, or name a mirror in MXNET_GLUON_REPO"
            ) from error
        try:
            unpack(archive, path, sha1)
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"cannot take {path.name} from {archive_url}: {error}") from error


def unpack(archive: str | Path, path: Path, sha1: str) -> None:
    """Writes `path` from the member of that name, in any folder, if its checksum is right."""
    digest = hashlib.sha1()
    with zipfile.ZipFile(archive) as files:
        names = [name for name in files.namelist() if PurePosixPath(name).name == path.name]
        if not names:
            raise ValueError("the archive has no such file")
        with files.open(names[0]) as member, atomic_write(path) as file:
            while chunk := member.read(_CHUNK_BYTES):
                digest.update(chunk)
                file.write(chunk)
            if digest.hexdigest() != sha1:
                raise ValueError(f"its SHA-1 is {digest.hexdigest()}, not {sha1}")
