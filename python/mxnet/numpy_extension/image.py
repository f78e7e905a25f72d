"""`mx.npx.image`: the image operators for `mx.np`, beside all of `mx.image`."""

from ..image import *  # noqa: F403
from ._operators import IMAGE_OPERATORS as _IMAGE_OPERATORS

globals().update(_IMAGE_OPERATORS)
