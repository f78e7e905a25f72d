"""Optimizers, which turn gradients into changes of weights."""

from .optimizer import SGD, Adam, Optimizer, Updater, create, get_updater, register

__all__ = ["SGD", "Adam", "Optimizer", "Updater", "create", "get_updater", "register"]
