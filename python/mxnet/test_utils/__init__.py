"""Helpers for test suites: comparisons, random inputs, and checks of symbols and samplers."""

# Suites take these two from `from mxnet.test_utils import *` as well.
import numpy as np

import mxnet as mx

from ._comparing import *  # noqa: F403
from ._downloads import *  # noqa: F403
from ._hybridizing import *  # noqa: F403
from ._inputs import *  # noqa: F403
from ._samplers import *  # noqa: F403
from ._sparse_inputs import *  # noqa: F403
from ._surroundings import *  # noqa: F403
from ._symbols import *  # noqa: F403
