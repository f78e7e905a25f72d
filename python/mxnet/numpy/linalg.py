"""Linear algebra, as in `numpy.linalg`, on matrices or on stacks of them in the last two axes.

Integers count as float64. A singular matrix is an error when the result is read.
"""

import math
import numbers
from typing import Any

import numpy

from ._calls import Tensor, call
from ._host import left_to_numpy

_SHARED = [
    "cholesky",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "norm",
    "pinv",
    "slogdet",
    "solve",
    "svd",
    "tensorinv",
    "tensorsolve",
]


def _least_squares(a: Any, b: Any, rcond: Any = "warn") -> Any:
    """The default is the dtype's precision, as before NumPy 2."""
    return numpy.linalg.lstsq(a, b, -1 if rcond == "warn" else rcond)


cond = left_to_numpy(numpy.linalg.cond)
lstsq = left_to_numpy(_least_squares, "lstsq")
matrix_power = left_to_numpy(numpy.linalg.matrix_power)
matrix_rank = left_to_numpy(numpy.linalg.matrix_rank)
multi_dot = left_to_numpy(numpy.linalg.multi_dot)
qr = left_to_numpy(numpy.linalg.qr)

_LEFT_TO_NUMPY = ["cond", "lstsq", "matrix_power", "matrix_rank", "multi_dot", "qr"]
__all__ = [*_SHARED, *_LEFT_TO_NUMPY]  # noqa: PLE0604

# What the operator's `flag` says.
_OF_ALL_ELEMENTS, _BY_ORDER, _SPECTRAL, _FROBENIUS, _NUCLEAR = range(-2, 3)


def _several(results: Any) -> tuple[Tensor, ...]:
    """Arrays come as a list, and symbols as one that has several outputs."""
    return tuple(result.as_np_ndarray() for result in results)


def norm(x: Tensor, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Tensor:
    """A norm of the vectors along one axis, or of the matrices in two.

    `ord` is a number, "fro", "nuc", "inf" or "-inf". By default the result is the root of the sum
    of squares. Without `axis`, "inf" and "-inf" see the array as one vector, unlike `np.inf`.
    """
    axes = None if axis is None else tuple(axis) if isinstance(axis, tuple | list) else (axis,)
    if axes is not None and len(axes) not in (1, 2):
        raise ValueError(f"axis is {axis}; expected one axis or two")
    if isinstance(ord, str) and ord not in ("fro", "f", "nuc", "inf", "-inf"):
        raise ValueError(f"ord is {ord!r}; expected a number, 'fro', 'nuc', 'inf' or '-inf'")
    if ord is None or ord in ("fro", "f"):
        order, flag = 2.0, _OF_ALL_ELEMENTS if ord is None and axes is None else _FROBENIUS
    elif ord == "nuc":
        order, flag = 2.0, _NUCLEAR
    else:
        order = float(ord)
        flag = _SPECTRAL if abs(order) == 2 and axes and len(axes) == 2 else _BY_ORDER
    # MXNet's operator lacks this norm, so its graphs spell it out.
    if math.isinf(order) and (axes or isinstance(ord, str)):
        # The norm of one element is its size, as a float even in a graph of integers.
        singles = call("expand_dims", x, axis=0)
        sizes = call("_npi_norm", singles, ord=1.0, axis=(0,), flag=_BY_ORDER)
        if axes and len(axes) == 2:
            sizes = call("_np_sum", sizes, axis=axes[1], keepdims=True)
        return call("_np_max" if order > 0 else "_np_min", sizes, axis=axes, keepdims=keepdims)
    return call("_npi_norm", x, ord=order, axis=axes, keepdims=keepdims, flag=flag)


def svd(a: Tensor) -> tuple[Tensor, ...]:
    """`u`, `s` and `v`, where `a = (u * s) @ v`. They are NumPy's without `full_matrices`.

    The singular values `s` fall. The largest element of each row of `v` is positive.
    """
    return _several(call("_npi_svd", a))


def cholesky(a: Tensor) -> Tensor:
    """The lower triangular `l` for which `a = l @ l.T`. Only the lower triangle of `a` is read."""
    return call("_npi_cholesky", a)


def inv(a: Tensor) -> Tensor:
    """The inverse of each square matrix."""
    return call("_npi_inv", a)


def det(a: Tensor) -> Tensor:
    """The determinant of each square matrix."""
    return call("_npi_det", a)


def slogdet(a: Tensor) -> list[Tensor]:
    """The sign of each determinant, and the logarithm of its size."""
    return list(_several(call("_npi_slogdet", a)))


def solve(a: Tensor, b: Tensor) -> Tensor:
    """The `x` for which `a @ x = b`. `b` is vectors if it has one axis, or one fewer than `a`."""
    return call("_npi_solve", a, b)


def pinv(a: Tensor, rcond: Any = 1e-15, hermitian: bool = False) -> Tensor:
    """The Moore-Penrose inverse. Singular values up to `rcond` times the largest count as zero."""
    if isinstance(rcond, numbers.Real):
        return call("_npi_pinv_scalar_rcond", a, rcond=float(rcond), hermitian=hermitian)
    return call("_npi_pinv", a, rcond, hermitian=hermitian)


def eig(a: Tensor) -> tuple[Tensor, ...]:
    """The eigenvalues, which must be real, and a column of length 1 for each."""
    return _several(call("_npi_eig", a))


def eigvals(a: Tensor) -> Tensor:
    """The eigenvalues, which must be real, in no particular order."""
    return call("_npi_eigvals", a)


def eigh(a: Tensor, UPLO: str = "L") -> tuple[Tensor, ...]:
    """The rising eigenvalues of a symmetric matrix, and a column of length 1 for each.

    Only the lower triangle is read, or with "U" the upper one.
    """
    return _several(call("_npi_eigh", a, UPLO=UPLO.upper()))


def eigvalsh(a: Tensor, UPLO: str = "L") -> Tensor:
    """The eigenvalues that `eigh` gives."""
    return call("_npi_eigvalsh", a, UPLO=UPLO.upper())


def tensorinv(a: Tensor, ind: int = 2) -> Tensor:
    """The inverse of `a` as a matrix whose rows are its first `ind` axes. Those come last in it."""
    return call("_npi_tensorinv", a, ind=ind)


def tensorsolve(a: Tensor, b: Tensor, axes: Any = None) -> Tensor:
    """The `x` for which `tensordot(a, x, x.ndim) = b`, once `axes` of `a` are moved to its end."""
    return call("_npi_tensorsolve", a, b, a_axes=() if axes is None else tuple(axes))
