"""Exports a symbol, checks the file, and runs it in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime

import mxnet as mx
from operators.running import to_array


def session_of(path):
    onnx.checker.check_model(str(path), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.x64quantprecision", "1")  # Or products saturate.
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


def in_onnx_runtime(path, inputs):
    session = session_of(path)
    return session.run(None, {x.name: inputs[x.name] for x in session.get_inputs()})


def imported_again(path, inputs):
    symbol, arguments, states = mx.onnx.import_model(path)
    return in_mxnet(symbol, {name: x.asnumpy() for name, x in (arguments | states).items()}, inputs)


def exported(folder, symbol, params, inputs, **options):
    """The path of a model for inputs like these, which are NumPy arrays by name."""
    described = {
        "in_shapes": {name: x.shape for name, x in inputs.items()},
        "in_types": {name: x.dtype for name, x in inputs.items()},
        "onnx_file_path": folder / "model.onnx",
    }
    return mx.onnx.export_model(symbol, params, **described | options)


def in_mxnet(symbol, params, inputs):
    """The outputs as NumPy arrays. Labels are zeros."""
    given = {name: to_array(x, x.dtype.name) for name, x in (params | inputs).items()}
    names = symbol.list_inputs()
    if missing := [name for name in names if name not in given]:
        shapes = symbol.infer_shape(**{name: given[name].shape for name in names if name in given})
        by_name = dict(zip(symbol.list_arguments(), shapes[0], strict=True))
        given |= {name: mx.nd.zeros(by_name[name]) for name in missing}
    outputs = mx.nd.CachedOp(symbol)(*[given[name] for name in names])
    return [y.asnumpy() for y in (outputs if isinstance(outputs, list) else [outputs])]


def assert_alike(actual, expected, tolerance=1e-5):
    """To a share of each output's largest value."""
    assert [(y.shape, y.dtype) for y in actual] == [(y.shape, y.dtype) for y in expected]
    for ours, theirs in zip(actual, expected, strict=True):
        if theirs.dtype.kind == "f":
            scale = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=0))
            np.testing.assert_allclose(ours.astype(float), theirs, 0, tolerance * scale)
        else:
            np.testing.assert_array_equal(ours, theirs)


def assert_within_a_step(actual, expected):
    """For quantized values, which are rounded from float32 sums in whatever order."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    largest = np.abs(expected.astype(float)).max(initial=0)
    np.testing.assert_allclose(actual.astype(float), expected, 0, 1 + 1e-6 * largest)


def assert_runs_alike(path, symbol, params, *all_inputs, tolerance=1e-5):
    session = session_of(path)
    for inputs in all_inputs:
        assert_alike(session.run(None, inputs), in_mxnet(symbol, params, inputs), tolerance)


def random_params(symbol, **shapes):
    """Weights that keep a deep network's activations near 1."""
    rng = np.random.default_rng(0)
    arguments, _, states = symbol.infer_shape(**shapes)
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    params = {}
    for name, shape in zip(names, arguments + states, strict=True):
        if name in shapes or name.endswith("label"):
            continue
        bound = 2 / np.sqrt(np.prod(shape[1:])) if len(shape) > 1 else 0.1
        low, high = (0.5, 1) if name.endswith(("gamma", "var")) else (-bound, bound)
        params[name] = rng.random(shape, np.float32) * np.float32(high - low) + np.float32(low)
    return params
