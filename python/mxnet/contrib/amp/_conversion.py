"""Writes mixed precision into a model, as the casts of its symbol."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _core
from ...context import gpu, num_gpus
from ...ndarray import NDArray
from ...symbol import Symbol
from ...symbol._document import declare_dtypes, document_of
from ._policy import Conditions, Names, checked_names, half_name, make_casts

if TYPE_CHECKING:
    from ...gluon import HybridBlock, SymbolBlock
    from ...module import BucketingModule

Params = dict[str, NDArray]

_FIRST_GPU = gpu(0)


class _Converter:
    def __init__(
        self,
        dtype: Any,
        half_ops: Names,
        single_ops: Names,
        conditions: Conditions,
        excluded: Names,
    ) -> None:
        self.dtype = half_name(dtype)
        self._casts = make_casts(dtype, half_ops, conditions, single_ops)
        self._excluded = set(checked_names("excluded_sym_names", excluded))

    def convert(self, symbol: Symbol, warns: bool = True) -> Symbol:
        if not isinstance(symbol, Symbol):
            raise AssertionError(f"expected a Symbol to convert, got {type(symbol).__name__}")
        if warns and (absent := self._excluded - _node_names(symbol)):
            warnings.warn(f"the symbol has no nodes {sorted(absent)} to exclude", stacklevel=3)
        return Symbol(_core.amp.convert(symbol._graph, self._casts, self._excluded))

    def only_read_narrow(self, converted: Symbol) -> set[str]:
        """The variables that nothing reads but casts to the 16-bit dtype."""
        nodes = document_of(converted)["nodes"]
        narrow: set[int] = set()
        wide: set[int] = set()
        for node in nodes:
            narrows = node["op"] == "amp_cast" and node["attrs"]["dtype"] == self.dtype
            (narrow if narrows else wide).update(source for source, *_ in node["inputs"])
        names = {nodes[i]["name"] for i in narrow - wide if nodes[i]["op"] == "null"}
        return names - set(converted.list_outputs())

    def declare_narrow(self, converted: Symbol, names: Collection[str]) -> None:
        declare_dtypes(converted, dict.fromkeys(names, self.dtype))

    def narrow(self, converted: Symbol, params: Mapping[str, NDArray]) -> Params:
        """Converts those of the parameters that can be stored in 16 bits, and returns them."""
        narrowed = {
            name: params[name].astype(self.dtype)
            for name in self.only_read_narrow(converted) & params.keys()
            if params[name].dtype == np.float32 and params[name].stype == "default"
        }
        self.declare_narrow(converted, narrowed)
        return narrowed


def _node_names(symbol: Symbol) -> set[str]:
    return {node["name"] for node in document_of(symbol)["nodes"]}


def _first_operands(converted: Symbol) -> set[str]:
    """The variables that, once cast, are an operator's first input."""
    nodes = document_of(converted)["nodes"]
    firsts = (nodes[node["inputs"][0][0]] for node in nodes if node["inputs"])
    return {nodes[cast["inputs"][0][0]]["name"] for cast in firsts if cast["op"] == "amp_cast"}


def convert_symbol(
    sym: Symbol,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    data_names: Names = None,
    cast_optional_params: bool = False,
) -> Symbol:
    """Returns a copy of the symbol with amp_cast and amp_multicast nodes, and float32 outputs.

    The lists of operators are as for `init`. The nodes in `excluded_sym_names` run in float32.
    With `cast_optional_params`, the variables that are only read in 16 bits are declared so, except
    those in `data_names`, or by default those that are an operator's first input.
    """
    converter = _Converter(
        target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names
    )
    converted = converter.convert(sym)
    data = set(checked_names("data_names", data_names))
    if cast_optional_params:
        kept = _first_operands(converted) if data_names is None else data
        converter.declare_narrow(converted, converter.only_read_narrow(converted) - kept)
    return converted


def convert_model(
    sym: Symbol,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> tuple[Symbol, Params, Params]:
    """As `convert_symbol`, with new dicts of the parameters, in the dtypes that it declares."""
    for name, params in {"arg_params": arg_params, "aux_params": aux_params}.items():
        if not isinstance(params, Mapping):
            raise AssertionError(f"{name} must be a dict of arrays, got {type(params).__name__}")
    converter = _Converter(
        target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names
    )
    converted = converter.convert(sym)
    narrowed = converter.narrow(converted, arg_params) if cast_optional_params else {}
    return converted, {**arg_params, **narrowed}, dict(aux_params)


def convert_hybrid_block(
    block: HybridBlock,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    ctx: Any = _FIRST_GPU,
    cast_optional_params: bool = False,
) -> SymbolBlock:
    """As `convert_model`, for a block that was hybridized and has run. The block is unchanged.

    The new block has copies of the parameters on `ctx`. By default, on a machine without a GPU,
    they are where the originals are.
    """
    from ...gluon import HybridBlock, SymbolBlock  # Gluon is loaded on first use.

    if not isinstance(block, HybridBlock):
        raise AssertionError(f"expected a HybridBlock to convert, got {type(block).__name__}")
    trace = block._required_trace()
    converter = _Converter(
        target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names
    )
    converted = converter.convert(trace.output)
    used = set(converted.list_inputs())
    originals = {name: param for name, param in block.collect_params().items() if name in used}
    values = {name: param._reduce() for name, param in originals.items()}
    if cast_optional_params:
        values |= converter.narrow(converted, values)
    result = SymbolBlock(converted, trace.inputs)
    result._in_format, result._out_format = trace.in_layout, trace.out_layout
    stays = ctx is _FIRST_GPU and num_gpus() == 0
    for name, param in result.collect_params().items():
        home = originals[name].list_ctx() if stays else ctx
        param.grad_req = originals[name].grad_req
        param._load_init(values[name], home, cast_dtype=True, dtype_source="saved")
    return result


def convert_bucketing_module(
    bucketing_mod: BucketingModule,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> BucketingModule:
    """As `convert_model`: returns a module, still to be bound, that converts each bucket."""
    from ...module import BucketingModule  # As is Module.

    old = bucketing_mod
    if not isinstance(old, BucketingModule):
        raise AssertionError(f"expected a BucketingModule to convert, got {type(old).__name__}")
    if not old.params_initialized:
        raise ValueError("the module has no parameters yet; initialize or load them first")
    converter = _Converter(
        target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names
    )
    default = old._default
    args, states = old.get_params() if old.binded else (default._arg_params, default._aux_params)
    whole = converter.convert(default._symbol)
    narrowed = converter.narrow(whole, args) if cast_optional_params else {}

    def convert(symbol: Symbol) -> Symbol:
        converted = converter.convert(symbol, warns=False)
        converter.declare_narrow(converted, narrowed)
        return converted

    def generate(key: Hashable) -> tuple[Symbol, Any, Any]:
        symbol, data_names, label_names = old._sym_gen(key)
        return convert(symbol), data_names, label_names

    return BucketingModule.load_dict(
        {key: convert(module._symbol) for key, module in old._buckets.items()},
        generate,
        old._default_bucket_key,
        {name: value.copy() for name, value in args.items()} | narrowed,
        {name: value.copy() for name, value in states.items()},
        logger=old.logger,
        context=old._context,
        work_load_list=old._work_load_list,
        fixed_param_names=old._fixed_param_names,
        state_names=old._state_names,
        group2ctxs=old._group2ctxs,
        compression_params=old._compression_params,
    )
