"""LibSVMIter."""

import bz2
import os
import random

import numpy as np
import pytest

import mxnet as mx
from s3_server import needs_curl
from side_by_side import assert_agrees
from web_server import serve

CLEAN = "1 0:1.5 2:2\n-1 1:-3\n2\n3 0:0.5 3:400\n"
ROWS = [[1.5, 0, 2, 0], [0, -3, 0, 0], [0, 0, 0, 0], [0.5, 0, 0, 400]]
LABELS = [1, -1, 2, 3]


def saved(folder, text, name="data.svm"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def opened(path, **params):
    return mx.io.LibSVMIter(**{"data_libsvm": path, "data_shape": (4,), "batch_size": 1, **params})


def read(path, **params):
    """The rows and labels of an epoch."""
    rows, labels = [], []
    for batch in opened(path, **params):
        assert batch.data[0].stype == "csr"
        batch.data[0].check_format()
        rows += batch.data[0].asnumpy().tolist()
        labels += batch.label[0].asnumpy().tolist()
    return rows, labels


def random_lines(count, width, seed):
    dice = random.Random(seed)
    return "".join(
        " ".join(
            [str(row)]
            + [f"{i}:{dice.randint(-99, 99) / 8}" for i in range(width) if dice.random() < 0.4]
        )
        + "\n"
        for row in range(count)
    )


FORMS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": CLEAN[:-1],
    "blank lines": "\n" + CLEAN.replace("\n", "\n \t\n\n"),
    "tabs": CLEAN.replace(" ", "\t"),
    "spare blanks": "  " + CLEAN.replace(" ", "  ").replace("\n", " \t\n "),
    "comment lines": "# Generated: 1:2\n#\n" + CLEAN.replace("\n", "\n  #0 1:1\n"),
    "comments after rows": CLEAN.replace("\n", " # doc 3:1\n"),
    "comments without a space": CLEAN.replace("\n", "#é\n"),
    "qid": "1 qid:1 0:1.5 2:2\n-1 qid:1 1:-3\n2 qid:20\n3 qid:20 0:0.5 3:400\n",
    "out of order": "1 2:2 0:1.5\n-1 1:-3\n2\n3 3:400 0:0.5\n",
    "numbers": "+1 0:+1.500 02:2.\n-1.0 1:-.3e1\n+2e0\n3.000 0:.5 3:4E+02\n",
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_a_file_reads_as_a_clean_one_whole_and_in_parts(tmp_path, text):
    path = saved(tmp_path, text)
    assert read(path, batch_size=4) == (ROWS, LABELS)
    for count in 2, 7, path.stat().st_size + 1:
        parts = [read(path, num_parts=count, part_index=i) for i in range(count)]
        assert [row for rows, _ in parts for row in rows] == ROWS


BAD_LINES = {
    "1 1:1 1:2": "the index 1 comes twice",
    "1 3:1 0:1 3:1": "the index 3 comes twice",
    "1 4:1": r"index 4 is out of range.* If the file counts from 1, pass data_shape=\(5,\)",
    "1 9:1": r"index 9 is out of range; data_shape \(4,\) allows 0 to 3$",
    f"1 {2**64 + 1}:1": f"index {2**64 + 1} is out of range",
    "1 -1:1": "'-1:1' has an index that is not a whole number",
    "1 1.5:1": "'1.5:1' has an index that is not a whole number",
    "1 :1": "':1' has an index that is not",
    "1 qid:x 1:1": "'qid:x' has an index that is not",
    "1 2 3:1": "'2' has no colon",
    "1 2:": "'2:' has no value",
    "1 2: 5": "'2:' has no value",
    "1 2:x": "'2:x' has a value that is not a number",
    "1 2:1,5": "'2:1,5' has a value that is not a number",
    "1 2:+-1": "has a value that is not a number",
    "1 1:12:3": "'1:12:3' has a value that is not a number",
    "1 2:1e39": "'1e39' is too large for float32",
    "cat 1:1": "starts with 'cat'; expected a number",
    "0:1 2:1": "starts with '0:1'.*Every line needs one",
    "1,2 1:1": "starts with '1,2'.*label_libsvm",
}


@pytest.mark.parametrize(("line", "cause"), BAD_LINES.items())
def test_a_bad_line_is_named(tmp_path, line, cause):
    path = saved(tmp_path, "# A comment\r\n\r\n" + CLEAN * 5 + line)
    for part in {}, {"num_parts": 3, "part_index": 2}:
        with pytest.raises(mx.MXNetError, match=f"data.svm, line 23: .*{cause}"):
            read(path, **part)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"data_shape": (2, 2)}, "expected one size"),
        ({"data_shape": ()}, "expected one size"),
        ({"data_shape": (0,)}, "at least 1"),
        ({"batch_size": 0}, "batch_size is 0"),
        ({"label_shape": (3,)}, "without label_libsvm"),
        ({"label_libsvm": "labels.svm"}, "with label_libsvm"),
        ({"num_parts": 2, "part_index": 2}, "part_index is 2"),
        ({"dtype": "int32"}, "expected float32 or float64"),
        ({"data_libsvm": "absent.svm"}, "absent.svm"),
    ],
)
def test_bad_parameters_are_refused(tmp_path, params, cause):
    with pytest.raises(mx.MXNetError, match=cause):
        opened(saved(tmp_path, CLEAN), **params)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no examples"), ("# 1 1:1\n", "no examples"), (bz2.compress(b"1\n"), "bzip2")],
)
def test_a_file_without_examples_is_refused(tmp_path, text, cause):
    with pytest.raises(mx.MXNetError, match=f"data.svm: .*{cause}"):
        opened(saved(tmp_path, text))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_and_large_indices_are_exact(tmp_path, dtype):
    dice = np.random.default_rng(0)
    values = dice.normal(size=5000) * 10.0 ** dice.integers(-30, 30, 5000)
    columns = np.unique(dice.integers(0, 2**40, 5000))
    text = "0.1 " + " ".join(f"{i}:{x!r}" for i, x in zip(columns, values.tolist(), strict=True))
    batch = next(opened(saved(tmp_path, text), data_shape=2**40, dtype=dtype))
    np.testing.assert_array_equal(batch.data[0].data.asnumpy(), values.astype(dtype), strict=True)
    np.testing.assert_array_equal(batch.data[0].indices.asnumpy(), columns)
    assert batch.label[0].asnumpy()[0] == np.dtype(dtype).type(0.1)


def test_without_rounding_the_last_batch_ends_in_zeros(tmp_path):
    batches = opened(saved(tmp_path, CLEAN), batch_size=3, round_batch=False)
    for _ in range(2):
        first, last = batches
        assert first.data[0].asnumpy().tolist() == ROWS[:3]
        assert last.data[0].indptr.asnumpy().tolist() == [0, 2, 2, 2]
        assert (last.label[0].asnumpy().tolist(), last.pad) == ([3, 0, 0], 2)
        batches.reset()


def test_a_batch_may_be_larger_than_the_data(tmp_path):
    assert read(saved(tmp_path, CLEAN), batch_size=12) == (ROWS * 3, LABELS * 3)


def test_a_broken_link_in_a_folder_is_not_passed_over(tmp_path):
    saved(tmp_path, CLEAN)
    (tmp_path / "more.svm").symlink_to("absent")
    with pytest.raises(mx.MXNetError, match=r"more\.svm"):
        read(tmp_path)


def test_a_pipe_is_read_whole_but_has_no_parts():
    reader, writer = os.pipe()
    os.write(writer, CLEAN.encode())
    os.close(writer)
    with open(reader):
        with pytest.raises(mx.MXNetError, match="a pipe, so it has no parts"):
            read(f"/dev/fd/{reader}", num_parts=2)
        assert read(f"/dev/fd/{reader}") == (ROWS, LABELS)


@needs_curl
@pytest.mark.parametrize("ranges", [True, False])
def test_parts_are_read_from_the_web(web, ranges):
    web.content, web.usual = CLEAN.encode(), serve(ranges, says_size=ranges)
    first, second = (read(f"{web.url}/a.svm", num_parts=2, part_index=i)[0] for i in range(2))
    assert (first, second) == (ROWS[:2], ROWS[2:])


def test_the_parts_of_a_folder_keep_their_labels(tmp_path):
    (folder := tmp_path / "data").mkdir()
    lines = random_lines(40, 4, seed=1).splitlines(keepends=True)
    for name, begin, end in ("a", 0, 9), ("b", 9, 9), ("c", 9, 40):
        saved(folder, "".join(lines[begin:end]).rstrip(), name)
    labels = saved(tmp_path, "# Two each\n" + "".join(f"0 1:{i}\n" for i in range(40)), "labels")
    params = {"label_libsvm": labels, "label_shape": 2, "num_parts": 6}
    parts = [read(folder, part_index=i, **params) for i in range(6)]
    assert [row for rows, _ in parts for row in rows] == read(saved(tmp_path, "".join(lines)))[0]
    assert [row for _, rows in parts for row in rows] == [[0, i] for i in range(40)]


@pytest.mark.parametrize("part", [{}, {"num_parts": 2, "part_index": 1}])
@pytest.mark.parametrize(
    ("count", "cause"),
    [
        (3, "data.svm, line 4: this is example 4, but .*labels has only 3"),
        (5, "labels, line 5: this is example 5, but .*data.svm has only 4"),
    ],
)
def test_labels_must_be_as_many_as_examples(tmp_path, count, cause, part):
    labels = saved(tmp_path, "0 1:1\n" * count, "labels")
    with pytest.raises(mx.MXNetError, match=cause):
        read(saved(tmp_path, CLEAN), label_libsvm=labels, label_shape=2, **part)


EPOCHS = """
batches = mx.io.LibSVMIter(**params)
result = [[tuple(desc) for desc in batches.provide_data + batches.provide_label]]
for _ in range(3):
    for batch in batches:
        data, label = batch.data[0], batch.label[0]
        parts = [data.data, data.indices, data.indptr, label]
        result.append([(x.stype, x.asnumpy().dtype.name, x.asnumpy().tolist()) for x in parts])
        result.append((data.stype, data.shape, batch.pad, batch.index.tolist()))
    result.append("the end")
    batches.reset()
if not hasattr(mx, "_core"):  # MXNet may crash in freeing it.
    import ctypes
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(batches))
"""


@pytest.mark.parametrize(
    "params",
    [
        {"batch_size": 10},
        {"batch_size": 7, "data_name": "x", "label_name": "y"},
        {"batch_size": 7, "label_shape": (3,)},
        *[{"batch_size": 4, "num_parts": 3, "part_index": i} for i in range(3)],
    ],
    ids=str,
)
def test_epochs_are_as_in_mxnet(tmp_path, reference, params):
    path = saved(tmp_path, random_lines(50, 6, seed=2))
    params = {"data_libsvm": str(path), "data_shape": (6,), **params}
    if "label_shape" in params:
        params["label_libsvm"] = str(saved(tmp_path, random_lines(50, 3, seed=3), "labels"))
    assert_agrees(reference, EPOCHS, tolerance=0, params=params)


def test_a_batch_of_too_many_sparse_rows_is_refused(tmp_path):
    path = saved(tmp_path, CLEAN)
    with pytest.raises(mx.MXNetError, match=f"batch_size is {2**61}; the limit is {2**31}"):
        opened(path, label_libsvm=path, label_shape=(4,), batch_size=2**61)
