"""What programs do with a graph or a tape. Each use yields a step's name when that is done."""

import contextlib
import copy
import ctypes
import io
import pickle
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import mxnet as mx
from graph_shapes import DATA, Shape
from mxnet import autograd, gluon
from mxnet.base import _LIB, c_array, check_call
from mxnet.contrib import amp

Steps = Iterator[str]
Sizes = dict[str, tuple[int, ...]]


def build(shape: Shape, size: int) -> tuple[mx.sym.Symbol, Sizes]:
    """The symbol, and the shapes of its inputs other than `data`."""
    sizes: Sizes = {}

    def weight(name: str, dims: tuple[int, ...]) -> mx.sym.Symbol:
        sizes[name] = dims
        return mx.sym.var(name, shape=dims)

    return mx.sym.Group(shape(mx.sym, mx.sym.var("data"), weight, size)), sizes


def filled(sizes: Sizes) -> dict[str, mx.nd.NDArray]:
    return {name: mx.nd.full(dims, 0.25) for name, dims in sizes.items()}


def inspected(shape: Shape, size: int) -> Steps:
    symbol, sizes = build(shape, size)
    yield "build"
    loaded = mx.sym.load_json(symbol.tojson())
    yield "tojson, load"
    copies = [copy.deepcopy(symbol), pickle.loads(pickle.dumps(symbol))]
    copies.append(symbol(**{name: mx.sym.var(name) for name in sizes}))
    yield "copy, pickle, compose"
    symbol.list_arguments()
    symbol.get_internals().list_outputs()
    symbol.attr_dict()
    symbol.debug_str()
    yield "list"
    results = symbol.infer_shape(data=DATA)[1]
    symbol.infer_type_partial(data="float32")
    yield "infer"
    (symbol[-1] + mx.sym.var("target", shape=results[-1])).infer_shape_partial()
    yield "infer backwards"
    del symbol, loaded, copies
    yield "free"


def shown(shape: Shape, size: int) -> Steps:
    symbol, _ = build(shape, size)
    yield "build"
    with contextlib.redirect_stdout(io.StringIO()):
        mx.viz.print_summary(symbol, {"data": DATA})
    yield "print_summary"
    mx.viz.plot_network(symbol, shape={"data": DATA})
    yield "plot_network"


def bound(shape: Shape, size: int) -> Steps:
    symbol, _ = build(shape, size)
    yield "build"
    executor = symbol.simple_bind(mx.cpu(), data=DATA)
    yield "simple_bind"
    executor.forward()[-1].wait_to_read()
    yield "forward"
    executor.forward(is_train=True)
    executor.backward()
    mx.nd.waitall()
    yield "train"
    del symbol, executor
    yield "free"


def in_gluon(shape: Shape, size: int) -> Steps:
    symbol, sizes = build(shape, size)
    yield "build"
    block = gluon.SymbolBlock(symbol, mx.sym.var("data"))
    for name, parameter in block.collect_params().items():
        parameter.shape = sizes[name]
    block.initialize(mx.init.Constant(0.25))
    yield "SymbolBlock"
    outer = gluon.nn.HybridSequential()
    outer.add(block)
    outer.hybridize()
    data = mx.nd.ones(DATA)
    data.attach_grad()
    with autograd.record():
        results = outer(data)
    autograd.backward(results)
    mx.nd.waitall()
    yield "hybridize, train"


def in_module(shape: Shape, size: int) -> Steps:
    symbol, sizes = build(shape, size)
    values = filled(sizes)
    yield "build"
    module = mx.mod.Module(symbol, label_names=None)
    module.bind([("data", DATA)], inputs_need_grad=True)
    module.init_params(arg_params=values, aux_params=values)
    module.init_optimizer()
    yield "bind, initialize"
    module.forward_backward(mx.io.DataBatch([mx.nd.ones(DATA)]))
    module.update()
    mx.nd.waitall()
    yield "train"


def predicted(shape: Shape, size: int) -> Steps:
    symbol, sizes = build(shape, size)
    with tempfile.TemporaryDirectory() as folder:
        mx.nd.save(path := Path(folder, "weights.params"), filled(sizes))
        weights = path.read_bytes()
    yield "build"
    handle = ctypes.c_void_p()
    model = symbol.tojson().encode(), weights, len(weights), 1, 0
    dims = c_array(ctypes.c_uint, [0, len(DATA)]), c_array(ctypes.c_uint, DATA)
    names = c_array(ctypes.c_char_p, [b"data"])
    check_call(_LIB.MXPredCreate(*model, 1, names, *dims, ctypes.byref(handle)))
    check_call(_LIB.MXPredForward(handle))
    mx.nd.waitall()
    check_call(_LIB.MXPredFree(handle))
    yield "C predictor"


def converted(shape: Shape, size: int) -> Steps:
    symbol, sizes = build(shape, size)
    values = filled(sizes)
    states = {name: values.pop(name) for name in symbol.list_auxiliary_states()}
    yield "build"
    amp.convert_model(symbol, values, states, cast_optional_params=True)[0].tojson()
    yield "amp"


def taped(shape: Shape, size: int) -> Steps:
    def variable(_: str, dims: tuple[int, ...]) -> mx.nd.NDArray:
        array = mx.nd.full(dims, 0.25)
        array.attach_grad()
        return array

    data = variable("data", DATA)
    with autograd.record():
        results = shape(mx.nd, data, variable, size)
    yield "record"
    autograd.get_symbol(results[-1])
    yield "get_symbol"
    with autograd.record():
        slope = autograd.grad(results, [data], create_graph=True)[0]
    yield "create_graph"
    del slope
    yield "drop"
    autograd.backward(results)
    mx.nd.waitall()
    yield "backward"


USES: dict[str, Callable[[Shape, int], Steps]] = {
    "inspect": inspected,
    "show": shown,
    "bind": bound,
    "gluon": in_gluon,
    "module": in_module,
    "predict": predicted,
    "amp": converted,
    "tape": taped,
}
