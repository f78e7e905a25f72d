"""ONNX models written in ONNX's text syntax, and their results here and in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime

import mxnet as mx


def model_of(text, opset=18, **initializers):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "own" : 1]>\n'
    model = onnx.parser.parse_model(header + text)
    for name, array in initializers.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def floats(*shape, seed=0):
    return np.asarray(np.random.RandomState(seed).randn(*shape), np.float32)


def as_arrays(inputs):
    return [mx.nd.array(x, dtype=np.asarray(x).dtype) for x in inputs]


def expected_of(model, *inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [info.name for info in session.get_inputs()]
    return session.run(None, dict(zip(names, map(np.asarray, inputs), strict=True)))


def assert_gives(outputs, expected):
    outputs = outputs if isinstance(outputs, list | tuple) else [outputs]
    for actual, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(actual.asnumpy(), wanted, 1e-4, 1e-5, strict=True)


def check(model, *samples):
    """One imported block must agree with ONNX Runtime on each list of inputs. Returns the block."""
    net = mx.onnx.import_to_gluon(model)
    for inputs in samples:
        assert_gives(net(*as_arrays(inputs)), expected_of(model, *inputs))
    return net
