"""Image files to and from NumPy arrays in BGR order, as OpenCV's Python functions treat them."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core

_MOST_PNG_COMPRESSION = 9
_ORIENTATION_TAG = 0x0112


def encode(pixels: NDArray[Any], extension: str, quality: int) -> bytes:
    is_png = extension.lower().lstrip(".") == "png"
    if pixels.dtype.kind not in "biuf":
        raise TypeError(f"an image must be an array of numbers; got one of {pixels.dtype}")
    if pixels.dtype != np.uint8 and not (is_png and pixels.dtype == np.uint16):
        pixels = np.clip(np.rint(np.nan_to_num(pixels.astype(np.float32))), 0, 255).astype(np.uint8)
    if is_png:  # Programs leave the quality at JPEG's default.
        quality = min(quality, _MOST_PNG_COMPRESSION)
    return _core.encode_image(np.ascontiguousarray(pixels), extension, int(quality))


def decode(file: bytes, flag: int) -> NDArray[Any]:
    """`flag` is 1 for colour or 0 for grey, both upright, or -1 for the image as it is stored."""
    pixels = _core.decode_image(bytes(file), int(flag))
    return pixels if flag < 0 else turn_upright(pixels, file)


def turn_upright(pixels: NDArray[Any], file: bytes) -> NDArray[Any]:
    """Applies the EXIF orientation of the JPEG file that `pixels` came from."""
    try:
        orientation = _orientation(file)
    except struct.error:  # Damaged notes do not spoil the picture.
        return pixels
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def _orientation(file: bytes) -> int:
    if file[:2] != b"\xff\xd8":
        return 1
    start = 2
    while True:
        marker, length = struct.unpack_from(">HH", file, start)
        if marker < 0xFFC0 or marker == 0xFFDA:  # The scan follows all notes.
            return 1
        if marker == 0xFFE1 and file[start + 4 : start + 10] == b"Exif\0\0":
            return _orientation_in_exif(file[start + 10 : start + 2 + length])
        start += 2 + length


def _orientation_in_exif(exif: bytes) -> int:
    order = "<" if exif[:2] == b"II" else ">"
    (directory,) = struct.unpack_from(f"{order}I", exif, 4)
    (count,) = struct.unpack_from(f"{order}H", exif, directory)
    for entry in range(count):
        tag, _, _, value = struct.unpack_from(f"{order}HHIH", exif, directory + 2 + 12 * entry)
        if tag == _ORIENTATION_TAG:
            return value
    return 1
