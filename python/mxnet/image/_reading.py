"""Image files to arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import _files
from .. import ndarray as nd
from .._kinds import as_current
from ..base import MXNetError
from ..context import cpu
from ..ndarray import NDArray
from ..ndarray._calls import call


def imdecode(buf: Any, *args: Any, **kwargs: Any) -> NDArray:
    """Decodes the bytes of an image file to uint8 of shape (H, W, C).

    The other arguments are `flag=1` (0 gives one channel of grey), `to_rgb=True` (False gives BGR)
    and `out=None`. A damaged image raises MXNetError at once.
    """
    if not isinstance(buf, NDArray):
        if not isinstance(buf, bytes | bytearray | memoryview | np.ndarray):
            raise ValueError(
                f"imdecode takes the bytes of an image file; got a {type(buf).__name__}. "
                "imread takes a path"
            )
        buf = nd.array(np.frombuffer(buf, np.uint8), cpu(), np.uint8)
    return as_current(call("_cvimdecode", buf, *args, **kwargs))


def imread(filename: _files.AnyPath, *args: Any, **kwargs: Any) -> NDArray:
    """Reads an image from a path or an address. The other arguments are those of `imdecode`."""
    with naming_file(filename):
        return imdecode(_files.read_bytes(filename), *args, **kwargs)


@contextmanager
def naming_file(filename: _files.AnyPath) -> Iterator[None]:
    """A failure to read or decode becomes an MXNetError that begins with the file's name."""
    try:
        yield
    except OSError as error:
        raise MXNetError(f"{_files.shown(filename)}: {error.strerror or error}") from error
    except MXNetError as error:
        raise MXNetError(f"{_files.shown(filename)}: {cause_of(error)}") from None


def cause_of(error: Exception) -> str:
    return str(error).removeprefix("_cvimdecode: ")
