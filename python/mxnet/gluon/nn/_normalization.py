"""Layers that bring values to mean 0 and variance 1, then scale by `gamma` and shift by `beta`.

In each, `scale` and `center` say whether those two are learned, and `epsilon` is added to the
variance. An `in_channels` of 0 leaves their size to the first input.
"""

from __future__ import annotations

from typing import Any

from ...ndarray._dtypes import is_half
from .. import _frozen_statistics
from ..block import HybridBlock
from ..parameter import Parameter, ParameterDict


class _Normalization(HybridBlock):
    _kwargs: dict[str, Any]
    gamma: Parameter

    def _vector(self, name: str, size: int, init: Any, learned: bool, **kwargs: Any) -> Parameter:
        return self.params.get(
            name,
            grad_req="write" if learned else "null",
            shape=(size,),
            init=init,
            allow_deferred_init=True,
            **kwargs,
        )

    def _describe(self, **extra: Any) -> str:
        settings = ", ".join(f"{key}={value!r}" for key, value in (self._kwargs | extra).items())
        return f"{type(self).__name__}({settings})"

    def _size(self) -> int:
        return (self.gamma.shape or (0,))[0]

    def __repr__(self) -> str:
        return self._describe(in_channels=self._size())


class _BatchNorm(_Normalization):
    fuse_relu = False

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {
            "axis": axis,
            "eps": epsilon,
            "momentum": momentum,
            "fix_gamma": not scale,
            "use_global_stats": use_global_stats,
        }
        if in_channels:
            self.in_channels = in_channels

        def vector(name: str, init: Any, learned: bool) -> Parameter:
            return self._vector(name, in_channels, init, learned, differentiable=learned)

        self.gamma = vector("gamma", gamma_initializer, scale)
        self.beta = vector("beta", beta_initializer, center)
        self.running_mean = vector("running_mean", running_mean_initializer, False)
        self.running_var = vector("running_var", running_variance_initializer, False)

    def freeze_batch_norm(self, frozen: bool = True) -> None:
        """Sets `use_global_stats`, here and in the graphs that hold this layer."""
        self._kwargs["use_global_stats"] = bool(frozen)
        _frozen_statistics.choose([self.running_mean], bool(frozen))

    def cast(self, dtype: Any) -> None:
        """Converts the parameters to `dtype`; for 16-bit data they stay float32."""
        super().cast("float32" if is_half(dtype) else dtype)

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        normalize = F.contrib.BatchNormWithReLU if self.fuse_relu else F.BatchNorm
        return normalize(x, gamma, beta, running_mean, running_var, name="fwd", **self._kwargs)

    def __repr__(self) -> str:
        return self._describe(in_channels=self._size() or None)


class BatchNorm(_BatchNorm):
    """Normalizes each channel along `axis` over the batch (Ioffe and Szegedy, 2015).

    Training uses the batch's statistics and moves the running ones towards them, keeping the share
    `momentum` of the old value. Inference uses the running ones, as does `use_global_stats`.
    """


class BatchNormReLU(_BatchNorm):
    """A `BatchNorm` followed by ReLU, as one operator."""

    fuse_relu = True


class InstanceNorm(_Normalization):
    """Normalizes each channel along `axis` of each sample (Ulyanov et al., 2016)."""

    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}
        self._axis = axis
        self._epsilon = epsilon
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        def swap_channels(data: Any) -> Any:
            return data if self._axis == 1 else F.swapaxes(data, dim1=1, dim2=self._axis)

        normalized = F.InstanceNorm(swap_channels(x), gamma, beta, eps=self._epsilon, name="fwd")
        return swap_channels(normalized)


class LayerNorm(_Normalization):
    """Normalizes each vector along `axis` (Ba et al., 2016)."""

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}
        self._axis = axis
        self._epsilon = epsilon
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)

    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return F.LayerNorm(data, gamma, beta, axis=self._axis, eps=self._epsilon)


class GroupNorm(_Normalization):
    """Normalizes each group of channels of each sample (Wu and He, 2018).

    `gamma` and `beta` have one value for each group, not for each channel.
    """

    def __init__(
        self,
        num_groups: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._kwargs = {"eps": epsilon, "num_groups": num_groups, "center": center, "scale": scale}
        self._num_groups = num_groups
        self._epsilon = epsilon
        self.gamma = self._vector("gamma", num_groups, gamma_initializer, scale)
        self.beta = self._vector("beta", num_groups, beta_initializer, center)

    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return F.GroupNorm(data, gamma, beta, num_groups=self._num_groups, eps=self._epsilon)

    def __repr__(self) -> str:
        return self._describe()
