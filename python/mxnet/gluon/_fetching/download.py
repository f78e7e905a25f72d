"""Fetches files, and checks them."""

from __future__ import annotations

import base64
import contextlib
import errno
import hashlib
import os
import string
import sys
import time
import warnings
from collections.abc import Iterator
from typing import IO
from urllib.parse import quote, unquote, urlsplit

from ... import _files
from .progress import Progress

CHUNK_BYTES = 1 << 16
_TIMEOUT_SECONDS = 60
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 20
_TRANSIENT_CLIENT_ERRORS = (408, 429)
DEFAULT_REPOSITORY = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"


def _get_repo_url() -> str:
    """Where published models are kept, ending in a slash: $MXNET_GLUON_REPO, or else Apache's."""
    return (os.environ.get("MXNET_GLUON_REPO") or DEFAULT_REPOSITORY).rstrip("/") + "/"


def _get_repo_file_url(namespace: str, filename: str) -> str:
    """The address of a file in the repository's folder `namespace`."""
    return f"{_get_repo_url()}{namespace}/{filename}"


def check_sha1(filename: str | os.PathLike[str], sha1_hash: str) -> bool:
    """Whether the file's SHA-1, in hexadecimal, is `sha1_hash`."""
    with _files.open_file(filename) as file:
        return hashlib.file_digest(file, "sha1").hexdigest() == sha1_hash.lower()


def download(
    url: str | os.PathLike[str],
    path: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Saves `url` as the file `path`, or in the folder `path`, and returns the file's name.

    A file that is already there is kept, unless `overwrite` is set or it does not match
    `sha1_hash`. It is replaced only by a download that is complete and matches. Either
    may be in S3. Progress goes to standard error.
    """
    if retries < 0:
        raise AssertionError(f"retries must not be negative, got {retries}")
    url = _files.path_text(url) if _files.is_remote(url) else os.fspath(url)
    target = _files.path_text(os.path.expanduser(path or ""))
    if not target or target.endswith("/") or _files.is_folder(target):
        name = (url if url.startswith("s3:") else urlsplit(url).path).rpartition("/")[2]
        if not name:
            raise AssertionError(f"{_files.shown(url)} names no file, so `path` has to")
        target = os.path.join(target, name)
    if not overwrite and _files.exists(target) and (not sha1_hash or check_sha1(target, sha1_hash)):
        return target

    if not verify_ssl:
        if url.startswith("s3:"):
            raise ValueError("verify_ssl=False does not apply to s3://; S3_VERIFY_SSL=0 does")
        warnings.warn(f"the certificate of {_files.shown(url)} goes unchecked", stacklevel=2)
    _files.make_folder(os.path.dirname(target))
    job = f"{_files.shown(url)} to {_files.shown(target)}"
    print(f"Downloading {job}", file=sys.stderr)
    pause = _FIRST_PAUSE_SECONDS
    while True:
        try:
            _fetch(url, target, sha1_hash, verify_ssl)
            return target
        except OSError as error:
            if retries == 0 or not _may_pass(error):
                raise OSError(f"cannot download {job}: {error}") from error
            print(f"Trying again: {error}", file=sys.stderr)
            if error.errno != errno.EBADMSG:
                time.sleep(pause)
            retries, pause = retries - 1, min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _may_pass(error: OSError) -> bool:
    if status := getattr(error, "code", 0):
        return status >= 500 or status in _TRANSIENT_CLIENT_ERRORS
    # An error that names a file is the disk's, or comes from a stream that has tried again itself.
    return error.filename is None


def _fetch(url: str, target: str, sha1_hash: str | None, verify_ssl: bool) -> None:
    digest = hashlib.sha1()
    with (
        _files.atomic_write(target) as file,
        _open_s3(url) if url.startswith("s3:") else _open_web(url, verify_ssl) as (source, size),
        Progress(size) as progress,
    ):
        while chunk := source.read(CHUNK_BYTES):
            digest.update(chunk)
            file.write(chunk)
            progress.add(len(chunk))
        if size is not None and progress.done < size:
            raise OSError(f"the connection ended {size - progress.done} bytes early")
        if sha1_hash and digest.hexdigest() != sha1_hash.lower():
            raise OSError(errno.EBADMSG, f"its SHA-1 is {digest.hexdigest()}, not {sha1_hash}")


@contextlib.contextmanager
def _open_s3(url: str) -> Iterator[tuple[IO[bytes], int | None]]:
    with _files.open_file(url) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        yield file, size


# With urllib, so that a build without libcurl still gets its data sets and weights.
@contextlib.contextmanager
def _open_web(url: str, verify_ssl: bool) -> Iterator[tuple[IO[bytes], int | None]]:
    # Imported here, since they would slow down every `import mxnet`.
    import http.client
    import ssl
    import urllib.error
    import urllib.request

    context = ssl.create_default_context()
    if not verify_ssl:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    path, query = (quote(part, string.punctuation) for part in (parts.path, parts.query))
    request = urllib.request.Request(parts._replace(netloc=host, path=path, query=query).geturl())
    if login:
        basic = base64.b64encode(unquote(login).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {basic}")
    try:
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS, context=context) as response:
            yield response, getattr(response, "length", None)
    except urllib.error.HTTPError as error:
        error.close()  # It holds the connection.
        raise
    except http.client.HTTPException as error:
        raise OSError(repr(error)) from error
