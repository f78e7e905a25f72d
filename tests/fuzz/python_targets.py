"""Runs a target written in Python, under Atheris. An input is a file's name, a newline, and bytes.

A target has `readers` by the name of their file, the `refusals` that they may raise, and `seeds()`.
"""

import contextlib
import errno
import importlib
import os
import random
import re
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import json_mutation

_CLASSES = {
    "checkpoints": ("checkpoint_target", "Checkpoints"),
    "user_files": ("user_files_target", "UserFiles"),
}


class _Confined:
    """The native file layer, for which nothing outside one folder exists: an input names paths."""

    def __init__(self, core, root):
        self._core, self._root = core, os.fsencode(root) + b"/"

    def __getattr__(self, name):
        function = getattr(self._core, name)
        if name in ("is_remote", "normal_path", "hide_secrets"):  # These only handle text.
            return function

        def confined(path):
            if not (os.path.normpath(path) + b"/").startswith(self._root):
                raise FileNotFoundError(errno.ENOENT, "it is outside the fuzzer's folder")
            return function(path)

        return confined


def make_target(name, root):
    module, kind = _CLASSES[name]
    return getattr(importlib.import_module(module), kind)(root)


@contextlib.contextmanager
def opened(name):
    """Gives a function of an input, which returns whether that was accepted."""
    from mxnet import _files  # Late, so that Atheris sees the import.

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        root = Path(folder).resolve()
        target = make_target(name, root)

        def read(data):
            file, _, contents = data.partition(b"\n")
            if (reader := target.readers.get(file.decode("latin-1"))) is None:
                return False
            (path := root / file.decode()).write_bytes(contents)
            try:
                reader(path)
            except target.refusals:
                return False
            return True

        with mock.patch.object(_files, "_core", _Confined(_files._core, root)):
            yield read


def main():
    import atheris

    flags = dict(flag.lstrip("-").partition("=")[::2] for flag in sys.argv[1:])
    dictionary = Path(flags["dict"]).read_text() if "dict" in flags else ""
    words = re.findall(r'^"([\w$.*/-]+)"$', dictionary, re.MULTILINE)

    def mutate(data, max_size, seed):
        file, _, contents = data.partition(b"\n")
        changed = json_mutation.mutated(contents, words, random.Random(seed)) if seed % 4 else None
        if changed is None:
            changed = atheris.Mutate(contents, max(max_size - len(file) - 1, len(contents), 1))
        return (file + b"\n" + changed)[:max_size]

    # The target is watched too, or libFuzzer would drop all but one of a checkpoint's sound files.
    module, _ = _CLASSES[flags["target"]]
    with atheris.instrument_imports(include=[module, "mxnet"]):
        importlib.import_module(module)
    with opened(flags["target"]) as read:
        atheris.Setup(sys.argv, read, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
