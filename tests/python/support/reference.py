"""MXNet 1.9.1 as a black box, in a process and an environment of its own.

Run as a script by that environment's Python, this file is the other end of the pipe.
"""

import os
import pickle
import subprocess
import sys
import textwrap
import traceback
from pathlib import Path


class FailedInReference(Exception):
    """The source raised an exception there. `kind` is the name of its class."""

    def __init__(self, kind, details):
        super().__init__(details)
        self.kind = kind


class _Pickler(pickle.Pickler):
    """The two sides have different major versions of NumPy, whose own pickles do not cross."""

    def reducer_override(self, value):
        import numpy as np

        if isinstance(value, np.ndarray):
            return np.ndarray, (value.shape, value.dtype, bytearray(value.tobytes()))
        if isinstance(value, np.generic):
            return type(value), (value.item(),)
        if value is np.bool_:
            return getattr, (np.dtype("bool"), "type")
        return NotImplemented


def _send(message, pipe):
    _Pickler(pipe).dump(message)
    pipe.flush()


def find_python():
    """The reference environment's interpreter, or None."""
    cache = Path(os.environ.get("MXWEAVE_CACHE", Path.home() / ".cache" / "mxweave"))
    python = Path(os.environ.get("MXWEAVE_REFERENCE_PYTHON", cache / "ref" / "bin" / "python"))
    return python if python.exists() else None


class Reference:
    def __init__(self, python, flags=("-I",), **environment):
        self._command = [python, *flags, __file__]
        self._environment = {"OMP_NUM_THREADS": "1", **environment}
        self._process = None

    def __call__(self, source, /, **values):
        """Runs `source` with `mx`, `np` and `values` defined, and returns its variable `result`."""
        if self._process is None:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **self._environment},
            )
        _send((source, values), self._process.stdin)
        try:
            kind, result = pickle.load(self._process.stdout)
        except EOFError:
            self.close()
            raise FailedInReference("crash", f"MXNet crashed on:\n{source}") from None
        if kind is not None:
            self.close()  # One failure there can spoil later, unrelated calls.
            raise FailedInReference(kind, result)
        return result

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None


def here(source, **values):
    """Runs source in this process as a `Reference` runs it in its own, and returns its `result`."""
    import numpy as np  # Not above, since the reference's process runs this file too.

    import mxnet as mx

    scope = {"mx": mx, "np": np, **values}
    exec(textwrap.dedent(source), scope)
    return scope["result"]


def _serve():
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the source prints must not land among the replies.
    import numpy as np

    import mxnet as mx

    while sys.stdin.buffer.peek(1):
        source, values = pickle.load(sys.stdin.buffer)
        scope = {"mx": mx, "np": np, **values}
        try:
            exec(textwrap.dedent(source), scope)
            reply = None, scope.get("result")
        except Exception as error:
            reply = type(error).__name__, traceback.format_exc()
        _send(reply, replies)


if __name__ == "__main__":
    _serve()
