"""The Symbol class, and the ways to make one that need no operator."""

from __future__ import annotations

import ctypes
import json
import numbers
import operator
import os
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NoReturn, Self

import numpy as np

from .. import _core
from .._fronts.methods import OperatorMethods
from .._modes import is_np_shape
from ..attribute import AttrScope, _require_text
from ..base import MXNetError, NotImplementedForSymbol, _address_in, _handle_to
from ..context import Context, current_context
from ..executor import Executor, _devices
from ..name import NameManager
from ..ndarray import NDArray
from . import _binding, _inference

__all__ = ["Group", "Symbol", "Variable", "load", "load_json", "var"]

BACKENDS = ("MKLDNN", "MKLDNN_QUANTIZE")

# An operator that is called through a module, as in `linalg.gemm`, goes by its name there.
_MODULE_PREFIX = re.compile(r"^_(contrib|image|linalg|random(?=_\w+_like$))_")


def _node(
    op: str,
    params: Mapping[str, str],
    inputs: Sequence[Symbol] = (),
    named_inputs: Mapping[str, Symbol] | None = None,
    name: str | None = None,
    attr: Mapping[str, Any] | None = None,
    subgraphs: Sequence[Symbol] = (),
    hint: str | None = None,
) -> Symbol:
    """Applies an operator within the current scopes. `hint` or else `op` gives automatic names."""
    if name is not None and not isinstance(name, str):
        raise TypeError(f"{op}: name must be a string; got {name!r}")
    user_attrs = {key: str(value) for key, value in AttrScope.current.get(attr).items()}
    return Symbol(
        _core.Graph.apply(
            op,
            NameManager.current.get(name, _MODULE_PREFIX.sub("", hint or op).lower()),
            params,
            user_attrs,
            [symbol._graph for symbol in inputs],
            {key: symbol._graph for key, symbol in (named_inputs or {}).items()},
            [symbol._graph for symbol in subgraphs],
        )
    )


def _arithmetic(with_symbol: str | None, with_scalar: str) -> Callable[[Symbol, Any], Symbol]:
    """A binary operator. Two symbols must have the same shape: these do not broadcast."""

    def method(self: Symbol, other: Any) -> Symbol:
        if isinstance(other, Symbol) and with_symbol is not None:
            return _node(with_symbol, {}, (self, other))
        if isinstance(other, numbers.Real | np.bool_):
            scalar = int(other) if isinstance(other, bool | np.bool_) else other
            return _node(with_scalar, {"scalar": _core.attr_text(scalar)}, (self,))
        raise TypeError(f"cannot combine a Symbol with a {type(other).__name__}")

    return method


def _arrays_only(name: str, alias: str | None = None) -> Callable[..., NoReturn]:
    """A method of NDArray that needs values, or changes them in place."""

    def method(self: Symbol, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedForSymbol(method, alias, *args)

    method.__name__ = name
    method.__doc__ = "Only for arrays: on a symbol it raises NotImplementedForSymbol."
    return method


class Symbol(OperatorMethods):
    """One or more outputs of a graph of operators, which runs once it is bound to arrays."""

    __slots__ = ("_graph",)
    __array_priority__ = 1000.0  # So that a NumPy scalar on the left defers to the symbol.

    def __init__(self, handle: Any) -> None:
        """Takes over a handle of the C API. That of another Python symbol gives the same graph."""
        if isinstance(handle, ctypes.c_void_p):
            handle = _core.Graph.at(_address_in(handle))
        self._graph = handle

    @property
    def handle(self) -> ctypes.c_void_p | None:
        """The symbol as the C API takes it. It stays the symbol's own, so do not free it."""
        return None if self._graph is None else _handle_to(self._graph, self._graph.address)

    def __repr__(self) -> str:
        if self.name is None:
            return f"<Symbol group [{', '.join(str(output.name) for output in self)}]>"
        return f"<Symbol {self.name}>"

    def as_np_ndarray(self) -> Any:
        """The same graph, with the semantics of `mx.sym.np`."""
        from ..numpy._symbol import _Symbol

        return _Symbol(self._graph)

    # Arithmetic. The spellings of the operators are those that give MXNet's automatic names.

    __add__ = __radd__ = _arithmetic("_Plus", "_PlusScalar")
    __sub__ = _arithmetic("_Minus", "_MinusScalar")
    __rsub__ = _arithmetic(None, "_RMinusScalar")
    __mul__ = __rmul__ = _arithmetic("_Mul", "_MulScalar")
    __truediv__ = __div__ = _arithmetic("_Div", "_DivScalar")
    __rtruediv__ = __rdiv__ = _arithmetic(None, "_RDivScalar")
    __mod__ = _arithmetic("_Mod", "_ModScalar")
    __rmod__ = _arithmetic(None, "_RModScalar")
    __pow__ = _arithmetic("_Power", "_PowerScalar")
    __rpow__ = _arithmetic(None, "_rpower_scalar")
    __eq__ = _arithmetic("_equal", "_equal_scalar")  # type: ignore[assignment]
    __ne__ = _arithmetic("_not_equal", "_not_equal_scalar")  # type: ignore[assignment]
    __gt__ = _arithmetic("_greater", "_greater_scalar")
    __ge__ = _arithmetic("_greater_equal", "_greater_equal_scalar")
    __lt__ = _arithmetic("_lesser", "_lesser_scalar")
    __le__ = _arithmetic("_lesser_equal", "_lesser_equal_scalar")

    def __neg__(self) -> Symbol:
        return self * -1.0

    def __abs__(self) -> Symbol:
        return _node("abs", {}, (self,))

    __bool__ = __nonzero__ = _arrays_only("__bool__", "bool")
    __iadd__ = _arrays_only("__iadd__", "+=")
    __isub__ = _arrays_only("__isub__", "-=")
    __imul__ = _arrays_only("__imul__", "*=")
    __itruediv__ = __idiv__ = _arrays_only("__itruediv__", "/=")
    as_in_context = _arrays_only("as_in_context")
    asnumpy = _arrays_only("asnumpy")
    asscalar = _arrays_only("asscalar")
    backward = _arrays_only("backward")
    copy = _arrays_only("copy")
    detach = _arrays_only("detach")
    wait_to_read = _arrays_only("wait_to_read")

    # Methods that differ from their operators. `inplace` is for code that also serves arrays,
    # where it avoids a copy; a graph shares that memory whenever it can.

    def astype(self, *args: Any, **kwargs: Any) -> Symbol:
        """The operator `cast`, with this as its input."""
        return self._operator("cast")(self, *args, **kwargs)

    def flatten(self, inplace: bool = False, **kwargs: Any) -> Symbol:
        """Merges all axes but the first."""
        return self._operator("flatten")(self, **kwargs)

    def expand_dims(self, axis: int, inplace: bool = False, **kwargs: Any) -> Symbol:
        """Inserts an axis of size 1."""
        return self._operator("expand_dims")(self, axis=axis, **kwargs)

    def squeeze(self, axis: Any = None, inplace: bool = False, **kwargs: Any) -> Symbol:
        """Removes the given axes of size 1, or all of them."""
        return self._operator("squeeze")(self, axis=axis, **kwargs)

    def diag(self, k: int = 0, **kwargs: Any) -> Symbol:
        """The operator `diag`, with this as its input."""
        return self._operator("diag")(self, k, **kwargs)

    def _operator(self, name: str) -> Callable[..., Symbol]:
        return getattr(sys.modules[self._package], name)

    # Copying and composition.

    def __copy__(self) -> Self:
        return type(self)(self._graph.compose({}))

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __getstate__(self) -> dict[str, str | None]:
        return {"handle": None if self._graph is None else self.tojson(remove_amp_cast=False)}

    def __setstate__(self, state: Mapping[str, str | None]) -> None:
        self._graph = None if state["handle"] is None else load_json(state["handle"])._graph

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None,), self.__getstate__()

    def __call__(self, *args: Symbol, **kwargs: Any) -> Self:
        """A copy in which the named variables give way to other symbols. `name` renames it."""
        composed = type(self)(self._graph)
        composed._compose(*args, **kwargs)
        return composed

    def _compose(self, *args: Symbol, name: str | None = None, **kwargs: Symbol) -> None:
        if args:
            raise MXNetError("name the variables to replace, as in symbol(data=other)")
        for key, value in kwargs.items():
            if not isinstance(value, Symbol):
                raise TypeError(f"{key} is a {type(value).__name__}; expected a Symbol")
        graph = self._graph.compose({key: value._graph for key, value in kwargs.items()})
        if name:
            graph.set_attrs({"name": name})
        self._graph = graph

    # Outputs and structure.

    def __len__(self) -> int:
        return len(self._graph)

    def __iter__(self) -> Iterator[Self]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int | str | slice) -> Self:
        """Picks outputs, by position or by a name from `list_outputs`. It does not index data."""
        if isinstance(index, slice):
            return Group([self[i] for i in range(len(self))[index]], type(self))
        if isinstance(index, str):
            names = self.list_outputs()
            if names.count(index) != 1:
                raise ValueError(f"{names.count(index) or 'no'} outputs are named {index!r}")
            index = names.index(index)
        if not isinstance(index, numbers.Integral):
            raise TypeError(f"got the index {index!r}; a symbol takes an integer, name or slice")
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no output {index}; the symbol has {len(self)}")
        return type(self)(self._graph.output(operator.index(index) % len(self)))

    def get_internals(self) -> Self:
        """A group of every variable and every operator's output in the graph."""
        return type(self)(self._graph.internals())

    def get_children(self) -> Self | None:
        """A group of the inputs of this symbol's operator, or None if there are none."""
        children = self._graph.children()
        return type(self)(children) if len(children) else None

    def list_arguments(self) -> list[str]:
        """The names of the variables, apart from the auxiliary states."""
        return self._graph.list_arguments()

    def list_auxiliary_states(self) -> list[str]:
        """The names of the variables that operators update, such as BatchNorm's running mean."""
        return self._graph.list_auxiliary_states()

    def list_inputs(self) -> list[str]:
        """The names of all the variables."""
        return self._graph.list_inputs()

    def list_outputs(self) -> list[str]:
        """The names of the outputs, such as `fc_output`."""
        return self._graph.list_outputs()

    def as_nd_ndarray(self) -> Self:
        """The symbol itself, which already has the semantics of `mx.nd`."""
        return self

    # Attributes.

    @property
    def name(self) -> str | None:
        """The name of the symbol's node, or None for a group."""
        return self._graph.get_attr("name")

    def attr(self, key: str) -> str | None:
        """An attribute of the symbol's node, or None."""
        return self._graph.get_attr(key)

    def list_attr(self, recursive: bool = False) -> dict[str, str]:
        """The attributes of the symbol's node."""
        if recursive:
            raise DeprecationWarning("list_attr is not recursive; use attr_dict")
        return self._graph.list_attrs()

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """The attributes of every node that has any, by the node's name."""
        return self._graph.list_all_attrs()

    def _set_attr(self, **kwargs: str) -> None:
        _require_text(kwargs)
        self._graph.set_attrs(kwargs)

    # Inference.

    def infer_shape(self, *args: Any, **kwargs: Any) -> _inference.Inferred:
        """The shapes of the arguments, outputs and auxiliary states, from those of some arguments.

        A size of 0 is unknown, or with NumPy's shapes one of -1. If any shape stays unknown, it
        warns and returns three Nones.
        """
        return _inference.infer_shapes(self._graph, args, kwargs, partial=False)

    def infer_shape_partial(self, *args: Any, **kwargs: Any) -> _inference.Inferred:
        """As `infer_shape`, but gives 0 for an unknown size and `()` for an unknown rank.

        With NumPy's shapes, those are -1 and None.
        """
        return _inference.infer_shapes(self._graph, args, kwargs, partial=True)

    def infer_type(self, *args: Any, **kwargs: Any) -> _inference.Inferred:
        """The dtypes of the arguments, outputs and auxiliary states, from those of some arguments.

        If any stays unknown, it warns and returns three Nones.
        """
        return _inference.infer_types(self._graph, args, kwargs, partial=False)

    def infer_type_partial(self, *args: Any, **kwargs: Any) -> _inference.Inferred:
        """As `infer_type`, but gives None for an unknown dtype."""
        return _inference.infer_types(self._graph, args, kwargs, partial=True)

    # Text and files.

    def tojson(self, remove_amp_cast: bool = True) -> str:
        """The graph as JSON, by default without the casts that mixed precision put in."""
        return self._graph.to_json(bool(remove_amp_cast))

    def save(self, fname: str | os.PathLike[str], remove_amp_cast: bool = True) -> None:
        """Writes `tojson` to a file. If that fails, the old file stays whole."""
        if remove_amp_cast and _has_narrowed_variables(self.tojson(remove_amp_cast=False)):
            warnings.warn(
                "the symbol is saved without its casts, which its 16-bit weights need to run on "
                "float32 data; pass remove_amp_cast=False",
                stacklevel=2,
            )
        self._graph.save(_path_bytes(fname), bool(remove_amp_cast))

    def debug_str(self) -> str:
        """A listing of the graph's nodes."""
        return self._graph.debug_text()

    # Running.

    def get_backend_symbol(self, backend: str) -> Self:
        """The graph for a back end.

        'MKLDNN' gives a copy, since every bound graph is rewritten for oneDNN in any case.
        'MKLDNN_QUANTIZE' gives the fused nodes, for inference, that quantization works on.
        """
        if backend not in BACKENDS:
            raise MXNetError(f"there is no backend {backend!r}; expected {' or '.join(BACKENDS)}")
        if backend == "MKLDNN":
            return self.__copy__()
        from ..contrib.quantization._backend import for_quantization  # Loaded on first use.

        return type(self)(for_quantization(self)._graph)

    def optimize_for(
        self,
        backend: str,
        args: Mapping[str, NDArray] | None = None,
        aux: Mapping[str, NDArray] | None = None,
        ctx: Context | None = None,
        shape_dict: Mapping[str, Any] | None = None,
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        skip_infer: bool = False,
        **kwargs: Any,
    ) -> Self:
        """As `get_backend_symbol`, and checks the graph against the inputs that are described."""
        if kwargs:
            raise MXNetError(f"the backend {backend!r} has no option {min(kwargs)!r}")
        _core.check_input_storage(self._graph, _binding.input_stypes(self, stype_dict))
        if not skip_infer:
            arrays = {**(args or {}), **(aux or {})}
            shapes = {**(shape_dict or {}), **{name: x.shape for name, x in arrays.items()}}
            dtypes = {**(type_dict or {}), **{name: x.dtype for name, x in arrays.items()}}
            inputs = self.list_inputs()
            self.infer_shape_partial(**{name: shapes[name] for name in inputs if name in shapes})
            self.infer_type_partial(**{name: dtypes[name] for name in inputs if name in dtypes})
        return self.get_backend_symbol(backend)

    def gradient(self, wrt: Sequence[str]) -> NoReturn:
        """Raises MXNetError, as in MXNet. An executor's `backward` computes gradients."""
        raise MXNetError("a symbol has no symbolic gradient; bind it, and call backward")

    def bind(
        self,
        ctx: Context,
        args: _binding.Arrays,
        args_grad: _binding.OptionalArrays | None = None,
        grad_req: _binding.GradReq = "write",
        aux_states: _binding.Arrays | None = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_exec: Executor | None = None,
    ) -> Executor:
        """An executor on the given arrays, each kind as a list in order or a dict by name.

        Only arguments with an array in `args_grad` get a gradient. `shared_exec` asks to share
        working memory, which all executors do in any case, through one pool.
        """
        names = self.list_arguments()
        grads = None
        if args_grad is not None:
            grads = _binding.ordered_arrays("args_grad", args_grad, names, optional=True)
        return Executor(
            self,
            ctx,
            _binding.ordered_arrays("args", args, names),
            grads,
            _binding.ordered_grad_reqs(grad_req, names),
            _binding.ordered_arrays("aux_states", aux_states or [], self.list_auxiliary_states()),
            group2ctx,
        )

    def simple_bind(
        self,
        ctx: Context,
        grad_req: _binding.GradReq = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_arg_names: Collection[str] | None = None,
        shared_exec: Executor | None = None,
        shared_buffer: MutableMapping[str, NDArray] | None = None,
        **kwargs: Any,
    ) -> Executor:
        """An executor on new arrays of zeros, whose shapes follow from those given by name.

        It takes the auxiliary states, and the arguments in `shared_arg_names` with their
        gradients, from `shared_exec`. Other arrays reuse and add to those in `shared_buffer`.
        Inputs are stored as `stype_dict` or their variables say; the graph decides for gradients.
        """
        bound, added = _core.simple_bind(
            self._graph,
            *_devices(ctx, group2ctx),
            _binding.ordered_grad_reqs(grad_req, self.list_arguments()),
            _binding.input_shapes(self, kwargs),
            _binding.input_dtypes(self, type_dict),
            _binding.input_stypes(self, stype_dict),
            None if shared_exec is None else shared_exec._bound,
            list(shared_arg_names or ()),
            None if shared_buffer is None else dict(shared_buffer),
        )
        if shared_buffer is not None:
            shared_buffer.update(added)
        shared = [] if shared_exec is None else shared_exec._arrays()
        return Executor._around(bound, type(self), [*shared, *added.values()])

    def eval(self, ctx: Context | None = None, **kwargs: NDArray) -> list[NDArray]:
        """Runs the graph once on the named arrays, and returns its outputs."""
        return self.bind(ctx or current_context(), kwargs, aux_states=kwargs).forward()


def _has_narrowed_variables(text: str) -> bool:
    """Whether a variable already has the 16 bits of its cast, as after `cast_optional_params`."""
    if '"amp_cast"' not in text:
        return False
    nodes = json.loads(text)["nodes"]
    halves = {(name, str(_core.dtype_code(name))) for name in ("float16", "bfloat16")}
    casts = ((node, nodes[node["inputs"][0][0]]) for node in nodes if node["op"] == "amp_cast")
    return any(
        (cast["attrs"]["dtype"], source.get("attrs", {}).get("__dtype__")) in halves
        for cast, source in casts
    )


def _path_bytes(fname: str | os.PathLike[str]) -> bytes:
    path = os.fsencode(fname)
    if b"\0" in path:
        raise ValueError(f"the file name {fname!r} holds a null character")
    return path


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Sequence[int] | None = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> Symbol:
    """A named input of a graph.

    `shape` and `dtype` are hints for inference. `lr_mult`, `wd_mult` and `init`, an initializer
    or its name, are for training. Other keywords, of the form `__key__`, become attributes.
    """
    if not isinstance(name, str):
        raise TypeError(f"a variable's name must be a string; got {name!r}")
    if stype is not None and stype not in _binding.STORAGE_CODES:
        raise ValueError(f"stype is {stype!r}; expected 'default', 'row_sparse' or 'csr'")
    for key in kwargs:
        if not (key.startswith("__") and key.endswith("__")):
            raise ValueError(f"var has no argument {key!r}; to set an attribute, write __{key}__")
    attrs = AttrScope.current.get(attr)
    _require_text(attrs)
    hints = {
        "__shape__": shape,
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__dtype__": None if dtype is None else _core.dtype_code(dtype),
        "__init__": init if init is None or isinstance(init, str) else init.dumps(),
        "__storage_type__": None if stype is None else _binding.STORAGE_CODES[stype],
    }
    if is_np_shape() and isinstance(shape, tuple | list) and (not shape or 0 in shape):
        hints["__is_np_shape__"] = 1  # The graph may be used where these mean "unknown".
    symbol = Symbol(_core.Graph.variable(name, attrs))
    # Set afterwards, so that lr_mult wins over a scope's, whichever way that one is spelled.
    symbol._set_attr(
        **{key: _core.attr_text(value) for key, value in hints.items() if value is not None}
        | {key: str(value) for key, value in kwargs.items()}
    )
    return symbol


Variable = var


def Group(symbols: Sequence[Symbol] | Symbol, create_fn: Callable[[Any], Any] = Symbol) -> Any:
    """One symbol with the outputs of all those given."""
    parts = list(symbols)
    if not parts or not all(isinstance(part, Symbol) for part in parts):
        raise TypeError(f"Group takes a list of one or more symbols; got {symbols!r}")
    return create_fn(_core.Graph.group([part._graph for part in parts]))


def load(fname: str | os.PathLike[str]) -> Symbol:
    """Reads a symbol from a JSON file, as any MXNet from 0.8 to 2.0 saved it."""
    return Symbol(_core.Graph.load(_path_bytes(fname)))


def load_json(json_str: str) -> Symbol:
    """As `load`, from the text itself."""
    if not isinstance(json_str, str):
        raise TypeError(f"load_json takes a string; got a {type(json_str).__name__}")
    return Symbol(_core.Graph.from_json(json_str.encode(errors="surrogatepass")))
