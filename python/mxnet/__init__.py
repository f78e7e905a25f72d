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
    callback,
    config,
    context,
    contrib,
    engine,
    error,
    executor,
    executor_manager,
    gluon,
    initializer,
    io,
    kvstore,
    libinfo,
    log,
    lr_scheduler,
    metric,
    model,
    module,
    monitor,
    name,
    ndarray,
    operator,
    optimizer,
    profiler,
    random,
    registry,
    rnn,
    runtime,
    symbol,
    test_utils,
    util,
    visualization,
)
from .attribute import AttrScope
from .base import MXNetError
from .context import Context, cpu, cpu_pinned, current_context, gpu
from .libinfo import __version__
from .util import (
    is_np_array,
    is_np_shape,
    np_array,
    np_shape,
    set_np_shape,
    use_np,
    use_np_array,
    use_np_shape,
)

init = initializer
kv = kvstore
mod = module
mon = monitor
nd = ndarray
rnd = random
sym = symbol
viz = visualization
