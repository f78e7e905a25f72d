"""The module by whose name saved states refer to optimizers. The code lives beside it."""

from ..ndarray import abs as NDabs
from ._adam import LAMB, Adam, Adamax, Nadam
from ._adaptive import FTML, AdaDelta, AdaGrad, Ftrl, RMSProp
from ._base import Optimizer, create, register
from ._large_batch import LARS, LBSGD
from ._sgd import DCASGD, NAG, SGD, SGLD, Signum, Test, ccSGD
from ._updater import Updater, get_updater

__all__ = [
    "DCASGD",
    "FTML",
    "LAMB",
    "LARS",
    "LBSGD",
    "NAG",
    "SGD",
    "SGLD",
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "Adamax",
    "Ftrl",
    "NDabs",
    "Nadam",
    "Optimizer",
    "RMSProp",
    "Signum",
    "Test",
    "Updater",
    "ccSGD",
    "create",
    "get_updater",
    "register",
]

# A pickle records a class's module, and MXNet looks for these here.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
