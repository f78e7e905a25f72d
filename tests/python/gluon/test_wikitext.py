import hashlib
import io
import zipfile

import pytest

from mxnet.gluon.contrib.data import text
from side_by_side import assert_agrees

CONTENT = " \n = a b = \n \n c a a <unk> é\n e b\n".encode()


@pytest.fixture
def mirrored(server, monkeypatch):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for segment in ("valid", "test"):
            files.writestr(f"wikitext-2/wiki.{segment}.tokens", CONTENT)
    body = archive.getvalue()
    server.replies = [(200, len(body), body)]
    monkeypatch.setenv("MXNET_GLUON_REPO", server.url)
    for key, content in (("archive", body), ("validation", CONTENT), ("test", CONTENT)):
        monkeypatch.setitem(text.WikiText2._sha1, key, hashlib.sha1(content).hexdigest())


def test_the_segments_come_from_one_download(server, mirrored, tmp_path):
    first = text.WikiText2(tmp_path / "new", "validation", seq_len=4)
    second = text.WikiText2(tmp_path / "new", "test", first.vocabulary, seq_len=5)
    assert (len(first), len(second)) == (3, 2)
    assert second.vocabulary is first.vocabulary
    assert server.paths == ["/gluon/dataset/wikitext-2/wikitext-2-v1.zip"]


def test_a_root_in_s3_is_filled_once(server, mirrored, s3):
    for _ in range(2):
        assert len(text.WikiText2(s3.url("corpus"), "validation", seq_len=4)) == 3
    assert len(server.paths) == 1


def test_samples_are_those_of_mxnet(reference, tmp_path):
    (tmp_path / "wiki.test.tokens").write_bytes(CONTENT)
    source = """
        from unittest import mock
        from mxnet.gluon.contrib.data import text
        with mock.patch.multiple(text, check_sha1=lambda *_: True, download=None):
            data = text.WikiText103(root, "test", seq_len=3)
        result = [[part.asnumpy() for part in data[i]] for i in range(len(data))]
        result += [data.vocabulary.idx_to_token, dict(data.frequencies)]
    """
    assert_agrees(reference, source, root=str(tmp_path))


def test_an_unknown_segment_is_named(tmp_path):
    with pytest.raises(KeyError, match=r"'validation'.*got 'valid'"):
        text.WikiText2(tmp_path, "valid")
