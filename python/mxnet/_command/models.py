"""The MODEL argument of the subcommands: a graph, its weights and the shapes of its inputs."""

from __future__ import annotations

import argparse
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .. import _files
from .. import ndarray as nd
from .. import symbol as sym
from .._saved_models import Params, untagged
from ..symbol._inference import listing
from .console import Failure, Misuse, tell
from .model_files import ModelFiles, find_files
from .model_inputs import InputFinder, is_label, with_batch, without_shapes
from .options import InputShape, index, named_shape

_IMAGENET_CLASSES = 1000

MODEL_HELP = (
    "a checkpoint's prefix, folder, symbol file or weights file; an .onnx file; or a network of "
    "the zoo, such as resnet18_v1"
)


@dataclass
class Model:
    """`symbol` is None for a file of weights alone, which are then in `stored` only."""

    source: str
    kind: str  # "checkpoint", "onnx", "zoo" or "weights".
    symbol: Any = None
    arg_params: Params = field(default_factory=dict)
    aux_params: Params = field(default_factory=dict)
    stored: Params = field(default_factory=dict)  # As the file of weights names them.
    epoch: int | None = None
    crop: float | None = None  # The share of a picture's shorter side that its publisher keeps.
    # The data, without labels. None is the batch size, 0 an unknown size, and () an unknown rank.
    inputs: dict[str, InputShape] = field(default_factory=dict)

    @property
    def params(self) -> Params:
        return self.arg_params | self.aux_params

    @property
    def labels(self) -> list[str]:
        taken = self.inputs.keys() | self.arg_params.keys()
        return [n for n in self.symbol.list_arguments() if is_label(n) and n not in taken]

    @property
    def input_dtypes(self) -> dict[str, Any]:
        """NumPy's type for each input: what the graph or the weights call for, or else float32."""
        given = {name: array.dtype for name, array in self.arg_params.items()}
        found = self.symbol.infer_type_partial(**given)[0]
        dtypes = dict(zip(self.symbol.list_arguments(), found, strict=True))
        return {name: dtypes[name] or np.float32 for name in self.inputs}

    def unknown_inputs(self) -> list[str]:
        return [name for name, shape in self.inputs.items() if not shape or 0 in shape]

    def shapes(self, batch_size: int = 1) -> dict[str, tuple[int, ...]]:
        """The shape of each input. If the model does not say, the user is asked for it."""
        if unknown := self.unknown_inputs():
            raise Failure(
                f"{_files.shown(self.source)} does not give the shape of {listing(unknown)}; "
                f"write --input {unknown[0]}=SHAPE, as in 3,224,224 for one picture"
            )
        return {name: with_batch(shape, batch_size) for name, shape in self.inputs.items()}


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds MODEL as the next positional argument, and the options that `open_model` reads."""
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    add = parser.add_argument_group("the model").add_argument
    add(
        "--params",
        "--weights",
        metavar="FILE",
        help="the weights, if they are not named after the symbol. For a network of the zoo: a "
        "file, a folder of published weights, or such as hf:timm/resnet18.a1_in1k",
    )
    add("--epoch", type=index, metavar="N", help="of a checkpoint (default: the last)")
    add(
        "--input",
        type=named_shape,
        action="append",
        default=[],
        metavar="[NAME=]SHAPE",
        help="the shape of one sample, as in data=3,224,224, or of the batch with N for its size, "
        "as in tokens=35,N; once for each input (default: what the model says, or else a usual "
        "size of picture that fits it)",
    )


def open_model(
    arguments: argparse.Namespace, *, needs_symbol: bool = True, needs_weights: bool = True
) -> Model:
    """Without `needs_weights`, a network of the zoo has weights only if --params names them."""
    source = arguments.model
    if source.lower().endswith(".onnx"):
        model = _open_onnx(arguments)
    elif files := find_files(source, arguments.params, arguments.epoch):
        model = _open_files(source, files)
    else:
        model = _open_zoo(arguments, needs_weights)

    if model.symbol is None:
        if needs_symbol:
            raise Failure(
                f"found no graph for the weights {_files.shown(source)}; name its symbol file or "
                "a network of the zoo as MODEL, and give the weights with --params"
            )
        if arguments.input:
            raise Misuse(f"--input needs a graph, and {_files.shown(source)} has only weights")
        return model
    _settle_inputs(model, arguments.input)
    if needs_weights:
        _check_weights(model)
    return model


def _read_weights(path: str) -> Params:
    arrays = nd.load(path)
    return arrays if isinstance(arrays, dict) else {str(i): x for i, x in enumerate(arrays)}


def _share_out(model: Model, arrays: Params) -> None:
    """Gives the model those of the arrays that its graph takes."""
    model.arg_params, model.aux_params = (
        {name: arrays[name] for name in names if name in arrays}
        for names in (model.symbol.list_arguments(), model.symbol.list_auxiliary_states())
    )


def _open_files(source: str, files: ModelFiles) -> Model:

    model = Model(source, "checkpoint" if files.symbol else "weights", epoch=files.epoch)
    if files.params is not None:
        model.stored = _read_weights(files.params)
    if files.symbol is not None:
        model.symbol = sym.load(files.symbol)
        _share_out(model, {untagged(name): array for name, array in model.stored.items()})
        if files.params is not None and model.stored and not model.params:
            raise Failure(
                f"{_files.shown(files.params)} has none of the parameters of "
                f"{_files.shown(files.symbol)}; its names are {listing(list(model.stored), 3)}"
            )
    return model


def _open_onnx(arguments: argparse.Namespace) -> Model:
    if arguments.params is not None or arguments.epoch is not None:
        raise Misuse("an ONNX file holds its weights, so --params and --epoch do not apply")
    try:
        from .. import onnx

        symbol, arg_params, aux_params = onnx.import_model(arguments.model)
        described = onnx.get_model_metadata(arguments.model)["input_tensor_data"]
    except ImportError as error:
        raise Failure(str(error)) from None
    model = Model(arguments.model, "onnx", symbol, arg_params, aux_params)
    used = symbol.list_arguments()
    for name, shape, *_ in described:
        sizes = [size if isinstance(size, int) and size > 0 else 0 for size in shape or ()]
        if name in used:
            model.inputs[name] = (sizes[0] or None, *sizes[1:]) if sizes else ()
    return model


def _open_zoo(arguments: argparse.Namespace, needs_weights: bool) -> Model:
    from ..gluon.model_zoo import _hub, vision

    name, weights = arguments.model, arguments.params
    if name.lower() not in vision._MODELS:
        raise Failure(
            f"{_files.shown(name)} is not a file, the prefix of a PREFIX-symbol.json, or a network "
            "of the zoo" + ("" if os.sep in name else f", which has {', '.join(vision._MODELS)}")
        )
    if arguments.epoch is not None:
        raise Misuse("a network of the zoo has no epochs; --params names its weights")
    crop = None
    try:
        if weights is None:
            network = vision.get_model(name, pretrained=needs_weights)
        elif weights.startswith(_hub.PREFIX) or _files.is_file(_files.join(weights, _hub.WEIGHTS)):
            network = vision.get_model(name, pretrained=weights)
            crop = _published_crop(_hub.find(weights, None).config)
        elif _files.is_folder(weights):
            network = vision.get_model(name, pretrained=True, root=weights)
        else:
            network = _zoo_network_from(name, weights)
    except (AssertionError, ImportError, ValueError) as error:
        raise Failure(str(error)) from None
    model = Model(name, "zoo", network(sym.var("data")), crop=crop)
    if weights is not None or needs_weights:
        _share_out(model, {key: param.data() for key, param in network.collect_params().items()})
        by_place = network._collect_params_with_prefix()  # As `save_parameters` names them.
        model.stored = {key: param.data() for key, param in by_place.items()}
    return model


def _published_crop(config: dict[str, Any]) -> float | None:
    """From a config.json as timm writes it."""
    recipe = config.get("pretrained_cfg")
    crop = recipe.get("crop_pct") if isinstance(recipe, dict) else None
    return crop if isinstance(crop, int | float) and 0 < crop <= 1 else None


def _zoo_network_from(name: str, path: str) -> Any:
    """The network with a file's weights, and as many classes as they were trained for."""
    from ..gluon.model_zoo import vision
    from ..name import NameManager

    arrays = {untagged(key): array for key, array in _read_weights(path).items()}
    if "conv1.weight" in arrays or "classifier.1.weight" in arrays:  # As PyTorch names them.
        return vision.get_model(name, pretrained=Path(path))
    options = {}
    biases = sum(key.endswith("bias") for key in arrays)
    if (
        re.fullmatch(r"resnet\d+_v1", name.lower()) and biases == 1
    ):  # MXNet's bottlenecks have more.
        options["stride_in_3x3"] = True
    with NameManager():  # So that its names are those of a program's first network.
        usual = vision.get_model(name)
    last = list(usual.output.collect_params(".*weight").values())[-1]
    places = [key for key, param in usual._collect_params_with_prefix().items() if param is last]
    keys = [*places, last.name, last.name.removeprefix(usual.prefix)]
    classes = next((arrays[key].shape[0] for key in keys if key in arrays), _IMAGENET_CLASSES)
    with NameManager():
        network = vision.get_model(name, classes=classes, **options)
    if last.name in arrays:
        network.load_dict(arrays, cast_dtype=True)
    else:
        network.load_parameters(path, cast_dtype=True)
    return network


def _settle_inputs(model: Model, given: list[tuple[str, InputShape]]) -> None:
    finder = InputFinder(model.symbol, {name: x.shape for name, x in model.params.items()})
    if model.kind != "onnx":
        model.inputs = {name: finder.declared(name) for name in finder.data_names()}
    model.inputs |= finder.resolve(given, model.inputs)
    if len(model.inputs) == 1 and (unknown := model.unknown_inputs()):
        (name,) = unknown
        if shape := finder.guess(name, model.inputs[name], os.path.basename(model.source)):
            model.inputs[name] = shape
            if model.kind != "zoo":
                sizes = ",".join(map(str, shape[1:]))
                tell(f"assuming --input {name}={sizes}, since the model declares no shape")
    if model.kind != "onnx":
        model.symbol = without_shapes(model.symbol, [*model.inputs, *model.labels])


def _check_weights(model: Model) -> None:
    params, symbol = model.params, model.symbol
    if model.kind != "checkpoint":
        return
    expected = [name for name in symbol.list_inputs() if not is_label(name)]
    if not params and len(expected) > len(model.inputs):
        raise Failure(f"found no weights for {_files.shown(model.source)}; name them with --params")
    endings = ("weight", "bias", "gamma", "beta", "_mean", "_var", "parameters")
    if missing := [name for name in expected if name not in params and name.endswith(endings)]:
        raise Failure(f"the weights of {_files.shown(model.source)} lack {listing(missing)}")
