"""Many embedding tables in one layer, which trains itself."""

from __future__ import annotations

import inspect
import math
import operator
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import initializer
from .... import ndarray as nd
from .... import symbol as sym
from ...._kinds import either_kind
from ....ndarray import NDArray
from ....ndarray._dtypes import dtype_name
from ..._hybrid_block import HybridBlock
from ..._parameter import Parameter
from ..._parameter_dict import ParameterDict

__all__ = ["TableBatchedEmbedding"]

# Each mode's position is its number in FBGEMM, whose last three bounds modes differ only in speed.
_MODES = {
    "pooling_mode": ("sum", "mean", "none"),
    "bounds_check_mode": ("fatal", "warning", "ignore", "none", "ignore", "warning", "fatal"),
    "weight_decay_mode": ("none", "l2", "decouple"),
    "step_mode": ("none", "use_counter", "use_iter"),
}
_BOUNDS_OVERRIDE = "FBGEMM_TBE_BOUNDS_CHECK_MODE"
_ENSEMBLE = "ensemble_rowwise_adagrad"
_ARGUMENTS = ("indices", "offsets")


def _mode(kind: str, given: str | int | None, source: str | None = None) -> str:
    """Returns the name of a mode that was given by name, in either case, or by number."""
    names = _MODES[kind]
    text = str(int(given) if isinstance(given, int) else given).strip().lower()
    if text.isdecimal() and int(text) < len(names):
        return names[int(text)]
    if text in names:
        return text
    raise ValueError(
        f"{source or kind} is {given!r}; expected one of {', '.join(dict.fromkeys(names))}, or a "
        f"number from 0 to {len(names) - 1}"
    )


def _sizes(tables: Sequence[tuple[int, int]]) -> dict[str, tuple[int, ...]]:
    try:
        pairs = [(operator.index(rows), operator.index(dim)) for rows, dim in tables]
    except (TypeError, ValueError):
        raise ValueError(f"tables must be (rows, dim) pairs of integers, got {tables!r}") from None
    return {"rows": tuple(rows for rows, _ in pairs), "dims": tuple(dim for _, dim in pairs)}


def _dtype_name(dtype: Any) -> str:
    return dtype.lower() if isinstance(dtype, str) else dtype_name(dtype)


def _checked_rate(rate: float) -> float:
    if not (rate >= 0 and math.isfinite(rate)):
        raise ValueError(f"learning_rate is {rate}; expected a finite number, 0 or more")
    return float(rate)


def _idle_options(options: dict[str, Any], learning_rate: float) -> list[str]:
    """Names what was set to no purpose. FBGEMM's callers pass such options, so none is refused."""
    defaults = inspect.signature(TableBatchedEmbedding).parameters
    given = options | {"learning_rate": learning_rate}
    optimizer = options["optimizer"]
    if optimizer == "none":
        names = ("learning_rate", "eps", "weight_decay", "max_norm", "gradient_clipping")
        needs = dict.fromkeys((*names, "max_gradient"), "there is an optimizer")
    else:
        conditions = {
            "weight_decay": (
                options["weight_decay_mode"] != "none",
                "weight_decay_mode is 'l2' or 'decouple'",
            ),
            "eps": (optimizer != "exact_sgd", "the optimizer is an AdaGrad"),
            "max_gradient": (options["gradient_clipping"], "gradient_clipping is set"),
        }
        needs = {name: need for name, (is_met, need) in conditions.items() if not is_met}
    return [
        f"{name} has no effect unless {need}"
        for name, need in needs.items()
        if given[name] != defaults[name].default
    ]


class TableBatchedEmbedding(HybridBlock):
    """Looks up and pools rows of many tables at once, and updates them inside `backward`.

    `tables` are (rows, dim) pairs, and `feature_table_map` gives each feature's table. Call the
    block with `(indices, offsets)`, and optionally a weight for each index. With T features and B
    samples, `offsets` has T * B + 1 entries, and feature t of sample b has the rows
    ``indices[offsets[t * B + b] : offsets[t * B + b + 1]]``. `pooling_mode` 'sum' or 'mean' gives
    B rows, with the features side by side, and 'none' gives a row for each index.

    `optimizer` is 'exact_sgd', 'exact_rowwise_adagrad', 'ensemble_rowwise_adagrad', which alone
    takes the `step_` arguments, or None for tables that never change. A `Trainer` leaves the tables
    alone. `weights_precision` is 'float32' or 'float16', or without an optimizer 'int8', 'int4' or
    'int2'. docs/embeddings.md defines the optimizers and the other arguments.
    """

    def __init__(
        self,
        tables: Sequence[tuple[int, int]],
        optimizer: str | None = "exact_sgd",
        learning_rate: float = 0.01,
        *,
        feature_table_map: Sequence[int] | None = None,
        pooling_mode: str | int | None = "sum",
        weights_precision: Any = "float32",
        output_dtype: Any = "float32",
        bounds_check_mode: str | int | None = "warning",
        feature_requires_grad: Sequence[bool] | None = None,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        weight_decay_mode: str | int | None = "none",
        max_norm: float = 0.0,
        gradient_clipping: bool = False,
        max_gradient: float = 1.0,
        stochastic_rounding: bool = True,
        step_ema: int | None = None,
        step_swap: int | None = None,
        step_start: int | None = None,
        step_ema_coef: float | None = None,
        step_mode: str | int | None = None,
        weight_initializer: Any = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        ensemble = {
            "step_ema": step_ema,
            "step_swap": step_swap,
            "step_start": step_start,
            "step_ema_coef": step_ema_coef,
            "step_mode": None if step_mode is None else _mode("step_mode", step_mode),
        }
        ensemble = {name: value for name, value in ensemble.items() if value is not None}
        self._options: dict[str, Any] = {
            **_sizes(tables),
            "pooling_mode": _mode("pooling_mode", pooling_mode),
            "weights_precision": _dtype_name(weights_precision),
            "output_dtype": _dtype_name(output_dtype),
            "bounds_check_mode": _mode("bounds_check_mode", bounds_check_mode),
            "optimizer": str(optimizer).lower(),
            "eps": eps,
            "weight_decay": weight_decay,
            "weight_decay_mode": _mode("weight_decay_mode", weight_decay_mode),
            "max_norm": max_norm,
            "gradient_clipping": gradient_clipping,
            "max_gradient": max_gradient,
            "stochastic_rounding": stochastic_rounding,
            **ensemble,
        }
        for name, entries in [
            ("feature_table_map", feature_table_map),
            ("feature_requires_grad", feature_requires_grad),
        ]:
            if entries is not None:
                if not len(entries):
                    raise ValueError(f"{name} is empty; expected an entry for each feature")
                self._options[name] = tuple(int(entry) for entry in entries)
        if override := os.environ.get(_BOUNDS_OVERRIDE):
            mode = _mode("bounds_check_mode", override, _BOUNDS_OVERRIDE)
            self._options["bounds_check_mode"] = mode
        self._declare_parameters(weight_initializer, _checked_rate(learning_rate))

        if ensemble and self._options["optimizer"] != _ENSEMBLE:
            raise ValueError(f"only the optimizer {_ENSEMBLE} takes {', '.join(ensemble)}")
        for message in _idle_options(self._options, learning_rate):
            warnings.warn(message, stacklevel=2)

    def _declare_parameters(self, weight_initializer: Any, learning_rate: float) -> None:
        """Makes a parameter for each array that the operator takes, which checks the options."""
        graph = sym.contrib.table_batched_embedding(name="op", **self._options)
        names = graph.list_arguments() + graph.list_auxiliary_states()
        shapes, _, state_shapes = graph.infer_shape_partial()
        dtypes, _, state_dtypes = graph.infer_type_partial()
        specs = zip(shapes + state_shapes, dtypes + state_dtypes, strict=True)
        spec_of = dict(zip(names, specs, strict=True))
        self._operands: list[str] = []
        for variable in graph.list_inputs()[len(_ARGUMENTS) :]:
            name = variable.removeprefix(f"{graph.name}_")
            shape, dtype = spec_of[variable]
            init: Any = "zeros"
            if name == "learning_rate":
                init = initializer.Constant(learning_rate)
            elif name.endswith("_weight") and dtype != np.uint8:
                init = weight_initializer
            # Not attributes, because `learning_rate` is a number to users.
            self._reg_params[name] = self.params.get(
                name, shape=shape, dtype=dtype, init=init, differentiable=name == "trigger"
            )
            self._operands.append(name)

    def _each_table(self, role: str) -> list[Parameter]:
        return [self._reg_params[name] for name in self._operands if name.endswith(f"_{role}")]

    def _optimizer_parameter(self, name: str) -> Parameter:
        if name not in self._reg_params:
            raise AttributeError(
                f"{self.name} has no {name}, since its optimizer is {self._options['optimizer']}"
            )
        return self._reg_params[name]

    def table_weights(self) -> list[NDArray]:
        """Returns each table itself, to read or write: (rows, dim), or bytes if it is quantized."""
        return [param.data() for param in self._each_table("weight")]

    def optimizer_states(self) -> list[dict[str, NDArray]]:
        """Returns each table's state itself: AdaGrad's 'sum', and the ensemble's 'ema'."""
        states: list[dict[str, NDArray]] = [{} for _ in self._options["rows"]]
        for role in ("sum", "ema"):
            for state, param in zip(states, self._each_table(role), strict=False):
                state[role] = param.data()
        return states

    @property
    def step(self) -> int:
        """The number of calls so far, which the ensemble optimizer counts."""
        return int(self._optimizer_parameter("step").data().asscalar())

    @property
    def learning_rate(self) -> float:
        """The rate that the next backward pass will use."""
        param = self._optimizer_parameter("learning_rate")
        return float(param.init.value if param._data is None else param.data().asscalar())

    def set_learning_rate(self, lr: float) -> None:
        """Changes the rate. It is held in a parameter, so no graph is compiled again."""
        param = self._optimizer_parameter("learning_rate")
        param.init = initializer.Constant(_checked_rate(lr))
        if param._data is not None:
            param.set_data(np.array([lr], np.float32))

    def quantized(self, bits: int = 8) -> TableBatchedEmbedding:
        """Returns a copy for inference, with 8, 4 or 2 bits to a value."""
        options = self._options
        if options["weights_precision"].startswith("int"):
            raise ValueError(f"{self.name} is quantized already")
        tables = [nd.contrib.quantize_rows(rows, bits, "table") for rows in self.table_weights()]
        kept = ("feature_table_map", "pooling_mode", "output_dtype", "bounds_check_mode")
        copy = TableBatchedEmbedding(
            list(zip(options["rows"], options["dims"], strict=True)),
            optimizer=None,
            weights_precision=f"int{bits}",
            **{name: options[name] for name in (*kept, "feature_requires_grad") if name in options},
        )
        for param, packed in zip(copy._each_table("weight"), tables, strict=True):
            packed.wait_to_read()  # Raises here if a row cannot be quantized.
            param._load_init(packed, packed.context)
        return copy

    def cast(self, dtype: Any) -> None:
        """Makes the output `dtype`, and the rows too if that is float32 or float16.

        Quantized rows and the optimizer's state stay as they are.
        """
        name = _dtype_name(dtype)
        changes = {"output_dtype": name}
        if name in ("float32", "float16") and self._options["weights_precision"].startswith(
            "float"
        ):
            changes["weights_precision"] = name
        # Refuses a bad dtype before anything has changed.
        sym.contrib.table_batched_embedding(name="op", **self._options | changes)
        self._clear_cached_op()
        self._options |= changes
        if "weights_precision" in changes:
            for param in self._each_table("weight"):
                param.cast(dtype)

    @either_kind
    def __call__(self, indices: Any, offsets: Any, per_sample_weights: Any = None) -> Any:
        """Returns the pooled rows."""
        weights = [] if per_sample_weights is None else [per_sample_weights]
        return super().__call__(indices, offsets, *weights)

    def hybrid_forward(  # type: ignore[override]
        self, F: Any, indices: Any, offsets: Any, per_sample_weights: Any = None, **arrays: Any
    ) -> Any:
        trigger = self._reg_params.get("trigger")
        if trigger is not None and trigger.grad_req != "null" and len(trigger._ctx_list) > 1:
            raise RuntimeError(
                f"{self.name} is on {trigger.list_ctx()}, and each copy of its tables would learn "
                "from its own batches only; initialize it on one context"
            )
        weighted = per_sample_weights is not None
        return F.contrib.table_batched_embedding(
            indices,
            offsets,
            *([per_sample_weights] if weighted else []),
            *(arrays[name] for name in self._operands),
            weighted=weighted,
            name="fwd",
            **self._options,
        )

    def __repr__(self) -> str:
        options = self._options
        return (
            f"{type(self).__name__}({len(options['rows'])} tables, {sum(options['rows'])} rows, "
            f"{options['weights_precision']}, pooling_mode={options['pooling_mode']}, "
            f"optimizer={options['optimizer']})"
        )
