"""Blocks that keep only their inputs, and run again in the backward pass.

The tape forgets what the first run saved, and takes it from the second. This file makes the second
run meet what the first one met, and leave no trace.
"""

from __future__ import annotations

import math
import pickle
import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core, autograd
from ..context import Context, current_context
from ..ndarray import NDArray
from ._nesting import map_arrays
from ._wrappers import Wrapper, divide, set_wrappers, walk

if TYPE_CHECKING:
    from ._block import Block

# What a block's first call adds to it, and the second run should not make again.
_CACHES = (
    "_trace",
    "_compiled",
    "_known_choice",
    "_known_wrappers",
    "_inner_wrappers",
    "_may_divide",
)


class _ThreadState(threading.local):
    is_inside = False


_thread = _ThreadState()


@contextmanager
def _inside() -> Iterator[None]:
    was_inside, _thread.is_inside = _thread.is_inside, True
    try:
        yield
    finally:
        _thread.is_inside = was_inside


class Recomputed(Wrapper):
    """Marks a block. Inside another that is marked, it has nothing left to do."""

    def is_due(self) -> bool:
        return autograd.is_recording() and not _thread.is_inside

    def __call__(self, block: Block, forward: Callable[..., Any], *args: Any) -> Any:
        call, outputs = _Call(block, forward, args), []

        def first() -> bool:
            with _inside():
                outputs.append(forward(*args))
            return call.end_first_run()

        _core.regions.record_to_recompute(block.name or "a run of layers", first, call.run_again)
        return outputs.pop()


def _host_generators() -> tuple[Any, bytes]:
    return random.getstate(), pickle.dumps(np.random.get_state())


def _set_host_generators(states: tuple[Any, bytes]) -> None:
    random.setstate(states[0])
    np.random.set_state(pickle.loads(states[1]))


def _stand_in(array: NDArray) -> NDArray:
    """The same values without their history, which may be gone by the time of the second run."""
    alias = array.detach()
    if _core.regions.is_tracked(array):
        autograd.mark_variables(alias, alias, "null")
    return alias


class _Call:
    """The circumstances of a call, as they were before it."""

    def __init__(self, block: Block, forward: Callable[..., Any], args: tuple[Any, ...]) -> None:
        from ..contrib.amp import current_autocast  # That package imports this one.

        self._forward = forward
        self._args = map_arrays(_stand_in, args)
        self._context = current_context()
        self._is_training = autograd.is_training()
        self._autocast = current_autocast()
        self._generators: tuple[Any, bytes] | None = _host_generators()
        self._attributes = {part: dict(vars(part)) for part in walk(block)}
        self._params = {param for part in self._attributes for param in part._params.values()}
        self._was_initialized = all(param._data is not None for param in self._params)
        with autograd.pause():
            self._statistics = [(array, array.copy()) for array in self._statistic_arrays()]

    def _statistic_arrays(self) -> list[NDArray]:
        statistics = (param for param in self._params if param._may_be_statistic())
        return [array for param in statistics if not param._is_split for array in param._copies()]

    def end_first_run(self) -> bool:
        """Returns whether the run can be repeated."""
        for part, attributes in self._attributes.items():
            attributes |= {name: vars(part)[name] for name in _CACHES if name in vars(part)}
        if self._generators == _host_generators():
            self._generators = None  # Other threads may be drawing from them.
        # An initializer's draws from NumPy could not be told from the block's own.
        return self._was_initialized or self._generators is None

    def run_again(self, grads: Sequence[NDArray | None]) -> None:
        inputs: list[NDArray] = []
        map_arrays(inputs.append, self._args)
        # The engine would otherwise recompute every block at once.
        _core.regions.hold_back(inputs, grads)
        with (
            self._as_before(),
            _inside(),
            Context(self._context),
            self._autocast,
            autograd.record(self._is_training),
        ):
            self._forward(*map_arrays(lambda array: array, self._args))

    @contextmanager
    def _as_before(self) -> Iterator[None]:
        with autograd.pause(), ExitStack() as undo:
            for array in self._statistic_arrays():
                undo.callback(array.copy().copyto, array)
            for array, earlier in self._statistics:
                earlier.copyto(array)
            for part, attributes in self._attributes.items():
                undo.callback(object.__setattr__, part, "__dict__", vars(part))
                object.__setattr__(part, "__dict__", dict(attributes))
            if self._generators is not None:
                undo.callback(_set_host_generators, _host_generators())
                _set_host_generators(self._generators)
            yield


_RECOMPUTED = Recomputed()


def _other_wrappers(block: Block) -> list[Wrapper]:
    return [wrapper for wrapper in block._forward_wrappers if not isinstance(wrapper, Recomputed)]


def mark(block: Block) -> None:
    set_wrappers(block, _RECOMPUTED, *_other_wrappers(block))


def unmark(block: Block) -> None:
    for part in walk(block):
        set_wrappers(part, *_other_wrappers(part))


def _count_layers(block: Block) -> int:
    return sum(not part._children for part in walk(block))


def mark_parts(network: Block) -> None:
    # With parts of k layers in n, memory holds n / k inputs and one part's k activations.
    limit = max(2, round(1.5 * math.sqrt(_count_layers(network))))
    for part in divide(network, _count_layers, limit):
        # All the way down, since a parent may call its grandchildren itself.
        for block in walk(part):
            is_one_operator = not block._children and type(block).__module__.startswith("mxnet.")
            if block is not network and not is_one_operator:
                mark(block)
