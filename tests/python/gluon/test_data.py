import gzip

import numpy as np
import pytest

import mxnet as mx
from idx_files import idx_bytes, stripes, write_part
from mxnet.gluon.data import DataLoader, vision
from side_by_side import assert_agrees


@pytest.mark.parametrize("last_batch", ["keep", "discard", "rollover"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_batches_are_those_of_mxnet(reference, last_batch, shuffle):
    source = f"""
        columns = uniform(7, 2), nd.arange(7), np.arange(14).reshape(7, 2), [0.5] * 7
        np.random.seed(1)
        loader = gluon.data.DataLoader(
            gluon.data.ArrayDataset(*columns), 3, {shuffle}, last_batch="{last_batch}"
        )
        result = []
        for _ in range(3):
            result += [len(loader), [[field.asnumpy() for field in batch] for batch in loader]]
    """
    assert_agrees(reference, source)


def test_views_of_a_data_set_are_those_of_mxnet(reference):
    source = """
        data = gluon.data.ArrayDataset(list(range(10)), list("abcdefghij"))
        views = [data.shard(3, i) for i in range(3)] + [data.take(4), data.take(40)]
        views += [data.filter(lambda s: s[0] % 3), data.sample(gluon.data.SequentialSampler(2, 5))]
        views += [data.transform(lambda n, s: s * n), data.transform_first(str, lazy=False)]
        result = [[view[i] for i in range(len(view))] for view in views]
    """
    assert_agrees(reference, source)


def test_transformed_images_are_those_of_mxnet(reference):
    source = """
        T = gluon.data.vision.transforms
        images = nd.array(random.randint(256, size=(5, 4, 6, 3)), dtype="uint8")
        steps = T.Compose([T.ToTensor(), T.Normalize((0.1, 0.2, 0.3), 0.5), T.Cast("float64")])
        data = gluon.data.ArrayDataset(images, np.arange(5)).transform_first(steps)
        result = [data[1][0].asnumpy()]
        result += [[field.asnumpy() for field in batch] for batch in gluon.data.DataLoader(data, 2)]
    """
    assert_agrees(reference, source)


def test_samples_that_do_not_stack_are_named():
    with pytest.raises(ValueError, match=r"samples 0 and 1 .* \(2,\) and \(3,\)"):
        list(DataLoader([np.ones(2), np.ones(3)], 2))
    with pytest.raises(ValueError, match="batch_size"):
        DataLoader([1])


IMAGES, LABELS = stripes(3, seed=0)
PLAIN = idx_bytes(IMAGES)


def load_with_images(folder, name, content):
    write_part(folder, "t10k", IMAGES, LABELS)
    (folder / "t10k-images-idx3-ubyte.gz").unlink()
    (folder / name).write_bytes(content)
    return vision.FashionMNIST(folder, train=False)


@pytest.mark.parametrize("content", [PLAIN, gzip.compress(PLAIN)], ids=["plain", "gzipped"])
@pytest.mark.parametrize("ending", ["-idx3-ubyte", "-idx3-ubyte.gz", ".idx3-ubyte"])
def test_idx_files_are_read_however_they_were_unpacked(tmp_path, ending, content):
    data = load_with_images(tmp_path, f"t10k-images{ending}", content)
    image, label = data[2]
    assert (len(data), label, label.dtype) == (3, 2, np.int32)
    np.testing.assert_array_equal(image.asnumpy(), IMAGES[2, :, :, None], strict=True)


BAD_FILES = {
    "empty": (b"", "cut short"),
    "cut": (PLAIN[:-1], "cut short"),
    "cut archive": (gzip.compress(PLAIN)[:-20], "cut short"),
    "bad checksum": (gzip.compress(PLAIN)[:-8] + bytes(8), "damaged"),
    "huge shape": (PLAIN[:4] + b"\xff" * 12, "cut short"),
    "too long": (PLAIN + b"\0", "more values"),
    "web page": (b"<html>Not found</html>", "not the expected IDX file"),
    "labels": (idx_bytes(LABELS), "not the expected IDX file"),
    "too few": (idx_bytes(IMAGES[:2]), "has 2 images"),
}


@pytest.mark.parametrize(("content", "message"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_idx_file_is_named(tmp_path, content, message):
    with pytest.raises(mx.MXNetError, match=f"t10k-images-idx3-ubyte.*{message}"):
        load_with_images(tmp_path, "t10k-images-idx3-ubyte", content)
