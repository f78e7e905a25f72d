"""`Block.save` and `Block.load`: parameters, with the names and graphs of a tree of blocks.

In the JSON file, each block is an object inside its parent's. Its key is its class's name in lower
case, followed by its number in a walk that visits parents first.
"""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import symbol as sym
from .._files import atomic_write, read_bytes, save_together, shown
from ..base import MXNetError
from ._parameter import Parameter
from ._parameter_files import brief_list
from ._setup_lock import setup_lock
from ._trace import Trace

if TYPE_CHECKING:
    from ._block import Block


def _key(block: Block, numbers: Iterator[int]) -> str:
    return f"{type(block).__name__.lower()}{next(numbers)}"


def save(root: Block, prefix: str) -> None:
    numbers = itertools.count()

    def describe(block: Block) -> dict[str, Any]:
        key = _key(block, numbers)
        entry: dict[str, Any] = {"orig_name": block.name}
        trace = block._running_trace()
        if trace is not None:
            entry["in_format"], entry["out_format"] = trace.in_layout, trace.out_layout
            entry["inputs"] = [variable.tojson() for variable in trace.inputs]
            entry["symbol"] = trace.output.tojson(remove_amp_cast=False)
        if hasattr(block, "hybrid_forward"):
            entry["hybridized"] = trace is not None
        entry["children"] = {child.name: name for name, child in block._children.items()}
        for child in block._children.values():
            entry |= describe(child)
        return {key: entry}

    text = json.dumps(describe(root))
    with save_together(), atomic_write(f"{prefix}-model.json") as file:
        file.write(text.encode())
        root.save_parameters(f"{prefix}-model.params")


class _Saved(NamedTuple):
    block: Block
    name: str
    trace: Trace | None


def _match(block: Block, parent: dict[str, Any], numbers: Iterator[int]) -> Iterator[_Saved]:
    key = _key(block, numbers)
    if key not in parent:
        raise ValueError(f"it has no {type(block).__name__} in the place of {block.name}")
    entry, trace = parent[key], None
    if entry.get("hybridized"):
        inputs = [sym.load_json(text) for text in entry["inputs"]]
        output = sym.load_json(entry["symbol"])
        trace = Trace(inputs, output, entry["in_format"], entry["out_format"])
    yield _Saved(block, str(entry["orig_name"]), trace)
    for child in block._children.values():
        yield from _match(child, entry, numbers)


def _saved_names(blocks: list[_Saved]) -> dict[Parameter, str]:
    """The names that the parameters had, which started with those of the blocks that made them."""
    names: dict[Parameter, str] = {}
    for block, name, _ in blocks:
        for param in block.params.values():
            names.setdefault(param, param.name)
            is_own = block.params.prefix == block.prefix and block.prefix.startswith(block.name)
            if is_own and param.name.startswith(block.name):
                names[param] = name + param.name.removeprefix(block.name)
    return names


def _check_graphs(blocks: list[_Saved], names: dict[Parameter, str]) -> None:
    for block, _, trace in blocks:
        if trace is not None:
            known = {names[param] for param in block.collect_params().values()}
            known |= {str(variable.name) for variable in trace.inputs}
            if unknown := [name for name in trace.output.list_inputs() if name not in known]:
                raise ValueError(f"{block.name} has no parameter for {brief_list(unknown)}")


def load(root: Block, prefix: str) -> None:
    path = f"{prefix}-model.json"
    text = read_bytes(path)
    try:
        blocks = list(_match(root, json.loads(text), itertools.count()))
        names = _saved_names(blocks)
        _check_graphs(blocks, names)
    except KeyError as error:
        raise ValueError(f"cannot load {shown(path)}: it lacks the field {error}") from error
    except (ValueError, TypeError, AttributeError, MXNetError) as error:
        raise ValueError(f"cannot load {shown(path)}: {error}") from error
    root.load_parameters(f"{prefix}-model.params")

    # The graphs refer to the parameters by their saved names.
    with setup_lock():
        for param, name in names.items():
            param.name, param._var = name, None
        for block, name, trace in blocks:
            block._restore(name, trace)
