"""Generated JPEG images that cost as much to decode as ImageNet's: 500x375, and about 100 KB."""

from __future__ import annotations

import hashlib
import io
import tempfile
from pathlib import Path

import numpy as np

import peers

COUNT, DISTINCT = 1024, 64
HEIGHT, WIDTH = 375, 500


def _photograph(seed: int) -> bytes:
    """Returns noise whose amplitude falls with its frequency, as that of natural scenes does."""
    from PIL import Image

    random = np.random.RandomState(seed)
    frequency = np.hypot(np.fft.fftfreq(HEIGHT)[:, None], np.fft.rfftfreq(WIDTH)) + 1 / WIDTH

    def field(slope: float) -> np.ndarray:
        noise = np.fft.rfft2(random.standard_normal((HEIGHT, WIDTH)))
        values = np.fft.irfft2(noise / frequency**slope, (HEIGHT, WIDTH))
        return (values - values.mean()) / values.std()

    light = 120 + 45 * field(random.uniform(0.9, 1.2))
    pixels = np.stack([light + 20 * field(1.3) for _ in "RGB"], axis=-1)
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=87)
    return file.getvalue()


def _write(place: Path) -> None:
    from mxnet import recordio

    images = [_photograph(seed) for seed in range(DISTINCT)]
    records = recordio.MXRecordIO(str(place / "all.rec"), "w")
    for number in range(COUNT):
        image = images[number % DISTINCT]
        (place / f"{number:04}.jpg").write_bytes(image)
        records.write(recordio.pack(recordio.IRHeader(0, number, number, 0), image))
    records.close()


def folder() -> Path:
    """Returns a folder with each image as a file, and all of them in all.rec."""
    digest = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    path = peers.CACHE / "benchmark" / f"photographs-{digest}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            partial = Path(scratch, path.name)
            partial.mkdir()
            _write(partial)
            partial.replace(path)
    return path
