"""`mx.contrib.amp`, under a shorter name."""

from .contrib.amp import *  # noqa: F403
from .contrib.amp import __all__ as __all__
