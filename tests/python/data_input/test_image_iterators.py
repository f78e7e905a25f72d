"""The image record iterators: order, parts, damage, partial decoding, threads and memory."""

import re
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from builds import needs_opencv
from child import output_of
from image_records import coordinates, encoded, epochs, noise, write
from peak_memory import peaks_of

pytestmark = needs_opencv

SMALL = {"data_shape": (3, 8, 8)}
OBJECT = [2, 5, 1, 0.3, 0.3, 0.6, 0.7]


@pytest.fixture(scope="module")
def forty(tmp_path_factory):
    images = [encoded(noise(30 + i % 7, 40, 3, seed=i), "JPEG") for i in range(40)]
    return write(tmp_path_factory.mktemp("forty") / "a.rec", images)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """More than the pool through which a file without an index is shuffled."""
    image = encoded(noise(8, 8, 3), "JPEG")
    images = [image + bytes(30_000 + i) for i in range(700)]
    return write(tmp_path_factory.mktemp("large") / "a.rec", images)


@pytest.fixture(scope="module")
def larger(tmp_path_factory):
    image = encoded(noise(8, 8, 3), "JPEG")
    path = tmp_path_factory.mktemp("larger") / "a.rec"
    yield write(path, (image + bytes(30_000 + i % 700) for i in range(7000)))
    path.unlink()


def index_of(path):
    return {"path_imgidx": path.replace(".rec", ".idx")}


def labels_of(path, count=1, **options):
    return [epoch[1].tolist() for epoch in epochs(path, count, **SMALL, **options)]


@pytest.mark.parametrize(
    "options",
    [
        {"subsampling": "4:2:0"},
        {"subsampling": "4:2:2"},
        {"subsampling": "4:4:4"},
        {"subsampling": "4:2:0", "restart_marker_blocks": 3},
        {"progressive": True},
        {"mode": "L"},
        {"mode": "CMYK"},
    ],
    ids=str,
)
@pytest.mark.parametrize("shape", [(3, 1, 1), (3, 15, 2), (3, 17, 30), (3, 32, 16), (1, 9, 9)])
def test_a_crop_has_the_pixels_of_a_whole_decode(tmp_path, options, shape):
    """The places depend only on the seed and the size, so an image of coordinates shows them."""
    channels, height, width = shape
    image = encoded(noise(51, 67, 3), "JPEG", quality=95, **options)
    record = mx.recordio.pack(mx.recordio.IRHeader(0, 0, 0, 0), image)
    whole = np.atleast_3d(mx.recordio.unpack_img(record, int(channels == 3))[1])
    whole = whole.transpose(2, 0, 1)[::-1]
    crops = {"rand_crop": True, "batch_size": 100, "count": 2}  # Later epochs stop at the crop.
    guide = write(tmp_path / "guide.rec", [encoded(coordinates(51, 67), "BMP")] * 200)
    places = epochs(guide, data_shape=(3, height, width), **crops)
    results = epochs(write(tmp_path / "a.rec", [image] * 200), data_shape=shape, **crops)
    for (data, _, _), (place, _, _) in zip(results, places, strict=True):
        expected = [
            whole[:, y : y + height, x : x + width] for x, y in place[:, :2, 0, 0].astype(int)
        ]
        np.testing.assert_array_equal(data, expected)


def test_random_choices_follow_the_seed_and_the_epoch_but_not_the_threads(forty):
    def run(**options):
        random = {"shuffle": True, "rand_crop": True, "rand_mirror": True, "brightness": 0.3}
        return [data for data, _, _ in epochs(forty, 3, batch_size=8, **SMALL, **random | options)]

    first = run(preprocess_threads=1)
    np.testing.assert_array_equal(first, run(preprocess_threads=4, prefetch_buffer=1))
    assert not np.array_equal(first[0], run(seed=1)[0])
    in_order = run(shuffle=False, seed_aug=5)
    np.testing.assert_array_equal(in_order, run(shuffle=False, seed_aug=5, seed=1))
    assert not np.array_equal(in_order[0], in_order[1])
    assert not np.array_equal(in_order[0], run(shuffle=False, seed_aug=6)[0])


@pytest.mark.parametrize("has_index", [False, True])
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("parts", [1, 3, 7])
def test_the_parts_hold_each_record_once(large, has_index, shuffle, parts):
    options = {"shuffle": shuffle, "num_parts": parts, **(index_of(large) if has_index else {})}
    shares = [labels_of(large, 2, part_index=part, **options) for part in range(parts)]
    first, second = ([label for share in shares for label in share[epoch]] for epoch in (0, 1))
    assert sorted(first) == sorted(second) == list(range(700))
    assert (first != second) == (first != sorted(first)) == shuffle


def test_a_shuffle_without_an_index_mixes_the_whole_file(large):
    orders = np.array(labels_of(large, 8, shuffle=True, batch_size=100))
    assert abs(np.mean([np.corrcoef(order, np.arange(700))[0, 1] for order in orders])) < 0.1
    assert np.mean(np.abs(np.diff(orders)) == 1) < 0.02


def test_chunks_are_shuffled_whole(large):
    (order,), (other,) = (
        labels_of(large, shuffle_chunk_size=4, shuffle_chunk_seed=seed) for seed in (0, 1)
    )
    assert sorted(order) == sorted(other) == list(range(700))
    assert order != other
    assert 0 < np.count_nonzero(np.diff(order) != 1) <= 5


def test_a_batch_has_ids_and_is_the_users_to_keep(forty):
    iterator = mx.io.ImageRecordIter(path_imgrec=Path(forty), batch_size=16, **SMALL)
    batches = list(iterator)
    assert [batch.pad for batch in batches] == [0, 0, 8]
    ids = np.concatenate([batch.index for batch in batches])
    labels = np.concatenate([batch.label[0].asnumpy() for batch in batches])
    assert list(ids - 100) == list(labels) == [*range(40), *range(8)]


def test_records_and_a_mean_image_may_be_in_s3(forty, s3, tmp_path):
    remote = s3.put("my café/a.rec", Path(forty).read_bytes())
    options = {"shuffle": True, "rand_crop": True, "batch_size": 8, **SMALL}
    ((data, _, _),) = epochs(remote, mean_img=s3.url("mean.bin"), **options)
    (tmp_path / "mean.bin").write_bytes(s3.get("mean.bin"))
    np.testing.assert_array_equal(
        data, epochs(forty, mean_img=tmp_path / "mean.bin", **options)[0][0]
    )


def test_sixteen_bits_with_transparency_keep_their_high_byte(tmp_path):
    pixels = np.random.RandomState(0).randint(65536, size=(8, 8, 4)).astype(np.uint16)
    header = mx.recordio.IRHeader(0, 0, 0, 0)
    image = mx.recordio.unpack(mx.recordio.pack_img(header, pixels, 1, ".png"))[1]
    ((data, _, _),) = epochs(write(tmp_path / "a.rec", [image]), data_shape=(4, 8, 8))
    np.testing.assert_array_equal(data[0], (pixels >> 8).transpose(2, 0, 1)[[2, 1, 0, 3]])


SOUND = encoded(noise(64, 64, 3), "JPEG")
FRAME = SOUND.index(b"\xff\xc0") + 5
DAMAGED = {
    "not a JPEG": b"<html>404</html>",
    "empty": b"",
    "cut short": SOUND[:-200],  # Well below the crop.
    "damaged": SOUND[:-400] + SOUND[-200:],
    "MXNET_IMAGE_MAX_MEGAPIXELS": SOUND[:FRAME] + b"\xff\x00\xff\x00" + SOUND[FRAME + 4 :],
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_image_is_reported_with_its_file_and_number(tmp_path, cause):
    path = write(tmp_path / "a.rec", [SOUND] * 5 + [DAMAGED[cause], SOUND, b""])
    iterator = mx.io.ImageRecordIter(path_imgrec=path, batch_size=4, **SMALL)
    for _ in range(2):
        assert list(iterator.next().index) == [100, 101, 102, 103]
        with pytest.raises(mx.MXNetError, match=f"{re.escape(path)}: record 6, .*{cause}"):
            iterator.next()
        iterator.reset()


@pytest.mark.parametrize("kind", ["ImageRecordIter", "ImageDetRecordIter"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_damaged_records_are_skipped_and_counted(tmp_path, kind, shuffle):
    sound = [encoded(noise(8, 8, 3, seed=i)) for i in range(10)]
    images = [DAMAGED["empty"], *sound[:3], *DAMAGED.values(), *sound[3:], SOUND]
    path = write(tmp_path / "a.rec", images, [OBJECT] * len(images))
    Path(path).write_bytes(Path(path).read_bytes()[:-100])
    iterator = getattr(mx.io, kind)(
        path_imgrec=path, batch_size=5, label_width=7, shuffle=shuffle, skip_damaged=True, **SMALL
    )
    expected = dict(zip([101, 102, 103, *range(109, 116)], range(10), strict=True))
    for _ in range(3):
        rows = [row for b in iterator for row in zip(b.index, b.data[0].asnumpy(), strict=True)]
        assert sorted(key for key, _ in rows) == list(expected)
        for key, pixels in rows:
            np.testing.assert_array_equal(
                pixels.transpose(1, 2, 0), noise(8, 8, 3, seed=expected[key])
            )
        assert iterator.num_skipped == 7
        iterator.reset()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path_imgrec": "missing.rec"}, "missing.rec"),
        ({"data_shape": (8, 8, 3)}, r"data_shape must be \(channels, height, width\)"),
        ({"batch_size": 0}, "batch_size is 0"),
        ({"preprocess_threads": 0}, "preprocess_threads must be at least 1"),
        ({"dtype": "float16"}, "dtype must be float32, uint8 or int8"),
        ({"dtype": "uint8", "mean_r": 1}, "uint8 cannot have a mean"),
        ({"dtype": "int8", "std_r": 2}, "int8 cannot be scaled"),
        ({"kind": "ImageRecordUInt8Iter", "dtype": "int8"}, "dtype must be uint8"),
        ({"std_g": 0}, "std_g must be finite and not 0"),
        ({"aug_seq": "mine"}, "aug_seq must be 'aug_default'"),
        ({"inter_method": 5}, "inter_method must be"),
        ({"part_index": 2, "num_parts": 2}, "part_index"),
        ({"max_crop_size": 20}, "min_crop_size and max_crop_size"),
        ({"min_crop_size": 20, "max_crop_size": 50}, "record 1, .* smaller than max_crop_size"),
        ({"random_resized_crop": True, "rand_crop": True}, "cannot be combined"),
        ({"max_aspect_ratio": 1.5}, "min_aspect_ratio"),
        ({"data_shape": (1, 8, 8), "saturation": 0.1}, "need 3 channels"),
        ({"data_shape": (4, 8, 8)}, "record 1, .* asks for 4 channels"),
        ({"label_width": 2, "skip_damaged": True}, "record 1, .* label_width is 2"),
        ({"resize": 10**6}, "would grow to"),
        ({"pad": 2**62}, "would grow to"),
        ({"max_random_scale": float("nan")}, "max_random_scale"),
        ({"kind": "ImageDetRecordIter"}, "record 1, .* widths of their header"),
        ({"kind": "ImageDetRecordIter", "rand_pad_prob": 2}, "rand_pad_prob must be from 0 to 1"),
        ({"kind": "ImageDetRecordIter", "min_crop_scales": (0.1, 0.2)}, "num_crop_sampler"),
    ],
    ids=str,
)
def test_what_cannot_be_honoured_is_refused(forty, options, message):
    options = {"path_imgrec": forty, "batch_size": 2, **SMALL, **options}
    with pytest.raises(mx.MXNetError, match=message):
        getattr(mx.io, options.pop("kind", "ImageRecordIter"))(**options)


def test_files_that_do_not_suit_the_records_are_refused(forty, tmp_path):
    (tmp_path / "a.lst").write_text("100\t1\ta.jpg\n")
    with pytest.raises(mx.MXNetError, match=r"record 2, .* id, 101, is not in .*a\.lst"):
        labels_of(forty, path_imglist=str(tmp_path / "a.lst"))
    mx.nd.save(tmp_path / "mean.bin", {"mean_img": mx.nd.zeros((3, 8, 9))})
    with pytest.raises(mx.MXNetError, match=r"mean\.bin: the mean image is .*9.*; expected"):
        labels_of(forty, mean_img=str(tmp_path / "mean.bin"))


def test_an_image_without_objects_is_cropped_too(tmp_path):
    path = write(tmp_path / "a.rec", [encoded(coordinates(40, 40))], [[2, 5]])
    crops = {"rand_crop_prob": 1, "min_crop_scales": 0.5, "max_crop_scales": 0.5}
    options = {"kind": "ImageDetRecordIter", "resize_mode": "shrink", "data_shape": (3, 40, 40)}
    np.testing.assert_array_equal(epochs(path, **crops, **options)[0][1], [[3, 20, 20, 2, 2, 5]])


def test_decoding_threads_stay_within_the_budget(forty):
    script = f"""
        import os
        count = lambda: len(os.listdir("/proc/self/task"))
        before = count()
        iterator = mx.io.ImageRecordIter(
            path_imgrec={forty!r}, data_shape=(3, 8, 8), batch_size=10, resize=600,
            preprocess_threads=16)
        print(max(count() for _ in range(300)) - before)
    """
    assert output_of(script, OMP_NUM_THREADS="1") == "1"


def test_a_forked_child_goes_on_reading(forty):
    script = f"""
        import os
        iterator = mx.io.ImageRecordIter(
            path_imgrec={forty!r}, data_shape=(3, 8, 8), batch_size=4, resize=200)
        iterator.next()
        child = os.fork()
        is_right = [int(i) for batch in iterator for i in batch.index] == list(range(104, 140))
        if child == 0:
            os._exit(not is_right)
        print(is_right, os.waitpid(child, 0)[1])
    """
    assert output_of(script) == "True 0"


@pytest.mark.parametrize("order", ["in order", "shuffled", "shuffled by index"])
def test_memory_is_flat_over_epochs_and_over_a_file_ten_times_larger(large, larger, order):
    def peaks(path, count):
        options = {"path_imgrec": path, "shuffle": order != "in order", "rand_crop": True}
        options |= index_of(path) if "index" in order else {}
        return peaks_of(f"""
            iterator = mx.io.ImageRecordIter(data_shape=(3, 32, 32), batch_size=10, **{options})
            for _ in range({count}):
                iterator.reset()
                assert sum(1 for _ in iterator) >= 70
                note_peak()
        """)

    # Ten epochs read 210 MB and make 86 MB of batches, as does one epoch of the larger file.
    first, *_, tenth = peaks(large, 10)
    assert tenth - first < 4
    assert peaks(larger, 1)[0] - tenth < 4


def test_a_shuffle_holds_as_much_as_it_is_told_to(larger):
    """This also shows that the measure above would see memory that grew with the file."""
    options = {"path_imgrec": larger, "shuffle": True, "shuffle_chunk_size": 100, **SMALL}
    (peak,) = peaks_of(f"mx.io.ImageRecordIter(batch_size=10, **{options}).next(); note_peak()")
    assert 100 < peak < 150


def test_a_part_far_past_the_end_is_empty(tmp_path):
    path = write(tmp_path / "a.rec", [encoded(noise(4, 4, 3))])
    parts = {"num_parts": 2**63 - 1, "part_index": 2**62}  # It would start at byte 2^64.
    iterator = mx.io.ImageRecordIter(path_imgrec=path, data_shape=(3, 4, 4), batch_size=1, **parts)
    assert not list(iterator)
