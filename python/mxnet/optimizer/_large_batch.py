"""Variants of gradient descent for very large batches."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from ..ndarray._creation import beside
from ._base import Index, Optimizer, register, zeros_like
from ._fused import Job, call_fused, split_by_storage
from ._sgd import MomentumOptimizer


@register
class LARS(MomentumOptimizer):
    """`SGD` with a rate for each layer (You et al., 2017).

    A weight's rate is multiplied by ``eta * |weight| / (|g| + wd * |weight| + eps)``, where `g` is
    the rescaled gradient, unless a norm is zero or its name in `param_idx2name` ends with `gamma`,
    `beta` or `bias`. Of those names, only the ones that end with `_weight` decay by default.

    With `momentum_correction`, a change of the rate scales the momentum too. As in MXNet, that
    reaches only the first `aggregate_num` weights that are updated after the change.
    """

    def __init__(
        self,
        momentum: float = 0.0,
        lazy_update: bool = True,
        eta: float = 0.001,
        eps: float = 0,
        momentum_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum
        self.momentum_correction = momentum_correction
        self.lazy_update = lazy_update
        self.aggregate_num = 4
        self.eta = eta
        self.eps = eps
        self.skip = 0  # Unused here, but part of the file format.
        self.last_lr: float | None = None
        self.cur_lr: float | None = None

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        super().set_wd_mult(args_wd_mult)
        for name in self.idx2name.values():
            if name.endswith("_gamma"):
                self.wd_mult.setdefault(name, 0.0)

    def _get_lrs(self, indices: Iterable[Index]) -> list[float]:
        rate = self.learning_rate
        self.last_lr, self.cur_lr = rate if self.cur_lr is None else self.cur_lr, rate
        return super()._get_lrs(indices)

    def _step(self, jobs: list[Job], multi_precision: bool) -> None:
        indices = [job[0] for job in jobs]
        self._update_count(indices)
        rates = dict(zip(indices, self._get_lrs(indices), strict=True))
        momentum = self.momentum
        if self.momentum_correction and self.last_lr and self.cur_lr is not None:
            momentum *= self.cur_lr / self.last_lr

        for operator, group in self._by_operator(jobs, multi_precision).items():
            options = self._options_of(operator, momentum)
            dense, sparse = split_by_storage(group)
            for job in sparse:
                rate, decay = (x.asscalar() for x in self._rates_and_decays([job], rates))
                call_fused(
                    operator, [job], lr=rate, wd=decay, lazy_update=self.lazy_update, **options
                )
            if dense:
                arrays = self._rates_and_decays(dense, rates)
                options["num_weights"] = len(dense)
                call_fused(f"preloaded_multi_{operator}", dense, *arrays, **options)

    def _rates_and_decays(
        self, jobs: list[Job], rates: Mapping[Index, float]
    ) -> tuple[NDArray, NDArray]:
        """Computes them as arrays, so that a step need not wait for the norms."""
        indices, weights, grads, _ = zip(*jobs, strict=True)
        names = (self.idx2name.get(index, str(index)) for index in indices)
        is_scaled = [not name.endswith(("gamma", "beta", "bias")) for name in names]
        rows = [[rates[index] for index in indices], self._get_wds(indices), is_scaled]
        plain_rates, decays, mask = nd.array(rows, weights[0].context)
        scaled_rates = nd.multi_lars(
            plain_rates,
            self._sums_of_squares(indices, weights) * mask,  # A norm of zero leaves a rate alone.
            self._sums_of_squares(indices, grads),
            decays,
            eta=self.eta,
            eps=self.eps,
            rescale_grad=self.rescale_grad,
        )
        return scaled_rates, decays


# How much of the way from 1 to `batch_scale` the rate's factor has come, by the warm-up's progress.
_WARMUP_POWERS = {"linear": 1, "power2": 2, "sqrt": 0.5}


@register
class LBSGD(Optimizer):
    """`SGD` on the mean of every `batch_scale` gradients, with a rate that grows to match.

    Over `warmup_epochs` of `updates_per_epoch` gradients each, the rate climbs to `batch_scale`
    times itself along the curve `warmup_strategy`: 'linear', 'power2' or 'sqrt'. With 'lars' it is
    instead multiplied by the ratio of the weight's norm to the gradient's, within 0.01 and 100.
    A resumed run gives its `begin_epoch`. `num_epochs` is only recorded.
    """

    def __init__(
        self,
        momentum: float = 0.0,
        multi_precision: bool = False,
        warmup_strategy: str = "linear",
        warmup_epochs: int = 5,
        batch_scale: int = 1,
        updates_per_epoch: int = 32,
        begin_epoch: int = 0,
        num_epochs: int = 60,
        **kwargs: Any,
    ) -> None:
        super().__init__(multi_precision=multi_precision, **kwargs)
        if warmup_strategy not in (*_WARMUP_POWERS, "lars"):
            raise ValueError(
                f"warmup_strategy must be one of {', '.join(_WARMUP_POWERS)}, lars; got "
                f"{warmup_strategy!r}"
            )
        self.momentum = momentum
        self.warmup_strategy = warmup_strategy
        self.warmup_epochs = warmup_epochs
        self.batch_scale = batch_scale
        self.updates_per_epoch = updates_per_epoch
        self.init_updates = begin_epoch * updates_per_epoch
        self.num_epochs = num_epochs
        # For each weight, the sum of its gradients since its last step, and the count of all.
        self.cumgrads: dict[Index, dict[str, Any]] = {}

    def create_state(self, index: Index, weight: NDArray) -> NDArray | None:
        return zeros_like(weight, same_storage=True) if self.momentum else None

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        # As in MXNet, the schedule is read before this gradient is counted.
        rate, decay = self._get_lr(index), self._get_wd(index)
        self._update_count(index)
        tally = self.cumgrads.setdefault(index, {"cum_grad": 0, "num_cums": self.init_updates})
        earlier = tally["cum_grad"]
        # Adding a number, even 0, would make a sparse gradient dense.
        is_first = not isinstance(earlier, NDArray)
        tally["cum_grad"] = grad.copy() if is_first else grad + beside(earlier, grad)
        tally["num_cums"] += 1
        if tally["num_cums"] % self.batch_scale:
            return
        mean, tally["cum_grad"] = tally["cum_grad"] / self.batch_scale, 0

        if self.warmup_strategy == "lars":
            rate *= _norm_ratio(self._sums_of_squares([index, index], [weight, mean]), decay)
        else:
            rate *= self._warmup_factor(tally["num_cums"])
        options = self._gradient_options() | {"lr": rate, "wd": decay, "out": weight}
        if state is None:
            nd.sgd_update(weight, mean, **options)
        else:
            nd.sgd_mom_update(weight, mean, state, momentum=self.momentum, **options)

    def _warmup_factor(self, count: int) -> float:
        length = self.warmup_epochs * self.updates_per_epoch
        if count >= length:
            return self.batch_scale
        return 1 + (self.batch_scale - 1) * (count / length) ** _WARMUP_POWERS[self.warmup_strategy]


def _norm_ratio(squares: NDArray, decay: float) -> float:
    weight_square, grad_square = squares.asnumpy().tolist()
    ratio = math.sqrt(weight_square / (grad_square + decay * weight_square + 1e-18))
    return min(max(ratio, 0.01), 100)
