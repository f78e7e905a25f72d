"""`_sized`, the importer's operator whose parameters hold formulas in its inputs."""

import re
from collections.abc import Sequence
from typing import Any

from ..._import.sizes import FUNCTIONS
from ..node import Node, translates
from ..values import INT64, Size, Unsupported, Value

# The operators whose translators take a size where a parameter has a number.
_KEEP_AXES = {
    *("Pad", "_expand", "_resample", "_split_v2", "broadcast_to", "clip", "slice", "slice_axis"),
    *("tile", "topk"),
}
_TAKE_SIZES = _KEEP_AXES | {
    *("Reshape", "_arange", "_backward_gather_nd", "_bilinear_sample", "_constant"),
    *("_scatter_set_nd", "_view", "scatter_nd"),
}
# While a parameter is parsed, the numbers from this one on stand in for its formulas.
_FIRST_STAND_IN = 2**52 + 12345

_ON_VALUES = FUNCTIONS | {
    "//": lambda a, b: (a - a % b) // b,  # ONNX would round towards zero.
    "min": lambda a, b: a.op("Min", b),
    "max": lambda a, b: a.op("Max", b),
    "==": Value.equal,
}


def _evaluated(node: Node, formula: str, inputs: Sequence[Value]) -> Size:
    builder = node.builder
    stack: list[Size] = []
    for word in formula.split():
        if word == "?":
            other, chosen, condition = stack.pop(), stack.pop(), stack.pop()
            if isinstance(condition, int):
                stack.append(chosen if condition else other)
            else:
                stack.append(builder.where(condition.truth(), builder.vector([chosen]), [other]))
        elif word in FUNCTIONS:
            right, left = stack.pop(), stack.pop()
            if isinstance(left, int) and isinstance(right, int):
                stack.append(int(FUNCTIONS[word](left, right)))
            else:
                stack.append(_ON_VALUES[word](builder.vector([left]), right).cast(INT64))
        elif ":" in word:
            place, axis = map(int, word.split(":"))
            stack.append(inputs[place].size(axis))
        elif "@" in word:
            place, index = map(int, word.split("@"))
            element = inputs[place].cast(INT64).reshape(-1).slice(0, index, index + 1)
            stack.append(element if element.array is None else element.array.item())
        else:
            stack.append(int(word))
    return stack.pop()


@translates("_sized", folds=False)
def sized(node: Node, *inputs: Value) -> Sequence[Value]:
    unknowns: dict[int, Value] = {}

    def filled(formula: re.Match[str]) -> str:
        size = _evaluated(node, formula[1], inputs)
        if isinstance(size, int):
            return str(size)
        stand_in = _FIRST_STAND_IN + len(unknowns)
        unknowns[stand_in] = size
        return str(stand_in)

    def restored(value: Any) -> Any:
        return (
            tuple(map(restored, value)) if isinstance(value, tuple) else unknowns.get(value, value)
        )

    count = node.params.num_operands
    attrs = {key: re.sub(r"\{(.*?)\}", filled, text) for key, text in node.attrs.items()}
    inner = node.as_call_of(node.params.operator, attrs | {"num_args": str(count)})
    if not unknowns:
        return inner.translate(inputs[:count])
    if inner.op not in _TAKE_SIZES and not inner.op.endswith("_scalar"):
        raise Unsupported(f"the parameters of {inner.op} are only known when the model runs")
    vars(inner.params).update({name: restored(x) for name, x in vars(inner.params).items()})
    # Inference gave up on the formulas, but they decide only sizes, and not how many there are.
    shape = getattr(inner.params, "shape", getattr(inner.params, "reps", ()))
    results = inner.translate(inputs[:count], folds=False)
    if inner.op in _KEEP_AXES or inner.op.endswith("_scalar"):
        rank = max(len(shape), inputs[0].rank)
        return [result.with_shape((None,) * rank) for result in results]
    return [result.with_shape((None,) * len(shape) if shape else None) for result in results]
