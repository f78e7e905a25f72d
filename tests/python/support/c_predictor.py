"""The source of a client of c_predict_api.h, to run here or in the reference."""

CLIENT = """
import ctypes as c, os, unittest.mock
from mxnet.base import _LIB as lib, c_array, check_call

def packed(shapes):
    starts = np.cumsum([0, *map(len, shapes.values())]).tolist()
    keys = c_array(c.c_char_p, [name.encode() for name in shapes])
    sizes = c_array(c.c_uint, sum(shapes.values(), ()))
    return len(shapes), keys, c_array(c.c_uint, starts), sizes

def create(graph, params, shapes, outputs=()):
    handle = c.c_void_p()
    arguments = graph, params, len(params), 1, 0, *packed(shapes)
    # With its oneDNN fusion on, MXNet disagrees with its own unfused graph on the LFFD model.
    with unittest.mock.patch.dict(os.environ, MXNET_SUBGRAPH_BACKEND="NONE"):
        if outputs:
            keys = len(outputs), c_array(c.c_char_p, [name.encode() for name in outputs])
            check_call(lib.MXPredCreatePartialOut(*arguments, *keys, c.byref(handle)))
        else:
            check_call(lib.MXPredCreate(*arguments, c.byref(handle)))
    return handle

def predict(handle, data, count):
    check_call(lib.MXPredSetInput(handle, b"data", data.ctypes, data.size))
    check_call(lib.MXPredForward(handle))
    outputs = []
    for index in range(count):
        sizes, rank = c.POINTER(c.c_uint)(), c.c_uint()
        check_call(lib.MXPredGetOutputShape(handle, index, c.byref(sizes), c.byref(rank)))
        outputs.append(np.empty(sizes[: rank.value], "float32"))
        check_call(lib.MXPredGetOutput(handle, index, outputs[-1].ctypes, outputs[-1].size))
    check_call(lib.MXPredFree(handle))
    return outputs
"""


PREDICT = "result = predict(create(graph, params, shapes, outputs), data, count)"
