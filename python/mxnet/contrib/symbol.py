"""The functions of `mx.sym.contrib`, under their older name."""

from .. import symbol as _package

globals().update({name: f for name, f in vars(_package.contrib).items() if name[0] != "_"})
