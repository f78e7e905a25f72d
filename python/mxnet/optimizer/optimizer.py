"""The module by whose name saved states refer to optimizers. The code lives beside it."""

from ._adam import Adam
from ._base import Optimizer, create, register
from ._sgd import SGD
from ._updater import Updater, get_updater

__all__ = ["SGD", "Adam", "Optimizer", "Updater", "create", "get_updater", "register"]

# A pickle records a class's module, and MXNet looks for these here.
for _class in (Adam, Optimizer, SGD, Updater):
    _class.__module__ = __name__
