import sys
from unittest import mock

import numpy as np
import pytest
from module_programs import agree, helpers

import mxnet as mx
from mxnet.contrib.svrg_optimization.svrg_module import SVRGModule
from mxnet.contrib.text import embedding
from side_by_side import assert_same


def test_the_older_names_of_operators():
    assert mx.contrib.nd.quadratic is mx.nd.contrib.quadratic
    assert mx.contrib.sym.quadratic is mx.sym.contrib.quadratic


def test_the_older_autograd(reference):
    agree(
        reference,
        """
        old, x, y = mx.contrib.autograd, uniform(2), uniform(2)
        result = values([
            old.grad_and_loss(lambda a, b: a * a * b)(x, y),
            old.grad(lambda a, b: [a * b, b * b], 1)(x.copy(), y),
        ])
        modes = lambda: (autograd.is_training(), autograd.is_recording())
        with old.train_section():
            with old.test_section():
                result.append(modes())
            result.append(modes())
        result += [old.set_is_training(True), modes(), old.set_is_training(False), modes()]
        """,
    )


def test_variance_reduced_training_is_mxnets_for_one_snapshot(reference):
    agree(
        reference,
        """
        from mxnet.contrib.svrg_optimization.svrg_module import SVRGModule
        net = S.FullyConnected(S.var("data"), num_hidden=3, name="fc")
        module = SVRGModule(S.SoftmaxOutput(net, name="softmax"), update_freq=3)
        module.fit(examples(), num_epoch=3, initializer=Seeded(), optimizer_params={"wd": 0.1})
        result = values(module.get_params())
        """,
    )


@pytest.mark.parametrize("devices", [1, 2])
def test_the_step_after_each_snapshot_follows_the_full_gradient(devices):
    h = helpers()
    X, y = np.random.rand(12, 4), np.random.randint(0, 3, 12)
    net = mx.sym.SoftmaxOutput(
        mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3), name="softmax"
    )
    reduced = SVRGModule(net, context=h.TWO[:devices], update_freq=1)
    full = mx.mod.Module(net)
    batches, whole = mx.io.NDArrayIter(X, y, 4), mx.io.NDArrayIter(X, y, 12)
    for module, data in ((reduced, batches), (full, whole)):
        module.bind(data.provide_data, data.provide_label)
        module.init_params(mx.init.Zero())
        module.init_optimizer(optimizer_params={"learning_rate": 1})
    for _ in range(3):
        reduced.update_full_grads(batches)
        for module, data in ((reduced, batches), (full, whole)):
            data.reset()
            module.forward_backward(data.next())
            module.update()
    assert_same(h.values(reduced.get_params()), h.values(full.get_params()))


def test_metrics_go_to_a_summary_writer(monkeypatch):
    package = mock.Mock()
    monkeypatch.setitem(sys.modules, "mxboard", None)
    monkeypatch.setitem(sys.modules, "tensorboardX", package)
    accuracy = mx.metric.create("acc")
    accuracy.update([mx.nd.array([0, 1])], [mx.nd.array([0, 0])])
    callback = mx.contrib.tensorboard.LogMetricsCallback("logs", "train")
    callback(mx.model.BatchEndParam(3, 7, accuracy, None))
    assert package.mock_calls == [
        mock.call.SummaryWriter("logs"),
        mock.call.SummaryWriter().add_scalar("train-accuracy", 0.5, global_step=3),
    ]
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(ImportError, match="mxboard"):
        mx.contrib.tensorboard.LogMetricsCallback("logs")


@pytest.mark.filterwarnings("ignore:.*has a vector already")
def test_vocabularies_and_embeddings_are_mxnets(reference, tmp_path):
    (tmp_path / "one").write_text("4 2\na 1 2 \n<unk> 5 6\nb 3 4\na 7 8\n")
    (tmp_path / "two").write_text("c\t1\t2\t3\nb\t4\t5\t6\n")
    agree(
        reference,
        """
        text = mx.contrib.text
        counter = text.utils.count_tokens_from_str(" c c\\n\\nB  b a a a <p> d", to_lower=True)
        text.utils.count_tokens_from_str("e1f.e", r"\\d", "[.]", counter_to_update=counter)
        result = [dict(counter)]
        for options in [{"min_freq": 2}, {"most_freq_count": 2, "reserved_tokens": ["<p>"]}, {}]:
            words = text.vocab.Vocabulary(counter, unknown_token="?", **options)
            result += [words.token_to_idx, words.reserved_tokens, words.to_indices(["a", "z"]),
                       words.to_indices("b"), words.to_tokens([1, 0]), words.to_tokens(2)]
        one = text.embedding.CustomEmbedding(folder + "/one")
        two = text.embedding.CustomEmbedding(folder + "/two", "\\t", "utf8", nd.ones, words)
        two.update_token_vectors("a", uniform(3))
        two.update_token_vectors(["d", "?"], uniform(2, 3))
        for each in (one, two, text.embedding.CompositeEmbedding(words, [one, two])):
            result += [each.idx_to_token, len(each), each.vec_len, each.unknown_token, values([
                each.idx_to_vec, each.get_vecs_by_tokens("A", True),
                each.get_vecs_by_tokens(["A", "b"])])]
        names = text.embedding.get_pretrained_file_names
        result += [sorted(names("glove")), sorted(names()["fasttext"])]
        """,
        folder=str(tmp_path),
    )


@pytest.mark.parametrize(
    "content",
    [
        "é 1 2\n\xa0 3 4".encode(),
        "2 2\r\né 1 2 \r\n\xa0 3 4 \r\n\r\n".encode("utf-8-sig"),
        "\n é  1   2\r\xa0 3e0 +4.\t\r".encode("utf-16"),
    ],
)
def test_vectors_are_read_as_people_save_them(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    vectors = embedding.CustomEmbedding(tmp_path / "vectors", reserved_tokens=["<p>"])
    assert vectors.idx_to_token == ["<unk>", "<p>", "é", "\xa0"]
    assert vectors.idx_to_vec.asnumpy().tolist() == [[0, 0], [0, 0], [1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("content", "error", "message"),
    [
        (b"a 1 2\nb 1\n", AssertionError, "line 2: 'b' is followed by 1 fields.*expected 2"),
        (b"a,1,2\n", AssertionError, "line 1: 'a,1,2'.*separated by ' '"),
        (b"a 1,5 2\n", ValueError, "line 1.*'1,5'"),
        (b"\xe9 1 2\n", ValueError, "not utf8 text"),
        (b"\n", ValueError, "has no vectors"),
    ],
)
def test_a_bad_file_of_vectors_is_named(tmp_path, content, error, message):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(error, match=f"vectors.*{message}"):
        embedding.CustomEmbedding(tmp_path / "vectors")


def test_published_vectors_come_from_the_embedding_root(tmp_path):
    options = {"pretrained_file_name": "wiki.simple.vec", "embedding_root": tmp_path}
    with pytest.raises(FileNotFoundError, match=r"fasttext/wiki\.simple\.vec"):
        embedding.create("FastText", **options)
    with pytest.raises(KeyError, match=r"wiki\.simple\.vec"):
        embedding.create("glove", **options)
    (tmp_path / "fasttext").mkdir()
    (tmp_path / "fasttext" / "wiki.simple.vec").write_text("3 2\na 1 2\n")
    with pytest.warns(UserWarning, match="has 1 vectors, but its header says 3"):
        vectors = embedding.create("FastText", **options)
    assert vectors.get_vecs_by_tokens("a").asnumpy().tolist() == [1, 2]
