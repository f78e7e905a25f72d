"""Fetches files, and checks them."""

from __future__ import annotations

import hashlib
import os
import sys
import warnings
from pathlib import Path
from urllib.parse import urlsplit

from .._files import atomic_write

_CHUNK_BYTES = 1 << 20
_TIMEOUT_SECONDS = 60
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
    with open(filename, "rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest() == sha1_hash.lower()


def download(
    url: str,
    path: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Saves `url` as the file `path`, or in the folder `path`, and returns the file's name.

    A file that is already there is kept, unless `overwrite` is set or it does not match
    `sha1_hash`. It is replaced only by a download that is complete and matches.
    """
    if retries < 0:
        raise AssertionError(f"retries must not be negative, got {retries}")
    target = os.path.expanduser(path or "")
    if not target or os.path.isdir(target):
        name = urlsplit(url).path.rpartition("/")[2]
        if not name:
            raise AssertionError(f"{url} names no file, so `path` has to")
        target = os.path.join(target, name)
    if (
        not overwrite
        and os.path.exists(target)
        and (not sha1_hash or check_sha1(target, sha1_hash))
    ):
        return target

    if not verify_ssl:
        warnings.warn(f"the certificate of {url} goes unchecked", stacklevel=2)
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    print(f"Downloading {url} to {target}", file=sys.stderr)
    while True:
        try:
            _fetch(url, target, sha1_hash, verify_ssl)
            return target
        except OSError as error:
            status = getattr(error, "code", 0)
            is_final = 400 <= status < 500 and status not in _TRANSIENT_CLIENT_ERRORS
            if is_final or retries == 0:
                raise OSError(f"cannot download {url} to {target}: {error}") from error
            retries -= 1


def _fetch(url: str, target: str, sha1_hash: str | None, verify_ssl: bool) -> None:
    # Imported here, since they would slow down every `import mxnet`.
    import http.client
    import ssl
    import urllib.request

    context = ssl.create_default_context()
    if not verify_ssl:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    digest = hashlib.sha1()
    try:
        with (
            urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS, context=context) as response,
            atomic_write(target) as file,
        ):
            while chunk := response.read(_CHUNK_BYTES):
                digest.update(chunk)
                file.write(chunk)
            if missing := getattr(response, "length", None):
                raise OSError(f"the connection ended {missing} bytes early")
            if sha1_hash and digest.hexdigest() != sha1_hash.lower():
                raise OSError(f"its SHA-1 is {digest.hexdigest()}, not {sha1_hash}")
    except http.client.HTTPException as error:
        raise OSError(repr(error)) from error
