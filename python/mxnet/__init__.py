"""mxweave: an independent tensor framework that runs MXNet programs and models unchanged."""

# MXNet's import loads these two, so programs such as Sockeye use them after importing only the
# packages that hold them.
import importlib.util as _importlib_util
import multiprocessing.pool as _multiprocessing_pool
import os as _os
import typing as _typing

from . import libinfo  # First, since it checks the installation.

# isort: split
from . import _core, _lazy

_core.start_engine()
# The engine also drains itself before a fork, but here it can let other Python threads run.
_os.register_at_fork(before=_core.drain)
if _core.collectives.has_peers():
    from ._leaving import watch_for_failure as _watch_for_failure

    _watch_for_failure()

from . import (
    attribute,
    autograd,
    base,
    config,
    context,
    engine,
    error,
    executor,
    name,
    ndarray,
    operator,
    random,
    registry,
    runtime,
    symbol,
    util,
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

nd = ndarray
rnd = random
sym = symbol

if _typing.TYPE_CHECKING:
    from . import (
        accelerate,
        amp,
        callback,
        checkpoint,
        contrib,
        distributed,
        executor_manager,
        gluon,
        image,
        initializer,
        io,
        kvstore,
        log,
        lr_scheduler,
        metric,
        model,
        module,
        monitor,
        numpy,
        numpy_extension,
        onnx,
        optimizer,
        profiler,
        recordio,
        rnn,
        rtc,
        test_utils,
        visualization,
    )

    img = image
    init = initializer
    kv = kvstore
    mod = module
    mon = monitor
    np = numpy
    npx = numpy_extension
    viz = visualization
else:
    _lazy.defer(
        __name__,
        "accelerate",
        "amp",
        "callback",
        "checkpoint",
        "contrib",
        "distributed",
        "executor_manager",
        "gluon",
        "image",
        "initializer",
        "io",
        "kvstore",
        "log",
        "lr_scheduler",
        "metric",
        "model",
        "module",
        "monitor",
        "numpy",
        "numpy_extension",
        "onnx",
        "optimizer",
        "profiler",
        "recordio",
        "rnn",
        "rtc",
        "test_utils",
        "visualization",
        img="image",
        init="initializer",
        kv="kvstore",
        mod="module",
        mon="monitor",
        np="numpy",
        np_symbol="symbol.numpy",
        npx="numpy_extension",
        viz="visualization",
    )
