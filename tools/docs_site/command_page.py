"""The help of the `mxweave` command."""

import contextlib
import io
import os
from unittest import mock

from mxnet import _command

from .markdown import code, code_block, paragraphs


def _help(*words: str) -> str:
    output = io.StringIO()
    with (
        mock.patch.dict(os.environ, COLUMNS="96"),
        contextlib.redirect_stdout(output),
        contextlib.suppress(SystemExit),
    ):
        _command._parser(words).parse_args([*words, "--help"])
    return code_block(output.getvalue(), "text")


def page() -> str:
    return paragraphs(
        "# The `mxweave` command",
        "This is what `--help` prints. [Commands for models](/docs/commands.md) is the guide.",
        _help(),
        *(f"## {code(name)}\n\n{_help(name)}" for name in _command.SUBCOMMANDS),
    )
