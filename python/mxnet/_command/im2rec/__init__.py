"""Make a RecordIO data set of a folder of images.

First list the images, then pack every list whose path begins with PREFIX:

  mxweave im2rec data/pets photos --list --recursive --train-ratio 0.9
  mxweave im2rec data/pets photos --resize 256 --num-thread 4

Each NAME.lst gives NAME.rec and NAME.idx. Either path may be s3://BUCKET/KEY.
The exit status is 1 if any image was left out; the others are still written.
"""

import argparse
from collections.abc import Mapping
from fractions import Fraction

from ... import _files
from ..console import Misuse, tell
from ..options import bounded, integer
from . import lists, packing

_RATIO_TOLERANCE = Fraction(1, 10**9)  # For ratios that a script worked out in floating point.

_ENCODING_DEFAULTS = {"quality": None, "color": 1, "encoding": ".jpg"}
_RESHAPING_DEFAULTS = {"resize": 0, "center_crop": False}
_PACKING_DEFAULTS = {
    **_ENCODING_DEFAULTS,
    **_RESHAPING_DEFAULTS,
    "pass_through": False,
    "num_thread": 1,
    "pack_label": False,
}
_LISTING_DEFAULTS = {
    "exts": [".jpeg", ".jpg", ".png"],
    "chunks": 1,
    "train_ratio": None,
    "test_ratio": Fraction(0),
    "recursive": False,
    "no_shuffle": False,
}


# Exact, so that 0.29 of 100 images is 29.
_ratio = bounded(Fraction, 0, 1, "a number from 0 to 1")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prefix", metavar="PREFIX", help="how the paths of the lists begin")
    parser.add_argument("root", metavar="ROOT", help="the folder of images")

    listing = parser.add_argument_group("listing").add_argument
    listing("--list", action="store_true", help="write PREFIX.lst, and pack nothing")
    listing("--exts", nargs="+", metavar="EXT", help="what to list (default: .jpeg .jpg .png)")
    listing(
        "--recursive",
        action="store_true",
        help="look in subfolders, and label each folder's images with its number",
    )
    listing("--no-shuffle", action="store_true", help="keep the order of names")
    listing("--chunks", type=integer(1), metavar="N", help="write N lists: PREFIX_0.lst and so on")
    listing(
        "--train-ratio",
        type=_ratio,
        metavar="SHARE",
        help="the share for PREFIX_train.lst; what neither ratio takes goes to PREFIX_val.lst",
    )
    listing("--test-ratio", type=_ratio, metavar="SHARE", help="the share for PREFIX_test.lst")

    packing = parser.add_argument_group("packing").add_argument
    packing("--pass-through", action="store_true", help="store each file's bytes as they are")
    packing("--resize", type=integer(0, 65535), metavar="PIXELS", help="scale the shorter side")
    packing("--center-crop", action="store_true", help="keep the largest square in the middle")
    packing("--encoding", choices=[".jpg", ".png"], help="the stored format (default: .jpg)")
    packing(
        "--quality",
        type=integer(0, 100),
        metavar="N",
        help="JPEG's quality, up to 100 (default: 95), or PNG's compression, up to 9 (default: 3)",
    )
    packing(
        "--color",
        type=int,
        choices=[-1, 0, 1],
        help="1 for colour (the default), 0 for grey, -1 for each file's own channels",
    )
    packing("--pack-label", action="store_true", help="store all labels, and not only the first")
    packing("--num-thread", type=integer(1, 1024), metavar="N", help="threads (default: 1)")
    parser.set_defaults(**_LISTING_DEFAULTS, **_PACKING_DEFAULTS)


def _flags_given(arguments: argparse.Namespace, defaults: Mapping[str, object]) -> str:
    given = [name for name, default in defaults.items() if getattr(arguments, name) != default]
    return ", ".join(f"--{name.replace('_', '-')}" for name in given)


def _note_unused(arguments: argparse.Namespace, defaults: Mapping[str, object], when: str) -> None:
    """Not an error, since scripts often give both steps the same flags."""
    if flags := _flags_given(arguments, defaults):
        tell(f"note: {when}, there is no use for {flags}")


def _list(arguments: argparse.Namespace, prefix: str, root: str) -> int:
    test = arguments.test_ratio
    train = 1 - test if arguments.train_ratio is None else arguments.train_ratio
    if train + test > 1 + _RATIO_TOLERANCE:
        raise Misuse(f"--train-ratio and --test-ratio come to {float(train + test):g}, over 1")
    _note_unused(arguments, _PACKING_DEFAULTS, "with --list")
    return lists.write_lists(
        prefix,
        root,
        lists.Listing(
            extensions=tuple(arguments.exts),
            is_recursive=arguments.recursive,
            shuffles=not arguments.no_shuffle,
            chunks=arguments.chunks,
            test_ratio=test,
            validation_ratio=rest if (rest := 1 - train - test) > _RATIO_TOLERANCE else Fraction(0),
        ),
    )


def _pack(arguments: argparse.Namespace, prefix: str, root: str) -> int:
    if arguments.pass_through:
        if flags := _flags_given(arguments, _RESHAPING_DEFAULTS):
            raise Misuse(f"--pass-through stores files as they are, so it cannot go with {flags}")
        _note_unused(arguments, _ENCODING_DEFAULTS, "with --pass-through")
    _note_unused(arguments, _LISTING_DEFAULTS, "without --list")
    default_quality = 3 if arguments.encoding == ".png" else 95
    return packing.pack_lists(
        prefix,
        root,
        packing.Packing(
            passes_through=arguments.pass_through,
            shorter_side=arguments.resize,
            crops=arguments.center_crop,
            color=arguments.color,
            encoding=arguments.encoding,
            quality=default_quality if arguments.quality is None else arguments.quality,
            keeps_all_labels=arguments.pack_label,
            threads=arguments.num_thread,
        ),
    )


def run(arguments: argparse.Namespace) -> int:
    step = _list if arguments.list else _pack
    left_out = step(arguments, _files.path_text(arguments.prefix), _files.path_text(arguments.root))
    return 1 if left_out else 0
