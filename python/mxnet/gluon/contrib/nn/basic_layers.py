"""Parallel branches, a row_sparse embedding, sub-pixel upsampling, and BatchNorm across devices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .... import ndarray as nd
from ...._kinds import either_kind
from ...block import HybridBlock
from ...nn import BatchNorm, HybridSequential, Sequential
from ...nn._lookup import Lookup
from ...nn._window import per_axis
from ...parameter import ParameterDict

__all__ = [
    "Concurrent",
    "HybridConcurrent",
    "Identity",
    "PixelShuffle1D",
    "PixelShuffle2D",
    "PixelShuffle3D",
    "SparseEmbedding",
    "SyncBatchNorm",
]


class Concurrent(Sequential):
    """Gives every child the same input, and joins their outputs along `axis`."""

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def _empty_like(self) -> Concurrent:
        return type(self)(axis=self.axis, prefix=self._prefix)

    @either_kind
    def forward(self, x: Any) -> Any:
        """Runs the branches and joins their outputs."""
        return nd.concat(*(branch(x) for branch in self), dim=self.axis)


class HybridConcurrent(HybridSequential):
    """A `Concurrent` of hybrid blocks, which can run as one graph."""

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def _empty_like(self) -> HybridConcurrent:
        return type(self)(axis=self.axis, prefix=self._prefix)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """Runs the branches and joins their outputs."""
        return F.concat(*(branch(x) for branch in self), dim=self.axis)


class SparseEmbedding(Lookup):
    """An `nn.Embedding` whose weight and gradient are both row_sparse.

    A call fetches only the rows that it looks up, so no context holds a copy of the table. The
    weight needs its `Trainer` before the first call.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._add_table(
            input_dim, output_dim, dtype, True, init=weight_initializer, stype="row_sparse"
        )

    @either_kind
    def forward(self, x: Any) -> Any:
        """Looks up the rows that `x` names."""
        return self._look_up(nd, x, self.weight.row_sparse_data(x))


class Identity(HybridBlock):
    """Returns its input: the branch of a `Concurrent` that skips the others."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """Returns `x`."""
        return x


class SyncBatchNorm(BatchNorm):
    """A `BatchNorm` on axis 1 whose batch, in training, is that of all the job's ranks joined.

    Each rank has one context, and all must make the same training passes. `num_devices` may be
    left out, 1 or the number of ranks, to the same effect. Inference needs no other rank.
    """

    def __init__(
        self,
        in_channels: int = 0,
        num_devices: int | None = None,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            1,
            momentum,
            epsilon,
            center,
            scale,
            use_global_stats,
            beta_initializer,
            gamma_initializer,
            running_mean_initializer,
            running_variance_initializer,
            in_channels,
            **kwargs,
        )
        del self._kwargs["axis"]
        self._kwargs |= {"ndev": 1 if num_devices is None else num_devices, "key": self.prefix}

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        """Returns the normalized `x`."""
        inputs = (x, gamma, beta, running_mean, running_var)
        return F.contrib.SyncBatchNorm(*inputs, name="fwd", **self._kwargs)


class _PixelShuffle(HybridBlock):
    def __init__(self, factor: int | Sequence[int], rank: int) -> None:
        super().__init__()
        self._factors = tuple(map(int, per_axis("factor", factor, rank)))
        if min(self._factors) < 1:
            raise ValueError(f"factor must be at least 1, got {factor!r}")

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """Returns `x` with fewer channels and larger spatial axes."""
        # A graph does not know the sizes, so reshape's codes stand for them: 0 keeps an axis,
        # -2 keeps all the rest, -3 merges two, and -4 splits one into the two sizes that follow.
        rank = len(self._factors)
        x = F.reshape(x, shape=(0, -4, -1, math.prod(self._factors), -2))
        for done, factor in enumerate(self._factors[:-1]):
            x = F.reshape(x, shape=(*[0] * (2 + done), -4, factor, -1, -2))
        # From (N, C, *factors, *sizes), each factor goes after its size.
        pairs = (axis for i in range(2, 2 + rank) for axis in (i + rank, i))
        return F.reshape(F.transpose(x, axes=(0, 1, *pairs)), shape=(0, 0, *[-3] * rank))

    def __repr__(self) -> str:
        factors = self._factors
        return f"{type(self).__name__}({factors if len(factors) > 1 else factors[0]})"


class PixelShuffle1D(_PixelShuffle):
    """Upsamples (N, C * f, W) to (N, C, W * f), where f is `factor` (Shi et al., 2016)."""

    def __init__(self, factor: int) -> None:
        super().__init__(factor, 1)


class PixelShuffle2D(_PixelShuffle):
    """Upsamples (N, C * f * g, H, W) to (N, C, H * f, W * g). `factor` is (f, g), or f = g."""

    def __init__(self, factor: int | Sequence[int]) -> None:
        super().__init__(factor, 2)


class PixelShuffle3D(_PixelShuffle):
    """A `PixelShuffle2D` for volumes, with one `factor` or three."""

    def __init__(self, factor: int | Sequence[int]) -> None:
        super().__init__(factor, 3)
