"""Training by stochastic variance-reduced gradients."""

from . import svrg_module
