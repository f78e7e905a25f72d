"""Random numbers. They have the same distribution as MXNet's, but are the runtime's own."""

from ..node import Node, translates
from ..values import FLOAT32, INT64, Unsupported, Value, product


def _drawn(node: Node, op_type: str, like: Value | None, **attributes: float) -> Value:
    builder = node.builder
    if like is None:
        like = builder.filled(node.translation.inferred_sizes(node), 0, node.output.dtype)
    return like.real().op(op_type, **attributes)


@translates("_random_uniform", "_random_uniform_like", folds=False)
def uniform(node: Node, like: Value | None = None) -> Value:
    return _drawn(node, "RandomUniformLike", like, low=node.params.low, high=node.params.high)


@translates("_random_normal", "_random_normal_like", folds=False)
def normal(node: Node, like: Value | None = None) -> Value:
    return _drawn(node, "RandomNormalLike", like, mean=node.params.loc, scale=node.params.scale)


@translates("_random_randint", folds=False)
def randint(node: Node) -> Value:
    span = node.params.high - node.params.low
    if span > 2**53:
        raise Unsupported("ONNX draws only floats, which cannot cover so wide a range")
    offsets = _drawn(node, "RandomUniformLike", None, low=0, high=1) * span
    return offsets.cast(INT64).op("Min", span - 1) + node.params.low


@translates("_sample_multinomial", folds=False)
def multinomial(node: Node, data: Value) -> list[Value]:
    *leading, classes = data.sizes()
    logs = data.cast(FLOAT32).reshape(-1, classes).op("Log")
    count = product(node.params.shape)
    drawn = logs.op("Multinomial", sample_size=count, dtype=INT64, gives=INT64)
    sizes = [*leading, *node.params.shape] or [1]
    return [value.reshape(*sizes) for value in (drawn, logs.op("GatherElements", drawn, axis=1))]
