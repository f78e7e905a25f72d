"""Makes sure that a rank which fails ends soon, and so its job, and that its error says who it was.

The interpreter would first wait for its threads, and the engine for its collectives.
"""

from __future__ import annotations

import atexit
import contextlib
import io
import os
import signal
import sys
import threading
import traceback
from types import TracebackType
from typing import Any, NoReturn

from . import _core


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()


def watch_for_failure() -> None:
    """Wraps the two ways in which a program fails: an exception, and `sys.exit` with an error."""
    report, leave, this_frame = sys.excepthook, sys.exit, sys._getframe
    rank = os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ.get("PMIX_RANK")
    status = 0
    # The library has set this too, but `os.environ`, of which children get copies, is older.
    os.environ["MXWEAVE_RANK_PID"] = str(os.getpid())

    class Verdict:
        """Goes with a SystemExit, and ends with it: outside any frame, unless it was caught."""

        def __init__(self, code: Any) -> None:
            self.status = code & 0xFF if isinstance(code, int) else int(code is not None)

        def __del__(self) -> None:
            nonlocal status
            if this_frame().f_back is None:
                status = self.status

        def __reduce__(self) -> tuple[type[int], tuple[int]]:  # Pools pickle their exceptions.
            return int, (self.status,)

    def on_exception(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        nonlocal status
        status = 1
        if report is not sys.__excepthook__:
            report(kind, error, trace)
            return
        # In one piece, or the launcher would mingle the lines of several ranks.
        text = io.StringIO()
        traceback.print_exception(kind, error, trace, file=text)
        sys.stderr.write(f"Rank {rank} failed:\n{text.getvalue()}")

    def exit(code: Any = None, /) -> NoReturn:
        try:
            leave(code)
        except SystemExit as request:
            if threading.current_thread() is threading.main_thread():
                request.__dict__["_verdict"] = Verdict(request.code)
            raise

    def before_joining_threads() -> None:
        if status == 0 or not _core.collectives.has_peers():
            return
        _core.collectives.leave_soon(status)
        _flush()

    def serve_the_others() -> None:
        """They may still push to this rank's keys in dist_async, whose updaters need Python."""
        _flush()
        try:
            _core.finish_serving(status == 0)
        except KeyboardInterrupt:
            _flush()
            os._exit(128 + signal.SIGINT)

    sys.excepthook, sys.exit = on_exception, exit
    atexit.register(serve_the_others)
    threading._register_atexit(before_joining_threads)  # type: ignore[attr-defined]
