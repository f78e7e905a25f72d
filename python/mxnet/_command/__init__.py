"""The `mxweave` command.

A subcommand is a module in `SUBCOMMANDS`. Its docstring is its help, of which the first line is the
summary. It has `add_arguments(parser)`, and `run(arguments)`, which returns the exit status.
"""

import argparse
import importlib
import io
import signal
import sys
from collections.abc import Sequence

import mxweave

from .. import libinfo
from .._printable import printable_lines
from ..base import MXNetError
from .console import Failure, Misuse, describe, tell

SUBCOMMANDS = {
    "train": "train",
    "predict": "predict",
    "inspect": "inspect_model",
    "convert": "convert",
    "quantize": "quantize",
    "im2rec": "im2rec",
    "launch": "launch",
    "estimate-memory": "estimate_memory",
    "diagnose": "diagnose",
}
VERSION = f"{mxweave.__version__}, with the API of MXNet {libinfo.__version__}"


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """If the words name a subcommand, the others are left out, so that it starts sooner."""
    parser = argparse.ArgumentParser(prog="mxweave", description="Tools for data and models.")
    parser.add_argument("--version", action="version", version=f"mxweave {VERSION}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in words[:1] if words and words[0] in SUBCOMMANDS else SUBCOMMANDS:
        module = importlib.import_module(f".{SUBCOMMANDS[name]}", __name__)
        text = module.__doc__ or ""
        subparser = choices.add_parser(
            name,
            help=text.partition("\n")[0],
            description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run, parser=subparser)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    """Returns 0 for success, 1 for a failure and 2 for wrong usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name need not fit the locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    # An exception, so that unfinished files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    words = sys.argv[1:] if words is None else words
    arguments, unknown = _parser(words).parse_known_args(words)
    if unknown:  # The subcommand's usage says more than the whole command's.
        arguments.parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    try:
        return arguments.run(arguments)
    except Misuse as error:
        return arguments.parser.error(printable_lines(str(error)))
    except (Failure, MXNetError, OSError, MemoryError) as error:
        tell(f"{arguments.parser.prog}: error: {describe(error)}")
        return 1
    except KeyboardInterrupt:
        tell(f"{arguments.parser.prog}: interrupted")
        return 128 + signal.SIGINT
