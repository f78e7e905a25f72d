"""The steps that change files, in forms that survive a loss of power.

A name is durable only once its folder is synced. S3 has no folders, and each of its writes is
atomic and durable as it is.
"""

import contextlib
import errno
import fcntl
import os
import warnings
from collections.abc import Iterator

from .. import _files
from ._errors import blaming


@contextlib.contextmanager
def _opened_folder(path: str) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync_folder(path: str) -> None:
    if _files.is_remote(path):
        return
    with blaming(path):
        try:
            with _opened_folder(path) as folder:
                os.fsync(folder)
        except OSError as error:
            # Some network file systems cannot sync a folder, and one may be unreadable.
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
                raise


def make_folder(path: str) -> None:
    """Makes an absolute path's folder, and those above it."""
    if _files.is_remote(path) or os.path.isdir(path):
        return
    parent = os.path.dirname(path)
    make_folder(parent)
    with blaming(path):
        os.makedirs(path, exist_ok=True)
    sync_folder(parent)


def remove_file(path: str) -> None:
    with blaming(path):
        _files.remove(path)


def remove_folder_if_empty(path: str) -> None:
    if not _files.is_remote(path):
        with contextlib.suppress(OSError):
            os.rmdir(path)


def create(path: str, contents: bytes) -> None:
    """Writes a new file. Unlike `atomic_write`, it leaves no unknown name behind if killed."""
    with blaming(path):
        if _files.is_remote(path):
            with _files.atomic_write(path) as upload:
                upload.write(contents)
            return
        with open(path, "xb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())


def publish(drafts: dict[str, tuple[str, bytes]]) -> None:
    """Replaces files in order, each atomically, given each path's draft path and contents.

    All drafts come first, so that a full disk stops it before anything is replaced.
    """
    for path, (draft, contents) in drafts.items():
        create(path if _files.is_remote(path) else draft, contents)
    for path, (draft, _) in drafts.items():
        if not _files.is_remote(path):
            with blaming(path):
                os.replace(draft, path)
            sync_folder(os.path.dirname(path))


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Has the jobs that change one folder take turns, where its file system has locks."""
    if _files.is_remote(path):
        yield
        return
    with _opened_folder(path) as folder:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            warnings.warn(f"waiting for another process that is saving to {path}", stacklevel=1)
            fcntl.flock(folder, fcntl.LOCK_EX)
        except OSError:
            pass
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # Closing is not enough if a fork shares the lock.
                fcntl.flock(folder, fcntl.LOCK_UN)
