"""Loss scaling for a Trainer: the factor on its gradients, and the steps that it skips."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from ... import _core, autograd, distributed
from ...kvstore._updating import is_asynchronous
from .loss_scaler import all_finite, gradients_of

if TYPE_CHECKING:
    from ...gluon import Parameter


class Scaling:
    """What a trainer holds beside its `_amp_loss_scaler`, which programs may replace."""

    def __init__(self) -> None:
        self._factor = 1.0  # Of the gradients as they are now.
        self._unscalable_calls = _core.amp.unscalable_calls()
        self._is_suspended = False

    def _set_factor(self, trainer: Any, factor: float) -> None:
        self._factor = factor
        trainer._scale = trainer._amp_original_scale / factor

    def scale(self, trainer: Any) -> float:
        """Returns the factor for a loss, and has the next step divide by it."""
        if _core.amp.unscalable_calls() > self._unscalable_calls:
            self._is_suspended = True
            warnings.warn(
                "the loss is not scaled, because the network has an operator that makes or applies "
                "gradients by itself; amp.list_loss_output_functions names them",
                stacklevel=4,
            )
        self._set_factor(trainer, 1 if self._is_suspended else trainer._amp_loss_scaler.loss_scale)
        return self._factor

    def unscale(self, trainer: Any) -> None:
        """Divides the gradients by their factor."""
        if self._factor != 1:
            with autograd.pause():
                for grad in gradients_of(trainer._params):
                    grad /= self._factor
        self._set_factor(trainer, 1)

    def skips_step(self, trainer: Any, params: Collection[Parameter]) -> bool:
        """Called just before an update, so after the gradients' sum unless a store makes both."""
        copies = [
            pair
            for param in params
            for pair in zip(param._copies(), param.list_grad(), strict=True)
        ]
        # A stale gradient may still hold the overflow of an earlier step.
        is_finite = all_finite(grad for weight, grad in copies if weight._fresh_grad)
        if trainer._replicas is not None and not is_asynchronous(trainer._kvstore):
            distributed.all_reduce(is_finite, "min", names=["whether the gradients are finite"])
        overflow = not is_finite.asscalar()
        if trainer._update_on_kvstore and not overflow:
            # The store may apply them elsewhere, with an optimizer that knows of no scale.
            trainer.optimizer.rescale_grad *= self._factor
            self.unscale(trainer)
        if overflow:
            for weight, _ in copies:
                weight._fresh_grad = False
        was_suspended, self._is_suspended = self._is_suspended, False
        self._unscalable_calls = _core.amp.unscalable_calls()
        self._set_factor(trainer, 1)
        if not was_suspended:
            trainer._amp_loss_scaler.update(overflow)
        return overflow
