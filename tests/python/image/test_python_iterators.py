"""ImageIter and ImageDetIter. Every pixel of image i is i."""

import numpy as np
import pytest

import mxnet as mx
from builds import needs_opencv
from mxnet import recordio
from reference import here

pytestmark = needs_opencv

SHAPE = (3, 8, 8)


def png(value):
    return mx._core.encode_image(np.full((8, 8, 3), value, np.uint8), ".png", 1)


def record(i, label=None, image=None):
    return recordio.pack((0, i if label is None else label, i, 0), image or png(i))


def boxes(i):
    return [2, 5, *[i, 0.25, 0.25, 0.75, 0.75] * (1 + i % 2), 9, 0.5, 0.5, 0.4, 0.6]


def write(stem, records):
    with recordio.MXIndexedRecordIO(f"{stem}.idx", f"{stem}.rec", "w") as writer:
        for i, data in enumerate(records):
            writer.write_idx(i, data)
    return {"path_imgrec": f"{stem}.rec", "path_imgidx": f"{stem}.idx"}


@pytest.fixture
def sources(tmp_path):
    for i in range(7):
        (tmp_path / f"é {i}.png").write_bytes(png(i))
    (tmp_path / "a.lst").write_text("".join(f"{i}\t{i + 10}\té {i}.png\n" for i in range(7)))
    indexed = write(tmp_path / "a", map(record, range(7)))
    listed = {"path_imglist": str(tmp_path / "a.lst")}
    rows = [[i, 2 * i, f"é {i}.png"] for i in range(7)]
    return {
        "records": {"path_imgrec": indexed["path_imgrec"]},
        "indexed": indexed,
        "relabelled": indexed | listed,
        "listed": listed | {"path_root": str(tmp_path)},
        "rows": {"imglist": rows, "path_root": str(tmp_path), "label_width": 2},
        "boxes": write(tmp_path / "boxes", (record(i, boxes(i)) for i in range(7))),
    }


def seen(batches):
    values = []
    for batch in batches:
        values += batch.data[0].asnumpy()[: batches.batch_size - batch.pad, 0, 0, 0].tolist()
    return values


EPOCHS = """
import random
random.seed(3)
batches = getattr(mx.image, kind)(data_shape=(3, 8, 8), **options)
result = [[tuple(x) for x in batches.provide_data + batches.provide_label]]
for _ in range(4):
    result.append([(b.data[0].asnumpy(), b.label[0].asnumpy(), b.pad) for b in batches])
    batches.reset()
"""


@pytest.mark.parametrize("handle", ["pad", "discard", "roll_over"])
@pytest.mark.parametrize("source", ["records", "indexed", "relabelled", "listed", "rows", "boxes"])
def test_epochs_are_those_of_the_reference(reference, sources, source, handle):
    kind = "ImageDetIter" if source == "boxes" else "ImageIter"
    for size in (3, 7, 9):
        options = {"batch_size": size, "last_batch_handle": handle, "rand_mirror": True}
        options |= sources[source] | {"shuffle": source != "records"}
        np.testing.assert_equal(
            here(EPOCHS, kind=kind, options=options), reference(EPOCHS, kind=kind, options=options)
        )


@pytest.mark.parametrize("source", ["indexed", "listed"])
@pytest.mark.parametrize("parts", [2, 3, 9])
def test_shards_cover_each_image_once(sources, source, parts):
    shards = [
        mx.image.ImageIter(2, SHAPE, shuffle=True, part_index=i, num_parts=parts, **sources[source])
        for i in range(parts)
    ]
    assert sorted(value for shard in shards for value in seen(shard)) == list(range(7))


def test_padding_goes_round_more_than_once(sources):
    batch = next(mx.image.ImageIter(16, SHAPE, **sources["records"]))
    assert (batch.label[0].asnumpy().tolist(), batch.pad) == ([i % 7 for i in range(16)], 9)


@pytest.mark.parametrize("has_index", [False, True])
@pytest.mark.parametrize("damage", ["image", "header", "frame"])
def test_damage_is_reported_or_skipped(tmp_path, damage, has_index):
    records = [record(i) for i in range(5)]
    records[1] = {"image": records[1][:-20], "header": b"abc", "frame": records[1]}[damage]
    options = write(tmp_path / "bad", records)
    if damage == "frame":
        with open(options["path_imgrec"], "r+b") as file:
            file.seek(len(mx._core.encode_record(records[0])))
            file.write(b"oops")
    if not has_index:
        del options["path_imgidx"]
    with pytest.raises(mx.MXNetError, match=r"bad\.rec: record 2\b"):
        seen(mx.image.ImageIter(3, SHAPE, **options))
    batches = mx.image.ImageIter(3, SHAPE, skip_damaged=True, **options)
    for _ in range(2):
        assert (seen(batches), batches.num_skipped) == ([0, 2, 3, 4], 1)
        batches.reset()


def test_listed_files_that_are_damaged_or_gone(sources, tmp_path):
    (tmp_path / "é 2.png").write_bytes(b"<html>")
    (tmp_path / "é 4.png").unlink()
    batches = mx.image.ImageIter(3, SHAPE, **sources["listed"])
    with pytest.raises(mx.MXNetError, match=r"é 2\.png: the data is not a JPEG"):
        next(batches)
    assert next(batches).label[0].asnumpy().tolist() == [10, 11, 13]
    with pytest.raises(FileNotFoundError, match=r"é 4\.png"):
        next(batches)
    batches = mx.image.ImageIter(3, SHAPE, skip_damaged=True, **sources["listed"])
    assert (seen(batches), batches.num_skipped) == ([0, 1, 3, 5, 6], 2)


@pytest.mark.parametrize("label", [1, [2, 5, 0, 1, 1, 0, 0], [2, 0, *[1] * 5], [np.nan] * 7])
def test_a_bad_label_of_boxes_is_damage(tmp_path, label):
    options = write(tmp_path / "bad", [record(0, boxes(0)), record(1, label)])
    with pytest.raises(mx.MXNetError, match=r"bad\.rec: record 2, with the key 1: the label"):
        mx.image.ImageDetIter(1, SHAPE, **options)
    batches = mx.image.ImageDetIter(1, SHAPE, skip_damaged=True, **options)
    assert (seen(batches), batches.num_skipped) == ([0], 1)


def test_label_shapes_only_grow(sources):
    first, second = (mx.image.ImageDetIter(2, SHAPE, **sources["boxes"]) for _ in range(2))
    first.reshape(label_shape=(4, 5))
    assert next(first.sync_label_shape(second)).label[0].shape == (2, 4, 5)
    with pytest.raises(ValueError, match=r"expected \(4 or more, 5\)"):
        first.reshape(label_shape=(3, 5))


def test_boxes_are_drawn(sources):
    batches = mx.image.ImageDetIter(2, SHAPE, mean=True, std=True, **sources["boxes"])
    images = list(batches.draw_next((9, 8, 7), thickness=1, mean=True, std=True))
    expected = np.zeros((8, 8, 3), np.uint8)
    expected[2:7, 2:7] = (9, 8, 7)
    expected[3:6, 3:6] = 0
    assert len(images) == 7
    np.testing.assert_array_equal(images[0], expected, strict=True)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"shuffle": True}, "path_imgidx"),
        ({"part_index": 1}, "part_index is 1"),
        ({"last_batch_handle": "keep"}, "last_batch_handle is 'keep'"),
        ({"path_imgrec": None}, "give the images"),
        ({"aug_list": [mx.image.ResizeAug(5)]}, r"record 1: the augmenters give shape \(3, 5, 5\)"),
    ],
)
def test_bad_arguments(sources, options, error):
    with pytest.raises(ValueError, match=error):
        next(mx.image.ImageIter(2, SHAPE, **sources["records"] | options))


def test_a_published_data_set(reference, real_files):
    stem = real_files / "recordio-cnocr" / "sample-data_test"
    options = {"path_imgrec": f"{stem}.rec", "path_imgidx": f"{stem}.idx", "shuffle": True}
    width = np.size(recordio.unpack(recordio.MXRecordIO(f"{stem}.rec", "r").read())[0].label)
    options |= {"batch_size": 16, "label_width": width, "rand_crop": True}
    source = EPOCHS.replace("range(4)", "range(1)")
    np.testing.assert_equal(
        here(source, kind="ImageIter", options=options),
        reference(source, kind="ImageIter", options=options),
    )
