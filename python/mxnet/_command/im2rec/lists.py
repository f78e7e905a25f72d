"""The first step of im2rec: from a folder of images to `.lst` files."""

import os
import random
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ... import _files
from ..console import Failure, counted, report, tell

_SHUFFLE_SEED = 100  # Fixed, so that a second run keeps each image on its side of a split.


@dataclass(frozen=True)
class Listing:
    extensions: tuple[str, ...]
    is_recursive: bool
    shuffles: bool
    chunks: int
    test_ratio: Fraction
    validation_ratio: Fraction


def walk(
    path: str,
    extensions: tuple[str, ...],
    is_recursive: bool,
    name: str = "",
    ancestors: frozenset[str] = frozenset(),
) -> Iterator[tuple[str, list[str]]]:
    """Each folder's name under the root, and the names of its images under the root."""
    identity = path if _files.is_remote(path) else os.path.realpath(path)
    if identity in ancestors:  # A link that leads back up.
        return
    endings = tuple(f".{extension.lower().lstrip('.')}" for extension in extensions)
    # Hidden files are other programs' notes and thumbnails, such as macOS's "._cat.jpg".
    entries = [entry for entry in _files.list_folder(path) if not entry.name.startswith(".")]
    yield (
        name or ".",
        [
            os.path.join(name, entry.name)
            for entry in entries
            if not entry.is_folder and entry.name.lower().endswith(endings)
        ],
    )
    for entry in entries:
        if entry.is_folder and is_recursive:
            inner = os.path.join(name, entry.name)
            yield from walk(entry.path, extensions, is_recursive, inner, ancestors | {identity})


def _fits_a_list(name: str) -> bool:
    # A surrogate stands for a byte that is not UTF-8.
    return not any(letter in "\t\r\n" or "\ud800" <= letter <= "\udfff" for letter in name)


def _find_lines(root: str, listing: Listing) -> tuple[list[str], int]:
    """A line for each image, and how many were left out. Prints each folder's label."""
    lines: list[str] = []
    left_out = 0
    found = walk(root, listing.extensions, listing.is_recursive)
    folders = ((folder, images) for folder, images in found if images)
    for label, (folder, images) in enumerate(folders):
        if listing.is_recursive:
            report(f"{folder} {label}")
        for name in images:
            image = os.fsencode(name).decode(errors="surrogateescape")  # UTF-8 in any locale.
            if _fits_a_list(image):
                # A reader would trim the space, or take the quote for the start of a quoted field.
                path = f"./{image}" if image[0] == '"' or image[0].isspace() else image
                lines.append(f"{len(lines)}\t{label:f}\t{path}\n")
            else:
                left_out += 1
                tell(f"left out {image!r}: a listed name must be UTF-8, with no tab or line break")
    return lines, left_out


def _split(lines: list[str], listing: Listing) -> dict[str, list[str]]:
    """The lines of each list, by the end of its name."""
    test, validation = listing.test_ratio, listing.validation_ratio
    if not test and not validation:
        return {"": lines}
    train = 1 - test - validation
    # Shares are rounded down, and the last one takes what is left.
    shares = {"_test": test, "_train": train, "_val": validation}
    *leading, last = [ending for ending, share in shares.items() if share]
    lists, start = {}, 0
    for ending in leading:
        end = start + int(len(lines) * shares[ending])
        lists[ending], start = lines[start:end], end
    return lists | {last: lines[start:]}


def write_lists(prefix: str, root: str, listing: Listing) -> int:
    """Returns how many images were left out."""
    if not os.path.basename(prefix):
        raise Failure(f"PREFIX must end in a name for the lists, such as {prefix}images")
    prefix = prefix.removesuffix(".lst")
    lines, left_out = _find_lines(root, listing)
    if not lines:
        raise Failure(
            f"{_files.shown(root)}: found no file that ends in {' or '.join(listing.extensions)}"
            + ("" if listing.is_recursive else "; --recursive looks in subfolders too")
        )
    if listing.chunks > len(lines):
        raise Failure(f"cannot make {listing.chunks} chunks of {counted(len(lines), 'image')}")
    if listing.shuffles:
        random.Random(_SHUFFLE_SEED).shuffle(lines)

    lists = {}
    for chunk in range(listing.chunks):
        start, end = (len(lines) * border // listing.chunks for border in (chunk, chunk + 1))
        stem = f"{prefix}_{chunk}" if listing.chunks > 1 else prefix
        for ending, part in _split(lines[start:end], listing).items():
            lists[f"{stem}{ending}.lst"] = part

    _files.make_folder(os.path.dirname(prefix))
    with _files.save_together():  # A new training list must not stand beside an old test list.
        for path, part in lists.items():
            with _files.atomic_write(path) as file:
                file.write("".join(part).encode())
    for path, part in lists.items():
        report(f"{_files.shown(path)}: listed {counted(len(part), 'image')}")
    if left_out:
        report(f"left out {counted(left_out, 'image')} that a list cannot name")
    return left_out
