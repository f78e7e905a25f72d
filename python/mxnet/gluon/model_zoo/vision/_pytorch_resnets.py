"""Putting the weights of a ResNet from timm, torchvision or transformers into a `ResNetV1`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ....ndarray import NDArray, zeros
from ..._parameter import Contexts
from ..._parameter_files import brief_list, read_arrays
from .._hub import Source
from ._common import Classifier

_UNIT = r"resnet\.encoder\.stages\.(\d)\.layers\.(\d+)\."
_NORM = {
    "weight": "gamma",
    "bias": "beta",
    "running_mean": "running_mean",
    "running_var": "running_var",
}
# Settings that change the result, though not the names or shapes of the weights.
_EXPECTED_CONFIG = {
    "model_type": "resnet",
    "hidden_act": "relu",
    "downsample_in_first_stage": False,
    "downsample_in_bottleneck": False,
    "global_pool": "avg",
    "model_args": {},
}


def read(source: Source, depth: int) -> dict[str, NDArray]:
    """The weights, by the names that torchvision and timm give them."""
    architecture = str(source.config.get("architecture", f"resnet{depth}"))
    if not re.fullmatch(r"resnet(18|34|50|101|152)", architecture):
        raise ValueError(f"{source.name} is a {architecture}, not one of the model zoo's ResNets")
    if architecture != f"resnet{depth}":
        raise ValueError(_wrong_depth(source, int(architecture.removeprefix("resnet")), depth))
    for key, expected in _EXPECTED_CONFIG.items():
        if (value := source.config.get(key, expected)) != expected:
            raise ValueError(
                f"{source.name} has the {key} {value!r}; the model zoo's ResNets have {expected!r}"
            )
    stored = read_arrays(source.fetch())
    arrays = {
        _from_transformers(name): array
        for name, array in stored.items()
        if not name.endswith(".num_batches_tracked")
    }
    steps = [name for name in arrays if re.fullmatch(r"layer\d\.\d+\.conv\d\.weight", name)]
    if not steps:
        is_ours = any(name.startswith(("features.", "arg:")) for name in stored)
        raise ValueError(
            f"{source.name} is not a ResNet in the naming of timm, torchvision or transformers: it "
            f"has {brief_list(stored) or 'no arrays'}"
            + ("; load_parameters reads a file that MXNet or mxweave saved" if is_ours else "")
        )
    if len(steps) + 2 != depth:  # The first convolution and the dense layer count too.
        raise ValueError(_wrong_depth(source, len(steps) + 2, depth))
    return arrays


def _wrong_depth(source: Source, found: int, wanted: int) -> str:
    return f"{source.name} has {found} layers, so it does not fit resnet{wanted}_v1"


def _from_transformers(name: str) -> str:
    module, _, field = name.rpartition(".")
    owner, _, kind = module.rpartition(".")
    is_norm = kind == "normalization"
    if module == "classifier.1":
        return f"fc.{field}"
    if owner == "resnet.embedder.embedder":
        return f"{'bn1' if is_norm else 'conv1'}.{field}"
    if found := re.fullmatch(_UNIT + r"(?:shortcut|layer\.(\d))", owner):
        unit = f"layer{int(found[1]) + 1}.{found[2]}"
        if found[3] is None:
            return f"{unit}.downsample.{int(is_norm)}.{field}"
        return f"{unit}.{'bn' if is_norm else 'conv'}{int(found[3]) + 1}.{field}"
    return name


def _pair(convolution: str, norm: str, parent: str, place: int) -> Iterator[tuple[str, str]]:
    yield f"{convolution}.weight", f"{parent}.{place}.weight"
    for theirs, ours in _NORM.items():
        yield f"{norm}.{theirs}", f"{parent}.{place + 1}.{ours}"


def _names(layers: Sequence[int]) -> Iterator[tuple[str, str]]:
    """Their name and ours, for each weight that a network of any kind of unit may have."""
    yield from _pair("conv1", "bn1", "features", 0)
    for stage, count in enumerate(layers):
        for index in range(count):
            theirs, ours = f"layer{stage + 1}.{index}", f"features.{stage + 4}.{index}"
            for step in (1, 2, 3):
                convolution, norm = f"{theirs}.conv{step}", f"{theirs}.bn{step}"
                yield from _pair(convolution, norm, f"{ours}.body", 3 * (step - 1))
            shortcut = f"{theirs}.downsample"
            yield from _pair(f"{shortcut}.0", f"{shortcut}.1", f"{ours}.downsample", 0)
    yield "fc.weight", "output.weight"
    yield "fc.bias", "output.bias"


def count_classes(source: Source, arrays: dict[str, NDArray], wanted: int | None) -> int:
    if "fc.weight" not in arrays or arrays["fc.weight"].ndim != 2:
        raise ValueError(f"{source.name} has no dense layer that scores classes")
    found: int = arrays["fc.weight"].shape[0]
    if wanted not in (None, found):
        raise ValueError(
            f"{source.name} has {found} classes, but classes={wanted}; to fine-tune it, load it "
            "without `classes`, and then replace its `output`"
        )
    return found


def fill(
    net: Classifier,
    layers: Sequence[int],
    source: Source,
    arrays: dict[str, NDArray],
    ctx: Contexts,
) -> None:
    params = net._collect_params_with_prefix()
    names = {theirs: ours for theirs, ours in _names(layers) if ours in params}
    faults = []
    if extra := [name for name in arrays if name not in names]:
        faults.append(f"there is no place for {brief_list(extra)}")
    if missing := [name for name in names if name not in arrays]:
        faults.append(f"it lacks {brief_list(missing)}")
    if faults:
        raise ValueError(f"{source.name} is another kind of ResNet: {', and '.join(faults)}")
    # Some sizes are otherwise left to the first input, and a wider network's would pass unseen.
    net.infer_shape(zeros((1, 3, 32, 32)))
    for theirs, ours in names.items():
        if arrays[theirs].shape != params[ours].shape:
            raise ValueError(
                f"{source.name} is another kind of ResNet: its {theirs!r} has the shape "
                f"{arrays[theirs].shape}; expected {params[ours].shape}"
            )
    net.load_dict({ours: arrays[theirs] for theirs, ours in names.items()}, ctx, cast_dtype=True)
