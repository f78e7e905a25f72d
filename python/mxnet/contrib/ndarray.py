"""The functions of `mx.nd.contrib`, under their older name."""

from .. import ndarray as _package

globals().update({name: f for name, f in vars(_package.contrib).items() if name[0] != "_"})
