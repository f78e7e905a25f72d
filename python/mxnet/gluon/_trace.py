"""A block's computation as a graph, and the means to run that graph on arrays."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .. import ndarray as nd
from .. import symbol as sym
from .._kinds import as_legacy, as_numpy, is_numpy
from .._modes import is_np_shape, np_shape
from ..base import MXNetError
from ..context import Context
from ..ndarray import NDArray
from ..symbol import Symbol
from ..symbol._document import declare_dtypes
from ._array_finder import ArrayFinder
from ._nesting import ABSENT, ONE, Layout, first_tensor, flatten, regroup
from ._parameter import Parameter
from ._parameter_dict import ParameterDict
from ._parameter_files import brief_list
from .utils import shape_is_known


def _without_trailing_absent(layout: Layout) -> Layout:
    """Leaving out a last argument is the same as passing None for it."""
    while isinstance(layout, list) and layout and layout[-1] == ABSENT:
        layout = layout[:-1]
    return layout


class Trace(NamedTuple):
    """A graph, with the nesting of the arguments and the results that it stands for."""

    inputs: list[Symbol]
    output: Symbol
    in_layout: Layout
    out_layout: Layout
    gives_numpy: bool | None = None  # The kind of the results, if it is not that of the arguments.

    @staticmethod
    def of(function: Callable[..., Any], args: Sequence[Any]) -> Trace:
        """Calls `function` with a variable in the place of each array in `args`."""
        leaves, in_layout = flatten(args, "input")
        present = [leaf for leaf in leaves if leaf is not None]
        count = len(present)
        inputs = [sym.var("data" if count == 1 else f"data{i}") for i in range(count)]
        given = [
            variable.as_np_ndarray() if is_numpy(leaf) else variable
            for variable, leaf in zip(inputs, present, strict=True)
        ]
        result = function(*regroup(given, in_layout))
        trace = Trace.between(inputs, in_layout, result)
        gives_numpy = is_numpy(first_tensor([result]))
        if gives_numpy == is_numpy(first_tensor(given)):
            return trace
        return trace._replace(gives_numpy=gives_numpy)

    @staticmethod
    def between(inputs: list[Symbol], in_layout: Layout, result: Any) -> Trace:
        """Makes the trace from `inputs` to the nested symbols of `result`."""
        leaves, out_layout = flatten(as_legacy(result), "output")
        outputs = [leaf for leaf in leaves if leaf is not None]
        if not outputs or not all(isinstance(output, Symbol) for output in outputs):
            raise ValueError(f"a hybridized block must compute its outputs with F, got {result!r}")
        output = outputs[0] if len(outputs) == 1 else sym.Group(outputs)
        return Trace(inputs, output, in_layout, out_layout)

    def accepts(self, layout: Layout) -> bool:
        """Whether arguments of this layout are nested as those that were traced."""
        return _without_trailing_absent(layout) == _without_trailing_absent(self.in_layout)

    def match(self, args: Sequence[Any]) -> list[Any]:
        """Returns the array or symbol in `args` for each of the inputs."""
        leaves, layout = flatten(args, "input")
        if layout != self.in_layout and not self.accepts(layout):
            raise ValueError(
                f"the block's graph takes arguments nested as {self.in_layout} but got {layout}, "
                f"where {ONE} is an array and {ABSENT} is None; hybridize() makes it trace again"
            )
        return [leaf for leaf in leaves if leaf is not None]

    def _infer(self, method: str, attribute: str, args: Sequence[Any]) -> dict[str, Any]:
        arguments = self.output.list_arguments()
        used = set(arguments)
        known = {
            variable.name: getattr(array, attribute)
            for variable, array in zip(self.inputs, self.match(args), strict=True)
            if variable.name in used
        }
        of_arguments, _, of_states = getattr(self.output, method)(**known)
        names = arguments + self.output.list_auxiliary_states()
        return dict(zip(names, [*of_arguments, *of_states], strict=True))

    def settle_shapes(self, params: ParameterDict, args: Sequence[Any]) -> None:
        """Gives the parameters the shapes that the arrays in `args` imply."""
        with np_shape(is_np_shape() or is_numpy(first_tensor(args))):
            for name, shape in self._infer("infer_shape_partial", "shape", args).items():
                if name in params and shape_is_known(shape):
                    params[name].shape = shape

    def settle_types(self, params: ParameterDict, args: Sequence[Any]) -> None:
        """Gives the parameters the types that the arrays in `args` imply."""
        for name, dtype in self._infer("infer_type_partial", "dtype", args).items():
            if name in params and dtype is not None:
                params[name].cast(dtype)


def finish_initialization(
    trace: Trace, params: ParameterDict, needed: Sequence[Parameter], args: Sequence[Any]
) -> None:
    """Fills those of `needed` that await their shapes, which follow from the arrays in `args`."""
    waiting = [param for param in needed if param._deferred_init]
    if not all(param._has_whole_shape() for param in waiting):
        try:
            trace.settle_shapes(params, args)
        except MXNetError as error:
            names = brief_list(param.name for param in waiting)
            raise ShapeInferenceError(f"cannot find the shapes of {names}: {error}") from error
    for param in waiting:
        param._finish_deferred_init()


def with_declared_dtypes(graph: Symbol, params: Mapping[str, Parameter]) -> Symbol:
    """Returns a graph as it was before an Accelerator narrowed its parameters."""
    narrowed = {
        name: p._declared_dtype for name, p in params.items() if p._declared_dtype is not p.dtype
    }
    if not narrowed:
        return graph
    graph = sym.load_json(graph.tojson(remove_amp_cast=False))  # With variables of its own.
    declare_dtypes(graph, narrowed)
    return graph


class ShapeInferenceError(MXNetError, ValueError):
    """Inputs that do not fit a network. MXNet raises ValueError for this on the first call only."""


class CompiledTrace:
    """Runs a trace. It never changes, so any number of threads may call it."""

    def __init__(
        self, trace: Trace, params: ParameterDict, flags: Sequence[tuple[str, Any]]
    ) -> None:
        self._trace = trace
        self.op = nd.CachedOp(trace.output, flags)
        names = trace.output.list_inputs()
        positions = {variable.name: i for i, variable in enumerate(trace.inputs)}
        if unknown := [name for name in names if name not in positions and name not in params]:
            raise AssertionError(
                f"the graph needs {brief_list(unknown)}, which is neither an input nor a parameter "
                "of the block or its children"
            )
        if unused := [str(name) for name in positions if name not in names]:
            warnings.warn(f"the block never uses input {brief_list(unused)}", stacklevel=5)
        self.params = [params[name] for name in names if name not in positions]
        self._arrays_on = ArrayFinder(self.params)
        # Where each input goes among the parameters, in rising order.
        self._places = [(i, positions[name]) for i, name in enumerate(names) if name in positions]
        # The types of arguments that need no flattening, if the trace takes such.
        count = len(trace.inputs)
        is_flat = _without_trailing_absent(trace.in_layout) == [ONE] * count
        self._plain_types = (NDArray,) * count if is_flat else None

    def __call__(self, ctx: Context, args: Sequence[Any]) -> Any:
        is_plain = tuple(map(type, args)) == self._plain_types
        inputs = args if is_plain else self._trace.match(args)
        arrays = self._arrays_on(ctx)
        for place, position in self._places:
            arrays.insert(place, inputs[position])
        outputs = self.op(*arrays)
        gives_numpy = self._trace.gives_numpy
        if gives_numpy or (gives_numpy is None and not is_plain and is_numpy(inputs[0])):
            outputs = as_numpy(outputs)
        layout = self._trace.out_layout
        if layout == ONE:
            return outputs
        return regroup([outputs] if isinstance(outputs, NDArray) else outputs, layout)
