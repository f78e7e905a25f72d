"""Trains across two network namespaces, which stand for machines, and checks what crossed the link.

Run it as root: `./run exec python tools/two_machines.py`. It needs `ip` and `unshare`. The link is
a veth pair that exists only inside the namespaces, and they are removed afterwards.
"""

import contextlib
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import mxnet as mx
from mxnet import autograd, gluon

ADDRESSES = ("192.0.2.1", "192.0.2.2")  # Set aside for documentation.
STEPS, BATCH, WIDTH = 20, 48, 512
TOLERANCE = 1e-5

# In ssh's place: a bare environment, and a host name and shared memory of the machine's own.
AGENT = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
machine={prefix}${{1##*.}}
shift
cd /
exec ip netns exec "$machine" unshare --uts --mount env -i PATH=/usr/bin:/bin HOME="$HOME" \\
  sh -c "hostname $machine && mount -t tmpfs shm /dev/shm || exit; $*"
"""


def train(folder: str, store_name: str, fault: str = "") -> None:
    store = mx.kv.create(store_name)
    mx.random.seed(0)
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Dense(WIDTH, "tanh", in_units=WIDTH), gluon.nn.Dense(1, in_units=WIDTH))
    net.initialize()
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.05}, kvstore=store)
    weights = list(net.collect_params().values())
    generator = np.random.default_rng(0)
    start = np.concatenate([weight.data().asnumpy().ravel() for weight in weights])
    for step in range(STEPS):
        if step == 5 and store.rank == store.num_workers - 1 and fault:
            subprocess.Popen(["sleep", "1000"], start_new_session=True)
            Path(folder, "fault").touch()
            if fault == "raises":
                raise ValueError("bad batch")
            os.kill(os.getpid(), signal.SIGKILL if fault == "is killed" else signal.SIGSTOP)
        x = mx.nd.array(generator.normal(size=(BATCH, WIDTH))[store.rank :: store.num_workers])
        with autograd.record():
            loss = gluon.loss.L2Loss()(net(x), x[:, :1] * x[:, 1:2])
        loss.backward()
        trainer.step(BATCH)
        mx.nd.waitall()
    end = np.concatenate([weight.data().asnumpy().ravel() for weight in weights])
    np.savez(f"{folder}/{store_name}{store.rank}", start=start, end=end, host=socket.gethostname())


def ip(words: str) -> str:
    return subprocess.run(
        ["ip", *words.split()], check=True, stdout=subprocess.PIPE
    ).stdout.decode()


def processes_of(names: list[str]) -> list[int]:
    return [int(pid) for name in names for pid in ip(f"netns pids {name}").split()]


def remove(name: str) -> None:
    for pid in processes_of([name]):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    ip(f"netns delete {name}")


@contextlib.contextmanager
def machines(prefix: str) -> Iterator[list[str]]:
    names = [prefix + address.rpartition(".")[2] for address in ADDRESSES]
    with contextlib.ExitStack() as cleanup:
        for name in names:
            ip(f"netns add {name}")
            cleanup.callback(remove, name)
        ip(f"-n {names[0]} link add wire type veth peer name wire netns {names[1]}")
        for name, address in zip(names, ADDRESSES, strict=True):
            ip(f"-n {name} address add {address}/24 dev wire")
            ip(f"-n {name} link set wire up")
            ip(f"-n {name} link set lo up")
        yield names


def bytes_sent(name: str) -> int:
    return json.loads(ip(f"-n {name} -json -stats link show wire"))[0]["stats64"]["tx"]["bytes"]


def launch(folder: Path, ranks: int, *arguments: str) -> subprocess.Popen[str]:
    """Starts the launcher on the first machine, with only the variables that find this build."""
    variables = [f"{name}={os.environ.get(name, '')}" for name in ("PYTHONPATH", "PATH")]
    words = ["env", *variables, f"PRTE_MCA_plm_ssh_agent={folder}/agent"]
    words += [sys.executable, "-m", "mxnet", "launch", "-n", str(ranks), "--hostfile", "hosts"]
    words += [os.path.abspath(__file__), str(folder), "dist_sync", *arguments]
    command = f"cd {shlex.quote(str(folder))} && exec {shlex.join(words)}"
    return subprocess.Popen(
        [folder / "agent", ADDRESSES[0], command],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"error: {complaint}")


def check_training(folder: Path, names: list[str], ranks: int) -> None:
    before = [bytes_sent(name) for name in names]
    job = launch(folder, ranks)
    errors = job.communicate(timeout=300)[1]
    require(job.returncode == 0, f"the job ended with status {job.returncode}:\n{errors}")
    sent = [bytes_sent(name) - earlier for name, earlier in zip(names, before, strict=True)]
    alone = np.load(folder / "local0.npz")
    results = [np.load(folder / f"dist_sync{rank}.npz") for rank in range(ranks)]
    hosts = [str(result["host"]) for result in results]
    difference = max(np.abs(result["end"] - alone["end"]).max() for result in results)
    gradients = STEPS * alone["end"].nbytes
    print(f"{ranks} ranks, on {', '.join(hosts)}: {gradients:,} bytes of gradients on each")
    print(f"  the machines sent {sent[0]:,} and {sent[1]:,} bytes")
    print(
        f"  the weights moved by up to {np.abs(alone['end'] - alone['start']).max():.1e}, and "
        f"differ from one process's by {difference:.1e}"
    )
    require(set(hosts) == set(names), "the ranks did not run on both machines")
    require(min(sent) >= gradients, "the gradients did not cross the link")
    require(difference < TOLERANCE, "the weights differ")


def check_fault(folder: Path, names: list[str], fault: str, status: int) -> None:
    sign = folder / "fault"
    sign.unlink(missing_ok=True)
    job = launch(folder, 2, fault)
    while not sign.exists() and job.poll() is None:
        time.sleep(0.05)
    start = time.monotonic()
    if fault == "hangs":
        job.kill()
    errors = job.communicate(timeout=60)[1]
    while processes_of(names) and time.monotonic() < start + 60:
        time.sleep(0.05)
    story = "hangs, and the launcher is killed" if fault == "hangs" else fault
    print(f"The second machine's rank {story}: status {job.returncode}")
    print("".join(f"  | {line}\n" for line in errors.splitlines()), end="")
    require(job.returncode == status, f"expected status {status}")
    require(fault == "hangs" or f"rank 1 on {names[1]}" in errors, "the rank is not named")
    require(not processes_of(names), "processes are left")
    print(f"  no process is left after {time.monotonic() - start:.1f} s")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    prefix = f"mxweave{os.getpid()}-"
    with tempfile.TemporaryDirectory() as path, machines(prefix) as names:
        folder = Path(path)
        (folder / "hosts").write_text("\n".join(ADDRESSES))
        (folder / "agent").write_text(AGENT.format(prefix=prefix))
        (folder / "agent").chmod(0o755)
        train(path, "local")
        for ranks in (2, 3):
            check_training(folder, names, ranks)
        for fault, status in (("raises", 1), ("is killed", 137), ("hangs", -signal.SIGKILL)):
            check_fault(folder, names, fault, status)


if __name__ == "__main__":
    if sys.argv[1:]:
        train(*sys.argv[1:])
    else:
        main()
