"""Dense layers, matrix products, and the products of attention."""

import math

from ..node import Node, translates
from ..values import Size, Value, product


@translates("FullyConnected")
def fully_connected(node: Node, data: Value, weight: Value, bias: Value | None = None) -> Value:
    if bias is not None and bias.rank > 1:
        bias = bias.reshape(-1)
    if node.params.flatten or data.rank == 2:
        rows = data if data.rank == 2 else data.op("Flatten")
        return rows.op("Gemm", weight, bias, transB=1)
    result = data @ weight.transpose(1, 0)
    return result if bias is None else result + bias


@translates("dot")
def dot(node: Node, a: Value, b: Value) -> Value:
    if a.rank == b.rank == 1:
        return (a @ b).reshape(1)
    a = a.move_axis(0, -1) if node.params.transpose_a else a
    b = b.move_axis(-1, 0) if node.params.transpose_b else b
    if b.rank <= 2:
        return a @ b
    depth, *columns = b.sizes()
    return (a @ b.reshape(depth, product(columns))).reshape(*a.sizes()[:-1], *columns)


def _batched(node: Node, a: Value, b: Value) -> Value:
    a = a.move_axis(-1, -2) if node.params.transpose_a else a
    return a @ (b.move_axis(-1, -2) if node.params.transpose_b else b)


translates("batch_dot")(_batched)


@translates("_linalg_gemm", "_linalg_gemm2")
def gemm(node: Node, a: Value, b: Value, c: Value | None = None) -> Value:
    rows = node.params.axis
    result = _batched(node, a.move_axis(rows, -2), b.move_axis(rows, -2)) * node.params.alpha
    result = result.move_axis(-2, rows, a.rank)
    return result if c is None else result + c * node.params.beta


@translates("_linalg_det")
def determinant(node: Node, data: Value) -> Value:
    return data.op("Det") if data.rank > 2 else data.op("Det").reshape(1)


def _over_root(data: Value, size: Size) -> Value:
    if isinstance(size, int):
        return data / math.sqrt(size)
    return data / size.real().op("Sqrt").cast(data.dtype)


@translates("_contrib_div_sqrt_dim")
def div_sqrt_dim(node: Node, data: Value) -> Value:
    return _over_root(data.real(), data.size(-1))


def _projection(node: Node, data: Value, index: int, count: int) -> Value:
    """One of `count` interleaved projections, as (length, batch * heads, features of a head)."""
    length, batch, features = data.sizes()
    heads = node.params.heads
    return data.reshape(length, batch * heads, count, features // (heads * count)).take(index, 2)


@translates("_contrib_interleaved_matmul_selfatt_qk", "_contrib_interleaved_matmul_encdec_qk")
def attention_scores(node: Node, data: Value, pairs: Value | None = None) -> Value:
    count = 3 if pairs is None else 1
    queries = _projection(node, data, 0, count).transpose(1, 0, 2)
    keys = _projection(node, data, 1, 3) if pairs is None else _projection(node, pairs, 0, 2)
    size = data.size(2) // (node.params.heads * count)
    return _over_root(queries, size) @ keys.transpose(1, 2, 0)


@translates(
    "_contrib_interleaved_matmul_selfatt_valatt", "_contrib_interleaved_matmul_encdec_valatt"
)
def weighted_values(node: Node, data: Value, attention: Value) -> Value:
    count = 3 if "selfatt" in node.op else 2
    values = _projection(node, data, count - 1, count).transpose(1, 0, 2)
    sums = (attention @ values).transpose(1, 0, 2)
    return sums.reshape(sums.size(0), data.size(1), data.size(2) // count)
