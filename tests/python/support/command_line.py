"""Runs the `mxweave` command in this process."""

import signal
from unittest import mock

from mxnet._command import main


def status_of(*words):
    """Its exit status. The test's own signal handlers stay in place."""
    with mock.patch.object(signal, "signal"):
        try:
            return main(list(map(str, words)))
        except SystemExit as leaving:
            return leaving.code
