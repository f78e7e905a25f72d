"""`mx.nd.npx.random`, which `hybrid_forward` calls as `F.npx.random`."""

from ...numpy_extension import random as _source

globals().update({name: getattr(_source, name) for name in _source.__all__})
