"""The `mxweave` command.

A subcommand is a module in `SUBCOMMANDS`. Its docstring is its help, of which the first line is the
summary. It has `add_arguments(parser)`, and `run(arguments)`, which returns the exit status.
"""

import argparse
import io
import signal
import sys
from collections.abc import Sequence

from ..base import MXNetError
from . import convert, diagnose, estimate_memory, im2rec, inspect_model, launch, predict, quantize
from .console import Failure, Misuse, tell

SUBCOMMANDS = {
    "convert": convert,
    "diagnose": diagnose,
    "estimate-memory": estimate_memory,
    "im2rec": im2rec,
    "inspect": inspect_model,
    "launch": launch,
    "predict": predict,
    "quantize": quantize,
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mxweave", description="Tools for data and models.")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in SUBCOMMANDS.items():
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


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def main(words: Sequence[str] | None = None) -> int:
    """Returns 0 for success, 1 for a failure and 2 for wrong usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name need not fit the locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    # An exception, so that unfinished files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    arguments = _parser().parse_args(words)
    try:
        return arguments.run(arguments)
    except Misuse as error:
        return arguments.parser.error(str(error))
    except (Failure, MXNetError, OSError) as error:
        tell(f"{arguments.parser.prog}: error: {_describe(error)}")
        return 1
    except KeyboardInterrupt:
        tell(f"{arguments.parser.prog}: interrupted")
        return 128 + signal.SIGINT
