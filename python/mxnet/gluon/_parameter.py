"""A trainable array, with a copy and a gradient on each of its contexts."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .. import _core, autograd, initializer
from .. import ndarray as nd
from .. import symbol as sym
from .._kinds import as_current, as_legacy, as_numpy
from .._modes import is_np_array, is_np_shape
from ..base import MXNetError
from ..context import Context, cpu, current_context, num_gpus
from ..ndarray import NDArray
from ..ndarray._dtypes import STORAGE_TYPES, dtype_name, for_numpy
from ..ndarray._sparse_tables import as_parameter
from ..symbol import Symbol
from ._setup_lock import setup_lock

Contexts = Context | Sequence[Context] | None
Shape = tuple[int, ...]

DEFAULT_INIT = initializer.Uniform()
_LARGEST_STATISTIC = 1 << 20

# Another object whenever any parameter gets a new list of copies.
latest_change = object()


class DeferredInitializationError(MXNetError):
    """A parameter has no values yet, because its shape awaits the network's first input."""


class _Pending(NamedTuple):
    """How to fill a parameter once its shape is known."""

    init: Any
    ctx: list[Context]
    default_init: Any
    data: NDArray | None = None


class Keeper(Protocol):
    """Holds more of a parameter elsewhere: a float32 master, or parts on other ranks."""

    declared_dtype: Any  # What the parameter had before it was narrowed for training.

    def fetch(self) -> None:
        """Brings the whole values of a split parameter to its array, or raises."""

    def assign(self, data: NDArray) -> None:
        """Does the work of `set_data`."""

    def zero_gradient(self) -> None:
        """Zeroes what it holds of the gradient."""

    def follow(self) -> None:
        """Called when the parameter has got new handles and gradients."""


def _as_contexts(ctx: Contexts) -> list[Context]:
    if ctx is None:
        return [current_context()]
    contexts = list(ctx) if isinstance(ctx, Iterable) else [ctx]
    if not contexts or not all(isinstance(one, Context) for one in contexts):
        raise TypeError(f"ctx must be a Context or a list of them, got {ctx!r}")
    return list(dict.fromkeys(contexts))


def merge_shapes(first: Sequence[int] | None, second: Sequence[int]) -> Shape | None:
    """Fills each shape's unknown sizes from the other. Returns None if they disagree."""
    if first is None:
        return tuple(second)
    if len(first) != len(second):
        return None
    pairs = list(zip(first, second, strict=True))
    if any(a > 0 and b > 0 and a != b for a, b in pairs):
        return None
    return tuple(max(pair) for pair in pairs)


class Parameter:
    """An array that a block owns and a `Trainer` updates.

    `grad_req` says what a backward pass does with the gradient: 'write' replaces it, 'add' adds to
    it until `zero_grad`, and 'null' computes none. A size of 0 in `shape` is unknown; with
    `allow_deferred_init` the network's first input settles it. `lr_mult` and `wd_mult` scale the
    optimizer's rate and weight decay, and `init` takes precedence over the network's initializer.

    `grad_stype` is the storage type of the gradients. With `stype='row_sparse'` there is one whole
    table, which its `Trainer` updates, and a context has only what `row_sparse_data` last fetched.

    One that is made or initialized in NumPy mode gives arrays of `mx.np`, and may be a scalar.
    """

    _is_numpy = False  # Its own arrays are legacy ones even so, which is what optimizers take.

    # Only for a sparse parameter: its trainer, and all of its values, where its store keeps them.
    _trainer: Any = None
    _table: NDArray | None = None
    _keeper: Keeper | None = None
    _is_split = False  # Whether its array has values only after the keeper's `fetch`.

    def __init__(
        self,
        name: str,
        grad_req: str = "write",
        shape: int | Sequence[int] | None = None,
        dtype: Any = np.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Any = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        for keyword, given in (("stype", stype), ("grad_stype", grad_stype)):
            if given not in STORAGE_TYPES:
                raise AssertionError(
                    f"parameter {name!r} has {keyword}={given!r}; expected 'default', "
                    "'row_sparse' or 'csr'"
                )
        self.name = name
        self._is_numpy = is_np_array()
        self.lr_mult = lr_mult
        self.wd_mult = wd_mult
        self.init = init
        self._shape: Shape | None = None
        if shape is not None:
            self._shape = tuple(shape) if isinstance(shape, Iterable) else (shape,)
        self._dtype = for_numpy(dtype)
        self._stype = stype
        self._grad_stype = grad_stype
        self._allow_deferred_init = allow_deferred_init
        self._differentiable = differentiable
        self._deferred_init: _Pending | None = None
        self._var: Symbol | None = None
        # On a BatchNorm's running mean, what `Block.freeze_batch_norm` last chose.
        self._use_global_stats: bool | None = None
        # These three run in parallel. Threads read them without a lock, so `_data` is set last.
        self._ctx_list: list[Context] = []
        self._grad: list[NDArray] | None = None
        self._data: list[NDArray] | None = None
        self._grad_req = "null"
        self.grad_req = grad_req

    def __repr__(self) -> str:
        return f"Parameter {self.name} (shape={self.shape}, dtype={self.dtype})"

    def __setattr__(self, name: str, value: Any) -> None:
        global latest_change
        super().__setattr__(name, value)
        if name in ("_data", "_is_split"):
            latest_change = object()

    def __getstate__(self) -> dict[str, Any]:
        if self._is_split:
            self._copies()  # Raises unless the values are here.
        # A copy is free to get a trainer of its own.
        return vars(self) | {"_trainer": None, "_keeper": None, "_is_split": False}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._data is not None:
            self._return_to_contexts()
        # A copied array has forgotten where its gradient goes.
        if self._data is not None and self._grad is not None:
            autograd.mark_variables(self._data, self._grad, self._grad_req)
        elif self._data is not None and self._grad_req != "null":
            self._adopt(self._data)

    def _return_to_contexts(self) -> None:
        """Moves the copies back, since unpickling puts those of every CPU context on cpu(0).

        Without all of its GPUs, the parameter keeps one copy, there.
        """
        gpus = [ctx.device_id for ctx in self._ctx_list if ctx.device_type == "gpu"]
        if gpus and max(gpus) >= num_gpus():
            self._ctx_list = [cpu()]
        with autograd.pause():
            for name in ("_grad", "_data"):
                if (arrays := getattr(self, name)) is not None:
                    pairs = zip(arrays, self._ctx_list, strict=False)
                    setattr(self, name, [array.as_in_context(ctx) for array, ctx in pairs])

    @property
    def grad_req(self) -> str:
        """'write', 'add' or 'null'; always 'null' if the parameter is not differentiable."""
        return self._grad_req

    @grad_req.setter
    def grad_req(self, req: str) -> None:
        if req not in ("write", "add", "null"):
            raise AssertionError(f"grad_req must be 'write', 'add' or 'null', got {req!r}")
        req = self._allowed_grad_req(req)
        if req != self._grad_req:
            self._grad_req = req
            if self._data is not None:
                self._adopt([array.detach() for array in self._data])

    def _allowed_grad_req(self, req: str) -> str:
        return req if self._differentiable else "null"

    @property
    def dtype(self) -> Any:
        """The type of the elements. Setting it converts the values."""
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.cast(dtype)

    @property
    def shape(self) -> Shape | None:
        """The shape, with 0 for unknown sizes, or NumPy's -1. Setting it may only fill those in."""
        if self._shape and 0 in self._shape and is_np_shape():
            return tuple(size or -1 for size in self._shape)
        return self._shape

    @shape.setter
    def shape(self, shape: Sequence[int]) -> None:
        merged = merge_shapes(self._shape, shape)
        if merged is None:
            raise AssertionError(
                f"parameter {self.name!r} has shape {self._shape}, so it cannot take {tuple(shape)}"
            )
        self._shape = merged

    def _has_whole_shape(self) -> bool:
        if self._shape == ():
            return self._is_numpy or is_np_shape()
        return self._shape is not None and all(size > 0 for size in self._shape)

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        default_init: Any = DEFAULT_INIT,
        force_reinit: bool = False,
    ) -> None:
        """Gives the parameter its first values on every context, now or once its shape is known.

        They come from `init`, else from the parameter's own initializer, else from `default_init`.
        """
        if self._data is not None and not force_reinit:
            warnings.warn(
                f"parameter {self.name!r} keeps its values; force_reinit=True would replace them",
                stacklevel=2,
            )
            return
        init = next((one for one in (init, self.init) if one is not None), default_init)
        self._is_numpy |= is_np_array()
        pending = _Pending(init, _as_contexts(ctx), default_init)
        if self._has_whole_shape():
            self._fill(pending)
        elif self._allow_deferred_init:
            self._deferred_init = pending
        else:
            raise ValueError(
                f"parameter {self.name!r} cannot be initialized with the incomplete shape "
                f"{self._shape}; give every size, or allow_deferred_init=True"
            )

    def _finish_deferred_init(self) -> None:
        with setup_lock():
            if not self._deferred_init:
                return
            if not self._has_whole_shape():
                raise AssertionError(
                    f"the inputs leave the shape of parameter {self.name!r} at {self._shape}; "
                    "give its layer in_units or in_channels"
                )
            self._fill(self._deferred_init)

    def _fill(self, pending: _Pending) -> None:
        values = pending.data
        if values is None:
            values = nd.zeros(self._shape or (), cpu(), dtype=self._dtype)
            fill = initializer.create(pending.default_init)
            description = initializer.InitDesc(self.name, {"__init__": pending.init})
            with autograd.pause():
                # A block that is recomputed will not draw these numbers again.
                _core.regions.draw_once(lambda: fill(description, self._shown(values)))
        if self._keeper is not None and self._data is not None:
            self._require_same_place(pending.ctx)
            self.set_data(values)
        else:
            self._init_impl(values, pending.ctx)

    def _shown(self, arrays: Any) -> Any:
        return as_numpy(arrays) if self._is_numpy else arrays

    def _require_same_place(self, contexts: list[Context]) -> None:
        if contexts != self._ctx_list:
            raise RuntimeError(
                f"parameter {self.name!r} cannot move from {self._ctx_list} to {contexts}, now "
                "that an Accelerator has prepared its Trainer"
            )

    def _init_impl(self, data: NDArray, ctx_list: list[Context]) -> None:
        """Copies `data` to each context. Horovod wraps this to learn when values arrive."""
        with autograd.pause():
            if self._stype == "default":
                values = as_parameter(data, "default").astype(self._dtype, copy=False)
                copies = [values.copyto(ctx) for ctx in ctx_list]
                for array in copies:  # If one gets no memory, the parameter stays as it was.
                    array.wait_to_read()
                self._adopt(copies)
            else:
                self._set_table(data)
                self._adopt([nd.zeros(data.shape, c, self._dtype, self._stype) for c in ctx_list])
        self._deferred_init = None

    def _set_table(self, data: NDArray) -> None:
        table = as_parameter(data.astype(self._dtype, copy=False), self._stype)
        self._table = table.copyto(cpu()) if table is data else table.as_in_context(cpu())

    def _adopt(self, arrays: list[NDArray]) -> None:
        """Makes `arrays` the parameter's values, with fresh gradients."""
        grads = None
        if self._grad_req != "null":
            grads = [nd.zeros(x.shape, x.context, x.dtype, self._grad_stype) for x in arrays]
            autograd.mark_variables(arrays, grads, self._grad_req)
        self._ctx_list = [array.context for array in arrays]
        self._grad = grads
        self._data = arrays
        if self._keeper is not None:
            self._keeper.follow()

    def _check_loadable(
        self, data: NDArray, ctx: Contexts, cast_dtype: bool, dtype_source: str
    ) -> None:
        if cast_dtype and dtype_source not in ("current", "saved"):
            raise AssertionError(f"dtype_source must be 'current' or 'saved', got {dtype_source!r}")
        if merge_shapes(self._shape, data.shape) is None:
            raise AssertionError(
                f"parameter {self.name!r} has shape {self._shape} but was saved as {data.shape}"
            )
        if not cast_dtype and not self._has_dtype(data.dtype):
            raise AssertionError(
                f"parameter {self.name!r} is {dtype_name(self._dtype)} but was saved as "
                f"{dtype_name(data.dtype)}; cast_dtype=True would convert it"
            )
        is_placed = self._data is not None or bool(self._deferred_init)
        if is_placed and ctx is not None and set(_as_contexts(ctx)) != set(self.list_ctx()):
            raise AssertionError(
                f"parameter {self.name!r} was initialized on {self.list_ctx()}, so it cannot be "
                f"loaded on {ctx}; reset_ctx moves it"
            )

    def _load_init(
        self, data: NDArray, ctx: Contexts, cast_dtype: bool = False, dtype_source: str = "current"
    ) -> None:
        """Takes saved values, whether or not the parameter was initialized."""
        self._check_loadable(data, ctx, cast_dtype, dtype_source)
        data = as_legacy(data)
        self._is_numpy |= self._data is None and is_np_array()
        self.shape = data.shape
        if cast_dtype and dtype_source == "saved" and not self._has_dtype(data.dtype):
            self.cast(data.dtype)
        if self._data is not None:
            self.set_data(data)
        elif self._deferred_init:
            self._init_impl(data, self._deferred_init.ctx)
            if self._keeper is not None:  # It keeps what rounding drops.
                self.set_data(data)
        else:
            self._init_impl(data, [cpu()] if ctx is None else _as_contexts(ctx))

    @property
    def _declared_dtype(self) -> Any:
        return self._dtype if self._keeper is None else self._keeper.declared_dtype

    def _has_dtype(self, dtype: Any) -> bool:
        return np.dtype(dtype) in (np.dtype(self._dtype), np.dtype(self._declared_dtype))

    def _as_saved(self) -> NDArray:
        """Returns the values for a file, which a fresh network must be able to load."""
        values = self._reduce()
        return values if self._keeper is None else values.astype(self._declared_dtype, copy=False)

    def _reduce(self) -> NDArray:
        """Returns the mean of the copies, on the CPU. Running statistics differ between them."""
        with autograd.pause():
            if self._table is not None:
                if self._trainer is not None:
                    self._trainer._refresh_table(self)
                return self._table.copyto(cpu())
            first, *others = (array.copyto(cpu()) for array in self._copies())
            if not others or np.dtype(first.dtype).kind in "biu":
                return first
            # Averaging the differences leaves equal copies exactly as they are.
            return first + nd.add_n(*(other - first for other in others)) / (len(others) + 1)

    def set_data(self, data: Any) -> None:
        """Overwrites the values on every context."""
        if self._data is None and not self._deferred_init:
            raise AssertionError(str(self._not_ready()))
        self.shape = data.shape
        data = as_legacy(data) if isinstance(data, NDArray) else nd.array(data, dtype=self._dtype)
        with autograd.pause():
            if self._deferred_init:
                self._deferred_init = self._deferred_init._replace(data=data.copy())
            elif self._keeper is not None:
                self._keeper.assign(data)
                return
            self._overwrite(data)

    def _overwrite(self, data: NDArray) -> None:
        with autograd.pause():
            if self._table is not None:
                self._set_table(data)
                return
            for array in self._data or ():
                data.astype(array.dtype, copy=False).copyto(array)

    def reset_ctx(self, ctx: Contexts) -> None:
        """Moves the parameter to other contexts."""
        if self._data is not None and self._keeper is not None:
            self._require_same_place(_as_contexts(ctx))
        elif self._data is not None:
            self._init_impl(self._reduce(), _as_contexts(ctx))
        elif self._deferred_init:
            self._deferred_init = self._deferred_init._replace(ctx=_as_contexts(ctx))
        else:
            raise ValueError(str(self._not_ready()))

    def cast(self, dtype: Any) -> None:
        """Converts the values and gradients to `dtype`."""
        dtype = for_numpy(dtype)
        is_same = np.dtype(dtype) == np.dtype(self._dtype)
        if not is_same and self._keeper is not None:
            raise RuntimeError(
                f"parameter {self.name!r} cannot change its dtype, now that an Accelerator has "
                "prepared its Trainer"
            )
        self._dtype = dtype
        if is_same:
            return
        self._var = None
        if self._data is None:
            return
        old_grads = self._grad
        with autograd.pause():
            if self._table is not None:
                self._table = self._table.astype(dtype)
            self._adopt([array.astype(dtype) for array in self._data])
            for old, new in zip(old_grads or (), self._grad or (), strict=True):
                old.astype(dtype).copyto(new)

    def _not_ready(self) -> Exception:
        # Another thread may have just filled the parameter; then, too, the caller should retry.
        if self._deferred_init or self._data is not None:
            return DeferredInitializationError(
                f"parameter {self.name!r} has no values until the network's first call settles its "
                f"shape, now {self._shape}; call it, or give the layer in_units or in_channels"
            )
        return RuntimeError(
            f"parameter {self.name!r} has not been initialized; call initialize() or "
            "load_parameters() on the outermost block"
        )

    def _position(self, ctx: Context | None) -> int:
        if ctx is None:
            if len(self._ctx_list) == 1:
                return 0
            ctx = current_context()
        try:
            return self._ctx_list.index(ctx)
        except ValueError:
            # A loader's batches may be in these, which are the CPU's memory too.
            if getattr(ctx, "device_type", None) in ("cpu_pinned", "cpu_shared"):
                return self._position(Context("cpu", ctx.device_id))
            raise RuntimeError(
                f"parameter {self.name!r} is on {self._ctx_list}, not on {ctx}"
            ) from None

    @property
    def _ctx_map(self) -> list[list[int | None]] | None:
        """For other projects: each copy's position, at ``[device_typeid & 1][device_id]``."""
        if self._data is None:
            return None
        table: list[list[int | None]] = [[], []]
        for position, ctx in enumerate(self._ctx_list):
            row = table[ctx.device_typeid & 1]
            row += [None] * (ctx.device_id + 1 - len(row))
            row[ctx.device_id] = position
        return table

    def _check_and_get(self, arr_list: list[NDArray] | None, ctx: Any) -> Any:
        """For other projects: the array of `arr_list` on `ctx`, or all if that is `list`."""
        if arr_list is None:
            raise self._not_ready()
        return arr_list if ctx is list else arr_list[self._position(ctx)]

    def data(self, ctx: Context | None = None) -> NDArray:
        """Returns the copy on `ctx`; by default the only one, or that on the current context."""
        arrays = self._data
        if arrays is None or self._table is not None or self._is_split:
            arrays = self.list_data()
        array = arrays[0 if ctx is self._ctx_list[0] else self._position(ctx)]
        return array.as_np_ndarray() if self._is_numpy else array

    def list_data(self) -> list[NDArray]:
        """Returns the copies, in the order of `list_ctx`."""
        if self._stype != "default":
            raise RuntimeError(
                f"parameter {self.name!r} is {self._stype}, so no context has all of it; use "
                "row_sparse_data(), in a Block that is not a HybridBlock"
            )
        return self._shown(self._copies())

    def _copies(self) -> list[NDArray]:
        if self._data is None:
            raise self._not_ready()
        if self._is_split and self._keeper is not None:
            self._keeper.fetch()
        return list(self._data)

    def row_sparse_data(self, row_id: NDArray) -> NDArray:
        """Returns some rows of a row_sparse parameter, on the context of `row_id`.

        The ids may have any shape, and may repeat. The parameter must have a `Trainer`.
        """
        copies = self._row_sparse_copies(row_id)
        return self._fetch_rows(row_id, [copies[self._position(row_id.context)]])[0]

    def list_row_sparse_data(self, row_id: NDArray) -> list[NDArray]:
        """As `row_sparse_data`, on every context, in the order of `list_ctx`."""
        return self._fetch_rows(row_id, self._row_sparse_copies(row_id))

    def _row_sparse_copies(self, row_id: NDArray) -> list[NDArray]:
        if self._stype != "row_sparse":
            kind = "dense, so use data()" if self._stype == "default" else self._stype
            raise RuntimeError(f"parameter {self.name!r} is not row_sparse: it is {kind}")
        if not isinstance(row_id, NDArray):
            raise TypeError(f"row_id is a {type(row_id).__name__}; expected an NDArray")
        if self._trainer is None:
            raise RuntimeError(f"parameter {self.name!r} needs a Trainer to fetch its rows")
        return self._copies()

    def _fetch_rows(self, row_id: NDArray, copies: list[NDArray]) -> list[NDArray]:
        self._trainer._row_sparse_pull(self, copies, row_id)
        # The tape may keep these rows, and a second fetch would replace them before it is read.
        return [array.copy() for array in copies] if autograd.is_recording() else copies

    def grad(self, ctx: Context | None = None) -> NDArray:
        """Returns the gradient of `data(ctx)`."""
        return self.list_grad()[self._position(ctx)]

    def list_grad(self) -> list[NDArray]:
        """Returns the gradients, in the order of `list_ctx`."""
        if self._data is None:
            raise self._not_ready()
        if self._grad is None and self._grad_req != "null":
            raise RuntimeError(
                f"no rank has the whole gradient of parameter {self.name!r}: ZeRO splits it from "
                "stage 2 on"
            )
        if self._grad is None:
            raise RuntimeError(f"parameter {self.name!r} has no gradient: its grad_req is 'null'")
        return self._shown(list(self._grad))

    def list_ctx(self) -> list[Context]:
        """Returns the contexts on which the parameter was initialized."""
        if pending := self._deferred_init:
            return list(pending.ctx)
        if self._data is None:
            raise self._not_ready()
        return list(self._ctx_list)

    def _may_be_statistic(self) -> bool:
        """Whether a forward pass may well change it, as BatchNorm's does its running mean."""
        if self._grad_req != "null" or self._data is None or self._stype != "default":
            return False
        array = self._data[0]
        is_vector = array.size in array.shape
        return array.size <= _LARGEST_STATISTIC and (is_vector or not self._differentiable)

    def zero_grad(self) -> None:
        """Sets the gradients, if there are any, to zero."""
        with autograd.pause():
            if self._keeper is not None:
                self._keeper.zero_gradient()
            for grad in self._grad or ():
                if grad.stype == "default":
                    grad[:] = 0
                else:
                    nd.zeros(grad.shape, out=grad)  # Which stores nothing.

    def var(self) -> Symbol:
        """Returns the variable that stands for the parameter in a graph."""
        with setup_lock():
            if self._var is None:
                self._var = sym.var(
                    self.name,
                    shape=self.shape,
                    dtype=self._dtype,
                    lr_mult=self.lr_mult,
                    wd_mult=self.wd_mult,
                    init=self._init_of_variable(),
                    stype=self._stype,
                )
            return self._shown(self._var)

    def _init_of_variable(self) -> Any:
        return self.init


class Constant(Parameter):
    """A parameter that holds `value` and that training leaves alone."""

    def __init__(self, name: str, value: Any) -> None:
        self.value = value if isinstance(value, NDArray) else as_current(nd.array(value))
        super().__init__(
            name,
            grad_req="null",
            shape=self.value.shape,
            dtype=self.value.dtype,
            init=initializer.Constant(self.value),
            differentiable=False,
        )

    def __repr__(self) -> str:
        return f"Constant {self.name} (shape={self.shape}, dtype={self.dtype})"

    def _allowed_grad_req(self, req: str) -> str:
        if req != "null":
            warnings.warn(
                f"{self.name!r} is a constant, so its grad_req stays 'null'", stacklevel=4
            )
        return "null"

    def _may_be_statistic(self) -> bool:
        return False

    def _init_of_variable(self) -> None:
        # The value belongs in the parameter file, not spelled out in the graph's JSON.
        return None
