"""Has every writer save on a disk that fails, and prints what went wrong with each, as JSON.

Usage: full_disks.py FAULT FOLDER. It limits its own process, so the tests run it as a child.
"""

import contextlib
import ctypes
import errno
import json
import os
import resource
import shutil
import struct
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from writers import WRITERS

import mxnet as mx

PAGE = 4096


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


@contextlib.contextmanager
def file_size_limit(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@contextlib.contextmanager
def only_free(folder, pages):
    filler = folder.parent / "filler"
    with open(filler, "wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(folder).free - pages * PAGE)
    try:
        yield
    finally:
        filler.unlink()


def refuse_fsync():
    """For the rest of this thread, as a network file system does when its server is full."""
    load_number, jump_if_equal, answer, fsync = 0x20, 0x15, 0x06, 74
    fail, allow = 0x50000 | errno.ENOSPC, 0x7FFF0000
    steps = [(load_number, 0, 0, 0), (jump_if_equal, 0, 1, fsync)]
    steps += [(answer, 0, 0, fail), (answer, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    no_new_privileges, set_seccomp, with_filter = 38, 22, 2
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    assert prctl(no_new_privileges, word(1), word(0), word(0), word(0)) == 0
    assert prctl(set_seccomp, word(with_filter), program) == 0


# Each of these makes calls that should fail, given the sizes of the files that `save` writes.


def size_limit(save, folder, sizes):
    # One byte short, a file fails only as it is flushed. Random ids move sizes by a few bytes.
    slack = 32 if any(folder.rglob("checkpoint.json")) else 1
    for limit in {0, max(sizes) // 2, *(max(size - slack, 0) for size in sizes)}:
        yield file_size_limit(limit)(save), errno.EFBIG


def late_failure(save, folder, sizes):
    with ThreadPoolExecutor(1, initializer=refuse_fsync) as thread:
        yield lambda: thread.submit(save).result(), errno.ENOSPC


def full(save, folder, sizes):
    needed = sum(-(-size // PAGE) for size in sizes)
    for pages in {0, needed // 2, needed - 1}:
        yield only_free(folder, pages)(save), errno.ENOSPC


def check(write, fault, folder):
    write(folder, 2)
    expected = contents(folder)
    shutil.rmtree(folder)
    folder.mkdir()
    write(folder, 1)
    before = contents(folder)
    sizes = [len(data) for data in expected.values() if data]
    for attempt, code in fault(lambda: write(folder, 2), folder, sizes):
        try:
            attempt()
        except (mx.MXNetError, OSError) as error:
            assert str(folder) in str(error) and os.strerror(code) in str(error), error
        else:
            raise AssertionError("there was no error")
        after = contents(folder)
        changed = [name for name in before | after if before.get(name) != after.get(name)]
        assert not changed, changed
    write(folder, 2)
    assert sorted(sizes)[-1] - 32 <= max(len(data or b"") for data in contents(folder).values())
    assert contents(folder) != before or write.__name__ == "profile"


def main(fault, disk):
    problems = {}
    for name, write in WRITERS.items():
        (folder := Path(disk, "saved")).mkdir()
        try:
            check(write, globals()[fault], folder)
            problems[name] = None
        except Exception:
            problems[name] = traceback.format_exc()
        shutil.rmtree(folder)
    print(json.dumps(problems))


if __name__ == "__main__":
    main(*sys.argv[1:])
