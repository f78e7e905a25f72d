import hashlib
from pathlib import Path

import numpy as np
import pytest

from idx_files import stripes, write_part
from mxnet import nd
from mxnet.gluon import utils
from mxnet.gluon.data import vision
from side_by_side import assert_agrees
from web_server import reply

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


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_download_shows_its_progress(web, tmp_path, capsys, monkeypatch, is_terminal):
    web.content = bytes(200_000)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.setattr("mxnet.gluon._fetching.progress._TERMINAL_SECONDS", 0)
    utils.download(f"{web.url}/a.bin", tmp_path)
    shown = capsys.readouterr().err
    assert "200.0 kB of 200.0 kB (100%)" in shown
    assert ("\r65.5 kB of 200.0 kB (32%)" in shown) == ("\r" in shown) == is_terminal


def test_a_download_sends_a_password_and_never_shows_it(web, tmp_path, capsys):
    web.script = [reply(503), reply(403)]
    with pytest.raises(OSError, match="403") as caught:
        utils.download(web.url.replace("//", "//me:hidden@") + "/é 1?key=hidden", tmp_path / "a")
    assert web.seen[0].path == "/%C3%A9%201?key=hidden"
    assert web.seen[0].headers["Authorization"] == "Basic bWU6aGlkZGVu"
    assert "hidden" not in str(caught.value) + capsys.readouterr().err
