"""`mx.nd.np.random`, which `hybrid_forward` calls as `F.np.random`."""

from ...numpy import random as _source

globals().update({name: getattr(_source, name) for name in _source.__all__})
