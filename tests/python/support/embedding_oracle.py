"""Table-batched embeddings and quantized rows, as docs/embeddings.md defines them, in NumPy."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Tables:
    """Takes the block's options, and works in float64, one row at a time."""

    weights: list
    optimizer: str = "exact_sgd"
    learning_rate: float = 0.01
    feature_table_map: tuple | None = None
    pooling_mode: str = "sum"
    eps: float = 1e-8
    weight_decay: float = 0
    weight_decay_mode: str = "none"
    max_norm: float = 0
    gradient_clipping: bool = False
    max_gradient: float = 1

    def __post_init__(self):
        self.weights = [np.array(table, np.float64) for table in self.weights]
        self.sums = [np.zeros(len(table)) for table in self.weights]
        self.features = self.feature_table_map or range(len(self.weights))

    def _uses(self, indices, offsets):
        """Yields each index's position, table, row, place in the output, and pooling factor."""
        samples = (len(offsets) - 1) // len(self.features)
        column = 0
        for feature, table in enumerate(self.features):
            columns = slice(column, column := column + self.weights[table].shape[1])
            for sample in range(samples):
                start, end = (int(x) for x in offsets[feature * samples + sample :][:2])
                for i in range(start, end):
                    place = i if self.pooling_mode == "none" else (sample, columns)
                    factor = 1 / (end - start) if self.pooling_mode == "mean" else 1
                    if indices[i] != -1:
                        yield i, table, int(indices[i]), place, factor

    def lookup(self, indices, offsets, sample_weights=None):
        dims = [self.weights[table].shape[1] for table in self.features]
        pooled = ((len(offsets) - 1) // len(dims), sum(dims))
        output = np.zeros((len(indices), dims[0]) if self.pooling_mode == "none" else pooled)
        for i, table, row, place, factor in self._uses(indices, offsets):
            weight = 1 if sample_weights is None else sample_weights[i]
            output[place] += factor * weight * self.weights[table][row]
        return output

    def _clipped(self, grad):
        limit = self.max_gradient if self.gradient_clipping else np.inf
        return np.clip(np.asarray(grad, np.float64), -limit, limit)

    def weight_gradient(self, grad, indices, offsets):
        grad, result = self._clipped(grad), np.zeros(len(indices))
        for i, table, row, place, factor in self._uses(indices, offsets):
            result[i] = factor * grad[place] @ self.weights[table][row]
        return result

    def update(self, grad, indices, offsets, sample_weights=None):
        grad, totals = self._clipped(grad), {}
        for i, table, row, place, factor in self._uses(indices, offsets):
            weight = 1 if sample_weights is None else sample_weights[i]
            totals[table, row] = totals.get((table, row), 0) + factor * weight * grad[place]
        for (table, row), total in totals.items():
            self._update_row(table, row, total)

    def _update_row(self, table, row, g):
        w, rate, decay = self.weights[table][row], self.learning_rate, self.weight_decay
        if self.optimizer != "exact_sgd":
            h = g + decay * w if self.weight_decay_mode == "l2" else g
            self.sums[table][row] += np.mean(h**2)
            rate /= np.sqrt(self.sums[table][row]) + self.eps
        lost = {"none": 0, "l2": rate * decay, "decouple": self.learning_rate * decay}
        w[:] = (1 - lost[self.weight_decay_mode]) * w - rate * g
        if 0 < self.max_norm < np.linalg.norm(w):
            w *= self.max_norm / np.linalg.norm(w)


def _header_dtype(bits, layout):
    return np.dtype("<f4" if (bits, layout) == (8, "fused") else "<f2")


def quantize(values, bits=8, layout="fused"):
    x, top, dtype = np.float32(values), np.float32(2**bits - 1), _header_dtype(bits, layout)
    high = x.max(axis=1, keepdims=True)
    bias = np.float32(x.min(axis=1, keepdims=True).astype(dtype))
    scale = np.float32(((high - bias) / top).astype(dtype))
    if dtype == np.float32:
        inverse = top / (high - bias + np.float32(1e-8))
    else:
        scale[scale == 0] = 1
        inverse = 1 / scale
    codes = np.uint8(np.clip(np.rint((x - bias) * inverse), 0, top))
    digits = np.unpackbits(codes[..., None], axis=2, count=bits, bitorder="little")
    data = np.packbits(digits.reshape(len(x), -1), axis=1, bitorder="little")
    header = np.hstack([scale, bias]).astype(dtype).view(np.uint8)
    return np.hstack([data, header] if layout == "fused" else [header, data])


def dequantize(packed, bits=8, layout="fused", dim=None):
    dtype = _header_dtype(bits, layout)
    size = 2 * dtype.itemsize
    packed = np.roll(np.uint8(packed), size if layout == "fused" else 0, axis=1)
    scale, bias = np.float64(packed[:, :size].copy().view(dtype)).T
    digits = np.unpackbits(packed[:, size:], axis=1, bitorder="little")
    codes = digits.reshape(len(packed), -1, bits) @ 2 ** np.arange(bits)
    return scale[:, None] * codes[:, :dim] + bias[:, None]
