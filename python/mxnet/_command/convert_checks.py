"""Comparing what `mxweave convert` wrote with its source.

Each comparison returns a line for the user, or fails if the two differ.
"""

from __future__ import annotations

import importlib.util
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _saved_models
from .. import ndarray as nd
from ..base import MXNetError
from ..context import cpu
from .console import Failure, counted
from .model_inputs import is_label
from .models import Model

BATCH_SIZE = 2
_ADVICE = "Nothing was written; --no-check would write it"

Inputs = Mapping[str, NDArray[Any]]
Shapes = Mapping[str, tuple[int, ...]]
Run = Callable[[Inputs], Sequence[NDArray[Any]]]


class _Tolerance(NamedTuple):
    share: float  # Of an output's size.
    norm: float  # The order of the norm that measures sizes.
    size_name: str


# Two runtimes round differently, and a deep network adds it up.
_SINGLE, _HALF = _Tolerance(1e-3, np.inf, "scale"), _Tolerance(2e-2, np.inf, "scale")
# The exporter rounds the weights anew. On noise, ResNet-18 and ResNet-50 then differ by 0.07.
_EIGHT_BITS = _Tolerance(0.2, 2, "root mean square")


def compare_arrays(source: Any, result: Any) -> str:
    def describe(array: nd.NDArray) -> tuple[Any, ...]:
        parts = [array] if array.stype == "default" else [array.data, array.indices]
        parts += [array.indptr] if array.stype == "csr" else []
        return array.shape, array.dtype, [part.asnumpy().tobytes() for part in parts]

    source, result = (x if isinstance(x, dict) else dict(enumerate(x)) for x in (source, result))
    for key in source | result:
        if key not in source or key not in result or describe(source[key]) != describe(result[key]):
            raise Failure(f"the array {key!r} does not load back as it was. {_ADVICE}")
    return f"checked: {counted(len(source), 'array')}, the same to the bit"


def compare_pair(model: Model, prefix: str, epoch: int) -> str:
    if unknown := model.unknown_inputs():
        return f"not checked, since the shape of {unknown[0]} is unknown; --input gives it"
    result = _on_mxweave(*_saved_models.load_checkpoint(prefix, epoch))
    runtime, source = "mxweave", _on_mxweave(model.symbol, model.arg_params, model.aux_params)
    if model.kind == "onnx":
        try:
            runtime, source = _on_best_runtime(model.source)
        except Exception as error:  # ONNX Runtime's errors have no base of their own.
            return f"not checked, since ONNX Runtime does not load the source: {error}"
    return _compare(model, source, result, [model.shapes(BATCH_SIZE)], runtime, _for_floats(model))


def compare_onnx(model: Model, path: str, shapes: Shapes) -> str:
    from .. import onnx

    try:
        runtime, result = _on_best_runtime(path)
    except Exception as error:
        raise Failure(f"the result does not load: {error}. {_ADVICE}") from None
    # Sizes that the file leaves open are tried at another value too.
    declared = dict(onnx.get_model_metadata(path)["input_tensor_data"])
    doubled = {
        name: tuple(fixed or 2 * size for fixed, size in zip(declared[name], shape, strict=True))
        if name in declared
        else shape
        for name, shape in shapes.items()
    }
    source = _on_mxweave(model.symbol, model.arg_params, model.aux_params)
    trials = [shapes] if doubled == shapes else [shapes, doubled]
    tolerance = _EIGHT_BITS if _has_quantized_layers(model) else _for_floats(model)
    return _compare(model, source, result, trials, runtime, tolerance)


def _for_floats(model: Model) -> _Tolerance:
    is_half = any(np.dtype(x.dtype).itemsize == 2 for x in model.params.values())
    return _HALF if is_half else _SINGLE


def _has_quantized_layers(model: Model) -> bool:
    return any(
        node["op"].startswith("_contrib_quantized_")
        or str(node.get("attrs", {}).get("quantized")).lower() in ("true", "1")
        for node in json.loads(model.symbol.tojson())["nodes"]
    )


def _on_mxweave(
    symbol: Any, arg_params: _saved_models.Params, aux_params: _saved_models.Params
) -> Run:
    def run(inputs: Inputs) -> list[NDArray[Any]]:
        names = symbol.list_arguments()
        # A label that was stored has the batch size of its training.
        given = {name: value for name, value in arg_params.items() if not is_label(name)}
        given |= {name: nd.array(value, dtype=value.dtype) for name, value in inputs.items()}
        given = {name: given[name] for name in names if name in given}
        if len(given) < len(names):  # The rest are labels, which no output depends on.
            shapes = symbol.infer_shape_partial(**{k: v.shape for k, v in given.items()})[0]
            dtypes = symbol.infer_type_partial(**{k: v.dtype for k, v in given.items()})[0]
            for name, shape, dtype in zip(names, shapes, dtypes, strict=True):
                if name not in given:
                    given[name] = nd.zeros(shape, dtype=dtype)
        executor = symbol.bind(cpu(), given, grad_req="null", aux_states=aux_params)
        return [output.asnumpy() for output in executor.forward(is_train=False)]

    return run


def _on_best_runtime(path: str) -> tuple[str, Run]:
    """ONNX Runtime is the independent judge. Without it, the importer is."""
    if importlib.util.find_spec("onnxruntime") is None:
        from .. import onnx

        return "mxweave, since ONNX Runtime is not installed", _on_mxweave(*onnx.import_model(path))
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Its errors are raised too.
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = {each.name for each in session.get_inputs()}
    return "ONNX Runtime", lambda inputs: session.run(
        None, {name: value for name, value in inputs.items() if name in names}
    )


def _random_inputs(model: Model, shapes: Shapes) -> Inputs:
    """From 0 to 2, so that they also serve as indices and as masks."""
    random, dtypes = np.random.default_rng(0), model.input_dtypes
    return {
        name: random.uniform(0, 2, shape).astype(dtypes[name]) for name, shape in shapes.items()
    }


def _compare(
    model: Model, source: Run, result: Run, trials: list[Shapes], runtime: str, allowed: _Tolerance
) -> str:
    errors: list[float] = []
    for shapes in trials:
        inputs = _random_inputs(model, shapes)
        try:
            expected = source(inputs)
        except Exception as error:
            if errors:  # It does not take the other sizes itself.
                break
            return f"not checked, since the source does not run on random inputs: {error}"
        try:
            errors.append(_difference(expected, result(inputs), allowed.norm))
        except Exception as error:
            raise Failure(f"the result fails on inputs of {shapes}: {error}. {_ADVICE}") from None
        if errors[-1] > allowed.share:
            if _difference(expected, source(inputs), allowed.norm) > 0:
                return "not checked, since the model draws random numbers"
            raise Failure(
                f"on random inputs of {shapes}, the result differs by {errors[-1]:.1e} of an "
                f"output's {allowed.size_name}, under {runtime}. {_ADVICE}"
            )
    return (
        f"checked: on random inputs of {counted(len(errors), 'size')}, the outputs agree to "
        f"{max(errors):.1e} of their {allowed.size_name}, under {runtime}"
    )


def _difference(
    expected: Sequence[NDArray[Any]], found: Sequence[NDArray[Any]], norm: float
) -> float:
    if len(expected) != len(found):
        raise MXNetError(f"it has {counted(len(found), 'output')}; expected {len(expected)}")
    worst = 0.0
    for wanted, got in zip(expected, found, strict=True):
        wanted, got = (np.atleast_1d(_as_float64(array)) for array in (wanted, got))
        if wanted.shape != got.shape:
            raise MXNetError(f"an output has the shape {got.shape}; expected {wanted.shape}")
        finite = np.isfinite(wanted)
        if not np.array_equal(wanted[~finite], got[~finite], equal_nan=True):
            return np.inf
        if not finite.any():
            continue
        gap = float(np.linalg.norm(wanted[finite] - got[finite], norm))
        scale = float(np.linalg.norm(wanted[finite], norm)) or 1
        worst = max(worst, np.inf if np.isnan(gap) else gap / scale)
    return worst


def _as_float64(array: NDArray[Any]) -> NDArray[np.float64]:
    if array.dtype.names:  # How NumPy holds bfloat16.
        array = nd.array(array, dtype=array.dtype).astype("float32").asnumpy()
    return array.astype(np.float64)
