"""The C API's iterators, records and profiler, beside Python's and at the end of a process."""

import ctypes
import json
import random
import subprocess
import sys
import textwrap
from ctypes import byref, c_size_t, c_void_p

import pytest

import image_records
import mxnet as mx
from builds import needs_opencv
from mxnet.base import _LIB, check_call

MAGIC = bytes.fromhex("0a23d7ce")


def test_records_are_those_of_python(tmp_path):
    dice = random.Random(1)
    pieces = [MAGIC, b"\0", b"abcd", b"xy", bytes(70000)]
    records = [b"".join(dice.choices(pieces, k=dice.randrange(6))) for _ in range(100)]
    ours, pythons = tmp_path / "c.rec", tmp_path / "python.rec"
    file, data, size = c_void_p(), c_void_p(), c_size_t()
    check_call(_LIB.MXRecordIOWriterCreate(bytes(ours), byref(file)))
    with mx.recordio.MXRecordIO(pythons, "w") as writer:
        for record in records:
            writer.write(record)
            check_call(_LIB.MXRecordIOWriterWriteRecord(file, record, c_size_t(len(record))))
    check_call(_LIB.MXRecordIOWriterFree(file))
    assert ours.read_bytes() == pythons.read_bytes()

    check_call(_LIB.MXRecordIOReaderCreate(bytes(pythons), byref(file)))
    for record in [*records, None]:
        check_call(_LIB.MXRecordIOReaderReadRecord(file, byref(data), byref(size)))
        assert (data.value and ctypes.string_at(data, size.value)) == record
    check_call(_LIB.MXRecordIOReaderFree(file))


# It never imports mxnet, whose own handlers would tidy up at exit.
CLIENT = """
import ctypes, sys, threading
from ctypes import byref, c_char_p, c_int, c_void_p

library = ctypes.CDLL(sys.argv[1])

def options(**given):
    strings = c_char_p * len(given)
    return len(given), *(strings(*map(str.encode, part)) for part in (given, given.values()))

def first_batch(wanted, **given):
    count, kinds, name = c_int(), ctypes.POINTER(c_void_p)(), c_char_p()
    assert library.MXListDataIters(byref(count), byref(kinds)) == 0
    for kind in map(c_void_p, kinds[: count.value]):
        library.MXDataIterGetIterInfo(kind, byref(name), *(byref(c_void_p()) for _ in range(5)))
        if name.value.decode() == wanted:
            iterator = c_void_p()
            assert library.MXDataIterCreateIter(kind, *options(**given), byref(iterator)) == 0
            assert library.MXDataIterNext(iterator, byref(count)) == 0
            return print(count.value)
"""


def run_client(source, folder):
    command = [sys.executable, "-c", CLIENT + textwrap.dedent(source)]
    command.append(mx.libinfo.find_lib_path()[0])
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    return result.returncode, result.stdout, result.stderr


@needs_opencv
@pytest.mark.parametrize("start", ["work()", "threading.Thread(target=work).start()"])
def test_a_process_ends_while_an_iterator_reads_ahead(tmp_path, start):
    image = image_records.encoded(image_records.noise(96, 96, 3), "JPEG")
    image_records.write(tmp_path / "images.rec", [image] * 400)
    source = f"""
        def work():
            first_batch("ImageRecordIter", path_imgrec="images.rec", data_shape="(3, 200, 200)",
                        resize="256", batch_size="4", prefetch_buffer="100", verbose="0")
        {start}
    """
    assert run_client(source, tmp_path) == (0, "1\n", "")


def test_a_key_that_an_iterator_lacks_gets_a_warning(tmp_path):
    (tmp_path / "a.csv").write_text("1\n")
    source = 'first_batch("CSVIter", data_csv="a.csv", data_shape="1", batch_size="1", odd="1")'
    warning = "mxnet warning: CSVIter has no parameter odd, so it has no effect\n"
    assert run_client(source, tmp_path) == (0, "1\n", warning)


def test_an_unfinished_trace_is_written_at_exit(tmp_path):
    source = """
        library.MXSetProfilerState(1)
        library.MXRandomSeed(1)
    """
    assert run_client(source, tmp_path) == (0, "", "")
    events = json.loads((tmp_path / "profile.json").read_text())["traceEvents"]
    assert [event["name"] for event in events] == ["process_name", "MXRandomSeed"]
