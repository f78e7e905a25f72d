"""mx.test_utils. Each check must pass what is right and fail what is wrong."""

import bz2
import os
import zipfile

import numpy as np
import pytest

import mxnet as mx
from idx_files import stripes, write_part
from mxnet import test_utils as utils
from side_by_side import assert_agrees

X, W = mx.sym.var("x"), mx.sym.var("w")
VALUES = np.array([[1, 2, 3], [4, 5, 6]], "float32") / 4


def test_results_are_those_of_the_reference(reference):
    source = """
        T = mx.test_utils
        np.random.seed(3)
        a = np.arange(1, 7, dtype="float32").reshape(2, 3)
        x = mx.sym.var("x")
        result = [
            [T.get_tols(a.astype(t), a.astype("f8"), None, None) for t in ("f2", "f4", "f8", "i4")],
            [T.almost_equal(a, a + d) for d in (5e-6, 1e-4, np.nan)],
            T.random_arrays((2,), (1, 2)), T.random_uniform_arrays((2,), low=3, high=4),
            T.rand_ndarray((2, 2), dtype="float16").asnumpy(),
            T.rand_shape_nd(3), T.rand_shape_2d(), T.rand_shape_3d(), T.rand_coord_2d(0, 9, 2, 5),
            T.create_2d_tensor(2, 3).asnumpy(), T.get_identity_mat_batch(2).asnumpy(),
            T.assign_each(a, lambda x: x + 1), T.assign_each2(a, a, max),
            [T.np_reduce(a, axis, True, np.max) for axis in (None, 1, (), (0, 1))],
            T.collapse_sum_like(np.ones((2, 3, 4)), (3, 1)),
            T.gen_buckets_probs_with_ppf(np.sqrt, 3),
            [bool(T.mean_check(lambda n: np.full(n, m), 0, 1, 100)) for m in (0.29, 0.31)],
            [bool(T.var_check(lambda n: np.resize([s, -s], n), 1, 1000)) for s in (1.06, 1.07)],
            T.simple_forward(mx.sym.Group([x * 2, x + 1]), x=a),
            T.numeric_grad((x**2).simple_bind(mx.cpu(), x=(2, 3)), {"x": a}, eps=0.5),
            [T.same_symbol_structure(x + 1, other) for other in (x + 2, x * 1)],
        ]
    """
    assert_agrees(reference, source)


def test_a_failed_comparison_gives_the_worst_place():
    utils.assert_almost_equal(mx.nd.array(VALUES), VALUES + 1e-4)
    wrong = VALUES + np.array([[0.1, 0, 0], [0, 0, 9]])
    with pytest.raises(AssertionError, match=r"2 of 6 .*\nworst at \(1, 2\): a = 1.5, b = 10.5"):
        utils.assert_almost_equal(mx.nd.array(VALUES), wrong)
    utils.assert_almost_equal_with_err(VALUES, wrong, etol=0.4)
    utils.assert_almost_equal_ignore_nan(VALUES, np.where(wrong == VALUES, VALUES, np.nan))


@pytest.mark.parametrize(
    "check",
    [
        lambda: utils.assert_almost_equal(2**62, 2**62 + 1),
        lambda: utils.assert_almost_equal(np.nan, np.nan),
        lambda: utils.assert_almost_equal(np.ones(2), np.ones(1), use_broadcast=False),
        lambda: utils.assert_allclose(1.0, 1 + 1e-6),
        lambda: utils.assert_almost_equal_with_err([1, 2, 3], [1, 2, 4], etol=0.3),
        lambda: utils.assert_almost_equal_ignore_nan([np.nan, 1], [0, 2.0]),
        lambda: utils.assert_exception(int, ValueError, "1"),
        lambda: utils.compare_ndarray_tuple((None, (VALUES,)), (VALUES, (-VALUES,))),
    ],
)
def test_comparisons_can_fail(check):
    with pytest.raises(AssertionError):
        check()


def test_same_array_means_the_same_memory():
    x = mx.nd.array([1e30, np.nan, 0])
    assert utils.same_array(x, x[:3]) and not utils.same_array(x, x.copy())
    np.testing.assert_array_equal(x.asnumpy(), np.float32([1e30, np.nan, 0]))


@pytest.mark.parametrize("grad_req", ["write", "add"])
def test_symbolic_checks(grad_req):
    location = {"x": VALUES, "w": 2 * VALUES}
    heads = [np.ones((2, 3))]
    utils.check_symbolic_forward(X * W, location, [2 * VALUES**2])
    utils.check_symbolic_backward(X * W, location, heads, [2 * VALUES, VALUES], grad_req=grad_req)
    with pytest.raises(AssertionError, match="_output"):
        utils.check_symbolic_forward(X * W, location, [VALUES])
    with pytest.raises(AssertionError, match="gradient of w"):
        utils.check_symbolic_backward(X * W, location, heads, {"w": -VALUES}, grad_req=grad_req)
    with pytest.raises(ValueError, match=r"takes \['x', 'w'\]"):
        utils.check_symbolic_forward(X * W, [VALUES], [VALUES])


def test_numeric_gradients():
    norm = mx.sym.BatchNorm(X * X, fix_gamma=False)
    location, states = [VALUES, VALUES[0], VALUES[1]], [np.zeros(3), np.ones(3)]
    utils.check_numeric_gradient(norm, location, states, atol=1e-6, dtype=np.float64)
    wrong = X * mx.sym.BlockGrad(W)
    utils.check_numeric_gradient(wrong, [VALUES, VALUES], grad_nodes={"x": "add"})
    with pytest.raises(AssertionError, match="gradient of w"):
        utils.check_numeric_gradient(wrong, [VALUES, VALUES])


def test_consistency():
    bindings = [{"ctx": mx.cpu(), "x": (2, 3), "type_dict": {"x": t}} for t in ("f2", "f8", "f4")]
    truth = utils.check_consistency(mx.sym.tanh(X, name="y"), bindings, arg_params={"x": VALUES})
    assert list(truth) == ["y_output", "x"]
    np.testing.assert_allclose(truth["y_output"].asnumpy(), np.tanh(VALUES.astype(float)), 1e-12)
    with pytest.raises(AssertionError, match="x of binding 2"):
        utils.check_consistency([X * 1, X * 1, mx.sym.BlockGrad(X)], bindings)
    assert utils.check_speed(X * W, {"x": VALUES}, N=2) > 0


def test_optimizers_are_compared():
    def sgd(rate):
        return mx.optimizer.SGD(learning_rate=rate, momentum=0.9)

    utils.compare_optimizer(sgd(0.1), sgd(0.1), [(2, 3), (4,)], "float32", ntensors=2)
    with pytest.raises(AssertionError):
        utils.compare_optimizer(sgd(0.1), sgd(0.2), (2, 3), "float32")


@pytest.mark.parametrize(
    ("counts", "p_value"),  # With 1, 2 and 3 degrees of freedom.
    [([60, 40], 0.0455003), ([10, 10, 22], 0.0324332), ([35, 15, 25, 25], 0.0460117)],
)
def test_chi_square(counts, p_value):
    values = list(range(len(counts)))
    probs = [1 / len(counts)] * len(counts)
    found = utils.chi_square_check(lambda n: np.repeat(values, counts), values, probs, sum(counts))
    assert found[0] == pytest.approx(p_value, 1e-5) and found[1].tolist() == counts


def test_generators_are_verified():
    buckets, probs = utils.gen_buckets_probs_with_ppf(lambda p: p, 5)
    utils.verify_generator(lambda n: mx.nd.random.uniform(shape=n), buckets, probs, 10000)
    with pytest.raises(AssertionError, match="do not fit"):
        utils.verify_generator(lambda n: np.random.rand(n) ** 1.2, buckets, probs, 10000)


def test_random_matrices():
    basis = utils.new_orthonormal_matrix_2d(4)
    np.testing.assert_allclose(basis @ basis.T, np.eye(4), atol=1e-12)
    assert np.isrealobj(np.linalg.eigvals(utils.new_matrix_with_real_eigvals_nd((3, 2, 5, 5))))
    symmetric = utils.new_sym_matrix_with_real_eigvals_nd((4, 4))
    assert utils.same(symmetric, symmetric.T)


def test_surroundings(capfd):
    with utils.environment({"MXNET_MKLDNN_ENABLED": "0"}), utils.discard_stderr(), mx.cpu():
        os.write(2, b"noise")
        utils.set_default_context(mx.cpu(1))
        assert not mx.config.get("MXNET_MKLDNN_ENABLED")
        assert utils.rand_ndarray((2,)).context == mx.cpu(1)
    assert mx.config.get("MXNET_MKLDNN_ENABLED") and capfd.readouterr().err == ""

    def third_time_lucky(tries):
        tries.append(None)
        assert len(tries) == 3

    utils.retry(3)(third_time_lucky)([])
    utils.assert_exception(utils.retry(2)(third_time_lucky), AssertionError, [])


def test_archives_and_models_are_fetched(tmp_path):
    packed, archive, folder = tmp_path / "a.bz2", tmp_path / "b.zip", tmp_path / "new" / "data"
    packed.write_bytes(bz2.compress(b"one"))
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("inner/b", "two")
    utils.get_bz2_data(folder, "a", packed.as_uri(), "a.bz2")
    utils.get_zip_data(folder, archive.as_uri(), "b.zip")
    assert [(folder / name).read_text() for name in ("a", "inner/b")] == ["one", "two"]
    models = {"net": {"symbol": packed.as_uri(), "params": archive.as_uri()}}
    assert utils.download_model("net", folder, models) == (str(folder / "net"), 0)
    assert (folder / "net-0000.params").read_bytes() == archive.read_bytes()


def test_mnist_from_files_at_hand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images, labels = stripes(20, 0)
    for part in "train", "t10k":
        write_part(tmp_path / "data", part, images, labels)
    np.testing.assert_allclose(utils.get_mnist()["test_data"][:, 0], images / 255, 1e-6)
    utils.get_mnist_ubyte()
    assert len(list(tmp_path.glob("data/*-ubyte"))) == 4
    _, second_half = utils.get_mnist_iterator(4, (784,), num_parts=2, part_index=1)
    repeated = utils.DummyIter(second_half)
    for _ in range(5):
        batch = next(repeated)
        assert batch.data[0].shape == (4, 784) and utils.same(batch.label[0], labels[10:14])
    assert utils.same(batch.data[0], images[10:14].reshape(4, 784) / 256)
