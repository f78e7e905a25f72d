"""Evaluates a row's expression. This file runs here and, as source, in MXNet 1.9.1."""

import numpy

import mxnet as mx


def listed(results):
    return list(results) if isinstance(results, (list, tuple)) else [results]


def evaluate(source, np, npx, inputs):
    return listed(eval(source, {"np": np, "npx": npx, **dict(zip("abcdef", inputs))}))  # noqa: B905


def on_arrays(source):
    return lambda *arrays: evaluate(source, mx.np, getattr(mx, "npx", None), arrays)


def graph_of(source, count):
    """The expression's graph, as JSON."""
    with mx.util.np_shape(), mx.util.np_array():
        variables = [mx.sym.var(name).as_np_ndarray() for name in "abcdef"[:count]]
        outputs = evaluate(source, mx.sym.np, getattr(mx.sym, "npx", None), variables)
        return mx.sym.Group([output.as_nd_ndarray() for output in outputs]).tojson()


def on_graph(text):
    """Runs a stored graph as a hybridized block would."""

    def run(*arrays):
        graph = mx.sym.load_json(text)
        inputs = [arrays["abcdef".index(name)].as_nd_ndarray() for name in graph.list_inputs()]
        with_context = {} if inputs else {"default_ctx": mx.context.current_context()}
        return listed(mx.nd.CachedOp(graph)(*inputs, **with_context))

    return run


def head_of(output):
    """What an output is weighted by in the loss that is differentiated."""
    steps = numpy.arange(int(numpy.prod(output.shape)))
    return numpy.asarray(numpy.cos(steps + 1.0).reshape(output.shape), output.dtype)


def observe(function, inputs, wrt=()):
    """The function's outputs, and the gradients of the inputs that `wrt` numbers."""

    def array_of(values):
        return mx.np.array(values, dtype=values.dtype)

    with mx.util.np_shape(), mx.util.np_array():
        arrays = [array_of(values) for values in inputs]
        for index in wrt:
            arrays[index].attach_grad()
        with mx.autograd.record(train_mode=False) if wrt else mx.autograd.pause():
            outputs = function(*arrays)
        values = [each.asnumpy() if hasattr(each, "asnumpy") else each for each in outputs]
        values = [numpy.asarray(each) for each in values]
        if wrt:
            real = [index for index, each in enumerate(values) if each.dtype.kind == "f"]
            heads = [array_of(head_of(values[index])) for index in real]
            mx.autograd.backward([outputs[index] for index in real], heads, train_mode=False)
        return values, [arrays[index].grad.asnumpy() for index in wrt]
