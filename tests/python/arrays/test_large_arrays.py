"""Sizes and positions beyond 32 bits."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from mxnet import nd

ROWS, COLUMNS = 2**11 + 1, 2**20
SIZE = ROWS * COLUMNS


def available_memory():
    """In bytes, within the container's limit. It is 0 where Linux does not say."""
    info, limit = Path("/proc/meminfo"), Path("/sys/fs/cgroup/memory.max")
    found = re.search(r"MemAvailable:\s*(\d+) kB", info.read_text()) if info.exists() else None
    available = int(found[1]) * 1024 if found else 0
    if limit.exists() and (text := limit.read_text().strip()).isdigit():
        return min(available, int(text))
    return available


@pytest.fixture
def path(tmp_path):
    if available_memory() < 3 * SIZE:
        pytest.skip("needs 6 GiB of free memory")
    if shutil.disk_usage(tmp_path).free < 2 * SIZE:
        pytest.skip("needs 4 GiB of free disk")
    path = tmp_path / "large.params"
    yield path
    path.unlink(missing_ok=True)


def test_an_array_is_filled_summed_indexed_saved_and_loaded(path):
    array = nd.full(SIZE, 1, dtype="int8")
    assert array.size == len(array) == SIZE > 2**31
    assert array.shape_array().asscalar() == SIZE

    array[-1] = 5
    array[2**31 + 1 : 2**31 + 5 : 2] = 3
    array[[7, 2**31 + 2]] = nd.array([-4, 9])
    total = SIZE + 4 + 2 * 2 - 5 + 8
    assert array.sum().asscalar() == np.int64(total).astype(np.int8)  # A sum keeps its dtype.
    assert array.norm(1, out_dtype="int64").asscalar() == total + 8
    assert array.reshape(ROWS, COLUMNS)[:, 2].asnumpy().tolist() == [1] * (ROWS - 1) + [9]

    nd.save(path, array)
    del array
    (loaded,) = nd.load(path)
    assert loaded.shape == (SIZE,)
    assert loaded[2**31 - 1 : 2**31 + 5].asnumpy().tolist() == [1, 1, 3, 9, 3, 1]
    assert loaded[nd.array([SIZE - 1, 7, 0], dtype="int64")].asnumpy().tolist() == [5, -4, 1]
