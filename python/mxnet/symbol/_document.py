"""A symbol as the dicts and lists of its JSON, for code that reads or edits a whole graph."""

import json
from collections.abc import Mapping
from typing import Any

from .. import _core
from .symbol import Symbol, load_json

Document = dict[str, Any]


def document_of(symbol: Symbol) -> Document:
    """Every node is there, where `tojson` by default drops the casts of mixed precision."""
    return json.loads(symbol.tojson(remove_amp_cast=False))


def symbol_of(document: Document) -> Symbol:
    return load_json(json.dumps(document))


def is_true(attrs: Mapping[str, str], key: str) -> bool:
    """Whether a node has a flag set, in any of the spellings that files have for it."""
    return attrs.get(key, "").lower() in ("true", "1")


def declare_dtypes(symbol: Symbol, dtypes: Mapping[str, Any]) -> None:
    """Gives the variables of these names their dtypes, in every symbol that shares them."""
    for part in symbol.get_internals():
        name = part.name
        if name is not None and name in dtypes and part.get_children() is None:
            part._set_attr(__dtype__=str(_core.dtype_code(dtypes[name])))
