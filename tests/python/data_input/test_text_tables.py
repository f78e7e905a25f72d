"""CSVIter and image lists: clean files beside MXNet, and files as people save them."""

import gzip
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mxnet as mx
from mxnet import _core
from reference import here

CLEAN = "1,2.5,-3\n4.125,5,6\n7,1234.5,0.25\n"
VALUES = [[1, 2.5, -3], [4.125, 5, 6], [7, 1234.5, 0.25]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def saved(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def rows_of(path, width, **params):
    batches = mx.io.CSVIter(data_csv=path, data_shape=(width,), batch_size=1, **params)
    return [batch.data[0].asnumpy()[0].tolist() for batch in batches]


EPOCHS = """
batches = mx.io.CSVIter(**params)
result = [repr(batches.provide_data), repr(batches.provide_label), batches.batch_size]
for _ in range(epochs):
    for batch in batches:
        result.append([batch.data[0].asnumpy(), batch.label[0].asnumpy(), batch.index])
        result.append([np.array(batch.pad)])
    result.append("end")
    batches.reset()
"""


@pytest.mark.parametrize(
    ("epochs", "params"),
    [
        (4, {}),
        (3, {"batch_size": 7}),
        (2, {"batch_size": 9}),
        (2, {"round_batch": False}),
        (1, {"label_csv": "NULL", "label_shape": (2,)}),
        (1, {"label_csv": "data", "label_shape": (2, 2), "data_shape": (1, 4)}),
        (1, {"dtype": "int32"}),
        (1, {"dtype": "int64", "data_name": "x", "label_name": "y", "ctx": "cpu"}),
    ],
)
def test_clean_files_give_the_batches_of_mxnet(tmp_path, reference, epochs, params):
    values = np.random.randint(-999, 999, (7, 4)) / (1 if "dtype" in params else 4)
    np.savetxt(tmp_path / "data", values, "%g", ",")
    np.savetxt(tmp_path / "labels", np.arange(7) + 10, "%d")
    params = {"data_shape": (4,), "label_csv": "labels", "batch_size": 3, **params}
    params["data_csv"] = str(tmp_path / "data")
    if params["label_csv"] != "NULL":
        params["label_csv"] = str(tmp_path / params["label_csv"])
    expected = reference(EPOCHS, params=params, epochs=epochs)
    for ours, theirs in zip(here(EPOCHS, params=params, epochs=epochs), expected, strict=True):
        if not isinstance(theirs, list):
            assert ours == theirs
            continue
        for our_array, their_array in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(our_array, their_array, strict=True)


MESSY = {
    "mark": "\ufeff" + CLEAN,
    **{
        f"{encoding} {len(mark)}": (mark + CLEAN.replace("\n", "\r\n")).encode(encoding)
        for encoding in ("utf-16-le", "utf-16-be")
        for mark in ("", "\ufeff")
    },
    "utf-32": CLEAN.encode("utf-32"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last ending": CLEAN.strip(),
    "end of a dos file": CLEAN + "\x1a",
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\t\n\n"),
    "empty rows": ",,\n" + CLEAN.replace("\n", "\n,,\n"),
    "empty columns": "".join(f",{row},,\n" for row in CLEAN.split()),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "padding": CLEAN.replace(",", " , "),
    "header": "x1,x2,x3\n" + CLEAN,
    "wrapped header": '"a, ""b""","c\n1,2,3\nd",e\n' + CLEAN,
    "latin-1 header": ("größe,é,c\n" + CLEAN).encode("latin-1"),
    "title": "Results for May, 2024\n\n" + CLEAN,
    "notes and header": "Survey,,\nYear,2024,\n,,\na,b,c\n" + CLEAN,
    "comments": "# 1,2,3\n" + CLEAN + "# the end\n",
    "tabs": "a\tb\tc\n" + CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": "a;b;c\n" + SEMICOLONS,
    "announced delimiter": "sep=:\n" + CLEAN.replace(",", ":"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "quoted decimal commas": re.sub(r"\d+,\d+", r'"\g<0>"', SEMICOLONS).replace(";", ","),
    "grouped by commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "grouped by points": SEMICOLONS.replace("1234", "1.234"),
    "grouped by spaces": SEMICOLONS.replace("1234", "1\u202f234"),
    "other spellings": "TRUE,+2.50,\u22123\n4125E-3,5.,6e0\n007,1.2345e+03,.25\n",
}


@pytest.mark.parametrize("content", MESSY.values(), ids=MESSY)
def test_a_messy_file_gives_the_clean_values(tmp_path, content):
    assert rows_of(saved(tmp_path, content, "mes données.csv"), 3) == VALUES


# The file, its width, the error, and what settles it with the values that then come.
REFUSED = {
    "typo in the first row": ("1,2o,3\n4,5,6", 3, "line 1: column 2 is '2o'.*skip_rows=1"),
    "word in the first row": ("one,2,3\n4,5,6", 3, "line 1: column 1 is 'one'"),
    "word before spaces": ("one 2 3\n4 5 6", 3, "line 1: column 1 is 'one'"),
    "typo under a header": ("a,b\n1,x\n4,5", 2, "line 2: column 2 is 'x'"),
    "letter for a digit": ("O.5\n1\n", 1, "line 1: column 1 is 'O.5'"),
    "word and another delimiter": ("x;2\n3,4", 2, "line 1: it has 1 value,"),
    "full-width digit": ("\uff11\n2", 1, "line 1: column 1"),
    "numbers are no header": ("1,2,3\n4,5", 2, "line 1: .*'1,2,3'$"),
    "unit": ("12 kg\n1\n", 1, "line 1"),
    "short first row": ("1,2\n4,5,6", 3, r"line 1: it has 2 values, but data_shape \(3,\) needs 3"),
    "short row": ("1,2,3\r\n\r\n4,5", 3, "line 3: it has 2 values"),
    "long row": ("1,2\n3,4,5", 2, "line 2: it has 3 values"),
    "footer": ("1,2\nTotal,2", 2, "line 2: column 1 is 'Total'"),
    "value in the margin": (",1,2\n3,4,5", 2, "line 2: column 1 is '3'"),
    "changed delimiter": ("1,2\n3;4", 2, "line 2: it has 1 value,"),
    "changed mark": ("1,5;2\n3.5;4", 2, "line 2: column 1 is '3.5', but .* mark is ','"),
    "open quote": ('1,2\n"3,4\n5,6', 2, "line 2: a quote is opened"),
    "too large": ("1\n1e39", 1, "line 2: .*float32 cannot hold"),
    "only text": ("a,b\nc,d", 2, "line 2: .*only text"),
    "empty": ("\n", 1, "no rows"),
    "zero bytes": ("1\n2\n\0\0\0\0", 1, "line 3 holds a zero byte"),
    "half a character": (CLEAN.encode("utf-16")[:-1], 3, "within a character"),
    "gzip": (gzip.compress(b"1"), 1, "gzip"),
    "workbook": (b"PK\3\4", 1, "workbook"),
    "years as names": ("id,2024\n1,2", 2, "skip_rows=1", {"skip_rows": 1}, [[1, 2]]),
    "pandas header": ("0,1\n1.0,2.5", 2, "skip_rows=1 if it is", {"skip_rows": 1}, [[1, 2.5]]),
    "no pandas header": ("0\n1.0", 1, "skip_rows=0 if it is data", {"skip_rows": 0}, [[0], [1]]),
    "one column or two": ("1,5\n2", 1, "line 1.*decimal=','", {"decimal": ","}, [[1.5], [2]]),
    "thousands": ("1.250;2", 2, "decimals or thousands", {"decimal": ","}, [[1250, 2]]),
    "decimals": ("1,250\t2", 2, "decimals or thousands", {"decimal": ","}, [[1.25, 2]]),
    "stray point": ("1,5;2.125", 2, "decimals or thousands", {"decimal": ","}, [[1.5, 2125]]),
    "gaps": ("1,\n,4", 2, "line 1: column 2 is empty", {"missing": -1}, [[1, -1], [-1, 4]]),
    "first is unknown": ("NA\n2", 1, "line 1.*missing=", {"missing": 0}, [[0], [2]]),
    "failed formula": ("1\n#DIV/0!", 1, "line 2.*missing=", {"missing": 0}, [[1], [0]]),
    "quoted gap": ('1\n""', 1, "line 2.*missing=", {"missing": 0}, [[1], [0]]),
    "odd delimiter": ("1:2", 2, "line 1: it has 1 value", {"delimiter": ":"}, [[1, 2]]),
}


@pytest.mark.parametrize("case", REFUSED.values(), ids=REFUSED)
def test_what_is_ragged_or_ambiguous_is_refused(tmp_path, case):
    content, width, message, *remedy = case
    path = saved(tmp_path, content)
    with pytest.raises(mx.MXNetError, match=rf"CSVIter: .*data\.csv.*{message}"):
        rows_of(path, width)
    if remedy:
        assert rows_of(path, width, **remedy[0]) == remedy[1]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("1.250;1\n1;0.5", 1.25),
        ("1.250;1\n1;1.000,5", 1250),
        ("1,250\t1\n1\t1,000,000", 1250),
        ("1,250\t1\n1\t0,5", 1.25),
        ("1,250;1", 1.25),
        ("1.250\t1", 1.25),
    ],
)
def test_the_rest_of_the_file_settles_a_mark(tmp_path, content, first):
    assert rows_of(saved(tmp_path, content), 2)[0] == [first, 1]


def test_integers_are_exact_or_refused(tmp_path):
    path = saved(tmp_path, f"{2**63 - 1},{-(2**63)},3.0,9.007199254740993e15")
    assert rows_of(path, 4, dtype="int64") == [[2**63 - 1, -(2**63), 3, 2**53 + 1]]
    for dtype, text in ("int64", 2**63), ("int64", 0.5), ("int32", 1.5), ("uint8", 256):
        with pytest.raises(mx.MXNetError, match=f"line 1: column 1 is '{text}'"):
            rows_of(saved(tmp_path, str(text)), 1, dtype=dtype)


@given(
    st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2),
    st.sampled_from(["{!r}", "{:.18e}", "{:.6f}", "{:.14g}"]),
    st.sampled_from([",.", ";,"]),
)
def test_numbers_round_as_in_python(tmp_path_factory, values, form, marks):
    cells = [form.format(value) for value in [0.5, *values]]
    row = marks[0].join(cell.replace(".", marks[1]) for cell in cells)
    # The first row shows the decimal mark, and so the second is read the quick way.
    path = saved(tmp_path_factory.getbasetemp(), f"{row}\n{row}")
    assert rows_of(path, 3, dtype="float64") == [[float(cell) for cell in cells]] * 2


@pytest.mark.parametrize("form", ["%.18e", "%.17g", "%.9f", "%.20f"])
def test_long_numbers_round_to_float32_as_in_numpy(tmp_path, form):
    floats = (np.random.randn(500) * 10.0 ** np.random.randint(-6, 9, 500)).astype(np.float32)
    ties = (floats.astype(np.float64) + np.nextafter(floats, np.inf)) / 2
    path = tmp_path / "data.csv"
    np.savetxt(path, [floats, floats, ties, np.nextafter(ties, 0), ties * 1.1], form, ",")
    assert rows_of(path, 500) == np.loadtxt(path, delimiter=",").astype(np.float32).tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_endings_and_characters_may_straddle_blocks(tmp_path, encoding):
    for shift in range(7):
        text = " " * shift + "# \U0001f600\r\n7\r\n" * 12000 + "x\r\n"
        batches = mx.io.CSVIter(
            data_csv=saved(tmp_path, text.encode(encoding)), data_shape=1, batch_size=12000
        )
        assert (next(batches).data[0].asnumpy() == 7).all()
        with pytest.raises(mx.MXNetError, match="line 24001: "):
            next(batches)


def labels_of(folder, data, labels, **params):
    batches = mx.io.CSVIter(
        data_csv=saved(folder, data),
        label_csv=saved(folder, labels, "labels.csv"),
        data_shape=3,
        batch_size=1,
        **params,
    )
    return [batch.label[0].asscalar() for batch in batches]


def test_labels_have_a_layout_of_their_own(tmp_path):
    assert labels_of(tmp_path, SEMICOLONS, "label\n0,5\n1\n2") == [0.5, 1, 2]
    assert labels_of(tmp_path, CLEAN, "9\n1\n2\n3", label_skip_rows=1) == [1, 2, 3]
    with pytest.raises(mx.MXNetError, match=r"data\.csv, line 3: .*labels\.csv has only 2"):
        labels_of(tmp_path, CLEAN, "1\n2")
    with pytest.raises(mx.MXNetError, match=r"labels\.csv, line 4: .*data\.csv has only 3"):
        labels_of(tmp_path, CLEAN, "1\n2\n3\n4")


@pytest.mark.parametrize("parts", [1, 2, 3, 9])
def test_parts_of_a_folder_cover_each_row_once(tmp_path, parts):
    saved(tmp_path, "a,b\n0,0\n1,1\n2,2", "1.csv")
    saved(tmp_path, "", "2.csv")
    saved(tmp_path, "a;b\n3;3\n4;4", "3.csv")
    shares = [rows_of(tmp_path, 2, num_parts=parts, part_index=part) for part in range(parts)]
    assert shares == [[[i, i] for i in range(part, 5, parts)] for part in range(parts)]


LIST = "0\t1.000000\tmy cat.jpg\n7\t2.5\t3\tété/a,b.png\n"
LISTS = {
    "clean": LIST,
    "windows": LIST.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": ("Photos\nid\tlabel\tpath\n" + LIST).encode("utf-16"),
    "commas": '0,1,my cat.jpg,\n,,,\n7,2.5,3,"été/a,b.png"\n',
    "semicolons": "0;1;my cat.jpg\n7;2,5;3;été/a,b.png",
    "spaces": "0 1 my cat.jpg\n7  2.5 3 été/a,b.png",
}


@pytest.mark.parametrize("content", LISTS.values(), ids=LISTS)
def test_an_image_list_is_read_however_it_was_saved(tmp_path, content):
    rows = _core.read_image_list(saved(tmp_path, content, "a.lst"))
    assert [row[:3] for row in rows] == [(0, [1], "my cat.jpg"), (7, [2.5, 3], "été/a,b.png")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("O\t1\ta.jpg\n1\t1\tb.jpg", "line 1: column 1 is 'O'"),
        ("0\tcat\ta.jpg\n1\t1\tb.jpg", "line 1: column 2 is 'cat'"),
        ("0\t1\ta.jpg\n1\tb.jpg", "line 2: expected an id, one label or more, and a path"),
        ("0.5\t1\ta.jpg", "line 1: .*not a whole number"),
        ("0\t1\ta.jpg\n\n0\t1\tb.jpg", "line 3: the id 0 is already used on line 1"),
        ("a.jpg\nb.jpg", "line 2: .*only text"),
    ],
)
def test_a_bad_image_list_is_refused(tmp_path, content, message):
    with pytest.raises(mx.MXNetError, match=rf"a\.lst, {message}"):
        _core.read_image_list(saved(tmp_path, content, "a.lst"))
