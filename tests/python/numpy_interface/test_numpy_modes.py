"""NumPy's modes, what they change in shapes and files, and mx.npx."""

import ctypes
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as onp
import pytest

import mxnet as mx
from child import output_of
from mxnet import gluon, np, npx
from side_by_side import assert_agrees


def modes():
    return mx.is_np_shape(), mx.is_np_array()


@pytest.fixture(autouse=True)
def _reset():
    yield
    npx.reset_np()


def test_modes_belong_to_a_thread_and_share_a_flag_with_the_c_api():
    npx.set_np()
    with ThreadPoolExecutor(1) as pool:
        assert (modes(), pool.submit(modes).result()) == ((True, True), (False, False))
    with pytest.raises(ValueError, match="reset_np"):
        mx.set_np_shape(False)
    before = ctypes.c_int()
    mx.base.check_call(mx.base._LIB.MXSetIsNumpyShape(0, ctypes.byref(before)))
    assert (before.value, mx.is_np_shape()) == (1, False)


def test_decorators_cover_every_method_and_leave_the_base_class_alone():
    class Base:
        def inherited(self):
            return modes()

    @mx.use_np
    class Model(Base):
        attribute = property(lambda self: modes())
        static = staticmethod(modes)
        of_class = classmethod(lambda cls: modes())

    model = Model()
    assert {model.inherited(), model.attribute, model.static(), Model.of_class()} == {(True, True)}
    assert Base().inherited() == (False, False)
    assert (mx.use_np_shape(modes)(), mx.use_np_array(modes)()) == ((True, False), (False, True))
    with pytest.raises(ZeroDivisionError):
        mx.use_np(lambda: 1 / 0)()
    assert modes() == (False, False)
    with pytest.raises(TypeError, match="got int"):
        mx.use_np(3)


def test_unknown_sizes_are_spelled_as_in_mxnet(reference):
    assert_agrees(
        reference,
        """
        with mx.np_shape():
            hints = (-1, 2), (0, 2), (), None
            graphs = [mx.sym.var("a", shape=hint) + mx.sym.var("b") for hint in hints]
            result = [graph.infer_shape_partial() for graph in graphs]
            result += [graph.tojson() for graph in graphs]
            result += [graphs[3].infer_shape(a=(0, 3)), nn.Dense(3).weight.shape, str(nn.Dense(3))]
            result += [nd.ones((2, 2))[0, 0].shape, nd.ones(2)[0].shape]
            for shape in (0, 2), ():
                made = mx.sym.zeros(shape), mx.sym.ones(shape), mx.sym.full(shape, 2)
                result += [graph.eval()[0].asnumpy() for graph in made]
            plus_one = nd.CachedOp(mx.sym.var("a").as_np_ndarray() + 1)
            result.append(type(plus_one(mx.np.ones(2))).__name__)
            result += [gluon.utils.shape_is_known(hint) for hint in hints]
        """,
    )


def test_a_graph_keeps_the_meaning_of_its_zeros_in_the_other_mode():
    unknown = mx.sym.var("a", shape=(0, 2))
    with mx.np_shape():
        text = mx.sym.Group([unknown, mx.sym.var("b", shape=(0, 2))]).tojson()
    assert [node["attrs"]["__shape__"] for node in json.loads(text)["nodes"]] == [
        "(-1, 2)",
        "(0, 2)",
    ]
    loaded = mx.sym.load_json(mx.sym.load_json(text).tojson())
    with mx.np_shape():
        assert loaded.infer_shape_partial()[0] == [(-1, 2), (0, 2)]


def test_saved_arrays_have_the_bytes_of_mxnets(reference, tmp_path):
    values = {"scalar": onp.array(2.5), "empty": onp.ones((0, 2)), "flags": onp.array([True])}
    npx.save(tmp_path / "ours", {name: np.array(x, x.dtype) for name, x in values.items()})
    reference(
        """
        with mx.np_shape(), mx.np_array():
            mx.npx.save(folder + "/theirs", mx.npx.load(folder + "/ours"))
        """,
        folder=str(tmp_path),
    )
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    for name, array in npx.load(tmp_path / "theirs").items():
        assert type(array) is np.ndarray
        onp.testing.assert_array_equal(array.asnumpy(), values[name], strict=True)


@pytest.mark.parametrize("threads", [False, True])
def test_workers_are_in_the_loaders_mode(threads):
    samples = gluon.data.SimpleDataset([0, 1]).transform(lambda i: (i, mx.is_np_array()))
    with mx.np_shape(), mx.np_array():
        loader = gluon.data.DataLoader(samples, 2, num_workers=1, thread_pool=threads)
    ((numbers, flags),) = loader
    assert (type(numbers), numbers.tolist(), flags.tolist()) == (np.ndarray, [0, 1], [True, True])


@pytest.mark.parametrize("hybridized", [False, True])
def test_npx_agrees_with_mxnet(reference, hybridized):
    assert_agrees(
        reference,
        """
        class Calls(gluon.HybridBlock):
            def hybrid_forward(self, F, x, v, i):
                X = F.npx
                return [
                    X.relu(x), X.sigmoid(i), X.softmax(x, axis=0), X.log_softmax(v), X.erf(i),
                    X.reshape(x, (-6, 1, -1, -4)), X.reshape(i, ()), X.batch_flatten(x),
                    X.one_hot(i, 3), X.pick(x, X.slice(v, (0,), (2,))),
                    *X.topk(x, k=2, ret_typ="both"),
                    X.fully_connected(x, x, num_hidden=2, no_bias=True),
                    X.embedding(i, x, 2, 3), X.cast(i, "int32"), X.arange_like(x, axis=1),
                    X.shape_array(x), X.gather_nd(v, X.reshape(i, (1, 1))), X.nonzero(v),
                    X.nonzero(i), X.leaky_relu(x), X.activation(x, "tanh"), X.smooth_l1(i, 1),
                    X.image.flip_left_right(X.reshape(x, (3, 2, 1))),
                    X.constraint_check(X.cast(i, "bool"), "unmet"),
                ]

        with mx.np_shape(), mx.np_array():
            net = Calls()
            net.hybridize(hybridized)
            outputs = net(uniform(2, 3).as_np_ndarray(), mx.np.array([2, 0, 1]), mx.np.array(1))
            result = [(type(output).__name__, output.asnumpy()) for output in outputs]
        """,
        hybridized=hybridized,
    )


def test_npx_refuses_legacy_arrays_and_unmet_constraints():
    with pytest.raises(TypeError, match="as_np_ndarray"):
        npx.relu(mx.nd.ones(2))
    with pytest.raises(ValueError, match="too small"):
        npx.constraint_check(np.array([1, 0], "bool"), "too small")


def test_importing_mx_np_adds_no_calls_to_a_legacy_layer():
    source = """
    import sys
    layer, x = mx.gluon.nn.Dense(2, "relu"), mx.nd.ones((1, 2))
    layer.initialize()
    layer(x)

    def count_calls():
        events = []
        sys.setprofile(lambda frame, event, _: events.append(event))
        layer(x)
        sys.setprofile(None)
        return events.count("call")

    assert "mxnet.numpy" not in sys.modules
    print(count_calls(), mx.np and count_calls())
    """
    before, after = output_of(source).split()
    assert before == after


def test_layers_take_a_subclass_of_ndarray_for_its_kind():
    class Labelled(np.ndarray):
        __slots__ = ()

    x = mx.nd.from_numpy(onp.ones((1, 2), "float32"), array_cls=Labelled)
    assert type(gluon.nn.Flatten()(x)) is np.ndarray
