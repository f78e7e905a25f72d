"""Arrays made from parameters, or from another array's shape."""

from ..node import Node, translates
from ..values import Size, Unsupported, Value, product


@translates("_constant")
def constant(node: Node) -> Value:
    sizes, number, dtype = node.params.shape, node.params.value, node.output.dtype
    if isinstance(number, Value):
        return node.builder.scalar(number, dtype).expand(sizes)
    return node.builder.filled(sizes, number, dtype)


@translates("_zeros", "_zeros_without_dtype", "_ones", "_full")
def filled(node: Node) -> Value:
    number = getattr(node.params, "value", int(node.op == "_ones"))
    return node.builder.filled(node.translation.inferred_sizes(node), number, node.output.dtype)


@translates("zeros_like", "ones_like")
def filled_like(node: Node, data: Value) -> Value:
    return node.builder.filled(data.shape_vector(), int(node.op == "ones_like"), data.dtype)


@translates("_linspace", "_eye")
def computed(node: Node) -> list[Value]:
    return node.compute()


def _counted(node: Node, length: Size) -> Value:
    params = node.params
    positions = node.builder.count(length) // params.repeat
    if isinstance(params.step, float) or isinstance(params.start, float):
        positions = positions.real()
    return positions * params.step + params.start


@translates("_arange")
def arange(node: Node) -> Value | list[Value]:
    if node.params.infer_range and node.params.stop is None:
        return _counted(node, *node.translation.inferred_sizes(node))
    bounds = [node.params.start, node.params.stop, node.params.step]
    if not any(isinstance(bound, Value) for bound in bounds):
        return node.compute()
    if node.params.repeat != 1 or any(isinstance(bound, float) for bound in bounds):
        raise Unsupported("a range of dynamic length must be of integers, without repeats")
    bounds = [0, bounds[0], bounds[2]] if bounds[1] is None else bounds
    return node.builder.call("Range", *map(node.builder.scalar, bounds)).with_shape((None,))


@translates("_contrib_arange_like")
def arange_like(node: Node, data: Value) -> Value:
    if node.params.axis is None:
        return _counted(node, product(data.sizes())).reshape_like(data)
    return _counted(node, data.size(node.params.axis))
