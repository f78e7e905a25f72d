"""Whatever takes a path takes a pathlib.Path and an address in S3; readers take a web address."""

import bz2
import hashlib
import io
import json
import os
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxnet as mx
from mxnet import _files, autograd, gluon, nd
from mxnet.gluon.contrib import estimator
from mxnet.gluon.model_zoo import model_store
from s3_server import needs_curl

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(params=["local Path", "s3", "s3 Path"])
def at(request, tmp_path):
    """Gives the path of a name in an empty folder."""
    if request.param == "local Path":
        return tmp_path.joinpath
    s3, kind = request.getfixturevalue("s3"), Path if "Path" in request.param else str
    return lambda name: kind(s3.url(f"my café/{name}"))


def put(path, data):
    _files.make_folder(os.path.dirname(path))
    with _files.atomic_write(path) as file:
        file.write(data)
    return path


def network():
    net = gluon.nn.Dense(2, in_units=3, prefix="dense_")
    net.initialize()
    net.hybridize()
    net(nd.array(X))
    return net


def npz():
    np.savez(buffer := io.BytesIO(), x=X)
    return buffer.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def test_arrays_and_symbols(at):
    nd.save(at("x"), {"x": nd.array(X)})
    assert_array_equal(nd.load(at("x"))["x"].asnumpy(), X)
    assert_array_equal(mx.init.Load(at("x")).param["x"].asnumpy(), X)
    assert_array_equal(nd.load(put(at("x.npz"), npz()))["x"].asnumpy(), X)
    nd.save(at("x.safetensors"), {"x": nd.array(X)}, metadata={"a": "b"})
    assert_array_equal(mx.checkpoint.load(at("x.safetensors"))["x"].asnumpy(), X)
    assert nd.load_metadata(at("x.safetensors")) == {"a": "b"}
    mx.sym.var("v").save(at("v.json"))
    assert mx.sym.load(at("v.json")).name == "v"


def test_gluon_models(at):
    net, x = network(), nd.array(X)
    net.save_parameters(at("a"))
    net.collect_params().save(at("b"))
    net.save(at("c"))
    net.export(at("d"))
    copies = [network() for _ in range(3)]
    copies[0].load_parameters(at("a"))
    copies[1].collect_params().load(at("b"))
    copies[2].load(at("c"))
    copies.append(gluon.SymbolBlock.imports(at("d-symbol.json"), "data", at("d-0000.params")))
    for copy in copies:
        assert_array_equal(copy(x).asnumpy(), net(x).asnumpy())


@pytest.mark.parametrize("on_store", [False, True])
def test_trainer_states(at, on_store):
    net = network()
    first, second = (
        gluon.Trainer(net.collect_params(), "adam", kvstore="local", update_on_kvstore=on_store)
        for _ in range(2)
    )
    with autograd.record():
        net(nd.array(X)).backward()
    first.step(1)
    first.save_states(at("states"))
    second.load_states(at("states"))
    assert second.optimizer.num_update == 1


def test_module_checkpoints(at):
    graph = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="f"))
    label = graph.list_arguments()[-1]
    batches = mx.io.NDArrayIter(X, np.array([0, 1]), 2, label_name=label)
    module = mx.mod.Module(graph, label_names=[label])
    module.fit(batches, num_epoch=1, epoch_end_callback=mx.callback.do_checkpoint(at("fit")))
    module.save_checkpoint(at("m"), 3, save_optimizer_states=True)
    weight = module.get_params()[0]["f_weight"].asnumpy()
    assert_array_equal(mx.model.load_checkpoint(at("fit"), 1)[1]["f_weight"].asnumpy(), weight)
    loaded = mx.mod.Module.load(at("m"), 3, load_optimizer_states=True, label_names=[label])
    loaded.bind(batches.provide_data, batches.provide_label)
    loaded.init_optimizer()
    assert_array_equal(loaded.get_params()[0]["f_weight"].asnumpy(), weight)


def test_an_estimator_resumes(at):
    batches = gluon.data.DataLoader(gluon.data.ArrayDataset(X, X[:, :2]), 2)
    for epochs in (2, 3):
        net = network()
        trainer = gluon.Trainer(net.collect_params(), "sgd")
        keep = estimator.CheckpointHandler(
            at("run"), max_checkpoints=1, resume_from_checkpoint=True
        )
        fitter = estimator.Estimator(net, gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())
        fitter.fit(batches, epochs=epochs, event_handlers=[keep])
    names = [entry.name for entry in _files.list_folder(at("run")) if "params" in entry.name]
    assert names == ["model-epoch1batch2.params", "model-epoch2batch3.params"]


def test_a_profile(at, tmp_path):
    mx.profiler.set_config(filename=at("trace.json"), profile_imperative=True)
    try:
        mx.profiler.set_state("run")
        nd.sqrt(nd.ones(3)).wait_to_read()
        mx.profiler.dump()
    finally:
        # A trace left unfinished by a failure would be written to the working folder at exit.
        mx.profiler.set_config(filename=tmp_path / "rest.json")
        mx.profiler.dump()
        mx.profiler.set_config()
    events = json.loads(_files.read_bytes(at("trace.json")))["traceEvents"]
    assert "sqrt" in {event["name"] for event in events}


def test_embeddings(at):
    path = put(at("vectors"), "été 1 2\r\n".encode("utf-16"))
    vectors = mx.contrib.text.embedding.CustomEmbedding(path)
    assert_array_equal(vectors.get_vecs_by_tokens("été").asnumpy(), [1, 2])


def test_downloads_and_archives(web, at):
    web.content, url = b"text", Path(web.url, "a.bin")
    put(at("folder/other"), b"")
    path = gluon.utils.download(url, at("folder"), sha1_hash=hashlib.sha1(b"text").hexdigest())
    gluon.utils.replace_file(path, at("moved"))
    assert (_files.read_bytes(at("moved")), _files.exists(path)) == (b"text", False)

    web.content = zipped({"in/a": "1", "../b": "2", "empty/": ""})
    mx.test_utils.get_zip_data(at("zip"), web.url, "a.zip")
    web.content = bz2.compress(b"3")
    mx.test_utils.get_bz2_data(at("zip"), "c", web.url, "c.bz2")
    assert [_files.read_bytes(at(f"zip/{name}")) for name in ("in/a", "b", "c")] == [
        b"1",
        b"2",
        b"3",
    ]


def test_the_model_store(web, at, monkeypatch):
    sha1 = hashlib.sha1(b"weights").hexdigest()
    monkeypatch.setitem(model_store._model_sha1, "tiny", sha1)
    monkeypatch.setenv("MXNET_GLUON_REPO", web.url)
    web.content = zipped({f"tiny-{sha1[:8]}.params": "weights"})
    for _ in range(2):
        path = model_store.get_model_file("tiny", at("models"))
        assert (_files.read_bytes(path), len(web.seen)) == (b"weights", 1)
    model_store.purge(at("models"))
    assert not _files.exists(path)


def test_a_download_from_s3(s3, tmp_path):
    path = gluon.utils.download(s3.put("d/what?.bin", b"text"), tmp_path)
    assert (tmp_path / "what?.bin").read_bytes() == Path(path).read_bytes() == b"text"


@needs_curl
def test_a_web_address_is_read_but_not_written(web):
    web.content = npz()
    assert_array_equal(nd.load(Path(web.url, "x"))["x"].asnumpy(), X)
    web.content = mx.sym.var("v").tojson().encode()
    assert mx.sym.load(f"{web.url}/v").name == "v"
    with pytest.raises(mx.MXNetError, match="can only be read"):
        nd.save(f"{web.url}/x", [])


def test_a_file_address_is_local_and_other_schemes_are_refused(tmp_path):
    nd.save(f"file://{tmp_path}/x", nd.array(X))
    assert_array_equal(nd.load(tmp_path / "x")[0].asnumpy(), X)
    with pytest.raises(mx.MXNetError, match="cannot reach hdfs addresses"):
        nd.load("hdfs://127.0.0.1/x")


def test_local_faults_are_the_errors_that_python_gives(tmp_path):
    with (
        pytest.raises(FileNotFoundError, match="absent/a"),
        _files.atomic_write(tmp_path / "absent/a"),
    ):
        pass
    with pytest.raises(IsADirectoryError):
        _files.open_file(tmp_path)
    with _files.open_file(put(tmp_path / "a", bytes(100000))) as file:
        os.truncate(tmp_path / "a", 10)
        with pytest.raises(OSError, match="shrank"):
            file.read()


def test_a_pipe_between_two_threads(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=put, args=(pipe, bytes(1 << 20)))
    writer.start()
    assert _files.read_bytes(pipe) == bytes(1 << 20)
    writer.join()
