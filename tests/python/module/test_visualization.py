import shutil

import pytest
from module_programs import agree

import mxnet as mx

S = mx.sym

NETWORK = """
import contextlib, io, sys, types
from unittest import mock
net = S.Convolution(S.var("data"), kernel=(3, 3), stride=(2, 2), num_filter=4, name="conv")
net = S.Activation(S.BatchNorm(net), act_type="relu")
net = net + S.Convolution(net, kernel=(1, 1), num_filter=4, num_group=2, no_bias=True)
net = S.Flatten(S.Pooling(net, kernel=(2, 2), pool_type="avg"))
net = S.SoftmaxOutput(S.FullyConnected(net, num_hidden=5, name="a_name_" * 6), name="softmax")
shape = {"data": (1, 2, 9, 9)}
"""


@pytest.mark.parametrize("options", [{}, {"line_length": 70}, {"positions": [30, 45, 55, 90]}])
def test_the_summary_is_mxnets(reference, options):
    source = """
with contextlib.redirect_stdout(io.StringIO()) as text:
    mx.viz.print_summary(net, shape, **options)
result = text.getvalue().splitlines()
"""
    agree(reference, NETWORK + source, options=options)


def test_the_picture_has_mxnets_nodes_and_edges(reference):
    source = """
with mock.patch.dict(sys.modules, graphviz=mock.Mock()):
    picture = mx.viz.plot_network(net, shape=shape, dtype={"data": np.float32})
result = [
    [[call.kwargs[key] for key in keys] for call in method.call_args_list]
    for method, keys in [
        (picture.node, ["name", "label", "shape"]),
        (picture.edge, ["tail_name", "head_name", "label", "dir"]),
    ]
]
"""
    agree(reference, NETWORK + source)


def test_every_parameter_is_counted_once(capsys):
    weight = S.var("shared_weight")
    net = S.LeakyReLU(S.var("data"), act_type="prelu")
    for _ in range(2):
        net = S.FullyConnected(net, weight, num_hidden=3, no_bias=True)
    mx.viz.print_summary(net, {"data": (1, 3)})
    assert "Total params: 12\n" in capsys.readouterr().out
    mx.viz.print_summary(net)
    assert "data(null)" in capsys.readouterr().out
    with pytest.raises(ValueError, match="'other'"):
        mx.viz.print_summary(S.Group([net, S.relu(S.var("other"))]), {"data": (1, 3)})


def test_graphviz_draws_nodes_of_one_name_apart():
    pytest.importorskip("graphviz")
    if shutil.which("dot") is None:
        pytest.skip("Graphviz is not installed")
    net = S.relu(S.FullyConnected(S.var("data"), num_hidden=2, name="a:b"), name="a:b")
    for hide_weights, count in ((True, 3), (False, 5)):
        picture = mx.viz.plot_network(net, node_attrs={"shape": "star"}, hide_weights=hide_weights)
        rows = picture.pipe("plain", encoding="utf-8").splitlines()
        assert sum(" star " in row for row in rows) == count
        assert sum(row.startswith("edge") for row in rows) == count - 1
