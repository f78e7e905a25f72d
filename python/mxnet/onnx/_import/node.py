"""What a translator is given, and how it is registered.

    @translates("LeakyRelu")
    def leaky_relu(node: Node) -> Results:
        return call("LeakyReLU", node.inputs[0], act_type="leaky", slope=node.attr("alpha"))

It returns a symbol or a value for each output, alone or in a list. A symbol must have exactly the
dtype and shape that ONNX specifies, and gets them from ONNX's inference; a translator that knows
more returns a `Value`. Raising `Unsupported` refuses this form of the operator, and the importer
then expands the operator's function, if the specification has one. A `ValueError` says that the
model is wrong.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from ...symbol import Symbol
from .values import Value

if TYPE_CHECKING:
    from .graph import Scope
    from .store import Store

Results: TypeAlias = Symbol | Value | Sequence[Symbol | Value | None]


@dataclass(eq=False)
class Node:
    op_type: str
    opset: int
    # With None for an optional input that is left out.
    operands: list[Value | None]
    # With the specification's defaults. Text is `str`, and a tensor is a NumPy array.
    attributes: dict[str, Any]
    # Empty for an optional output that is left out.
    output_names: list[str]
    # Makes constants and parameters.
    store: Store
    # Translates subgraphs.
    scope: Scope

    @property
    def inputs(self) -> list[Value]:
        """The inputs that are given. Use `optional` for any that may be left out."""
        return [value for value in self.operands if value is not None]

    def optional(self, index: int) -> Value | None:
        return self.operands[index] if index < len(self.operands) else None

    def attr(self, name: str, default: Any = None) -> Any:
        return self.attributes.get(name, default)

    def wants(self, output: int) -> bool:
        return output < len(self.output_names) and bool(self.output_names[output])


Translator: TypeAlias = Callable[[Node], Results]
Shortcut: TypeAlias = Callable[[Node], Results | None]

TRANSLATORS: dict[str, Translator] = {}
SHORTCUTS: dict[str, list[Shortcut]] = {}
# Never computed ahead, even from constants.
RANDOM: set[str] = set()


def translates(*op_types: str, random: bool = False) -> Callable[[Translator], Translator]:
    """Registers the translator of operators in ONNX's default domain."""

    def register(translator: Translator) -> Translator:
        for op_type in op_types:
            if TRANSLATORS.setdefault(op_type, translator) is not translator:
                raise ValueError(f"{op_type} already has a translator")
        RANDOM.update(op_types if random else ())
        return translator

    return register


def shortcut(*op_types: str) -> Callable[[Shortcut], Shortcut]:
    """Registers a function that is asked before the translator, and returns None to decline."""

    def register(function: Shortcut) -> Shortcut:
        for op_type in op_types:
            SHORTCUTS.setdefault(op_type, []).append(function)
        return function

    return register
