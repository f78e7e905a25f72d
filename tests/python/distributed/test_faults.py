"""However a rank or its launcher ends, the job ends, says why, and leaves nothing behind."""

import os
import re
import shutil
import signal
import socket
import sys
import textwrap

import pytest

from launched import LAUNCH, LAUNCHERS, Launched, wait_until
from mxnet._command.launch import mpirun as launcher

PRELUDE = """
import ctypes, os, re, signal, subprocess, sys, threading, time
import mxnet as mx
from mxnet import distributed as dist, nd
rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
"""
# Rank 1 has a subprocess and a fork when it fails, and rank 0 waits for it in a collective.
AMID_A_JOB = """
dist.barrier()
print(*re.findall(r"/dev/shm/sm_segment\\S+", open("/proc/self/maps").read()), flush=True)
subprocess.Popen(["sleep", "1000"], start_new_session={escapes})
if os.fork() == 0:
    time.sleep(1000)
dist.barrier()
if rank == 1:
    {fault}
total = nd.ones(4)
dist.all_reduce(total)
total.wait_to_read()
"""
STUCK_THREAD = "threading.Thread(target=time.sleep, args=[1000]).start()"
ENDED = r"mxweave launch: rank 1 on \S+ "


def run(folder, launcher, source):
    (folder / "job.py").write_text(PRELUDE + textwrap.dedent(source))
    with Launched(folder, [*LAUNCHERS[launcher], "-n", "2", sys.executable, "job.py"]) as job:
        outcome = job.finish()
        assert launcher != "launch" or not job.processes()
        return outcome


@pytest.mark.parametrize(
    ("launcher", "fault", "status", "errors"),
    [
        (
            "launch",
            f"{STUCK_THREAD}; raise ValueError('bad batch')",
            1,
            rf"\ARank 1 failed:\nTraceback.*ValueError: bad batch\n{ENDED}exited with status 1\n\Z",
        ),
        ("launch", "raise SystemExit(4)", 4, rf"\A{ENDED}exited with status 4\n\Z"),
        ("launch", "os.kill(os.getpid(), 9)", 137, rf"\A{ENDED}was ended by signal 9 [^\n]*\n\Z"),
        (
            "launch",
            "ctypes.string_at(0)",
            139,
            rf'job.py", line \d+ .*{ENDED}was ended by signal 11 \(Segmentation fault\)\n\Z',
        ),
        ("launch", "sys.exit(0)", 1, "rank 0 is in all_reduce, but rank 1 is in its exit"),
        ("mpirun", f"{STUCK_THREAD}; sys.exit(3)", 3, r",1\]\s+Exit code: +3"),
        ("mpirun", "os.kill(os.getpid(), 9)", 137, r"rank 1 .*signal 9"),
    ],
    ids=["raises", "SystemExit", "killed", "crashes", "leaves", "plain exit", "plain killed"],
)
def test_a_rank_that_fails_ends_the_job(tmp_path, launcher, fault, status, errors):
    source = AMID_A_JOB.format(fault=fault, escapes=launcher == "launch")
    outcome = run(tmp_path, launcher, source)
    assert outcome[0] == status
    assert re.search(errors, outcome[2], re.DOTALL), outcome[2]
    segments = outcome[1].split()
    assert segments and not any(map(os.path.exists, segments))


@pytest.mark.parametrize(
    ("launcher", "ending", "status", "message"),
    [
        ("launch", "exit 5", 5, "rank 1 on"),
        ("launch", "exit 0", 1, "but 1 of the 2 on this machine ended first"),
        ("mpirun", "exit 0", 1, "but 1 of the 2 on this machine ended first"),
    ],
)
def test_a_rank_that_ends_before_joining_ends_the_job(tmp_path, launcher, ending, status, message):
    (tmp_path / "job.py").write_text(f"{PRELUDE}dist.barrier()")
    script = f'[ $OMPI_COMM_WORLD_RANK = 1 ] && {ending}; exec "{sys.executable}" job.py'
    with Launched(tmp_path, [*LAUNCHERS[launcher], "-n", "2", "sh", "-c", script]) as job:
        outcome = job.finish()
    assert outcome[0] == status
    assert message in outcome[2]


def test_a_failed_collective_that_nobody_reads_fails_the_job(tmp_path):
    status, _, errors = run(tmp_path, "mpirun", "dist.all_reduce(nd.ones(2 + rank))")
    assert status == 1
    assert re.search(r"Rank \d failed: it ended without reading .* the ranks disagree", errors)


def test_ranks_have_children_and_finish_their_queued_collectives(tmp_path):
    source = """
        # Before joining, and with a copy of the environment: the child must not take the rank.
        alone = "import mxnet; assert mxnet.distributed.size() == 1"
        if rank == 0:
            subprocess.run([sys.executable, "-c", alone], env=dict(os.environ), check=True)
        try:
            sys.exit(3)
        except SystemExit:
            pass

        total = nd.zeros(2)
        dist.barrier()
        for batch in mx.gluon.data.DataLoader([1.0, 2, 3, 4], 2, num_workers=1):
            part = batch.astype("float32")
            dist.all_reduce(part)
            total += part
        if rank == 0:
            time.sleep(4)  # Rank 1 is at its exit, and for longer than one that failed may be.
        dist.all_reduce(total)
        if rank == 0:
            print(total.asnumpy())
    """
    assert run(tmp_path, "launch", source) == (0, "[16. 24.]\n", "")


@pytest.mark.parametrize(
    ("send", "number"),
    [
        (os.killpg, signal.SIGINT),  # As a terminal does.
        (os.kill, signal.SIGTERM),
        (os.killpg, signal.SIGTERM),
        (os.kill, signal.SIGKILL),
    ],
)
def test_ending_the_launcher_ends_even_ranks_that_ignore_signals(tmp_path, send, number):
    script = "trap '' INT TERM HUP; setsid sleep 1000 & touch ready$RANK; wait"
    with Launched(tmp_path, [*LAUNCH, "-n", "2", "sh", "-c", script]) as job:
        wait_until(lambda: len(list(tmp_path.glob("ready?"))) == 2)
        send(job.process.pid, number)
        status, _, errors = job.finish()
        if number != signal.SIGKILL:
            assert (status, errors) == (
                128 + number,
                f"mxweave launch: {number.name} ended the job\n",
            )
            assert not job.processes()


def test_ranks_end_with_a_plain_mpirun_that_is_killed(tmp_path):
    waiting = "open('ready', 'w'); time.sleep(1000)"
    (tmp_path / "job.py").write_text(PRELUDE + AMID_A_JOB.format(fault=waiting, escapes=False))
    words = [*LAUNCHERS["mpirun"], "-n", "2", sys.executable, "job.py"]
    with Launched(tmp_path, words, OMPI_MCA_btl_sm_backing_directory=str(tmp_path)) as job:
        wait_until((tmp_path / "ready").exists)
        job.process.kill()
        wait_until(lambda: not job.processes())
        for session in job.temporary.iterdir():  # Only mpirun could have removed its files.
            shutil.rmtree(session)


def test_mpiruns_account_is_left_out_even_if_it_comes_in_pieces(capfd):
    rule = "-" * 74 + "\n"
    own = ["results\n", rule, "of the rank\n", rule]
    account = ["prterun detected that one or more processes exited with non-zero status,\n", "\n"]
    reader, writer = socket.socketpair(type=socket.SOCK_SEQPACKET)  # A read takes one write.
    with reader, writer:
        for line in [*own, rule, *account, rule, *own]:
            writer.send(line.encode())
        writer.close()
        while launcher._relay(reader.fileno(), 0):
            pass
    assert capfd.readouterr().err == "".join(own * 2)
