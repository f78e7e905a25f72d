"""`mx.sym.npx.image`: the image operators of `mx.npx`."""

from ...numpy_extension._operators import IMAGE_OPERATORS as _IMAGE_OPERATORS

globals().update(_IMAGE_OPERATORS)
