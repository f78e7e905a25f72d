"""Image files of every kind decode to the right values, or give an error and print nothing."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import mxnet as mx
from builds import needs_opencv
from mxnet import _core

pytestmark = needs_opencv

PIXELS = np.random.default_rng(0).integers(0, 256, (40, 56, 3), dtype=np.uint8)
ALPHA = np.random.default_rng(1).integers(1, 256, (40, 56, 1), dtype=np.uint8)
FORMATS = ["JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM"]


def saved(image, kind, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def by_pillow(file, mode="RGB"):
    return np.asarray(Image.open(io.BytesIO(file)).convert(mode))


def decoded(file, flag=1):
    return _core.decode_image(file, flag, to_rgb=True)


@pytest.fixture(autouse=True)
def prints_nothing(capfd):
    yield
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("mode", ["RGB", "L", "1"])
def test_each_format_decodes_as_in_pillow(kind, mode):
    file = saved(Image.fromarray(PIXELS).convert(mode), kind, lossless=True)
    np.testing.assert_array_equal(decoded(file), by_pillow(file))
    np.testing.assert_array_equal(_core.decode_image(file, 1), by_pillow(file)[..., ::-1])
    if (kind, mode) != ("JPEG", "RGB"):  # Its grey is the stored one, before colours are clipped.
        np.testing.assert_allclose(decoded(file, 0).astype(int), by_pillow(file, "L"), atol=1)


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "RGB", {"restart_marker_rows": 1}),
        ("JPEG", "CMYK", {}),
        ("TIFF", "CMYK", {}),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
        ("PNG", "P", {"transparency": 3}),
        ("PNG", "LA", {}),
        ("WEBP", "RGB", {"quality": 80}),
    ],
)
def test_less_common_kinds(kind, mode, options):
    inks = Image.frombytes("CMYK", (56, 40), np.dstack([PIXELS, ALPHA]).tobytes())
    file = saved(inks if mode == "CMYK" else Image.fromarray(PIXELS).convert(mode), kind, **options)
    expected = by_pillow(file, "RGBA")[..., :3]
    np.testing.assert_allclose(decoded(file).astype(int), expected, atol=2 * (mode == "CMYK"))


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF"])
def test_transparency_is_dropped_or_kept(kind):
    pixels = np.dstack([PIXELS, ALPHA])
    file = saved(pixels, kind, lossless=True)
    np.testing.assert_array_equal(decoded(file), PIXELS)
    np.testing.assert_array_equal(decoded(file, -1), pixels)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_16_bits_are_scaled_or_kept(kind):
    pixels = PIXELS[..., 0].astype(np.uint16) * 256 + PIXELS[..., 1]
    file = saved(pixels, kind)
    np.testing.assert_array_equal(decoded(file, -1), pixels, strict=True)
    np.testing.assert_array_equal(decoded(file, 0), PIXELS[..., 0])
    np.testing.assert_array_equal(decoded(file), PIXELS[..., [0, 0, 0]])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_orientation_is_ignored_except_in_tiff(kind):
    exif = Image.Exif()
    exif[274] = 6
    upright = decoded(saved(PIXELS, kind))
    expected = np.rot90(upright, -1) if kind == "TIFF" else upright
    np.testing.assert_array_equal(decoded(saved(PIXELS, kind, exif=exif)), expected)


@pytest.mark.parametrize(
    ("kind", "options"), [*((kind, {}) for kind in FORMATS), ("JPEG", {"progressive": True})]
)
def test_a_file_that_is_cut_short_is_an_error(kind, options):
    file = saved(PIXELS, kind, **options)
    for length in [*range(40), *range(40, len(file) - 8, 37)]:
        with pytest.raises(mx.MXNetError, match=r"cut short|is not a JPEG|is empty"):
            decoded(file[:length])


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_lost_bytes_are_an_error(kind):
    file = saved(PIXELS, kind)
    with pytest.raises(mx.MXNetError, match=f"{kind} image is (damaged|cut short)"):
        decoded(file[:900] + file[1200:])


def test_a_jpeg_with_all_its_pixels_may_end_untidily():
    file = saved(PIXELS, "JPEG")
    for untidy in (file[:-2], file + b"more", file[:-2] + bytes(100) + file[-2:]):
        np.testing.assert_array_equal(decoded(untidy), decoded(file))


@pytest.mark.parametrize("kind", FORMATS)
def test_random_damage_gives_an_image_or_an_error(kind):
    rng = np.random.default_rng(2)
    file = np.frombuffer(saved(PIXELS[:8, :8], kind), np.uint8)
    errors = 0
    with mx.config.override(MXNET_IMAGE_MAX_MEGAPIXELS=1):
        for _ in range(200):
            damaged = file.copy()
            damaged[rng.integers(0, len(file), 3)] = rng.integers(0, 256, 3)
            try:
                assert decoded(damaged.tobytes()).shape[2] == 3
            except mx.MXNetError:
                errors += 1
    assert errors > 0


def claiming(kind, side):
    file = bytearray(saved(PIXELS, kind))
    if kind == "JPEG":
        struct.pack_into(">HH", file, file.index(b"\xff\xc0") + 5, side, side)
    elif kind == "PNG":
        struct.pack_into(">II", file, 16, side, side)
        struct.pack_into(">I", file, 29, zlib.crc32(file[12:29]))
    elif kind == "TIFF":
        struct.pack_into("<I", file, 18, side)
        struct.pack_into("<I", file, 30, side)
    elif kind == "PPM":
        return b"P6\n# 1 1\n%d %d\n255\n" % (side, side)
    else:
        layout, offset = {"BMP": ("<ii", 18), "GIF": ("<HH", 6), "WEBP": ("<HH", 26)}[kind]
        struct.pack_into(layout, file, offset, side, side)
    return bytes(file)


@pytest.mark.parametrize("kind", FORMATS)
def test_an_absurd_size_is_refused(kind):
    with pytest.raises(mx.MXNetError, match=r"claims 16300x16300 .* MXNET_IMAGE_MAX_MEGAPIXELS"):
        decoded(claiming(kind, 16300))


def test_the_size_limit_is_a_setting():
    file = saved(np.zeros((1000, 1001), np.uint8), "PNG")
    with mx.config.override(MXNET_IMAGE_MAX_MEGAPIXELS=1), pytest.raises(mx.MXNetError):
        decoded(file)
    with mx.config.override(MXNET_IMAGE_MAX_MEGAPIXELS=2):
        assert decoded(file).shape == (1000, 1001, 3)


def test_encoding():
    for pixels in (PIXELS, PIXELS[..., 0], np.dstack([PIXELS, ALPHA]), PIXELS * np.uint16(251)):
        file = _core.encode_image(pixels, ".PNG", 3, is_rgb=True)
        np.testing.assert_array_equal(decoded(file, -1), pixels, strict=True)
    file = _core.encode_image(PIXELS[..., ::-1], ".jpg", 80)
    np.testing.assert_array_equal(by_pillow(file), by_pillow(saved(PIXELS, "JPEG", quality=80)))


@pytest.mark.parametrize(
    ("pixels", "extension", "quality", "error"),
    [
        (PIXELS, ".gif", 1, "cannot write images as '.gif'"),
        (PIXELS, ".png", 95, "expected 0 to 9"),
        (PIXELS[..., :2], ".png", 1, "2 channels"),
        (PIXELS[:0], ".png", 1, "is empty"),
        (PIXELS.astype(np.uint16), ".jpg", 1, "only uint8"),
        (np.zeros((1, 70000), np.uint8), ".jpg", 1, "65500 on a side"),
    ],
)
def test_what_cannot_be_encoded(pixels, extension, quality, error):
    with pytest.raises(mx.MXNetError, match=error):
        _core.encode_image(pixels, extension, quality)
