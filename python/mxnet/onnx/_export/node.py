"""What a translator is given, and how it is registered.

    @translates("softsign")
    def softsign(node: Node, data: Value) -> Value:
        return data.op("Softsign")

A translator returns a value for each output, in any dtype: it is cast to the one that inference
gave. It raises `Unsupported` for a call that ONNX cannot express.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ... import _core, autograd, ndarray
from ...context import cpu
from ...contrib.amp import autocast
from ...ndarray._dtypes import BFLOAT16
from .builder import MOST_GROWTH, Builder
from .values import Spec, Unsupported, Value

if TYPE_CHECKING:
    from .structure import Structure
    from .translation import Translation

Translator = Callable[..., Value | Sequence[Value]]
_Translator = TypeVar("_Translator", bound=Translator)


class Registration(NamedTuple):
    translate: Translator
    folds: bool
    has_label: bool


TRANSLATORS: dict[str, Registration] = {}


def translates(
    *names: str, folds: bool = True, has_label: bool = False
) -> Callable[[_Translator], _Translator]:
    """Registers a translator under the operators' own names, which also serves their aliases.

    Unless `folds` is false, a call on constants may be computed in its place. With `has_label`,
    the last input serves only training, and is left out with all that leads to it.
    """

    def register(translate: _Translator) -> _Translator:
        registration = Registration(translate, folds and not has_label, has_label)
        TRANSLATORS.update(dict.fromkeys(names, registration))
        return translate

    return register


@dataclass
class Node:
    translation: Translation
    op: str
    name: str
    attrs: Mapping[str, str]
    subgraphs: Sequence[Structure]
    outputs: Sequence[Spec]
    index: int  # In its graph.

    @property
    def builder(self) -> Builder:
        return self.translation.builder

    @property
    def opset(self) -> int:
        return self.builder.opset

    @property
    def output(self) -> Spec:
        return self.outputs[0]

    @cached_property
    def params(self) -> SimpleNamespace:
        """Every parameter, given or not, as the operator itself reads it."""
        fields = _core.get_operator(self.op).fields
        texts = ((field, self.attrs.get(field.name, field.default)) for field in fields)
        return SimpleNamespace(
            **{field.name: None if text is None else field.parse(text) for field, text in texts}
        )

    def require_opset(self, opset: int, what: str) -> None:
        if self.opset < opset:
            raise Unsupported(f"{what} needs opset {opset}")

    def translate(self, inputs: Sequence[Value], folds: bool = True) -> Sequence[Value]:
        registration = TRANSLATORS.get(self.op)
        if registration is None:
            raise Unsupported(self.op)
        if any(item.dtype == BFLOAT16 for item in (*self.outputs, *(x.spec for x in inputs))):
            raise Unsupported("bfloat16 is not exported; use float32 or float16")
        shapes = [spec.fixed_shape for spec in self.outputs]
        sizes = [math.inf if shape is None else math.prod(shape) for shape in shapes]
        if not any(sizes):
            pairs = zip(shapes, self.outputs, strict=True)
            return [self.builder.constant(np.empty(shape or (), y.dtype)) for shape, y in pairs]
        arrays = [value.array for value in inputs if value.array is not None]
        is_constant = folds and registration.folds and len(arrays) == len(inputs) > 0
        if is_constant and sum(sizes) <= sum(array.size for array in arrays) + MOST_GROWTH:
            return self.compute(*arrays)
        results = registration.translate(self, *inputs)
        return [results] if isinstance(results, Value) else results

    def as_call_of(self, op: str, attrs: Mapping[str, str] | None = None) -> Node:
        """This node as another operator would read it."""
        name = _core.get_operator(op).name
        return replace(self, op=name, attrs=self.attrs if attrs is None else attrs)

    def compute(self, *arrays: Any) -> list[Value]:
        """Runs the operator now, and gives its results as constants."""
        operator = _core.get_operator(self.op)
        names = {field.name for field in operator.fields} - {"ctx"}
        params = {name: text for name, text in self.attrs.items() if name in names}
        with cpu(), autograd.pause(), autocast(None):
            inputs = tuple(
                ndarray._internal._view(ndarray.array(x.ravel(), dtype=x.dtype), shape=x.shape)
                for x in arrays
            )
            results = operator.call(inputs, params)
        results = results if isinstance(results, list) else [results]
        return [self.builder.constant(result.asnumpy()) for result in results]
