"""mxweave: an independent tensor framework that runs MXNet programs and models unchanged."""

import os as _os

from . import _core

_core.start_engine()
# The engine also drains itself before a fork, but here it can let other Python threads run.
_os.register_at_fork(before=_core.drain)

from . import (
    attribute,
    autograd,
    base,
    config,
    context,
    executor,
    gluon,
    initializer,
    kvstore,
    io,
    lr_scheduler,
    metric,
    model,
    name,
    ndarray,
    optimizer,
    random,
    registry,
    runtime,
    symbol,
)
from .attribute import AttrScope
from .base import MXNetError
from .context import Context, cpu, cpu_pinned, current_context, gpu

init = initializer
kv = kvstore
nd = ndarray
sym = symbol

# The API level, which programs compare. The distribution's own version is in its metadata.
__version__ = "1.9.1"
