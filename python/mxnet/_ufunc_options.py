"""The name by which stored pickles know these functions."""

from .util import np_ufunc_legal_option, wrap_np_binary_func, wrap_np_unary_func

__all__ = ["np_ufunc_legal_option", "wrap_np_binary_func", "wrap_np_unary_func"]
