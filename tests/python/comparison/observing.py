"""Makes calls and notes all that they give. The same code runs here and in MXNet 1.9.1."""

import contextlib
import faulthandler
import functools
import math
import os
import pickle
import resource
import signal
import sys

import numpy as np

import mxnet as mx

SECONDS_FOR_A_CALL = 10
SPARE_BYTES = 2 << 30
CRASH = "the process ended"
IS_HERE = hasattr(mx.nd._internal, "_view")
# Where MXNet keeps the operators of mx.np, which take only its arrays and symbols.
NUMPY_MODULES = {"np": "numpy._op", "npi": "numpy._internal", "npx": "numpy_extension._op"}


def is_of_numpy(name):
    return name.startswith(tuple(f"_{family}_" for family in NUMPY_MODULES))


def find_operator(package, name):
    """The operator's function in `mxnet.ndarray` or `mxnet.symbol`, or None."""
    if is_of_numpy(name) and not IS_HERE:
        _, family, short_name = name.split("_", 2)
        if package == "mxnet.ndarray" and family != "npi":
            package = "mxnet"
        return getattr(sys.modules[f"{package}.{NUMPY_MODULES[family]}"], short_name, None)
    if is_of_numpy(name) and package == "mxnet.symbol":  # Named as mx.sym.np names them.
        return functools.partial(mx.sym._calls.call, name)
    places = [("_internal", name), ("op", name)]
    if name.startswith("_"):
        family, _, short_name = name[1:].partition("_")
        places.append((family, short_name))
    for module, key in places:
        function = getattr(sys.modules.get(f"{package}.{module}"), key, None)
        if function is not None:
            return function
    return None


def _array(values):
    if mx.util.is_np_array():
        return mx.np.array(values, dtype=values.dtype)
    if values.size == 0 or values.ndim == 0:
        if IS_HERE:
            flat = mx.nd.array(values.reshape(-1), dtype=values.dtype)
            return mx.nd._internal._view(flat, shape=values.shape)
        raise ValueError("only mx.np has such arrays")
    return mx.nd.array(values, dtype=values.dtype)


def _inputs(call):
    arrays = [_array(x) for x in call["values"]]
    for i, stype in enumerate(call["stypes"]):
        arrays[i] = arrays[i].tostype(stype)
    return arrays


def _invoke(call, arrays):
    outputs = find_operator("mxnet.ndarray", call["op"])(*arrays, **call["params"])
    return list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]


def _forward(call):
    arrays = _inputs(call)
    with mx.autograd.train_mode() if call["train"] else mx.autograd.predict_mode():
        outputs = _invoke(call, arrays)
    found = {"output": [y.asnumpy() for y in outputs], "input": [x.asnumpy() for x in arrays]}
    return found | ({"storage": [y.stype for y in outputs]} if call["stypes"] else {})


def _backward(call):
    arrays = _inputs(call)
    for i in call["wrt"]:
        # Given a storage type, MXNet makes the buffer float32.
        arrays[i].attach_grad(**({} if arrays[i].stype == "default" else {"stype": "default"}))
    with mx.autograd.record(call["train"]):
        outputs = _invoke(call, arrays)
    # Unequal, and exact in float16.
    heads = [(np.arange(math.prod(y.shape)) * 5 % 11 / 8 + 0.5).reshape(y.shape) for y in outputs]
    heads = [_array(head.astype(y.dtype)) for head, y in zip(heads, outputs, strict=True)]
    mx.autograd.backward(outputs, heads, train_mode=call["train"])
    return {"gradient": [arrays[i].grad.asnumpy() for i in call["wrt"]]}


def _variables(call):
    variables = [mx.sym.var(f"x{i}") for i in range(len(call["values"]))]
    return [x.as_np_ndarray() for x in variables] if mx.util.is_np_array() else variables


def _symbol(call, inputs):
    made = find_operator("mxnet.symbol", call["op"])(*inputs, **call["params"])
    return mx.sym.Group([part.as_nd_ndarray() for part in made]) if isinstance(made, list) else made


def _inference(call):
    symbol = _symbol(call, _variables(call))
    inputs = {f"x{i}": x for i, x in enumerate(call["values"])}
    shapes = symbol.infer_shape(**{name: x.shape for name, x in inputs.items()})[1]
    dtypes = symbol.infer_type(**{name: x.dtype for name, x in inputs.items()})[1]
    return {"shapes": shapes, "dtypes": dtypes and [np.dtype(dtype).name for dtype in dtypes]}


def _naming(call):
    """The inputs are left out, so that the operator names them."""
    inputs = _variables(call) if call["is_variadic"] else []
    with mx.name.NameManager():
        symbol = _symbol(call, inputs)
    return {
        "arguments": symbol.list_arguments(),
        "states": symbol.list_auxiliary_states(),
        "outputs": symbol.list_outputs(),
    }


STAGES = {"forward": _forward, "backward": _backward, "inference": _inference, "naming": _naming}


def _observe(stage, call):
    """A dict of what the stage gave, or of its 'error'."""
    try:
        with contextlib.ExitStack() as modes:
            if is_of_numpy(call["op"]):
                modes.enter_context(mx.util.np_shape())
                modes.enter_context(mx.util.np_array(not IS_HERE))
            return STAGES[stage](call)
    except Exception as error:
        lines = str(error).strip().splitlines() or [""]
        summary = next((line for line in lines if line.startswith("MXNetError")), lines[0])
        return {"error": f"{type(error).__name__}: {summary.removeprefix('MXNetError: ')[:200]}"}


def _work(tasks, pipe):
    faulthandler.disable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    for fatal in signal.SIGSEGV, signal.SIGFPE, signal.SIGBUS, signal.SIGABRT, signal.SIGALRM:
        signal.signal(fatal, signal.SIG_DFL)
    with open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[0]) * resource.getpagesize() + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for task in tasks:
        signal.alarm(SECONDS_FOR_A_CALL)
        pipe.write(pickle.dumps(_observe(*task)))
        pipe.flush()


def _observe_in_a_child(tasks):
    """Stops short if the child dies."""
    source, sink = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            _work(tasks, os.fdopen(sink, "wb"))
        finally:
            os._exit(0)
    os.close(sink)
    results = []
    with os.fdopen(source, "rb") as pipe:
        while pipe.peek(1):
            results.append(pickle.load(pipe))
    os.waitpid(child, 0)
    return results


def observe_all(tasks, apart=False):
    """Runs (stage, call) pairs in child processes, so that one may crash or hang.

    With `apart`, each has a process to itself, and so no other can have damaged its memory.
    """
    results = []
    while len(results) < len(tasks):
        batch = tasks[len(results) :][: 1 if apart else None]
        found = _observe_in_a_child(batch)
        results += found + [{"error": CRASH}] * (len(found) < len(batch))
    return results
