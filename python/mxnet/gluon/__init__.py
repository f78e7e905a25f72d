"""Gluon: networks as Python objects, which run operator by operator or as one graph."""

import typing as _typing

from .. import _lazy
from . import block, loss, nn, parameter, trainer, utils
from .block import Block, HybridBlock, SymbolBlock
from .parameter import (
    Constant,
    DeferredInitializationError,
    Parameter,
    ParameterDict,
    tensor_types,
)
from .trainer import Trainer

if _typing.TYPE_CHECKING:
    from . import contrib, data, model_zoo, rnn
else:
    _lazy.defer(__name__, "contrib", "data", "model_zoo", "rnn")

__all__ = [
    "Block",
    "Constant",
    "DeferredInitializationError",
    "HybridBlock",
    "Parameter",
    "ParameterDict",
    "SymbolBlock",
    "Trainer",
    "block",
    "contrib",
    "data",
    "loss",
    "model_zoo",
    "nn",
    "parameter",
    "rnn",
    "tensor_types",
    "trainer",
    "utils",
]
