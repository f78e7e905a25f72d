"""The forms in which `export_model` takes a model and its inputs."""

from __future__ import annotations

import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _files, ndarray, symbol
from ..._saved_models import untagged
from ...ndarray._dtypes import canonical, for_numpy
from ...symbol._inference import listing
from .structure import Structure
from .values import Spec


class Input(NamedTuple):
    variable: int
    spec: Spec
    dims: tuple[int | str, ...]  # With a name for each dynamic size.


def read_symbol(sym: Any) -> symbol.Symbol:
    if isinstance(sym, str | os.PathLike):
        return symbol.load(sym)
    if not isinstance(sym, symbol.Symbol):
        raise ValueError(f"sym is a {type(sym).__name__}; expected a Symbol or the path of one")
    return sym


def read_params(params: Any) -> dict[str, NDArray[Any]]:
    if isinstance(params, str | os.PathLike):
        path, params = params, ndarray.load(params) or {}
        if not isinstance(params, dict):
            raise ValueError(f"{_files.shown(path)}: its arrays have no names")
    groups = params if isinstance(params, list | tuple) else [params]
    if not all(isinstance(group, Mapping) for group in groups):
        raise ValueError(
            f"params is a {type(params).__name__}; expected a path, a dict of arrays, or a list "
            "of the dicts of arguments and auxiliary states"
        )
    arrays = {}
    for key, array in (item for group in groups for item in group.items()):
        if not isinstance(array, ndarray.NDArray | np.ndarray):
            raise ValueError(f"the parameter {key} is a {type(array).__name__}; expected an array")
        arrays[untagged(key)] = array if isinstance(array, np.ndarray) else array.asnumpy()
    return arrays


def describe_inputs(
    structure: Structure,
    params: Mapping[str, NDArray[Any]],
    shapes: Any,
    dtypes: Any,
    dynamic: bool,
    dynamic_shapes: Any,
) -> list[Input]:
    """The variables that are neither parameters nor labels."""
    if dynamic_shapes is not None and not dynamic:
        raise ValueError("dynamic_input_shapes is given, so dynamic must be True")
    free = [i for i in structure.variables if structure.name(i) not in params]
    everything = list(dict.fromkeys(map(structure.name, free)))
    variables = {structure.name(i): i for i in free if i in structure.needed}
    names = list(variables)
    shapes = _by_name("in_shapes", shapes, names, everything)
    dynamic_shapes = _by_name("dynamic_input_shapes", dynamic_shapes, names, everything)
    if isinstance(dtypes, list | tuple | Mapping):
        dtypes = _by_name("in_types", dtypes, names, everything)
    else:
        # The default yields to what a variable declares.
        is_default = dtypes is None or np.dtype(for_numpy(dtypes)) == np.float32
        dtypes = {} if is_default else dict.fromkeys(names, dtypes)

    inputs = []
    for name, variable in variables.items():
        declared = structure.declared(variable)
        traced = _sizes(name, shapes[name]) if name in shapes else declared.shape
        dims = dynamic_shapes.get(name, traced)
        # A weight that params lacks may declare its shape, and must not pass for an input.
        if dims is None or (shapes and name not in shapes):
            raise ValueError(f"in_shapes has no shape for {name}, which is not among the params")
        if dynamic and not dynamic_shapes and dims:
            dims = ("batch", *dims[1:])
        dims = _named_dims(name, dims)
        if 0 in dims:  # Elsewhere, as in `get_model_metadata`, it stands for an open size.
            warnings.warn(
                f"{name} will take only empty arrays, of shape {dims}; "
                "dynamic_input_shapes leaves a size open, with None",
                stacklevel=3,
            )
        shape = tuple(None if isinstance(size, str) else size for size in dims)
        if name not in shapes:
            traced = traced if _fits(traced, shape) else shape
        elif not _fits(traced, shape):
            raise ValueError(f"the dynamic shape {shape} of {name} does not fit its shape {traced}")
        dtype = np.dtype(canonical(for_numpy(dtypes.get(name, declared.dtype))))
        inputs.append(Input(variable, Spec(dtype, shape, traced), dims))
    return inputs


def with_fixed_sizes(name: str, given: Input, inferred: Spec) -> Input:
    """Takes in the sizes that were asked to be dynamic, and that the graph allows one value of."""
    pairs = zip(given.dims, inferred.shape or (), strict=True)
    dims = tuple(asked if size is None else size for asked, size in pairs)
    if dims != given.dims:
        warnings.warn(
            f"the model fixes the shape of {name} at {dims}; {given.dims} was asked for",
            stacklevel=4,
        )
    return Input(given.variable, inferred, dims)


def _by_name(
    argument: str, values: Any, names: Sequence[str], everything: Sequence[str]
) -> Mapping[str, Any]:
    """`everything` is `names` with the labels, whose entries a caller may give or leave out."""
    if values is None:
        return {}
    if isinstance(values, Mapping):
        if unknown := sorted(values.keys() - everything):
            raise ValueError(f"{argument} names {unknown[0]!r}; the inputs are {listing(names)}")
        return values
    if not isinstance(values, list | tuple):
        raise ValueError(f"{argument} is {values!r}; expected a list with an entry for each input")
    for keys in (names, everything):
        if len(values) == len(keys):
            return dict(zip(keys, values, strict=True))
    raise ValueError(
        f"{argument} has {len(values)} entries; expected one for each of the {len(names)} "
        f"variables that are not among the params: {listing(names)}"
    )


def _sizes(name: str, shape: Any) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, shape))
    except TypeError:
        sizes = (-1,)
    if any(size < 0 for size in sizes):
        raise ValueError(f"the shape of {name} is {shape!r}; expected a tuple of sizes")
    return sizes


def _named_dims(name: str, dims: Any) -> tuple[int | str, ...]:
    if not isinstance(dims, list | tuple):
        raise ValueError(f"the dynamic shape of {name} is {dims!r}; expected a tuple")
    named = (f"{name}_{axis}" if size in (None, -1) else size for axis, size in enumerate(dims))
    return tuple(size if isinstance(size, str) else _sizes(name, [size])[0] for size in named)


def _fits(traced: Sequence[int | None] | None, shape: Sequence[int | None]) -> bool:
    if traced is None or len(traced) != len(shape):
        return False
    return all(size in (None, example) for size, example in zip(shape, traced, strict=True))
