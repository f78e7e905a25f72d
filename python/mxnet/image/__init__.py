"""Reading images, augmenting them, and iterators that do both in Python."""

from . import detection, image
from .detection import *  # noqa: F403
from .image import *  # noqa: F403

det = detection
