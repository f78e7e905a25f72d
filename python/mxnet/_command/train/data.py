"""Finds the images, and checks that the network can take them."""

from __future__ import annotations

from pathlib import Path

from ...gluon.data import Dataset, vision
from ..console import Failure

IMAGE_SIZE = 28
CLASSES = 10

DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
FILES = ("train-images", "train-labels", "t10k-images", "t10k-labels")


def load(folder: Path | None) -> tuple[Dataset, Dataset]:
    """Returns the training and the test set: from `folder`, or Debian's package, or a download."""
    if folder is not None:
        folder = folder.expanduser()
        if not folder.is_dir():
            raise Failure(f"--data must be a folder, and {folder} is not one")
        if missing := _missing_files(folder):
            raise Failure(f"{folder} lacks {', '.join(missing)} (gzipped or not)")
    elif not _missing_files(DEBIAN_FOLDER):
        folder = DEBIAN_FOLDER
    return _load_part(folder, train=True), _load_part(folder, train=False)


def _missing_files(folder: Path) -> list[str]:
    present = {path.name for path in folder.glob("*") if path.is_file()}
    names = (f"{file}-idx{3 if file.endswith('images') else 1}-ubyte" for file in FILES)
    return [
        name for name in names if not present & {name, f"{name}.gz", name.replace("-idx", ".idx")}
    ]


def _load_part(folder: Path | None, train: bool) -> Dataset:
    dataset = vision.FashionMNIST(folder, train) if folder else vision.FashionMNIST(train=train)
    part = f"the {'training' if train else 'test'} set in {folder or 'the download'}"
    if len(dataset) == 0:
        raise Failure(f"{part} has no images")
    images, labels = dataset[:]
    if images.shape[1:3] != (IMAGE_SIZE, IMAGE_SIZE):
        height, width = images.shape[1:3]
        raise Failure(f"{part} has {height}x{width} images, not {IMAGE_SIZE}x{IMAGE_SIZE}")
    if labels.max() >= CLASSES:
        raise Failure(
            f"{part} gives image {labels.argmax()} the label {labels.max()}; "
            f"the classes are 0 to {CLASSES - 1}"
        )
    return dataset.transform_first(vision.transforms.ToTensor())
