"""Parameters by their full names."""

from __future__ import annotations

import os
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._saved_models import untagged
from ..context import Context
from ..ndarray import NDArray
from ._parameter import DEFAULT_INIT, Constant, Contexts, Parameter
from ._parameter_files import FileName, assign, read_arrays


class ParameterDict:
    """An ordered table of parameters.

    `get` puts `prefix` before a name, and looks in `shared` before it makes a new parameter.
    """

    def __init__(self, prefix: str = "", shared: ParameterDict | None = None) -> None:
        self._prefix = prefix
        self._shared = shared
        self._params: dict[str, Parameter] = {}

    def __repr__(self) -> str:
        title = f"{self._prefix} " if self._prefix else ""
        rows = "\n".join(f"  {param!r}" for param in self.values())
        return f"{title}(\n{rows}\n)"

    def __getitem__(self, key: str) -> Parameter:
        return self._params[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __contains__(self, key: object) -> bool:
        return key in self._params

    def items(self) -> ItemsView[str, Parameter]:
        """Returns the pairs of full name and parameter."""
        return self._params.items()

    def keys(self) -> KeysView[str]:
        """Returns the full names."""
        return self._params.keys()

    def values(self) -> ValuesView[Parameter]:
        """Returns the parameters."""
        return self._params.values()

    @property
    def prefix(self) -> str:
        """What `get` puts before a name."""
        return self._prefix

    def _find(self, full_name: str) -> Parameter | None:
        if full_name not in self and self._shared is not None and full_name in self._shared:
            self._params[full_name] = self._shared[full_name]
        return self._params.get(full_name)

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """Returns the parameter ``prefix + name``, made from `kwargs` if there is none yet.

        An existing one must agree with `kwargs`, which fill in what it left open.
        """
        name = self._prefix + name
        param = self._find(name)
        if param is None:
            param = self._params[name] = Parameter(name, **kwargs)
            return param
        for key, wanted in kwargs.items():
            if wanted is not None:
                _reconcile(param, key, wanted)
        return param

    def get_constant(self, name: str, value: Any = None) -> Parameter:
        """Returns the constant ``prefix + name``, made from `value` if there is none yet."""
        name = self._prefix + name
        param = self._find(name)
        if param is None:
            if value is None:
                raise KeyError(f"there is no constant {name!r}; give a value to create it")
            param = self._params[name] = Constant(name, value)
        elif value is not None:
            if not isinstance(param, Constant):
                raise AssertionError(f"{name!r} exists already, and is not a constant")
            wanted = nd.array(value, dtype=param.value.dtype).asnumpy()
            if not np.array_equal(param.value.asnumpy(), wanted):
                raise AssertionError(f"the constant {name!r} exists already, with another value")
        return param

    def update(self, other: ParameterDict | Mapping[str, Parameter]) -> None:
        """Adds the parameters of `other`."""
        for name, param in other.items():
            if self._params.get(name, param) is not param:
                raise AssertionError(
                    f"two different parameters are named {name!r}; give their blocks different "
                    "prefixes, or create them inside `with self.name_scope():`"
                )
        self._params.update(other.items())

    def initialize(
        self,
        init: Any = DEFAULT_INIT,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initializes every parameter; `init` serves those without an initializer of their own."""
        if verbose:
            init.set_verbosity(verbose=True)
        for param in self.values():
            param.initialize(None, ctx, init, force_reinit)

    def zero_grad(self) -> None:
        """Sets every gradient to zero."""
        for param in self.values():
            param.zero_grad()

    def reset_ctx(self, ctx: Contexts) -> None:
        """Moves every parameter to other contexts."""
        for param in self.values():
            param.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        """Returns the contexts that hold any of the parameters."""
        return list(dict.fromkeys(ctx for param in self.values() for ctx in param.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Sets an attribute, such as `grad_req` or `lr_mult`, of every parameter."""
        for param in self.values():
            setattr(param, name, value)

    def save(self, filename: FileName, strip_prefix: str = "") -> None:
        """Saves the values under the parameters' full names, less `strip_prefix`."""
        arrays = {}
        for param in self.values():
            if not param.name.startswith(strip_prefix):
                raise ValueError(
                    f"cannot strip {strip_prefix!r} from {param.name!r}; create child blocks "
                    "inside `with self.name_scope():`, or use save_parameters"
                )
            arrays[param.name.removeprefix(strip_prefix)] = param._as_saved()
        nd.save(os.fspath(filename), arrays)

    def load(
        self,
        filename: FileName,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Loads a file from `save` or `export`. The arguments are those of `load_dict`."""
        self.load_dict(
            read_arrays(filename),
            ctx,
            allow_missing,
            ignore_extra,
            restore_prefix,
            filename,
            cast_dtype,
            dtype_source,
        )

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: FileName | None = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Takes values by name, with `restore_prefix` put before each. `filename` is for errors.

        With `cast_dtype`, types may differ, and `dtype_source` says which holds: 'current' or
        'saved'. If anything does not fit, nothing is loaded.
        """
        assign(
            self._params,
            {restore_prefix + untagged(name): array for name, array in param_dict.items()},
            "the dict" if filename is None else os.fspath(filename),
            ctx=ctx,
            allow_missing=allow_missing,
            ignore_extra=ignore_extra,
            cast_dtype=cast_dtype,
            dtype_source=dtype_source,
        )


def _reconcile(param: Parameter, key: str, wanted: Any) -> None:
    """Makes a parameter that is asked for again agree with one of the arguments, or fails."""
    existing = getattr(param, key, None)
    if key == "shape":
        param.shape = (wanted,) if isinstance(wanted, int) else wanted
    elif existing is None:
        setattr(param, key, wanted)
    elif np.dtype(existing) != np.dtype(wanted) if key == "dtype" else existing != wanted:
        raise AssertionError(f"parameter {param.name!r} has {key}={existing!r}, not {wanted!r}")
