"""Initializers, which give parameters their first values. Also available as `mxnet.init`."""

from __future__ import annotations

import json
import logging
import math
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from . import ndarray, random, registry  # noqa: F401 (as in MXNet)
from . import ndarray as nd
from ._fused_rnn import FusedLayout
from ._kinds import is_numpy
from ._recurrent import checked_mode
from ._saved_models import untagged
from .context import _on_host, current_context
from .ndarray import NDArray

__all__ = [
    "Bilinear",
    "Constant",
    "FusedRNN",
    "InitDesc",
    "Initializer",
    "LSTMBias",
    "Load",
    "MSRAPrelu",
    "Mixed",
    "Normal",
    "One",
    "Orthogonal",
    "Uniform",
    "Xavier",
    "Zero",
    "alias",
    "create",
    "register",
]

_Class = TypeVar("_Class", bound=type)
_Fill = Callable[[str, NDArray], None]

# A rule is a pattern for a parameter's name, and the method that fills such a parameter.
_COMMON_RULES = (
    ("weight$", "_init_weight"),
    ("bias$", "_init_bias"),
    ("gamma$", "_init_gamma"),
    ("beta$", "_init_beta"),
    ("min$", "_init_zero"),
    ("max$", "_init_one"),
)
_DESCRIPTOR_RULES = (
    *_COMMON_RULES,
    ("weight_quantize$", "_init_quantized_weight"),
    ("bias_quantize$", "_init_quantized_bias"),
)
# A plain string carries no attributes, so its text has to say what an operator would have.
_PLAIN_NAME_RULES = (
    ("^upsampling", "_init_bilinear"),
    ("^stn_loc.*weight$", "_init_zero"),
    ("^stn_loc.*bias$", "_init_loc_bias"),
    ("moving_(mean|inv_var|avg)$", "_init_zero"),
    ("moving_var$", "_init_one"),
    *_COMMON_RULES,
)


class InitDesc(str):
    """A parameter's name, with its symbol's attributes and the initializer of the whole model."""

    attrs: Mapping[str, Any]
    global_init: Initializer | None

    def __new__(
        cls,
        name: str,
        attrs: Mapping[str, Any] | None = None,
        global_init: Initializer | None = None,
    ) -> Self:
        desc = super().__new__(cls, name)
        desc.attrs = attrs or {}
        desc.global_init = global_init
        return desc


def _root_mean_square(arr: NDArray) -> str:
    return str(np.sqrt(np.mean(np.square(arr.asnumpy(), dtype=np.float64))))


def _as_json_value(value: object) -> object:
    if isinstance(value, NDArray):
        value = value.asnumpy()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"an initializer's argument of type {type(value).__name__} has no JSON form")


def _apply(method: _Fill, name: str, arr: NDArray) -> None:
    """The methods here are written for `mx.nd`. Those of a program get the kind that it uses."""
    if is_numpy(arr) and getattr(method, "__module__", None) == __name__:
        arr = arr._view(arr.shape or (1,))
    method(name, arr)


class Initializer:
    """The base of initializers. A subclass defines `_init_weight(name, arr)`.

    It passes its constructor's arguments on as `kwargs`, from which `dumps` describes it.
    """

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs
        self._verbose = False
        self._print_func: Callable[[NDArray], str] | None = None

    def set_verbosity(
        self, verbose: bool = False, print_func: Callable[[NDArray], str] | None = None
    ) -> Self:
        """Logs `print_func` of each array once filled; by default, its root mean square."""
        self._verbose = verbose
        self._print_func = print_func or _root_mean_square
        return self

    def dumps(self) -> str:
        """Returns the JSON text from which `create` makes an equal initializer."""
        return json.dumps([type(self).__name__.lower(), self._kwargs], default=_as_json_value)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Initializer):
            return NotImplemented
        return type(self) is type(other) and self._kwargs == other._kwargs

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fills `arr`, with the initializer in `desc.attrs['__init__']` if there is one.

        Otherwise the end of the name decides: a `weight` gets this initializer's values, a `bias`
        or `beta` zeros, and a `gamma` ones.
        """
        if not isinstance(desc, InitDesc):
            self._legacy_init(desc, arr)
            return
        if desc.global_init is None:
            desc.global_init = self
        if own := desc.attrs.get("__init__"):
            _apply(create(own)._init_weight, desc, arr)
            self._verbose_print(desc, own, arr)
        else:
            self._fill_by_name(_DESCRIPTOR_RULES, desc, arr)

    def _legacy_init(self, name: str, arr: NDArray) -> None:
        warnings.warn(
            "give an initializer an InitDesc, not a plain name", DeprecationWarning, stacklevel=3
        )
        if not isinstance(name, str):
            raise TypeError(f"a parameter's name must be a string, got {name!r}")
        if not isinstance(arr, NDArray):
            raise TypeError(f"{name} must be an NDArray, got {type(arr).__name__}")
        self._fill_by_name(_PLAIN_NAME_RULES, name, arr)

    def _fill_by_name(self, rules: Sequence[tuple[str, str]], name: str, arr: NDArray) -> None:
        matches = (method for pattern, method in rules if re.search(pattern, name))
        method = next(matches, "_init_default")
        _apply(getattr(self, method), name, arr)
        self._verbose_print(name, method.removeprefix("_init_"), arr)

    def _verbose_print(self, desc: str, init: object, arr: NDArray) -> None:
        # Subclasses in the wild often skip this class's constructor.
        if getattr(self, "_verbose", False) and self._print_func:
            logging.info("Initialized %s as %s: %s", desc, init, self._print_func(arr))

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _init_weight")

    def _init_default(self, name: str, arr: NDArray) -> None:
        raise ValueError(
            f"cannot tell how to initialize {name!r}: end its name with weight, bias, gamma or "
            "beta, or give it an initializer of its own, as in mx.sym.var(name, init=...)"
        )

    def _init_zero(self, name: str, arr: NDArray) -> None:
        arr[:] = 0

    def _init_one(self, name: str, arr: NDArray) -> None:
        arr[:] = 1

    _init_bias = _init_beta = _init_quantized_bias = _init_zero
    _init_gamma = _init_one

    def _init_quantized_weight(self, name: str, arr: NDArray) -> None:
        ctx = _on_host(current_context())
        arr[:] = nd.random.randint(-127, 127, shape=arr.shape, ctx=ctx).astype(arr.dtype)

    def _init_loc_bias(self, name: str, arr: NDArray) -> None:
        if arr.shape != (6,):
            raise AssertionError(f"{name} must have shape (6,), got {arr.shape}")
        arr[:] = np.eye(2, 3).ravel()  # The affine map that changes nothing.

    def _init_bilinear(self, name: str, arr: NDArray) -> None:
        if arr.ndim != 4:
            raise ValueError(f"Bilinear needs four axes, but {name} has shape {arr.shape}")
        height, width = arr.shape[2:]
        # As in MXNet, the width alone sets the triangle that serves both directions.
        radius = math.ceil(width / 2)
        peak = radius - (1 if radius % 2 else 0.5)
        triangle = 1 - np.abs(np.arange(max(height, width)) - peak) / radius
        arr[:] = np.tile(np.outer(triangle[:height], triangle[:width]), (*arr.shape[:2], 1, 1))


_register = registry.get_register_func(Initializer, "initializer")
alias = registry.get_alias_func(Initializer, "initializer")
create = registry.get_create_func(Initializer, "initializer")


def register(klass: _Class) -> _Class:
    """A decorator that lets `create` and Gluon find an initializer by its class's name."""
    return _register(klass)


class Load:
    """Copies values by name from a dict or a parameter file; `default_init` fills the others."""

    def __init__(
        self,
        param: str | os.PathLike[str] | dict[str, NDArray],
        default_init: _Fill | None = None,
        verbose: bool = False,
    ) -> None:
        arrays = nd.load(os.fspath(param)) if isinstance(param, str | os.PathLike) else param
        if not isinstance(arrays, dict):
            raise AssertionError(f"Load needs arrays with names, got a {type(arrays).__name__}")
        self.param = {untagged(name): value for name, value in arrays.items()}
        self.default_init = default_init
        self.verbose = verbose

    def __call__(self, name: str, arr: NDArray) -> None:
        saved = self.param.get(name)
        if saved is not None:
            if saved.shape != arr.shape:
                raise AssertionError(f"{name} has shape {arr.shape} but was saved as {saved.shape}")
            arr[:] = saved
        elif self.default_init is not None:
            self.default_init(name, arr)
        else:
            raise AssertionError(f"{name} is not among the loaded arrays, and default_init is None")
        if self.verbose:
            logging.info("Initialized %s by %s", name, "default" if saved is None else "loading")


class Mixed:
    """Uses the first initializer whose regular expression matches the start of the name."""

    def __init__(self, patterns: Sequence[str], initializers: Sequence[_Fill]) -> None:
        if len(patterns) != len(initializers):
            raise AssertionError(f"{len(patterns)} patterns for {len(initializers)} initializers")
        self.map = [(re.compile(p), init) for p, init in zip(patterns, initializers, strict=True)]

    def __call__(self, name: str, arr: NDArray) -> None:
        chosen = next((init for pattern, init in self.map if pattern.match(name)), None)
        if chosen is None:
            raise ValueError(f"no pattern matches {name!r}; a last pattern of '.*' would")
        chosen(name, arr)


@register
@alias("zeros")
class Zero(Initializer):
    """Fills weights with zeros."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_zero


@register
@alias("ones")
class One(Initializer):
    """Fills weights with ones."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_one


@register
class Constant(Initializer):
    """Fills weights with `value`: a number, or an array that broadcasts to their shape."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = self.value


def _fill_uniform(arr: NDArray, bound: float) -> None:
    nd.random.uniform(-bound, bound, shape=arr.shape, dtype=arr.dtype, out=arr)


def _fill_normal(arr: NDArray, sigma: float) -> None:
    nd.random.normal(0, sigma, shape=arr.shape, dtype=arr.dtype, out=arr)


def _choose(argument: str, value: str, choices: Mapping[str, Any]) -> Any:
    if value not in choices:
        raise ValueError(f"{argument} must be one of {', '.join(choices)}; got {value!r}")
    return choices[value]


@register
class Uniform(Initializer):
    """Draws weights uniformly between `-scale` and `scale`."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _fill_uniform(arr, self.scale)


@register
class Normal(Initializer):
    """Draws weights from a normal distribution with mean 0 and standard deviation `sigma`."""

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _fill_normal(arr, self.sigma)


@register
class Orthogonal(Initializer):
    """Makes weights `scale` times a random matrix with orthonormal rows or columns.

    The first axis gives the rows. `rand_type`, 'uniform' or 'normal', is the noise it starts from.
    """

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        super().__init__(scale=scale, rand_type=rand_type)
        self.scale = scale
        self.rand_type = rand_type

    def _init_weight(self, name: str, arr: NDArray) -> None:
        fills = {"uniform": _fill_uniform, "normal": _fill_normal}
        shape = arr.shape[0], math.prod(arr.shape[1:])
        noise = nd.empty(shape, _on_host(current_context()), "float64")
        _choose("rand_type", self.rand_type, fills)(noise, 1)
        left, _, right = np.linalg.svd(noise.asnumpy(), full_matrices=False)
        basis = left if left.shape == noise.shape else right
        arr[:] = self.scale * basis.reshape(arr.shape)


@register
class Xavier(Initializer):
    """Draws weights at the scale ``sqrt(magnitude / fan)`` (Glorot and Bengio, 2010).

    The scale is the bound if `rnd_type` is 'uniform' and the standard deviation if it is
    'gaussian'. `factor_type` picks the fan: 'in', 'out', or their mean, 'avg'.
    """

    def __init__(
        self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3
    ) -> None:
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type = rnd_type
        self.factor_type = factor_type
        self.magnitude = float(magnitude)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if arr.ndim < 2:
            raise ValueError(f"Xavier needs two axes or more, but {name} has shape {arr.shape}")
        outputs, inputs, *window = arr.shape
        channels = {"in": inputs, "out": outputs, "avg": (inputs + outputs) / 2}
        fan = _choose("factor_type", self.factor_type, channels) * math.prod(window)
        fills = {"uniform": _fill_uniform, "gaussian": _fill_normal}
        _choose("rnd_type", self.rnd_type, fills)(arr, math.sqrt(self.magnitude / (fan or 1)))


@register
class MSRAPrelu(Xavier):
    """Gaussian weights scaled for rectifiers with the negative `slope` (He et al., 2015)."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope**2))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Bilinear(Initializer):
    """Fills the kernels of a transposed convolution so that it upsamples bilinearly."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_bilinear


@register
class LSTMBias(Initializer):
    """Sets an LSTM's bias to `forget_bias` for the forget gate, the second of four, else zero."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: str, arr: NDArray) -> None:
        gate_size = arr.shape[0] // 4
        arr[:] = 0
        arr[gate_size : 2 * gate_size] = self.forget_bias


@register
class FusedRNN(Initializer):
    """Fills the parameter vector of a fused RNN gate by gate, as if each part stood alone.

    `init`, or else the model's initializer, fills the matrices. An LSTM's forget gates get the
    bias `forget_bias`.
    """

    def __init__(
        self,
        init: Initializer | str | None,
        num_hidden: int,
        num_layers: int,
        mode: str,
        bidirectional: bool = False,
        forget_bias: float = 1.0,
    ) -> None:
        self._init: Initializer | None = None if init is None else create(init)
        self._layout = FusedLayout(checked_mode(mode), num_hidden, num_layers, bidirectional)
        self._forget_bias = forget_bias
        super().__init__(
            init=None if self._init is None else self._init.dumps(),
            num_hidden=num_hidden,
            num_layers=num_layers,
            mode=mode,
            bidirectional=bidirectional,
            forget_bias=forget_bias,
        )

    def _init_weight(self, name: str, arr: NDArray) -> None:
        outer = getattr(name, "global_init", None)
        fill = outer if self._init is None else self._init
        if fill is None or isinstance(fill, FusedRNN):
            raise ValueError(f"FusedRNN needs an init, or a model's initializer, to fill {name}")
        for part, view in self._layout.views(arr).items():
            if part.endswith("_f_bias"):
                view[:] = self._forget_bias
            else:
                fill(InitDesc(part, global_init=outer), view)
