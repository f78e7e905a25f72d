"""`mx.nd.np.linalg`, which `hybrid_forward` calls as `F.np.linalg`."""

from ...numpy import linalg as _source

globals().update({name: getattr(_source, name) for name in _source._SHARED})
