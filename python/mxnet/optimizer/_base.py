"""What all optimizers share: rates, weight decay, counts of updates and float32 master weights."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from .. import ndarray as nd
from .. import registry
from .._kinds import serve_either_kind
from ..lr_scheduler import LRScheduler
from ..ndarray import NDArray

# What identifies a weight: its position or its name.
Index = int | str
_Class = TypeVar("_Class", bound=type)


def zeros_like(weight: NDArray, *, same_storage: bool = False) -> NDArray:
    """Returns a fresh state array for `weight`, unknown to autograd, and by default dense.

    Each optimizer chooses the storage type that it has in MXNet: that decides whether a step is
    lazy, and it is saved with the state.
    """
    stype = weight.stype if same_storage else "default"
    return nd.zeros(weight.shape, weight.context, dtype=weight.dtype, stype=stype)


def assign(target: NDArray, values: NDArray) -> None:
    """As ``target[:] = values``, but a dense target keeps what it has if `values` have failed."""
    if target.stype == values.stype == "default":
        nd.reshape_like(values, target, out=target)  # Reading it makes this an update in place.
    else:
        values.copyto(target)


class Wholes(Protocol):
    """What an update needs of whole weights, when each rank of a job has only a part of them."""

    def is_part(self, index: Index) -> bool:
        """Whether the weight is split."""

    def total(self, indices: Sequence[Index], sums: NDArray) -> NDArray:
        """Turns a sum over this rank's part of each weight into the sum over all of it."""

    def noise(self, index: Index, deviation: float) -> NDArray:
        """This rank's part of normal noise that is drawn once for the job."""


class Optimizer:
    """The base of optimizers. A subclass defines `create_state` and `update`.

    A gradient is multiplied by `rescale_grad` and limited to `clip_gradient` in magnitude; `wd`
    is the weight decay. `lr_scheduler` sets the rate from the count of updates, which starts at
    `begin_num_update`. With `multi_precision`, float16 weights are updated through a float32 copy.
    Multipliers of rate and decay for single weights come from the Gluon parameters in
    `param_dict`, or from the attributes of `sym` by the names in `param_idx2name`.

    A subclass whose `update` treats every element by itself, whatever the weight's shape, can say
    so with ``is_elementwise = True``. ZeRO may then give it parts of weights, as vectors.

    An optimizer is saved as its attribute dict, so attribute names are part of the file format.
    """

    opt_registry: ClassVar[dict[str, type]] = {}
    # Whether `update_multi_precision` takes lists of any length, and makes one operation of them.
    _is_fused: ClassVar[bool] = False
    _wholes: Wholes | None = None  # Set only during an update in a job.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        serve_either_kind(cls, "create_state", "update", "update_multi_precision")

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: dict[Any, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: LRScheduler | None = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: Mapping[Any, Any] | None = None,
    ) -> None:
        if not isinstance(param_idx2name, dict | None):
            raise AssertionError(f"param_idx2name must be a dict, got {param_idx2name!r}")
        if lr_scheduler is None:
            learning_rate = 0.01 if learning_rate is None else learning_rate
        elif learning_rate is not None and learning_rate != lr_scheduler.base_lr:
            warnings.warn(
                f"the optimizer's learning_rate ({learning_rate}) replaces its scheduler's base_lr "
                f"({lr_scheduler.base_lr}), though not for a warm-up or for a polynomial or cosine "
                "schedule; give both the same value",
                stacklevel=3,
            )
            lr_scheduler.base_lr = learning_rate

        self.rescale_grad = rescale_grad
        self.lr_scheduler = lr_scheduler
        self.lr: Any = learning_rate
        self.wd = wd
        self.clip_gradient = clip_gradient
        self.multi_precision = multi_precision
        # How many weights `update` takes at once, as lists; 0 means one, not in a list.
        self.aggregate_num = 0
        self.allow_np_array = False

        self.begin_num_update = self.num_update = begin_num_update
        # Each device has its own copy of a weight, and so its own counts.
        self._index_update_count: dict[Index, int] = {}
        self._all_index_update_counts = {0: self._index_update_count}

        self.idx2name = dict(param_idx2name or {})
        self.sym_info: tuple[Any, ...] = (
            () if sym is None else (sym.attr_dict(), sym.list_arguments())
        )
        self.param_dict = param_dict or {}
        self.set_lr_mult({})
        self.set_wd_mult({})

    def __getstate__(self) -> dict[str, Any]:
        # Parameters are saved by their block, and a Trainer attaches them again.
        return {name: value for name, value in vars(self).items() if name != "param_dict"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        absent_from_old_files = {
            "multi_precision": False,
            "aggregate_num": 0,
            "allow_np_array": False,
            "sym_info": (),
            "_all_index_update_counts": {0: state.get("_index_update_count", {})},
        }
        vars(self).update({**absent_from_old_files, **state, "param_dict": {}})

    @staticmethod
    def register(klass: _Class) -> _Class:
        """A decorator that lets `create` find a class by name, and saved states hold one."""
        if not isinstance(klass, type):
            raise AssertionError(f"only classes can be registered, got {klass!r}")
        registry._enter(Optimizer.opt_registry, "optimizer", klass.__name__, klass)
        return klass

    @staticmethod
    def create_optimizer(name: str, **kwargs: Any) -> Optimizer:
        """Creates the optimizer registered as `name`, in any letter case."""
        if name.lower() not in Optimizer.opt_registry:
            raise ValueError(registry._unknown_name(Optimizer.opt_registry, "optimizer", name))
        return Optimizer.opt_registry[name.lower()](**kwargs)

    @property
    def learning_rate(self) -> float:
        """The current rate, before the multipliers of single weights."""
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        """Changes the rate of an optimizer that has no scheduler."""
        if self.lr_scheduler is not None:
            raise UserWarning("the learning rate cannot be set, because lr_scheduler sets it")
        self.lr = lr

    def create_state(self, index: Index, weight: NDArray) -> Any:
        """Returns what `update` keeps between steps for one weight; by default nothing."""
        return None

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        """Changes `weight` and `state` in place by one step along `grad`."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def _has_master(self, weight: NDArray) -> bool:
        return self.multi_precision and weight.dtype == np.float16

    def create_state_multi_precision(self, index: Index, weight: NDArray) -> Any:
        """As `create_state`, but with a float32 copy of a weight that `multi_precision` covers."""
        if self._has_master(weight):
            master = weight.astype(np.float32)
            return master, self.create_state(index, master)
        if weight.dtype == np.float16:
            warnings.warn(
                "small updates vanish in float16 weights; multi_precision=True would keep them",
                stacklevel=2,
            )
        return self.create_state(index, weight)

    def update_multi_precision(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any
    ) -> None:
        """As `update`, for a state from `create_state_multi_precision`."""
        if self._has_master(weight):
            master, inner_state = state
            self.update(index, master, grad.astype(np.float32), inner_state)
            assign(weight, master.astype(weight.dtype))
        else:
            self.update(index, weight, grad, state)

    def _can_fuse(self) -> bool:
        """False for a subclass or a patched object, which may count on seeing each update."""
        return vars(type(self)).get("_is_fused", False) and "update_multi_precision" not in vars(
            self
        )

    def set_lr_scale(self, args_lrscale: Any) -> None:
        """Raises DeprecationWarning: `set_lr_mult` has replaced it."""
        raise DeprecationWarning("set_lr_scale has been replaced by set_lr_mult")

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Sets multipliers of the rate, by name or index, on top of those in the symbol."""
        self.lr_mult = {**self._symbol_multipliers("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Sets multipliers of the decay, by name or index, on top of those in the symbol.

        Of the names in `param_idx2name`, only those ending `_weight` or `_gamma` decay by default.
        """
        exempt = (n for n in self.idx2name.values() if not n.endswith(("_weight", "_gamma")))
        self.wd_mult: dict[Any, float] = {
            **dict.fromkeys(exempt, 0.0),
            **self._symbol_multipliers("__wd_mult__"),
            **args_wd_mult,
        }

    def _symbol_multipliers(self, key: str) -> dict[str, float]:
        attrs, arguments = self.sym_info or ({}, ())
        return {name: float(attrs[name][key]) for name in arguments if key in attrs.get(name, ())}

    def _multiplier(self, kind: str, index: Index) -> float:
        if index in self.param_dict:
            return getattr(self.param_dict[index], kind)
        table = getattr(self, kind)
        return table[index] if index in table else table.get(self.idx2name.get(index), 1.0)

    # Optimizers in other projects call or override the methods from here to `_get_wd`.

    def _set_current_context(self, device_id: int) -> None:
        self._index_update_count = self._all_index_update_counts.setdefault(device_id, {})

    def _update_count(self, index: Index | Sequence[Index]) -> None:
        counts: dict[Any, int] = self._index_update_count
        for key in index if isinstance(index, list | tuple) else (index,):
            counts[key] = counts.get(key, self.begin_num_update) + 1
            self.num_update = max(self.num_update, counts[key])

    def _get_lrs(self, indices: Iterable[Index]) -> list[float]:
        rate = self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)
        return [rate * self._multiplier("lr_mult", index) for index in indices]

    def _get_lr(self, index: Index) -> float:
        return self._get_lrs([index])[0]

    def _get_wds(self, indices: Iterable[Index]) -> list[float]:
        return [self.wd * self._multiplier("wd_mult", index) for index in indices]

    def _get_wd(self, index: Index) -> float:
        return self._get_wds([index])[0]

    def _gradient_options(self) -> dict[str, Any]:
        return {"rescale_grad": self.rescale_grad, "clip_gradient": self.clip_gradient or -1}

    def _begin_step(self, index: Index) -> dict[str, Any]:
        """Counts an update, and returns the parameters that most update operators take."""
        self._update_count(index)
        return {"lr": self._get_lr(index), "wd": self._get_wd(index), **self._gradient_options()}

    def _sums_of_squares(self, indices: Sequence[Index], arrays: Sequence[Any]) -> NDArray:
        """For each array, which goes with the weight of that index, the sum over all its parts."""
        sums = nd.multi_sum_sq(*(x if x.stype == "default" else x.data for x in arrays))
        return sums if self._wholes is None else self._wholes.total(indices, sums)

    def _clipped(self, grad: NDArray) -> NDArray:
        limit = self.clip_gradient
        return grad if limit is None else nd.clip(grad, -limit, limit)


register = Optimizer.register
create: Callable[..., Optimizer] = Optimizer.create_optimizer
