"""The base of layers and networks."""

from __future__ import annotations

import os
import re
import textwrap
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

from .. import ndarray as nd
from .._kinds import call_back, is_converted, serve_either_kind
from .._saved_models import untagged
from . import _block_files, _recomputation
from ._naming import new_scope
from ._parameter import DEFAULT_INIT, Contexts, Parameter
from ._parameter_dict import ParameterDict
from ._parameter_files import FileName, assign, read_arrays
from ._summary import summarize
from ._trace import Trace
from ._wrappers import Wrapper, call_wrapped
from .utils import HookHandle


class Block:
    """A layer or a network. A subclass defines `forward`, and is called like a function.

    Blocks and parameters that are assigned as attributes become its children and its parameters.
    `prefix` starts the names of the parameters. `params`, another block's `collect_params()`,
    makes this block use the same parameters as that one.
    """

    _forward_wrappers: tuple[Wrapper, ...] = ()  # The outermost first.
    # Only in a sequential block: its children, in consecutive groups that are blocks themselves.
    _child_runs: list[Block] | None = None

    def __init_subclass__(cls, converts: bool = True, **kwargs: Any) -> None:
        # Our layers are written for mx.nd. Those that only pass arrays on need not convert them.
        super().__init_subclass__(**kwargs)
        if converts:
            serve_either_kind(cls, "hybrid_forward", "unroll")

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._empty_prefix = prefix == ""
        self._scope = new_scope(prefix, params, self._alias())
        self._prefix = self._scope.prefix
        self._params = self._scope.params
        self._name = self._prefix.removesuffix("_")
        self._children: OrderedDict[str, Block] = OrderedDict()
        self._reg_params: dict[str, Parameter] = {}
        self._forward_pre_hooks: dict[int, Callable[..., Any]] = {}
        self._forward_hooks: dict[int, Callable[..., Any]] = {}

    def _alias(self) -> str:
        """The word from which automatic prefixes are made."""
        return type(self).__name__.lower()

    def __repr__(self) -> str:
        rows = "\n".join(f"({name}): {child!r}" for name, child in self._children.items())
        return f"{type(self).__name__}(\n{textwrap.indent(rows, '  ')}\n)"

    def __setattr__(self, name: str, value: Any) -> None:
        existing = vars(self).get(name)
        if isinstance(existing, Block | Parameter) and not isinstance(value, type(existing)):
            raise TypeError(
                f"{self.name}.{name} is a {type(existing).__name__}, and cannot be replaced by a "
                f"{type(value).__name__}"
            )
        if isinstance(value, Block | Parameter) and "_children" not in vars(self):
            raise AttributeError(
                f"{type(self).__name__} must call super().__init__() before it sets {name!r}"
            )
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter) and self._reg_params.setdefault(name, value) is not value:
            raise AssertionError(
                f"{self.name}.{name} cannot be replaced; use its set_data, or share parameters "
                "through the constructor's `params`"
            )
        super().__setattr__(name, value)

    @property
    def prefix(self) -> str:
        """What the names of the block's parameters start with."""
        return self._prefix

    @property
    def name(self) -> str:
        """The prefix, without its last underscore."""
        return self._name

    @property
    def params(self) -> ParameterDict:
        """The block's own parameters, without its children's."""
        return self._params

    def name_scope(self) -> AbstractContextManager[None]:
        """Returns a context in which new blocks and symbols get this block's prefix."""
        return nullcontext() if self._empty_prefix else self._scope.entered()

    def register_child(self, block: Block, name: str | None = None) -> None:
        """Adds a child without making it an attribute. By default, its position is its name."""
        if not isinstance(block, Block):
            raise TypeError(f"a child of {self.name} must be a Block, got {block!r}")
        self._children[str(len(self._children)) if name is None else name] = block

    def _called_blocks(self) -> Iterable[Block]:
        """The blocks that this one calls: its children, or groups of them."""
        return self._child_runs or self._children.values()

    def _join_children(self, blocks: list[Block]) -> Block | None:
        """A new block that calls some of the parts in a row, if that is all that this one does."""
        return None

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """Returns the parameters of the block and its descendants.

        `select` is a regular expression that must match at the start of their names.
        """
        self._warn_of_unregistered_blocks()
        found = ParameterDict(self._params.prefix)
        found.update({k: v for k, v in self._params.items() if re.match(select or "", k)})
        for child in self._children.values():
            found.update(child.collect_params(select))
        return found

    def _warn_of_unregistered_blocks(self) -> None:
        children = {id(child) for child in self._children.values()}
        for name, value in vars(self).items():
            is_container = isinstance(value, list | tuple | dict) and name != "_child_runs"
            if is_container and any(id(block) not in children for block in _blocks_in(value)):
                warnings.warn(
                    f"{type(self).__name__}.{name} holds blocks that are not children, so their "
                    "parameters are left out; use nn.Sequential or register_child",
                    stacklevel=3,
                )

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """Returns the parameters by their paths of attribute names, such as `body.0.weight`."""
        path = f"{prefix}." if prefix else ""
        found = {path + name: param for name, param in self._reg_params.items()}
        for name, child in self._children.items():
            found |= child._collect_params_with_prefix(path + name)
        return found

    def initialize(
        self,
        init: Any = DEFAULT_INIT,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initializes every parameter; `init` serves those without an initializer of their own."""
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def save_parameters(self, filename: FileName, deduplicate: bool = False) -> None:
        """Saves the parameters by their place in the network, so that prefixes do not matter.

        With `deduplicate`, a parameter that is shared is saved once.
        """
        params = self._collect_params_with_prefix()
        if deduplicate:
            last_paths = {param: path for path, param in params.items()}
            params = {path: param for param, path in last_paths.items()}
        nd.save(os.fspath(filename), {path: param._as_saved() for path, param in params.items()})

    def load_parameters(
        self,
        filename: FileName,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Loads a file from `save_parameters`, or one whose names lack only this block's prefix.

        With `cast_dtype`, types may differ, and `dtype_source` says which holds: 'current' or
        'saved'. If anything does not fit, nothing is loaded.
        """
        _assign_by_place(
            self,
            read_arrays(filename),
            os.fspath(filename),
            ctx=ctx,
            allow_missing=allow_missing,
            ignore_extra=ignore_extra,
            cast_dtype=cast_dtype,
            dtype_source=dtype_source,
        )

    def load_dict(
        self,
        param_dict: Mapping[str, nd.NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """As `load_parameters`, from arrays by name. The names may be the parameters' own too."""
        options: dict[str, Any] = {
            "ctx": ctx,
            "allow_missing": allow_missing,
            "ignore_extra": ignore_extra,
            "cast_dtype": cast_dtype,
            "dtype_source": dtype_source,
        }
        arrays = {untagged(name): array for name, array in param_dict.items()}
        by_name = self.collect_params()
        if arrays.keys() & (by_name.keys() - self._collect_params_with_prefix().keys()):
            by_name.load_dict(arrays, **options)
        else:
            _assign_by_place(self, arrays, "the dict", **options)

    def save_params(self, filename: FileName) -> None:
        """Saves the parameters by name, less the block's prefix. Prefer `save_parameters`."""
        warnings.warn("save_params is deprecated; use save_parameters", stacklevel=2)
        self.collect_params().save(filename, strip_prefix=self.prefix)

    def load_params(
        self,
        filename: FileName,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> None:
        """The old name of `load_parameters`."""
        warnings.warn("load_params is deprecated; use load_parameters", stacklevel=2)
        self.load_parameters(filename, ctx, allow_missing, ignore_extra)

    def save(self, prefix: FileName) -> None:
        """Writes `prefix-model.params`, and the blocks' names and graphs to `prefix-model.json`."""
        _block_files.save(self, os.fspath(prefix))

    def load(self, prefix: FileName) -> None:
        """Reads the files of `save` into a network that was built as the saved one was.

        Its blocks and parameters take their saved names, and those blocks that were hybridized run
        their saved graphs. If anything does not fit, nothing is loaded.
        """
        _block_files.load(self, os.fspath(prefix))

    def _running_trace(self) -> Trace | None:
        """The graph that calls of this block run, if there is one yet."""
        return None

    def _restore(self, name: str, trace: Trace | None) -> None:
        """Takes a saved name and graph, once the parameters have their saved names."""
        if self._prefix.startswith(self._name):
            prefix = name + self._prefix.removeprefix(self._name)
            if self._params.prefix == self._prefix:
                self._params._prefix = prefix
            self._prefix = self._scope.prefix = prefix
        self._name = name
        self._params._params = {param.name: param for param in self._params.values()}

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Calls ``hook(block, inputs)`` before each call, until the handle is detached."""
        handle = HookHandle()
        handle.attach(self._forward_pre_hooks, hook)
        return handle

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Calls ``hook(block, inputs, output)`` after each call, until the handle is detached."""
        handle = HookHandle()
        handle.attach(self._forward_hooks, hook)
        return handle

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        """Calls ``callback(name, operator, array)`` for each output inside a hybridized block.

        With `monitor_all`, it is called for the operators' inputs too.
        """
        for child in self._called_blocks():
            child.register_op_hook(callback, monitor_all)

    def apply(self, fn: Callable[[Block], Any]) -> Self:
        """Calls `fn` on every descendant, children before their parent, and then on this block."""
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Hybridizes the descendants that are `HybridBlock`s."""
        for child in self._called_blocks():
            child.hybridize(active, **kwargs)

    def cast(self, dtype: Any) -> None:
        """Converts the parameters of the block and its descendants to `dtype`."""
        for child in self._called_blocks():
            child.cast(dtype)
        for param in self._params.values():
            param.cast(dtype)

    def freeze_batch_norm(self, frozen: bool = True) -> None:
        """Makes every BatchNorm in the block use its running statistics in training, and keep them.

        That is, it sets their `use_global_stats` to `frozen`, in graphs that were traced or
        imported too. Gamma and beta still learn, unless their `grad_req` is 'null'.
        """
        for child in self._children.values():
            child.freeze_batch_norm(frozen)

    def recompute(self, active: bool = True) -> None:
        """Saves memory in training by running the block again during the backward pass.

        Until then only its inputs are kept. The gradients and the random numbers stay the same,
        and running statistics move once. With `active=False`, no block in this one is recomputed.
        """
        if active:
            _recomputation.mark(self)
        else:
            _recomputation.unmark(self)

    def recompute_automatically(self) -> None:
        """Recomputes this network in parts: for n layers, about the root of n of them at a time."""
        _recomputation.mark_parts(self)

    def summary(self, *inputs: Any) -> None:
        """Runs the block, which must not be hybridized, and prints a table of its layers."""
        print(summarize(self, inputs))

    def __call__(self, *args: Any) -> Any:
        """Runs `forward` between the hooks."""
        if is_converted():
            return call_back(Block.__call__, self, *args)
        # The hooks are copied because one may detach itself.
        if self._forward_pre_hooks:
            for hook in list(self._forward_pre_hooks.values()):
                hook(self, args)
        output = call_wrapped(self, args) if self._forward_wrappers else self.forward(*args)
        if self._forward_hooks:
            for hook in list(self._forward_hooks.values()):
                hook(self, args, output)
        return output

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Computes the block's output from arrays."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")


def _assign_by_place(
    block: Block, arrays: Mapping[str, nd.NDArray], source: str, **options: Any
) -> None:
    by_path = block._collect_params_with_prefix()
    if any("." in name for name in arrays) or arrays.keys() <= by_path.keys():
        assign(by_path, arrays, source, **options)
    else:
        by_name = block.collect_params()
        by_name.load_dict(arrays, restore_prefix=block.prefix, filename=source, **options)


def _blocks_in(value: object) -> Iterator[Block]:
    if isinstance(value, Block):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _blocks_in(item)
