"""Casts between float16 and float32 give the same bits with and without F16C."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxnet as mx

HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16)

# `baseline` runs the loops that a build without F16C has.
each_isa = pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512"])


def cast(values, dtype, isa):
    with mx.config.override(MXNET_MAX_CPU_ISA=isa):
        return mx.nd.array(values, dtype=values.dtype).astype(dtype).asnumpy()


@each_isa
def test_every_value_widens_exactly(isa):
    bits = HALVES.view(np.uint16).astype(np.uint32)
    nan_bits = (bits >> 15 << 31) | 0x7F800000 | (bits & 0x3FF) << 13
    numbers = np.where(np.isnan(HALVES), 0, HALVES).astype(np.float32)
    expected = np.where(np.isnan(HALVES), nan_bits, numbers.view(np.uint32))
    assert_array_equal(cast(HALVES, "float32", isa).view(np.uint32), expected)


@each_isa
def test_narrowing_rounds_to_nearest_and_ties_to_even(isa):
    exact = np.append(HALVES[:0x7C00].astype(np.float32), np.float32(2**16))
    edges = np.concatenate([exact, (exact[:-1] + exact[1:]) / 2, np.float32([1e-40, 1e38, np.inf])])
    values = np.concatenate([np.nextafter(edges, 0), edges, np.nextafter(edges, np.inf)])
    values = np.concatenate([values, -values])
    with np.errstate(over="ignore"):
        expected = values.astype(np.float16)
    assert_array_equal(cast(values, "float16", isa).view(np.uint16), expected.view(np.uint16))


@each_isa
def test_a_nan_narrows_to_a_quiet_one_with_the_top_of_its_payload(isa):
    payloads = np.arange(1, 2**23, 4099, dtype=np.uint32)
    for sign in (0, 1):
        values = (payloads | 0x7F800000 | sign << 31).view(np.float32)
        expected = payloads >> 13 | 0x7E00 | sign << 15
        assert_array_equal(cast(values, "float16", isa).view(np.uint16), expected)


@pytest.mark.parametrize("count", range(1, 18))
def test_lengths_that_do_not_fill_a_vector(count):
    values = np.arange(1, count + 1, dtype=np.float32) / 3
    halves = cast(values, "float16", "avx512")
    assert_array_equal(halves, values.astype(np.float16))
    assert_array_equal(cast(halves, "float32", "avx512"), halves)


def test_the_feature_follows_the_build_and_the_processor():
    cache = Path(os.environ.get("MXWEAVE_BUILD", ""), "CMakeCache.txt")
    processor = Path("/proc/cpuinfo")
    if not (cache.exists() and processor.exists()):
        pytest.skip("needs the build folder and /proc/cpuinfo")
    is_allowed = re.search(r"(?im)^MXWEAVE_F16C:\w+=(on|1|true|yes)$", cache.read_text())
    is_present = {"avx", "f16c"} <= set(processor.read_text().split())
    assert mx.runtime.Features().is_enabled("F16C") == bool(is_allowed and is_present)
