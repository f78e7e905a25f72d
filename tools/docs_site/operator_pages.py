"""The reference of operators, from the registry: a page for each family."""

import collections
import functools
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import mxnet as mx
from mxnet._fronts.operators import Operator

from . import ROOT, ManualError, Pages
from .markdown import code, directive, inline, paragraphs, table
from .navigation import toctree
from .python_api import Api

# A family is a folder of sources. NumPy's comes late, because it repeats the others' descriptions
# beside their names.
FAMILIES = {
    "operator/tensor": "Arithmetic and arrays",
    "operator/nn": "Layers and losses",
    "operator/sequence": "Sequences",
    "operator/linalg": "Linear algebra",
    "operator/random": "Random numbers",
    "operator/sparse": "Sparse arrays and graphs",
    "operator/embedding": "Embedding tables",
    "operator/image": "Images",
    "operator/detection": "Detection",
    "operator/optimizer": "Optimizers' updates",
    "operator/quantization": "Quantization",
    "executor/fused_layers": "Fused layers",
    "executor/control_flow": "Control flow",
    "imperative/driven": "Masks, searches and custom code",
    "operator/numpy": "The NumPy interface",
    "operator/contrib": "Attention, sketches and others",
}

_INTRODUCTION = """\
# Operators

An operator is the same function in `mx.nd`, on arrays, and in `mx.sym`, on symbols. The other \
languages make theirs from the same registry. On arrays each also takes `out`, and on symbols \
`name`; a symbol makes a variable for an input that you leave out.

Each entry ends with what the registry knows of the operator:

- **Gradient.** Whether autograd passes through it. An operator that is made of others has their \
gradients.
- **Sparse.** Whether it has a form for some sparse operands; \
[Sparse arrays](/docs/sparse.md#operators) says which. Other calls run on dense copies.
- **Mixed precision.** What [`amp`](/docs/mixed-precision.md) converts its float inputs to.

Internal operators have only a line. They are what `+`, indexing, `mx.np` and the gradients call, \
and you meet their names in saved graphs and in profiles."""

_GRADIENTS = {
    "rule": "yes",
    "parts": "that of its parts",
    "stopped": "none; its outputs are constants",
    "none": "none; asking for one is an error",
}
# `mx.nd.op` repeats `mx.nd`, and `mx.nd.npx` repeats `mx.npx`.
_REPEATING_MODULES = re.compile(r"\.(ndarray|symbol)\.(op|numpy_extension)\.")
_PRECISIONS = {
    "WIDEST": "the widest of their dtypes",
    "AS_GIVEN": "unchanged",
    "HALF": "16-bit",
    "SINGLE": "float32",
}


@functools.cache
def _sources(family: str) -> str:
    """With adjacent string literals joined."""
    text = "".join(file.read_text() for file in (ROOT / "src" / family).glob("*.[ch]*"))
    return re.sub(r'"\s+"', "", text).replace("\\", "")


def family_of(name: str, doc: str) -> str:
    """The registry keeps no file names, but an operator's name and description are literals."""
    for family in FAMILIES:
        if f'"{doc}"' in _sources(family) and f'"{name}"' in _sources(family):
            return family
    raise ManualError(f"no folder in {__name__}.FAMILIES registers {name}")


def _short(path: str) -> str:
    for long, short in (("ndarray", "nd"), ("symbol", "sym"), ("numpy_extension", "npx")):
        path = path.replace(f"mxnet.{long}.", f"mxnet.{short}.")
    return path.replace("mxnet.", "mx.").replace(".numpy.", ".np.")


def _facts(op: Operator) -> Iterator[str]:
    precision = _PRECISIONS[mx._core.amp.precision_of(op).name]
    if op.chooses_precision:
        precision = "by its parameters"
    yield f"**Gradient:** {_GRADIENTS[op.gradient]}."
    yield f"**Sparse:** {'yes' if op.has_sparse_form else 'no'}."
    yield f"**Mixed precision:** {precision}."


def _default(text: str | None) -> str:
    return "*required*" if text is None else code(text or "''")


def _entry(op: Operator, paths: list[str]) -> str:
    signature = inspect.signature(getattr(mx.nd._internal, op.name))
    own = [each for each in signature.parameters if each not in ("out", "name")]
    kind = "any number of inputs" if op.is_variadic else "input"
    rows = [(code(each.name), kind, "", inline(each.doc)) for each in op.inputs]
    rows += [
        (code(field.name), inline(field.expectation), _default(field.default), inline(field.doc))
        for field in op.fields
        if field.name != op.count_field
    ]
    calls = sorted({_short(path) for path in paths if not _REPEATING_MODULES.search(path)})
    names = (("Python", calls), ("Aliases", op.aliases))
    return directive(
        "py:function",
        f"{op.name}({'*' * op.is_variadic}{', '.join(own)})",
        inline(op.doc),
        table(("Argument", "Takes", "Default", "Meaning"), rows),
        " ".join(f"**{kind}:** {', '.join(map(code, each))}." for kind, each in names if each),
        " ".join(_facts(op)),
        option=":single-line-parameter-list:",
    )


def is_public(op: Operator, api: Api) -> bool:
    """Python may offer an operator only through a hand-written function of the same name."""
    prefixes = ("_contrib_", "_random_", "_sample_", "_linalg_", "_sparse_", "_image_")
    names = (op.name, *op.aliases)
    return op.name in api.paths_of_operators or any(name.startswith(prefixes) for name in names)


def _sort_key(op: Operator) -> tuple[bool, str, str]:
    return op.name.startswith("_"), op.name.lower(), op.name


def _family(title: str, ops: list[Operator], api: Api) -> str:
    public = [op for op in ops if is_public(op, api)]
    internal = [
        (", ".join(map(code, (op.name, *op.aliases))), inline(op.doc))
        for op in ops
        if not is_public(op, api)
    ]
    return paragraphs(
        f"# {title}",
        *(_entry(op, api.paths_of_operators.get(op.name, [])) for op in public),
        "## Internal operators" if internal else "",
        table(("Operator", "Does"), internal),
    )


def pages(api: Api) -> Pages:
    members = collections.defaultdict(list)
    for op in sorted(mx._core.list_operators(), key=_sort_key):
        members[family_of(op.name, op.doc)].append(op)
    found, titles, overview = {}, {}, [_INTRODUCTION]
    for family, title in FAMILIES.items():
        name = f"{Path(family).name}.md"
        found[name], titles[name] = _family(title, members[family], api), title
        links = [f"{{py:obj}}`{op.name}`" for op in members[family] if is_public(op, api)]
        overview += [f"## [{title}]({name})", ", ".join(links) or "All are internal."]
    return found | {"index.md": paragraphs(*overview) + toctree(titles)}
