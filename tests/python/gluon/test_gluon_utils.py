import hashlib
from pathlib import Path

import numpy as np
import pytest

from idx_files import stripes, write_part
from mxnet import nd
from mxnet.gluon import utils
from mxnet.gluon.data import vision
from side_by_side import assert_agrees

CONTENT = b"0123456789"
SHA1 = hashlib.sha1(CONTENT).hexdigest()


def test_splitting_and_clipping_agree_with_mxnet(reference):
    source = """
        x, contexts = uniform(2, 11), [mx.cpu(i) for i in range(4)]
        parts = gluon.utils.split_and_load(x.asnumpy(), contexts, 1, even_split=False)
        result = [(part.asnumpy(), str(part.context)) for part in parts]
        result += [part.asnumpy() for part in gluon.utils.split_data(x, 2)]
        result.append(gluon.utils.clip_global_norm(parts, 100))
        result.append(gluon.utils.clip_global_norm(parts, 0.5, check_isfinite=False).asnumpy())
        result += [part.asnumpy() for part in parts]
    """
    assert_agrees(reference, source)


def test_uneven_splits_and_infinite_norms_are_reported():
    with pytest.raises(ValueError, match=r"\(5,\).* 2 equal"):
        utils.split_data(nd.ones(5), 2)
    with pytest.warns(UserWarning, match="norm is inf"):
        utils.clip_global_norm([nd.array([np.inf])], 1)


def test_a_download_is_retried_until_whole_and_then_kept(server, tmp_path):
    server.replies = [(503, 0, b""), (200, 10, CONTENT[:4]), (200, 10, CONTENT)]
    path = utils.download(f"{server.url}/a.bin?v=1", tmp_path)
    assert Path(path) == tmp_path / "a.bin"
    assert utils.check_sha1(path, SHA1)
    assert utils.download(f"{server.url}/a.bin", path, sha1_hash=SHA1) == path
    assert len(server.paths) == 3


@pytest.mark.parametrize(
    ("replies", "message"), [([(404, 0, b"")], "404"), ([(200, 3, b"bad")] * 2, "SHA-1")]
)
def test_a_failed_download_leaves_the_old_file(server, tmp_path, replies, message):
    server.replies, path = list(replies), tmp_path / "a.bin"
    path.write_bytes(b"old")
    with pytest.raises(OSError, match=f"a.bin.*{message}"):
        utils.download(f"{server.url}/a.bin", path, sha1_hash=SHA1, retries=1)
    assert len(server.paths) == len(replies)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_data_set_checks_what_a_mirror_sends(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MXNET_GLUON_REPO", server.url)
    write_part(tmp_path, "t10k", *stripes(2, seed=0))
    (tmp_path / "t10k-labels-idx1-ubyte.gz").unlink()
    server.replies = [(200, 10, CONTENT)] * 6
    with pytest.raises(OSError, match="SHA-1"):
        vision.FashionMNIST(tmp_path, train=False)
    assert set(server.paths) == {"/gluon/dataset/fashion-mnist/t10k-labels-idx1-ubyte.gz"}
