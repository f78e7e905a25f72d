"""Blocks made from a finished graph."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import symbol as sym
from .._files import shown
from .._kinds import as_legacy, either_kind
from ..context import Context
from ..ndarray._dtypes import is_half
from ..symbol import Symbol
from ._frozen_statistics import batch_norm_parameters
from ._hybrid_block import HybridBlock
from ._nesting import ONE, regroup
from ._parameter import Contexts
from ._parameter_dict import ParameterDict
from ._parameter_files import FileName, brief_list
from ._trace import Trace

_SHAPE_HINTS = ("__shape__", "__is_np_shape__")


class SymbolBlock(HybridBlock):
    """Runs the graph from the variables `inputs` to `outputs`.

    Its other variables become parameters, taken from `params` where that has their names.
    """

    def __init__(
        self,
        outputs: Symbol | Sequence[Symbol],
        inputs: Symbol | Sequence[Symbol],
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__()
        # The graph's names are complete, so no prefix goes before them.
        self._prefix = ""
        self._params = ParameterDict("", params)

        outputs, inputs = as_legacy((outputs, inputs))
        groups = [inputs] if isinstance(inputs, Symbol) else inputs
        variables = [group[i] for group in groups for i in range(len(group.list_outputs()))]
        for variable in variables:
            if variable.list_outputs() != variable.list_inputs():
                raise AssertionError(f"an input must be a variable, but {variable.name} is not")
        if not isinstance(outputs, Symbol) and len(outputs) == 1:
            outputs = outputs[0]
        self._set_trace(Trace.between(variables, [ONE] * len(variables), outputs))
        self._declare_parameters()

    def _set_trace(self, trace: Trace) -> None:
        self._graph = trace
        super()._set_trace(trace)

    def _running_trace(self) -> Trace | None:
        return self._updated_trace()

    def _declare_parameters(self) -> None:
        graph = self._graph.output
        input_names = {variable.name for variable in self._graph.inputs}
        states = graph.list_auxiliary_states()
        argument_types, _, state_types = graph.infer_type_partial()
        types = [*argument_types, *state_types]
        for name, dtype in zip(graph.list_arguments() + states, types, strict=True):
            if name not in input_names and self._params._find(name) is None:
                self._params.get(
                    name,
                    grad_req="null" if name in states else "write",
                    dtype=dtype or np.float32,
                    allow_deferred_init=True,
                )
        common = os.path.commonprefix(list(self._params))
        self._reg_params = {name[len(common) :]: param for name, param in self._params.items()}

    @staticmethod
    def imports(
        symbol_file: FileName,
        input_names: str | Sequence[str],
        param_file: FileName | None = None,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> SymbolBlock:
        """Loads a model that `HybridBlock.export` or a Module's checkpoint wrote."""
        graph = sym.load(os.fspath(symbol_file))
        names = [input_names] if isinstance(input_names, str) else list(input_names)
        variables = graph.list_inputs()
        if not set(names) & set(variables):
            raise AssertionError(
                f"{shown(symbol_file)} has no input {brief_list(names)}, "
                f"only {brief_list(variables)}"
            )
        block = SymbolBlock(graph, [sym.var(name) for name in names])
        if param_file is not None:
            block.collect_params().load(
                param_file, ctx, allow_missing, ignore_extra, cast_dtype=True, dtype_source="saved"
            )
        return block

    def __repr__(self) -> str:
        inputs, output = self._graph.inputs, self._graph.output
        return (
            f"{type(self).__name__}(\n{output} : {len(inputs)} -> {len(output.list_outputs())}\n)"
        )

    def reset_ctx(self, ctx: Contexts) -> None:
        """Moves every parameter to other contexts."""
        self.collect_params().reset_ctx(ctx)

    def cast(self, dtype: Any) -> None:
        """Converts the parameters to `dtype`; beside 16 bits, BatchNorm's are float32."""
        self._clear_cached_op()
        wide = batch_norm_parameters(self._graph.output) if is_half(dtype) else set()
        for name, param in self._params.items():
            param.cast(np.float32 if name in wide else dtype)

    def _clear_cached_op(self) -> None:
        self._compiled = None

    def _trace_for(self, inputs: Sequence[Any]) -> Trace:
        return self._graph

    def _forward_arrays(self, ctx: Context, inputs: tuple[Any, ...]) -> Any:
        return self._run_graph(ctx, inputs)

    def _pass_on_shape_hints(self, graph: Symbol, variables: dict[str, Symbol]) -> None:
        """A parameter without a shape may have only the graph's own variable to tell it one."""
        shapeless = [name for name, param in self._params.items() if param.shape is None]
        attrs = graph.attr_dict() if shapeless else {}
        for name in shapeless:
            own = attrs.get(name, {})
            variables[name]._set_attr(**{key: own[key] for key in _SHAPE_HINTS if key in own})

    @either_kind
    def _forward_symbols(self, *inputs: Any) -> Any:
        graph = self._required_trace()
        used = set(graph.output.list_inputs())
        # With the parameters' own variables, a graph that calls this block twice has each once.
        bound = {name: param.var() for name, param in self._params.items()}
        self._pass_on_shape_hints(graph.output, bound)
        for variable, value in zip(graph.inputs, graph.match(inputs), strict=True):
            if variable.name in used:
                bound[variable.name] = value
        output = graph.output(**bound)
        if isinstance(graph.out_layout, int):
            return output
        return regroup((output[i] for i in range(len(output.list_outputs()))), graph.out_layout)
