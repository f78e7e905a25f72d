"""Convert a model to 8-bit integers, and tell how far its outputs moved.

It runs the float model on sample inputs to find the range of each value, and writes
OUTPUT-symbol.json and OUTPUT-0000.params, which MXNet 1.9.1 also runs.

  mxweave quantize resnet-symbol.json resnet-int8 --data validation/
  mxweave quantize model.onnx model-int8 --data inputs.npz --exclude-matching conv0
"""

from __future__ import annotations

import argparse
import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import _files
from .. import ndarray as nd
from .._saved_models import Params, epoch_path, save_checkpoint, symbol_path
from .console import Failure, Misuse, counted, report, tell
from .images import add_image_arguments
from .models import Model, add_model_arguments, open_model
from .options import count
from .samples import Batch, Samples, open_samples


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("output", metavar="OUTPUT", help="the prefix of the files to write")
    parser.add_argument("--force", action="store_true", help="replace those files if they exist")
    add = parser.add_argument_group("calibration").add_argument
    add(
        "--data",
        nargs="+",
        metavar="PATH",
        help="images and folders of them; or a .rec file; or an .npy or .npz file of inputs as "
        "the model takes them, under their names if there are several",
    )
    add(
        "--calibration",
        choices=("naive", "entropy", "none"),
        default="naive",
        help="ranges are the extremes on the data; or they leave out outliers; or each call finds "
        "them, which is slower and needs no data (default: naive)",
    )
    add(
        "--examples",
        type=count,
        default=256,
        metavar="N",
        help="how many samples to calibrate on, spread over the data; as many others are for the "
        "comparison (default: 256)",
    )
    add = parser.add_argument_group("what becomes 8-bit").add_argument
    add(
        "--dtype",
        choices=("auto", "int8", "uint8"),
        default="auto",
        help="for float values that a layer reads (default: auto, which is uint8 where none of "
        "them was negative)",
    )
    add(
        "--mode",
        choices=("smart", "full"),
        default="smart",
        help="pooling, sums and the like are 8-bit between 8-bit layers; or beside any, as are "
        "embeddings (default: smart)",
    )
    add(
        "--granularity",
        choices=("channel-wise", "tensor-wise"),
        default="channel-wise",
        help="a scale for each unit of a dense layer, or one for all, with which its weights are "
        "stored in 8 bits (default: channel-wise)",
    )
    for option, metavar, text in (
        ("--exclude", "NAME", "layers that stay float32, as `mxweave inspect` names them"),
        ("--exclude-matching", "TEXT", "likewise, those whose names contain this"),
        ("--exclude-operator", "NAME", "likewise, all of a kind, such as FullyConnected"),
    ):
        add(option, nargs="+", action="extend", default=[], metavar=metavar, help=text)
    add_image_arguments(parser)


def _divided(total: int, most: int) -> tuple[list[int], list[int]]:
    """Samples to calibrate on, and others. Both are spread out, since data is often sorted."""

    def spread(indices: Sequence[int]) -> list[int]:
        size = min(most, len(indices))
        return [indices[place * len(indices) // size] for place in range(size)]

    chosen = spread(range(total))
    return chosen, spread(np.setdiff1d(np.arange(total), chosen).tolist())


def _batches(samples: Samples, indices: Sequence[int]) -> Iterator[Batch]:
    batches = samples.batches(indices)
    if (first := next(batches, None)) is None:
        raise Failure("none of the samples could be read")
    return itertools.chain([first], batches)


def _quantized(
    model: Model, arguments: argparse.Namespace, batches: Iterator[Params]
) -> tuple[Any, Params, Params]:
    from ..contrib.quantization._conversion import Conversion, Options
    from ..contrib.quantization._graph import Graph

    options = Options(
        arguments.dtype,
        arguments.calibration,
        arguments.mode,
        arguments.granularity,
        arguments.exclude,
        arguments.exclude_matching,
        arguments.exclude_operator,
    )
    if complaints := options.exclusions(Graph.of(model.symbol)).complaints:
        raise Failure("; ".join(complaints))
    first = next(batches, {})
    shapes = {name: array.shape for name, array in first.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
        try:
            conversion = Conversion(model.symbol, model.params, options, shapes)
            if conversion.layer_count == 0:
                raise Failure("no layer was quantized, so nothing is written")
            conversion.calibrate(itertools.chain([first], batches))
        except ValueError as error:
            raise Failure(str(error)) from None
    report(f"quantized {counted(conversion.layer_count, 'layer')}")
    return conversion.model()


def _outputs(
    symbol: Any, params: Params, labels: list[str]
) -> Callable[[Params], list[np.ndarray]]:
    """A function from a batch to the outputs, in NumPy."""
    names, run = symbol.list_inputs(), nd.CachedOp(symbol)

    def outputs(batch: Params) -> list[np.ndarray]:
        arrays = params | batch
        if labels:  # A loss layer needs some, but its output does not depend on them.
            known = {name: arrays[name].shape for name in symbol.list_arguments() if name in arrays}
            shapes = zip(symbol.list_arguments(), symbol.infer_shape(**known)[0], strict=True)
            arrays |= {name: nd.zeros(shape) for name, shape in shapes if name in labels}
        result = run(*(arrays[name] for name in names))
        return [x.asnumpy() for x in ([result] if isinstance(result, nd.NDArray) else result)]

    return outputs


class _Drift:
    """How far one output has moved, over all the batches."""

    def __init__(self) -> None:
        self._squared_error = self._squared = self._largest_error = self._largest = 0.0
        self._rows = self._same_winners = 0

    def add(self, exact: np.ndarray, found: np.ndarray) -> None:
        exact = exact.astype(np.float64)
        error = np.abs(found - exact)
        self._squared_error += np.square(error).sum()
        self._squared += np.square(exact).sum()
        self._largest_error = np.max(error, initial=self._largest_error)
        self._largest = np.max(np.abs(exact), initial=self._largest)
        if exact.ndim == 2 and exact.shape[1] > 1:
            self._rows += len(exact)
            self._same_winners += int((exact.argmax(1) == found.argmax(1)).sum())

    def __str__(self) -> str:
        relative = np.sqrt(self._squared_error / (self._squared or 1))
        text = (
            f"moved by {relative:.2%} (root mean square), and at most by "
            f"{self._largest_error:.3g} in values up to {self._largest:.3g}"
        )
        if self._rows:
            text += f"; the top class is the same for {self._same_winners / self._rows:.1%}"
        return text


def _compare(
    model: Model, quantized: tuple[Any, Params, Params], batches: Iterable[Batch], remark: str
) -> None:
    symbol, arguments, states = quantized
    before = _outputs(model.symbol, model.params, model.labels)
    after = _outputs(symbol, arguments | states, model.labels)
    names = model.symbol.list_outputs()
    drifts = [_Drift() for _ in names]
    total = 0
    for inputs, size, filled in batches:
        total += filled
        for drift, exact, found in zip(drifts, before(inputs), after(inputs), strict=True):
            rows = filled if len(exact) == size else None
            drift.add(exact[:rows], found[:rows])
    report(f"on {counted(total, 'sample')}{remark}:")
    for name, drift in zip(names, drifts, strict=True):
        report(f"  {name} {drift}")


def run(arguments: argparse.Namespace) -> int:
    if arguments.data is None and arguments.calibration != "none":
        raise Misuse("calibration needs --data; only --calibration none does without")
    prefix = arguments.output.removesuffix("-symbol.json")
    if not os.path.basename(prefix):
        raise Misuse(f"OUTPUT is the files' prefix, such as {_files.join(prefix, 'model-int8')}")
    files = [symbol_path(prefix), epoch_path(prefix, 0)]
    if not arguments.force and (existing := next(filter(_files.exists, files), None)):
        raise Failure(f"{_files.shown(existing)} exists; --force replaces it")

    if arguments.data is None:
        model, samples = open_model(arguments), None
        quantized = _quantized(model, arguments, iter(()))
    else:
        model, samples = open_samples(arguments, arguments.data)
        chosen, others = _divided(len(samples), arguments.examples)
        quantized = _quantized(model, arguments, (one.inputs for one in _batches(samples, chosen)))
    if folder := os.path.dirname(prefix):
        _files.make_folder(folder)
    save_checkpoint(prefix, 0, *quantized)
    report(f"wrote {' and '.join(map(_files.shown, files))}")
    if samples is not None:
        # A few spare samples would say less than those that were used.
        is_fresh = 2 * len(others) >= len(chosen)
        compared = others if is_fresh else chosen
        seen = "" if is_fresh or arguments.calibration == "none" else " that it was calibrated on"
        _compare(model, quantized, _batches(samples, compared), seen)
    return 0
