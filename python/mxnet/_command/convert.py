"""Convert weights or a whole model to another format.

OUTPUT's name chooses the format:

  NAME.params, NAME.safetensors   the weights alone
  NAME.onnx                       an ONNX model
  PREFIX, PREFIX-symbol.json      MXNet's pair of a graph and its weights

The result is compared with MODEL before it takes that name.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from typing import Any

from .. import _files, _saved_models
from .. import ndarray as nd
from .. import symbol as sym
from ..base import MXNetError
from . import convert_checks
from .console import Failure, Misuse, describe, report, tell
from .model_files import find_files
from .models import Model, add_model_arguments, open_model
from .options import count, index

_UNWRITTEN = (".npz", ".npy", ".pt", ".pth", ".bin", ".h5", ".pb", ".json", ".nd")
_SYMBOL_ENDING = "-symbol.json"
# The kinds of output that each option is for.
_OPTIONS = {
    "params_format": ("pair",),
    "opset": ("onnx",),
    "dynamic": ("onnx",),
    "batch_size": ("onnx",),
    "input": ("onnx", "pair"),
}
_KINDS = {"weights": "a file of weights", "onnx": "an ONNX file", "pair": "MXNet's pair of files"}


def _named_axes(text: str) -> tuple[str, list[int]]:
    name, _, axes = text.rpartition("=")
    return name, [index(axis) for axis in axes.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("output", metavar="OUTPUT", help="a file, or a prefix; see above")
    parser.add_argument("--no-check", action="store_true", help="do not compare the result")
    parser.add_argument_group("for MXNet's pair").add_argument(
        "--params-format", choices=("params", "safetensors"), help="(default: params)"
    )
    add = parser.add_argument_group("for ONNX").add_argument
    add("--opset", type=count, metavar="N", help="the version of its operators (default: 17)")
    add("--batch-size", type=count, metavar="N", help="fixes it (default: any size is taken)")
    add(
        "--dynamic",
        type=_named_axes,
        action="append",
        metavar="[NAME=]AXES",
        help="more axes that take any size, counted with the batch's: 2,3 for pictures. Without "
        "NAME they are of every input, and alike in all",
    )


def run(arguments: argparse.Namespace) -> int:
    output = arguments.output
    kind = _kind_of(output)
    for option, kinds in _OPTIONS.items():
        if getattr(arguments, option) and kind not in kinds:
            raise Misuse(f"--{option.replace('_', '-')} does not apply to {_KINDS[kind]}")
    folder, name = os.path.split(output)
    if folder and not _files.is_remote(folder) and not _files.is_folder(folder):
        raise Failure(f"there is no folder {folder}")
    sources = _source_files(arguments)
    _refuse_to_replace([output], sources)

    write = {"weights": _write_weights, "onnx": _write_onnx, "pair": _write_pair}[kind]
    with _stage_for(output) as stage, _plain_warnings():
        verdict = write(arguments, os.path.join(stage, name))
        # A graph goes last, so that it is never there without its weights.
        names = sorted(os.listdir(stage), key=lambda file: file.endswith((".json", ".onnx")))
        targets = [_files.join(folder, file) if folder else file for file in names]
        _refuse_to_replace(targets, sources)
        staged = {to: os.path.join(stage, file) for file, to in zip(names, targets, strict=True)}
        with _files.save_together():
            for target, path in staged.items():
                with open(path, "rb") as source, _files.atomic_write(target) as file:
                    shutil.copyfileobj(source, file, 1 << 20)
        for target, path in staged.items():
            report(f"wrote {_files.shown(target)}: {os.path.getsize(path):,} bytes")
    if verdict:
        report(verdict)
    return 0


@contextlib.contextmanager
def _stage_for(output: str) -> Iterator[str]:
    """A folder for the result until it is checked. Errors name the files that were asked for."""
    folder = None if _files.is_remote(output) else os.path.dirname(output) or "."
    with tempfile.TemporaryDirectory(prefix=".convert-", dir=folder) as stage:
        try:
            yield stage
        except (MXNetError, OSError) as error:
            raise Failure(describe(error).replace(stage, folder or stage)) from None


def _kind_of(output: str) -> str:
    name = os.path.basename(output).lower()
    if name in ("", _SYMBOL_ENDING) or _files.is_folder(output):
        raise Misuse("OUTPUT is a folder, or empty; expected the name of a file, or a prefix")
    if name.endswith((".params", ".safetensors")):
        return "weights"
    if name.endswith(".onnx"):
        return "onnx"
    if name.endswith(_UNWRITTEN) and not output.endswith(_SYMBOL_ENDING):
        raise Misuse(
            f"cannot write {_files.shown(output)}; expected a name that ends in .params, "
            f".safetensors, .onnx or {_SYMBOL_ENDING}, or a prefix"
        )
    return "pair"


@contextlib.contextmanager
def _plain_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: tell(f"warning: {message}")
        yield


def _source_files(arguments: argparse.Namespace) -> list[str]:
    paths = [arguments.model, arguments.params]
    if arguments.model.lower().endswith(".onnx"):
        paths.append(f"{arguments.model}.data")
    elif files := find_files(arguments.model, arguments.params, arguments.epoch):
        paths += [files.symbol, files.params]
    else:
        paths += _zoo_files(arguments.model.lower(), arguments.params)
    return [path for path in paths if path and _files.is_file(path)]


def _zoo_files(name: str, folder: str | None) -> list[str]:
    """Where a network of the zoo may find its weights, if no file is named."""
    from ..gluon.model_zoo import _hub, model_store

    if name not in model_store._model_sha1 or (folder and not _files.is_folder(folder)):
        return []
    root = os.path.expanduser(folder or model_store._DEFAULT_ROOT)
    files = (_hub.WEIGHTS, f"{name}-{model_store.short_hash(name)}.params")
    return [_files.join(root, file) for file in files]


def _is_one_file_of_weights(arguments: argparse.Namespace) -> bool:
    is_graph = arguments.model.lower().endswith((".json", ".onnx"))
    is_chosen = arguments.params is not None or arguments.epoch is not None
    return not is_graph and not is_chosen and _files.is_file(arguments.model)


def _refuse_to_replace(targets: list[str], sources: list[str]) -> None:
    for target in map(_files.path_text, targets):
        for source in map(_files.path_text, sources):
            if target == source or (
                os.path.exists(target)
                and os.path.exists(source)
                and os.path.samefile(target, source)
            ):
                raise Failure(
                    f"{_files.shown(target)} is part of the input, so it is not replaced; choose "
                    "another OUTPUT"
                )


# Each of these writes under the name `path`, and returns what its check found.


def _write_weights(arguments: argparse.Namespace, path: str) -> str | None:
    arrays: Any
    metadata: dict[str, str] = {}
    if _is_one_file_of_weights(arguments):  # Whatever graph lies beside it need not load.
        arrays, metadata = nd.load(arguments.model), nd.load_metadata(arguments.model)
    else:
        model = open_model(arguments)
        arrays = model.stored or _saved_models.with_tags(model.arg_params, model.aux_params)
    if metadata and not path.lower().endswith(".safetensors"):
        tell(f"a .params file has no room for the metadata, which has {', '.join(metadata)}")
        metadata = {}
    nd.save(path, arrays, metadata=metadata)
    return None if arguments.no_check else convert_checks.compare_arrays(arrays, nd.load(path))


def _write_pair(arguments: argparse.Namespace, path: str) -> str | None:
    model = open_model(arguments)
    prefix, epoch = path.removesuffix(_SYMBOL_ENDING), model.epoch or 0
    params_format = arguments.params_format or "params"
    # For its warning about weights that are there already, and would be preferred.
    _saved_models.params_to_write(
        arguments.output.removesuffix(_SYMBOL_ENDING), epoch, params_format
    )
    symbol = model.symbol
    if model.kind == "checkpoint":  # As it was stored, with any shapes that it declares.
        files = find_files(arguments.model, arguments.params, arguments.epoch)
        assert files is not None and files.symbol is not None
        symbol = sym.load(files.symbol)
    symbol.save(_saved_models.symbol_path(prefix), remove_amp_cast=False)
    weights = _saved_models.epoch_path(prefix, epoch, params_format)
    _saved_models.write_params(weights, model.arg_params, model.aux_params)
    return None if arguments.no_check else convert_checks.compare_pair(model, prefix, epoch)


def _write_onnx(arguments: argparse.Namespace, path: str) -> str | None:
    from .. import onnx

    model = open_model(arguments)
    shapes = model.shapes(arguments.batch_size or convert_checks.BATCH_SIZE)
    dims = _dims(model, arguments)
    try:
        onnx.export_model(
            model.symbol,
            model.params,
            shapes,
            model.input_dtypes,
            path,
            dynamic=True,
            dynamic_input_shapes=dims,
            opset_version=arguments.opset,
        )
    except (ImportError, NotImplementedError, ValueError) as error:
        raise Failure(str(error).replace("opset_version", "--opset")) from None
    return None if arguments.no_check else convert_checks.compare_onnx(model, path, shapes)


def _dims(model: Model, arguments: argparse.Namespace) -> dict[str, list[int | str]]:
    """Each input's sizes, with a name for those that stay open."""
    batch_size = arguments.batch_size
    if batch_size and not any(None in shape for shape in model.inputs.values()):
        raise Misuse("--batch-size needs an input whose size is open; write N for it in --input")
    dims: dict[str, list[int | str]] = {
        name: [(batch_size or "batch") if size is None else size for size in shape]
        for name, shape in model.inputs.items()
    }
    for chosen, axes in arguments.dynamic or []:
        if chosen and chosen not in dims:
            raise Misuse(f"--dynamic: there is no input {chosen!r}, only {', '.join(dims)}")
        for name in [chosen] if chosen else dims:
            for axis in axes:
                if axis >= len(dims[name]):
                    raise Misuse(f"--dynamic: {name} has no axis {axis}, only {len(dims[name])}")
                if batch_size and model.inputs[name][axis] is None:
                    raise Misuse(f"--batch-size fixes the axis {axis} that --dynamic leaves open")
                if dims[name][axis] != "batch":
                    dims[name][axis] = f"{chosen or 'size'}_{axis}"
    return dims
