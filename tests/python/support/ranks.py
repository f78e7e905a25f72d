"""Running tests in real MPI processes.

Starting a job takes a second, so one of each size is kept and given test after test. As a program,
this file is such a job's rank.
"""

import atexit
import functools
import importlib
import inspect
import os
import subprocess
import sys
import tempfile
import textwrap
import traceback
from multiprocessing.connection import Client, Listener, wait
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from builds import HAS_MPI

TIMEOUT = 120
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
# Shared memory alone, which is the quickest to start.
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm"}


def start(size, arguments, environment, **options):
    if not HAS_MPI:
        pytest.skip("this build has no MPI")
    support = Path(__file__).parent
    search_path = os.pathsep.join([str(support), str(support.parent), os.getenv("PYTHONPATH", "")])
    return subprocess.Popen(
        [*MPIRUN, "-n", str(size), sys.executable, *arguments],
        env={**os.environ, **ENVIRONMENT, "PYTHONPATH": search_path, **environment},
        stdin=subprocess.DEVNULL,
        text=True,
        **options,
    )


def run_job(size, source, **environment):
    """Runs `source` in a new job, with `mx`, `np` and `dist` imported. A hang fails the test."""
    imports = "import numpy as np\nimport mxnet as mx\nfrom mxnet import distributed as dist\n"
    script = imports + textwrap.dedent(source)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with start(size, ["-c", script], environment, **pipes) as job:
        try:
            output, errors = job.communicate(timeout=TIMEOUT)
        finally:
            job.terminate()
    return subprocess.CompletedProcess(job.args, job.returncode, output, errors)


class Job:
    def __init__(self, size):
        with tempfile.TemporaryDirectory() as folder, Listener(f"{folder}/socket") as listener:
            self.process = start(size, [__file__, listener.address], {})
            listener._listener._socket.settimeout(TIMEOUT)
            connections = [listener.accept() for _ in range(size)]
        self.ranks = sorted(connections, key=lambda connection: connection.recv())

    def call(self, function, arguments, keywords):
        for rank in self.ranks:
            rank.send((inspect.getfile(function), function.__name__, arguments, keywords))
        results = {}
        while waiting := [rank for rank in self.ranks if rank not in results]:
            ready = wait(waiting, TIMEOUT)
            assert ready, f"ranks {[self.ranks.index(rank) for rank in waiting]} hang"
            for rank in ready:
                failure, results[rank] = rank.recv()
                assert not failure, f"on rank {self.ranks.index(rank)}:\n{failure}"
        return [results[rank] for rank in self.ranks]

    def end(self):
        self.process.terminate()
        self.process.wait()

    def finish(self):
        for rank in self.ranks:
            rank.send(None)
        self.process.wait(TIMEOUT)


_jobs = {}
atexit.register(lambda: [job.finish() for job in _jobs.values()])


def call_on_ranks(size, function, *arguments, **keywords):
    """Returns each rank's result of a function that its module names. It must leave no trace."""
    job = _jobs.pop(size, None) or Job(size)
    try:
        results = job.call(function, arguments, keywords)
    except BaseException:
        job.end()  # Its ranks may be out of step.
        raise
    _jobs[size] = job
    return results


def on_ranks(*sizes):
    """Makes a test run on every rank of a job of each size. Its arguments go there pickled."""

    def decorate(test):
        @functools.wraps(test)
        def run(*, job_size, **keywords):
            call_on_ranks(job_size, test, **keywords)

        size = inspect.Parameter("job_size", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        run.__signature__ = inspect.Signature([size, *inspect.signature(test).parameters.values()])
        run.body = test
        return pytest.mark.parametrize("job_size", sizes, ids="{} ranks".format)(run)

    return decorate


def serve(address):
    with Client(address) as connection:
        connection.send(mx.distributed.rank())
        for file, name, arguments, keywords in iter(connection.recv, None):
            try:
                if (folder := str(Path(file).parent)) not in sys.path:
                    sys.path.append(folder)
                function = getattr(importlib.import_module(Path(file).stem), name)
                np.random.seed(0)
                mx.random.seed(0)
                result = getattr(function, "body", function)(*arguments, **keywords)
                mx.nd.waitall()
                connection.send((None, result))
            except BaseException:
                connection.send((traceback.format_exc(), None))


if __name__ == "__main__":
    serve(sys.argv[1])
