"""mx.recordio: the bytes of its files, and their safety."""

import io
import multiprocessing
import os
import pickle
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import mxnet as mx
from builds import needs_opencv
from child import output_of, run_script
from mxnet.recordio import IRHeader, MXIndexedRecordIO, MXRecordIO
from s3_server import needs_curl

MAGIC = struct.pack("<I", 0xCED7230A)
RECORDS = [b"plain", b"", MAGIC, b"abcd" + MAGIC * 2 + b"e", b"a" + MAGIC, bytes(range(256)) * 300]

pytestmark = pytest.mark.usefixtures("in_new_folder")


def write(records, stem="a"):
    with MXIndexedRecordIO(f"{stem}.idx", f"{stem}.rec", "w") as writer:
        for key, record in enumerate(records):
            writer.write_idx(key, record)


def indexed(stem="a", **options):
    return MXIndexedRecordIO(f"{stem}.idx", f"{stem}.rec", "r", **options)


def read_all(path="a.rec"):
    return list(iter(MXRecordIO(path, "r").read, None))


def by_key(reader):
    return [reader.read_idx(key) for key in reader.keys]


def in_a_fork(work):
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=lambda: theirs.send(work()), daemon=True)
    process.start()
    theirs.close()
    assert ours.poll(60)
    result = ours.recv()
    process.join()
    return result


def test_files_have_the_references_bytes_and_each_reads_the_others(reference, tmp_path):
    write(RECORDS, "ours")
    source = """
        writer = mx.recordio.MXIndexedRecordIO(f"{at}/theirs.idx", f"{at}/theirs.rec", "w")
        for key, record in enumerate(records):
            writer.write_idx(key, record)
        writer.close()
        reader = mx.recordio.MXIndexedRecordIO(f"{at}/ours.idx", f"{at}/ours.rec", "r")
        result = [reader.read_idx(key) for key in reader.keys]
    """
    assert reference(source, at=str(tmp_path), records=RECORDS) == RECORDS
    assert read_all("theirs.rec") == by_key(indexed("theirs")) == RECORDS
    for ending in ("rec", "idx"):
        ours, theirs = (tmp_path / f"{side}.{ending}" for side in ("ours", "theirs"))
        assert ours.read_bytes() == theirs.read_bytes()


PIECES = st.lists(st.sampled_from([MAGIC, MAGIC[:3], b"\0\0\0\0"]) | st.binary(max_size=5))


@given(st.lists(PIECES.map(b"".join), max_size=5))
def test_any_records_come_back(records):
    write(records)
    assert read_all() == by_key(indexed()) == records


def test_a_file_may_be_a_record_of_another(tmp_path):
    write(RECORDS)
    nested = [b"x" * shift + (tmp_path / "a.rec").read_bytes() for shift in range(4)]
    write(nested, "b")
    assert read_all("b.rec") == nested


def test_headers_have_the_references_bytes(reference):
    labels = [1.5, 3, np.float32(2), [], [3], (1, 2.5), np.array(2.0), np.arange(4).reshape(2, 2)]
    headers = [(7, label, 2**40, 2**64 - 1) for label in labels]
    source = """
        packed = [mx.recordio.pack(header, b"rest") for header in headers]
        result = [(s, tuple(mx.recordio.unpack(s)[0])) for s in packed]
    """
    for header, (packed, unpacked) in zip(headers, reference(source, headers=headers), strict=True):
        assert mx.recordio.pack(header, b"rest") == packed
        ours, rest = mx.recordio.unpack(packed)
        np.testing.assert_equal((tuple(ours), rest), (unpacked, b"rest"))
        assert type(ours.label) is type(unpacked[1])


def test_a_header_pickles_and_takes_an_ndarray():
    header = IRHeader(0, 1.0, 2, 3)
    assert pickle.loads(pickle.dumps(header)) == header
    packed = mx.recordio.pack(header._replace(label=mx.nd.array([1, 2])), b"")
    assert mx.recordio.unpack(packed)[0].label.tolist() == [1, 2]


def test_unpack_says_what_is_missing():
    with pytest.raises(struct.error, match="has 3 bytes, and the header alone takes 24"):
        mx.recordio.unpack(b"abc")
    with pytest.raises(ValueError, match="claims 4294967295 labels, but only 4 bytes follow"):
        mx.recordio.unpack(b"\xff" * 28)


@needs_opencv
@pytest.mark.parametrize("part", ["train", "test"])
def test_a_published_data_set(real_files, tmp_path, part):
    stem = real_files / "recordio-cnocr" / f"sample-data_{part}"
    reader = indexed(stem)
    rows = [line.split("\t") for line in stem.with_suffix(".lst").read_text().splitlines()]
    assert reader.keys == [int(row[0]) for row in rows]
    with MXIndexedRecordIO("copy.idx", "copy.rec", "w") as writer:
        for key, row in zip(reader.keys, rows, strict=True):
            header, file = mx.recordio.unpack(reader.read_idx(key))
            assert (header.id, header.label.tolist()) == (key, list(map(float, row[1:-1])))
            _, pixels = mx.recordio.unpack_img(reader.read_idx(key), iscolor=1)
            expected = Image.open(io.BytesIO(file)).convert("RGB")
            np.testing.assert_array_equal(pixels[..., ::-1], expected)
            writer.write_idx(key, mx.recordio.pack(header, file))
    for ending in (".rec", ".idx"):
        assert (tmp_path / f"copy{ending}").read_bytes() == stem.with_suffix(ending).read_bytes()


@needs_opencv
class TestImages:
    HEADER = IRHeader(0, 1.0, 5, 0)

    @pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3), (5, 7, 4)])
    @pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
    def test_png_loses_nothing(self, shape, dtype):
        pixels = np.random.randint(0, np.iinfo(dtype).max, shape, dtype)[:, ::-1]
        header, back = mx.recordio.unpack_img(mx.recordio.pack_img(self.HEADER, pixels, 95, ".png"))
        assert header == self.HEADER
        np.testing.assert_array_equal(back, pixels, strict=True)

    @pytest.mark.parametrize("img_fmt", [".jpg", ".JPEG", ".png"])
    def test_the_reference_sees_the_first_channel_as_blue(self, reference, img_fmt):
        blue = np.broadcast_to(np.uint8([250, 0, 0]), (8, 8, 3))
        record = mx.recordio.pack_img(self.HEADER, blue, img_fmt=img_fmt)
        source = "result = mx.image.imdecode(mx.recordio.unpack(record)[1]).asnumpy()"
        rgb = reference(source, record=record)
        np.testing.assert_allclose(rgb, blue[..., ::-1], atol=2)
        np.testing.assert_array_equal(mx.recordio.unpack_img(record)[1], rgb[..., ::-1])
        assert mx.recordio.unpack_img(record, 0)[1].shape == (8, 8)

    def test_other_dtypes_are_rounded_and_clipped(self):
        record = mx.recordio.pack_img(self.HEADER, mx.nd.array([[-5, 1.6, 300]]), img_fmt=".png")
        assert mx.recordio.unpack_img(record)[1].tolist() == [[0, 2, 255]]

    def test_quality_counts(self):
        pixels = np.random.randint(0, 255, (32, 32, 3), np.uint8)
        low, high = (len(mx.recordio.pack_img(self.HEADER, pixels, q)) for q in (10, 100))
        assert low < high / 2

    @pytest.mark.parametrize("orientation", range(1, 9))
    def test_orientation_is_applied_unless_unchanged(self, orientation):
        exif, file = Image.Exif(), io.BytesIO()
        exif[0x0112] = orientation
        Image.fromarray(np.random.randint(0, 255, (8, 16), np.uint8)).save(file, "JPEG", exif=exif)
        record = mx.recordio.pack(self.HEADER, file.getvalue())
        upright = ImageOps.exif_transpose(Image.open(file))
        np.testing.assert_array_equal(mx.recordio.unpack_img(record, 0)[1], upright)
        np.testing.assert_array_equal(mx.recordio.unpack_img(record)[1], Image.open(file))

    def test_what_is_no_image_is_refused(self):
        with pytest.raises(mx.MXNetError, match="record with the id 5"):
            mx.recordio.unpack_img(mx.recordio.pack(self.HEADER, b"text"))
        with pytest.raises(TypeError, match="array of numbers"):
            mx.recordio.pack_img(self.HEADER, None)


def test_keys_positions_and_reset():
    with MXIndexedRecordIO("a.idx", "a.rec", "w") as writer:
        for key, record in [(5, b"old"), ("7", bytearray(b"seven")), (np.int64(5), b"new")]:
            writer.write_idx(key, record)
        assert writer.tell() == 40
    for file in (writer, reader := indexed()):
        assert (file.keys, file.idx) == ([5, 7, 5], {5: 28, 7: 12})
    assert [reader.read_idx(7), reader.read(), reader.read()] == [b"seven", b"new", None]
    reader.seek(7)
    assert reader.read() == b"seven"
    reader.reset()
    assert reader.read() == b"old"
    with pytest.raises(KeyError):
        reader.read_idx(6)


@pytest.mark.parametrize(
    "keys",
    [["café au lait", "a,b;c", '"quoted"', 'an " inch', " padded ", "#1", "12"], ["key"], ["1 2"]],
)
def test_text_keys_come_back_as_they_were(keys):
    with MXIndexedRecordIO("a.idx", "a.rec", "w", key_type=str) as writer:
        for key in keys:
            writer.write_idx(key, key.encode())
        with pytest.raises(ValueError, match="tab or a line break"):
            writer.write_idx("a\tb", b"")
    reader = indexed(key_type=str)
    assert reader.keys == keys
    assert by_key(reader) == read_all() == [key.encode() for key in keys]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff0\t0\r\n1\t12\r\n".encode(),
        b"\n0\t0\n\n1\t12\n\n",
        b"0\t0\r1\t12",
        b"0 0\n1    12 \n",
        b"key\toffset\n0\t0\n1\t12\n",
        b"My index\n\nkey,offset\n0,0\n1,12\n",
        b'"0";"0"\n"1";"12"\n',
        b"0.000000000000000000e+00 0.000000000000000000e+00\n1.0e+00 1.2e+01\n",
        b"0.0\t0\n1.0\t12\n",
        b"0\t0\t\n1\t12\t\n",
        "0\t0\n1\t12\n".encode("utf-16"),
    ],
)
def test_an_index_as_people_save_it(tmp_path, text):
    write([b"a", b"b"])
    (tmp_path / "a.idx").write_bytes(text)
    assert indexed().idx == {0: 0, 1: 12}


@pytest.mark.parametrize("line", ["1", "1\t12\t3", "1\ttwelve", "1\t-12", "1\t1.5", "one\t12"])
def test_a_bad_line_of_an_index_is_named(tmp_path, line):
    write([b"a", b"b", b"c"])
    (tmp_path / "a.idx").write_text(f"0\t0\n{line}\n2\t24\n")
    with pytest.raises(mx.MXNetError, match=r"a\.idx.*line 2"):
        indexed()


@pytest.mark.parametrize(
    ("start", "harm", "cause"),
    [(12, b"oops", "magic number"), (16, b"\xff\xff\xff\x1f", "past the end of the file")],
)
def test_a_damaged_record_is_named_and_the_others_can_be_read(tmp_path, start, harm, cause):
    write([b"a", b"b", b"c"])
    with open("a.rec", "r+b") as file:
        file.seek(start)
        file.write(harm)
    os.utime("a.rec", (0, 0))
    reader = indexed()
    assert reader.read() == b"a"
    for read in (reader.read, lambda: reader.read_idx(1)):
        with pytest.raises(mx.MXNetError, match=rf"^a\.rec: record 2, at byte 12: .*{cause}"):
            read()
    assert reader.read_idx(2) == b"c"


def test_an_empty_index_beside_records_is_noticed():
    write([b"a"])
    os.truncate("a.idx", 0)
    with pytest.warns(UserWarning, match=r"a\.idx is empty"):
        assert indexed().keys == []


def test_an_index_that_points_past_the_end_is_an_error():
    write([b"a", b"b"])
    os.truncate("a.rec", 12)
    with pytest.raises(mx.MXNetError, match="record 2, at byte 12: cut short"):
        indexed().read_idx(1)


def test_misuse_is_explained_and_spoils_nothing():
    write([b"a"])
    with pytest.raises(ValueError, match="Invalid flag a"):
        MXRecordIO("a.rec", "a")
    with pytest.raises(mx.MXNetError, match=r"gone\.rec: cannot read: No such file"):
        MXRecordIO("gone.rec", "r")
    with pytest.raises(mx.MXNetError, match="Is a directory"):
        MXRecordIO(".", "r")
    with pytest.raises(FileNotFoundError, match=r"gone\.idx"):
        MXIndexedRecordIO("gone.idx", "a.rec", "r")
    with pytest.raises(mx.MXNetError, match=r"gone/a\.idx: cannot write"):
        MXIndexedRecordIO("gone/a.idx", "a.rec", "w")
    with pytest.raises(mx.MXNetError, match="not a RecordIO file"):
        MXRecordIO("a.idx", "r").read()
    reader = indexed()
    with pytest.raises(AssertionError, match="opened with the flag 'r'"):
        reader.write(b"")
    reader.close()
    with pytest.raises(mx.MXNetError, match="it is closed"):
        reader.read()
    writer = MXRecordIO("b.rec", "w")
    with pytest.raises(TypeError, match="bytes-like"):
        writer.write("text")
    with pytest.raises(mx.MXNetError, match="under 512 MiB"):
        writer.write(np.zeros(2**29, np.uint8))
    assert read_all() == [b"a"]


def test_paths_with_spaces_and_accents(tmp_path):
    paths = tmp_path / "été 1.idx", tmp_path / "été 1;2.rec"
    MXIndexedRecordIO(*paths, "w").write_idx(3, b"sun")
    assert MXIndexedRecordIO(*paths, "r").read_idx(3) == b"sun"


def test_a_program_that_dies_without_closing_loses_nothing():
    source = """
        import os
        writer = mx.recordio.MXIndexedRecordIO("a.idx", "a.rec", "w")
        writer.write_idx(0, b"kept")
        os._exit(0)
    """
    output_of(source)
    assert by_key(indexed()) == [b"kept"]


def test_a_full_disk_leaves_whole_records():
    source = """
        import resource
        writer = mx.recordio.MXIndexedRecordIO("a.idx", "a.rec", "w")
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        for key, record in enumerate([b"first", b"x" * 200, b"last"]):
            try:
                writer.write_idx(key, record)
            except mx.MXNetError as error:
                print(error)
    """
    assert output_of(source) == "a.rec: cannot write: File too large"
    assert read_all() == by_key(indexed()) == [b"first", b"last"]


def test_a_reader_follows_a_file_that_is_being_written():
    writer = MXIndexedRecordIO("a.idx", "a.rec", "w")
    in_order, by_index = MXRecordIO("a.rec", "r"), indexed()
    for key, record in enumerate(RECORDS):
        assert in_order.read() is None
        writer.write_idx(key, record)
        assert in_order.read() == by_index.read_idx(key) == record


def test_a_record_that_was_half_written_can_be_read_once_it_is_whole(tmp_path):
    write([b"0123456789"])
    whole = (tmp_path / "a.rec").read_bytes()
    os.truncate("a.rec", 10)
    reader = MXRecordIO("a.rec", "r")
    with pytest.raises(mx.MXNetError, match="cut short"):
        reader.read()
    with open("a.rec", "ab") as file:
        file.write(whole[10:])
    assert reader.read() == b"0123456789"


MANY = [bytes([key % 256]) * (key * 37 % 9000) + b"%d" % key for key in range(600)]


def test_threads_share_a_writer_and_a_reader_whose_file_is_replaced():
    with ThreadPoolExecutor(4) as pool:
        with MXIndexedRecordIO("a.idx", "a.rec", "w") as writer:
            list(pool.map(writer.write_idx, range(len(MANY)), MANY))
        reader = indexed()
        write([b"other"], "b")
        os.replace("b.rec", "a.rec")
        assert sorted(pool.map(lambda _: reader.read(), MANY)) == sorted(MANY)
        assert list(pool.map(reader.read_idx, range(len(MANY)))) == MANY


def test_a_fork_reads_while_the_parents_threads_do():
    write(MANY)
    reader, stop = indexed(), threading.Event()

    def keep_reading():
        while not stop.is_set():
            reader.seek(0)
            assert list(iter(reader.read, None)) == MANY

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(keep_reading)
        try:
            for _ in range(3):
                assert in_a_fork(lambda: (reader.read(), by_key(reader))) == (MANY[0], MANY)
        finally:
            stop.set()
        reading.result()


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_fork_cannot_spoil_its_parents_writer(request, is_remote):
    stem = request.getfixturevalue("s3").url("a") if is_remote else "a"
    writer = MXIndexedRecordIO(f"{stem}.idx", f"{stem}.rec", "w")
    writer.write_idx(0, b"before")

    def intrude():
        with pytest.raises(RuntimeError, match="only the process that opened it"):
            writer.write_idx(9, b"child")
        writer.close()

    in_a_fork(intrude)
    writer.write_idx(1, b"after")
    writer.close()
    assert by_key(indexed(stem)) == [b"before", b"after"]


def test_pickling_loses_nothing():
    writer = MXIndexedRecordIO("a.idx", "a.rec", "w")
    writer.write_idx(0, b"a")
    pickle.loads(pickle.dumps(writer)).write_idx(1, b"b")
    assert not writer.is_open
    reader = indexed()
    reader.read()
    copy = pickle.loads(pickle.dumps(reader))
    assert (reader.read(), copy.read(), by_key(copy)) == (b"b", b"a", [b"a", b"b"])


def test_pickles_cross_to_the_reference_and_back(reference, tmp_path):
    write(RECORDS)
    source = """
        import pickle
        reader = pickle.loads(ours)
        result = reader.read_idx(3), pickle.dumps(reader)
    """
    record, theirs = reference(source, ours=pickle.dumps(indexed(tmp_path / "a")))
    assert record == pickle.loads(theirs).read_idx(3) == RECORDS[3]


def test_s3_holds_the_same_bytes_once_the_writer_is_closed(s3, tmp_path):
    write(RECORDS)
    writer = MXIndexedRecordIO(s3.url("é a.idx"), s3.url("é a.rec"), "w")
    for key, record in enumerate(RECORDS):
        writer.write_idx(key, record)
    with pytest.raises(mx.MXNetError, match="close the writer first"):
        indexed(s3.url("é a"))
    with pytest.raises(TypeError, match="cannot pickle an open writer"):
        pickle.dumps(writer)
    del writer
    for ending in ("rec", "idx"):
        assert s3.get(f"é a.{ending}") == (tmp_path / f"a.{ending}").read_bytes()
    reader = indexed(s3.url("é a"))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(reader.read_idx, reader.keys)) == RECORDS
    assert in_a_fork(lambda: by_key(reader)) == read_all(s3.url("é a.rec")) == RECORDS


def test_an_upload_that_is_never_closed_completes_at_exit(s3):
    source = f"""
        import multiprocessing
        writers = []
        def start(name):
            writers.append(mx.recordio.MXRecordIO("{s3.url()}" + name, "w"))
            writers[-1].write(name.encode())
        start("parent")
        multiprocessing.get_context("fork").Process(target=start, args=["worker"]).start()
        raise KeyError
    """
    assert run_script(source).stderr.endswith("KeyError\n")
    assert [read_all(s3.url(name)) for name in s3.keys()] == [[b"parent"], [b"worker"]]  # noqa: SIM118


@needs_curl
def test_reading_over_http(web, tmp_path):
    write(RECORDS)
    web.content = (tmp_path / "a.rec").read_bytes()
    assert by_key(MXIndexedRecordIO("a.idx", f"{web.url}/a.rec", "r")) == RECORDS
    with pytest.raises(mx.MXNetError, match="cannot write"):
        MXRecordIO(f"{web.url}/a.rec", "w")
