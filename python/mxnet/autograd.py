"""Automatic differentiation: record operators as they run, then go back through them."""

from collections.abc import Sequence
from typing import Any

from . import _core
from ._kinds import as_numpy, holds_numpy, is_numpy
from .ndarray import NDArray
from .ndarray._arguments import listed, widened
from .symbol import Symbol

Arrays = NDArray | Sequence[NDArray]
OptionalArrays = NDArray | Sequence[NDArray | None] | None


def is_recording() -> bool:
    """Whether this thread's operators are being recorded."""
    return _core.is_recording()


def is_training() -> bool:
    """Whether Dropout, BatchNorm and the like act as in training in this thread."""
    return _core.is_training()


def set_recording(is_recording: bool) -> bool:
    """Turns this thread's recording on or off, and returns how it was."""
    return _core.set_recording(bool(is_recording))


def set_training(train_mode: bool) -> bool:
    """Chooses how Dropout, BatchNorm and the like act in this thread, and returns how it was."""
    return _core.set_training(bool(train_mode))


def record(train_mode: bool = True) -> _core.ModeScope:
    """A scope whose operators are recorded, so that their results can be differentiated."""
    return _core.ModeScope(True, train_mode)


def pause(train_mode: bool = False) -> _core.ModeScope:
    """A scope whose operators are not recorded."""
    return _core.ModeScope(False, train_mode)


def train_mode() -> _core.ModeScope:
    """A scope whose operators act as in training. Whether they are recorded does not change."""
    return _core.ModeScope(None, True)


def predict_mode() -> _core.ModeScope:
    """A scope whose operators act as in inference. Whether they are recorded does not change."""
    return _core.ModeScope(None, False)


def mark_variables(
    variables: Arrays, gradients: Arrays, grad_reqs: str | Sequence[str] = "write"
) -> None:
    """Has `backward` put each variable's gradient in its buffer: 'write', 'add' or 'null'."""
    variables, gradients = listed(variables), listed(gradients)
    reqs = [grad_reqs] * len(variables) if isinstance(grad_reqs, str) else grad_reqs
    if not len(variables) == len(gradients) == len(reqs):
        raise ValueError(
            f"got {len(variables)} variables, {len(gradients)} gradients and {len(reqs)} grad_reqs"
        )
    for variable, gradient, req in zip(variables, gradients, reqs, strict=True):
        _core.mark_variable(variable, gradient, req)


def backward(
    heads: Arrays,
    head_grads: OptionalArrays = None,
    retain_graph: bool = False,
    train_mode: bool = True,
) -> None:
    """Fills the gradient buffers of the variables that `heads` depend on.

    A missing head gradient counts as ones. The tape is freed, unless `retain_graph`.
    """
    _core.backward(listed(heads), listed(head_grads), bool(retain_graph), bool(train_mode))


def grad(
    heads: Arrays,
    variables: Arrays,
    head_grads: OptionalArrays = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[NDArray]:
    """Returns the gradients of `heads` with respect to `variables`, and leaves the buffers alone.

    With `create_graph` the gradients are recorded, and so can be differentiated in turn. The tape
    is then kept whatever `retain_graph` says, because theirs builds on it.
    """
    gradients = _core.gradients(
        listed(heads),
        listed(head_grads),
        listed(variables),
        bool(retain_graph),
        bool(create_graph),
        bool(train_mode),
    )
    pairs = zip(gradients, listed(variables), strict=True)
    return [as_numpy(one) if is_numpy(variable) else one for one, variable in pairs]


def get_symbol(x: NDArray) -> Symbol:
    """The recorded operators that led to `x`, as a symbol with a variable for each input."""
    return Symbol(_core.graph_of_tape(x))


class Function:
    """A computation with a gradient of your own. Subclass it, and use each instance once."""

    saved_tensors: tuple[Any, ...] = ()
    _was_called = False

    def save_for_backward(self, *args: Any) -> None:
        """Keeps the arguments as `saved_tensors`, for `backward` to use."""
        self.saved_tensors = args

    def forward(self, *inputs: NDArray) -> Any:
        """Returns an array or several. What it does is not recorded."""
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def backward(self, *output_grads: NDArray) -> Any:
        """Returns a gradient for each input of `forward`."""
        raise NotImplementedError(f"{type(self).__name__} does not define backward")

    def __call__(self, *inputs: NDArray) -> Any:
        if not _core.amp.current():
            return self._call(inputs)
        # Mixed precision cannot keep two halves that it does not know in step, so both get float32.
        outer = _core.amp.exchange(_core.amp.Casts())
        try:
            return self._call(tuple(map(widened, inputs)))
        finally:
            _core.amp.exchange(outer)

    def _call(self, inputs: tuple[NDArray, ...]) -> Any:
        if self._was_called:
            raise AssertionError("a Function holds the state of one call; make a new instance")
        self._was_called = True
        with _core.ModeScope(False, None):
            outputs = self.forward(*inputs)
        if not is_recording():
            return outputs
        results = listed(outputs)
        convert = as_numpy if holds_numpy(results) else list
        recorded = convert(
            _core.record_function(
                lambda grads: listed(self.backward(*convert(grads))), inputs, results
            )
        )
        if isinstance(outputs, NDArray):
            return recorded[0]
        return tuple(recorded) if isinstance(outputs, tuple) else recorded
