"""The libraries here need NumPy 1.23, so what passes through NumPy must work there too."""

import pytest
from both import both

from reference import FailedInReference

pytestmark = pytest.mark.slice


@pytest.fixture(scope="module")
def old_numpy():
    with both("gluoncv2") as sides:  # It needs nothing but NumPy.
        assert sides.ours("result = np.__version__").startswith("1.23.")
        yield sides


def test_arrays_indexing_and_scalars(old_numpy):
    old_numpy.agree("""
        x = mx.nd.array(np.arange(12).reshape(3, 4))
        x[np.array([0, 2]), 1:3] = np.float16(7)
        whole = x.astype(np.int64) * np.int32(3)
        result = [x.asnumpy(), x[np.int64(1)].asnumpy(), whole.asnumpy(), x.sum().asscalar()]
    """)


def test_pickles_and_dlpack(old_numpy):
    result = old_numpy.ours("""
        import pickle
        x = pickle.loads(pickle.dumps(mx.nd.arange(3)))
        read_only = np.broadcast_to(np.arange(2.0), 2)
        result = np.from_dlpack(x).tolist(), mx.nd.from_dlpack(read_only).asnumpy().tolist()
    """)
    assert result == ([0, 1, 2], [0, 1])


def test_iterators_loaders_and_metrics(old_numpy):
    old_numpy.agree("""
        scores, labels = np.random.rand(10, 2), np.random.randint(0, 2, 10)
        metric = mx.metric.create(["acc", "f1", "ce", "mcc"])
        for batch in mx.io.NDArrayIter(scores, labels, batch_size=4):
            metric.update(batch.label, batch.data)
        loader = mx.gluon.data.DataLoader(mx.gluon.data.ArrayDataset(scores, labels), 4)
        result = metric.get(), [part.asnumpy() for batch in loader for part in batch]
    """)


def test_samples_that_do_not_stack_are_named(old_numpy):
    with pytest.raises(FailedInReference, match=r"ValueError.*shapes"):
        old_numpy.ours("list(mx.gluon.data.DataLoader([np.ones(2), np.ones(3)], 2))")
