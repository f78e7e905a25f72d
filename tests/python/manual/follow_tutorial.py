"""Follows a tutorial in the working folder, as a reader would: `python follow_tutorial.py PAGE`.

- A block whose first line is a comment with only a file's name is saved as that file.
- Other `python` blocks run in this process, and `sh` blocks in bash.
- A `text` block is all that the block before it prints, warnings included. A block without one must
  print nothing.
"""

import contextlib
import difflib
import itertools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from manual import blocks

FILE_NAME = re.compile(r"(?:#|//) (\w+\.\w+)\n")


@contextlib.contextmanager
def output_into(file):
    """By descriptor, so as to get what the library and other programs write too."""
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    for descriptor in originals:
        os.dup2(file.fileno(), descriptor)
    try:
        yield
    finally:
        for descriptor, original in originals.items():
            os.dup2(original, descriptor)
            os.close(original)


def take_step(page, block, namespace):
    if named := FILE_NAME.match(block.code):
        Path(named[1]).write_text(block.code)
    elif block.language == "python":
        # With the page's own line numbers, for tracebacks.
        exec(compile("\n" * block.line + block.code, page, "exec"), namespace)
    elif block.language == "sh":
        subprocess.run(["bash", "-euc", block.code], check=True, stdin=subprocess.DEVNULL)
    else:
        raise ValueError(f"{page}:{block.line}: nothing checks this '{block.language}' block")


def output_of_step(page, block, namespace):
    with tempfile.TemporaryFile("w+") as file:
        try:
            with output_into(file):
                take_step(page, block, namespace)
        except Exception as error:
            file.seek(0)
            error.add_note(f"It had printed:\n{file.read()}")
            raise
        file.seek(0)
        return file.read()


def follow(page):
    """Returns whether every step printed what the page shows."""
    namespace, is_true = {"__name__": "__main__"}, True
    steps = iter(itertools.pairwise([*blocks(page), None]))
    for block, after in steps:
        shown = next(steps)[0].code if after and after.language == "text" else ""
        printed = output_of_step(page, block, namespace)
        if printed != shown:
            lines = difflib.ndiff(shown.splitlines(), printed.splitlines())
            print(f"{page}:{block.line}: shown (-) and printed (+) differ", *lines, sep="\n")
            is_true = False
    return is_true


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)  # As at a terminal, so warnings keep their place.
    sys.path[0] = os.getcwd()
    sys.exit(0 if follow(Path(sys.argv[1])) else 1)
