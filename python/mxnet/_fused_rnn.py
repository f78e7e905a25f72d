"""The layout of the `RNN` operator's parameter vector, under the names that `mx.rnn` gives it.

Pickles of `init.FusedRNN` name this module, so the class stays here.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

from ._recurrent import GATE_NAMES
from .ndarray import NDArray


class FusedLayout(NamedTuple):
    mode: str
    num_hidden: int
    num_layers: int
    bidirectional: bool
    prefix: str = ""

    def shapes(self, num_input: int) -> dict[str, tuple[int, ...]]:
        """Returns the shape of each gate's matrices and biases, in the order of the vector."""
        sides = "lr" if self.bidirectional else "l"
        shapes: dict[str, tuple[int, ...]] = {}
        for kind, layer, side, source, gate in itertools.product(
            ("weight", "bias"), range(self.num_layers), sides, ("i2h", "h2h"), GATE_NAMES[self.mode]
        ):
            from_below = len(sides) * self.num_hidden if layer else num_input
            columns = from_below if source == "i2h" else self.num_hidden
            name = f"{self.prefix}{side}{layer}_{source}{gate}_{kind}"
            shapes[name] = (self.num_hidden, columns) if kind == "weight" else (self.num_hidden,)
        return shapes

    def _size(self, num_input: int) -> int:
        return sum(map(math.prod, self.shapes(num_input).values()))

    def views(self, vector: NDArray) -> dict[str, NDArray]:
        """Returns the parts of a vector, which share its memory."""
        fixed = self._size(0)
        each = self._size(1) - fixed
        num_input, rest = divmod(vector.size - fixed, each)
        if vector.ndim != 1 or num_input < 1 or rest:
            raise AssertionError(
                f"{self.prefix}parameters has shape {vector.shape}; expected a vector of {fixed} "
                f"values plus {each} for each feature of the input"
            )
        views, start = {}, 0
        for name, shape in self.shapes(num_input).items():
            views[name] = vector[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)
        return views
