"""Comparing arrays, within tolerances that suit their dtypes."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from ..ndarray import NDArray

__all__ = [
    "almost_equal", "assert_allclose", "assert_almost_equal", "assert_almost_equal_ignore_nan",
    "assert_almost_equal_with_err", "assert_exception", "checkShapes", "compare_ndarray_tuple",
    "compare_optimizer", "default_atols", "default_numeric_eps", "default_rtols", "effective_dtype",
    "get_atol", "get_etol", "get_rtol", "get_tolerance", "get_tols", "locationError", "same",
    "same_array",
]  # fmt: skip

# A number, a number for each dtype, or None for the defaults.
Tolerance = float | Mapping[Any, float] | None

_FLOAT64 = np.dtype(np.float64)
_EXACT = dict.fromkeys(map(np.dtype, ["?", "i1", "u1", "i4", "u4", "i8", "u8"]), 0.0)


def _by_float_type(half: float, single: float, double: float) -> dict[Any, float]:
    return {np.dtype(np.float16): half, np.dtype(np.float32): single, _FLOAT64: double}


def default_rtols() -> dict[Any, float]:
    """The default relative tolerance of each dtype."""
    return _by_float_type(1e-2, 1e-4, 1e-5) | _EXACT


def default_atols() -> dict[Any, float]:
    """The default absolute tolerance of each dtype."""
    return _by_float_type(1e-1, 1e-3, 1e-20) | _EXACT


def default_numeric_eps() -> dict[Any, float]:
    """The default step of finite differences in each dtype."""
    return _by_float_type(2**-6, 2**-9, 2**-14)


def effective_dtype(dat: Any) -> Any:
    """The dtype whose precision an array or a number has."""
    return np.dtype(dat.dtype) if hasattr(dat, "dtype") else np.asarray(dat).dtype


def get_tolerance(dat: Any, tol: Tolerance, default_tol: Mapping[Any, float]) -> Any:
    """`tol` if it is a number, or else the entry for the dtype of `dat` in it or the defaults."""
    if isinstance(tol, numbers.Number):
        return tol
    given = tol if isinstance(tol, Mapping) else {}
    return {**default_tol, **{np.dtype(key): given[key] for key in given}}[effective_dtype(dat)]


def get_tols(x: Any, y: Any, rtol: Tolerance, atol: Tolerance) -> tuple[float, float]:
    """The relative and the absolute tolerance for two arrays: those of the less precise."""
    return (
        max(get_tolerance(side, rtol, default_rtols()) for side in (x, y)),
        max(get_tolerance(side, atol, default_atols()) for side in (x, y)),
    )


def get_rtol(rtol: float | None = None, dtype: Any = _FLOAT64) -> float:
    """`rtol`, or else the dtype's default."""
    return default_rtols()[np.dtype(dtype)] if rtol is None else rtol


def get_atol(atol: float | None = None, dtype: Any = _FLOAT64) -> float:
    """`atol`, or else the dtype's default."""
    return default_atols()[np.dtype(dtype)] if atol is None else atol


def get_etol(etol: float | None = None) -> float:
    """`etol`, the share of elements that may differ, or else 0."""
    return etol or 0


def to_numpy(values: Any) -> np.ndarray:
    return values.asnumpy() if isinstance(values, NDArray) else np.asarray(values)


def same(a: Any, b: Any) -> bool:
    """Whether the shapes and the values are equal."""
    return bool(np.array_equal(to_numpy(a), to_numpy(b)))


def same_array(array1: NDArray, array2: NDArray) -> bool:
    """Whether the two are the same memory. It writes to the first to find out, then restores it."""
    before = array1.copy()
    if before.asnumpy().tobytes() != array2.asnumpy().tobytes() or array1.shape != array2.shape:
        return False
    array1[:] = nd.array(before.asnumpy() == 0, array1.context, array1.dtype)
    has_followed = same(array1, array2)
    array1[:] = before
    return has_followed


def checkShapes(a: Any, b: Any) -> None:
    """Asserts that the shapes are equal."""
    if a.shape != b.shape:
        raise AssertionError(f"the shapes differ: {a.shape} and {b.shape}")


def locationError(
    a: Any, b: Any, index: Sequence[int], names: Sequence[str], maxError: bool = False
) -> str:
    """A line that gives both values at `index`. `maxError` marks it as the worst place."""
    index = tuple(map(int, index))
    place = f"{'worst ' if maxError else ''}at {index}"
    return f"{place}: {names[0]} = {a[index]!s}, {names[1]} = {b[index]!s}"


def _mismatches(
    a: Any, b: Any, rtol: Tolerance, atol: Tolerance, equal_nan: bool, use_broadcast: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, float]:
    """Where the two differ, the two in that shape, and the tolerances used."""
    a, b = to_numpy(a), to_numpy(b)
    if not use_broadcast:
        checkShapes(a, b)
    rtol, atol = get_tols(a, b, rtol, atol)
    a, b = np.broadcast_arrays(a, b)
    if rtol == atol == 0 and a.dtype.kind != "f":  # Wide integers do not survive as floats.
        return np.asarray(a != b), a, b, rtol, atol
    is_close = np.isclose(a.astype(float), b.astype(float), rtol, atol, equal_nan)
    return np.asarray(~is_close), a, b, rtol, atol


def _report(
    found: tuple[np.ndarray, np.ndarray, np.ndarray, float, float], names: Sequence[str], shown: int
) -> str:
    differs, a, b, rtol, atol = found
    with np.errstate(all="ignore"):
        excess = np.abs(a.astype(float) - b) / (atol + rtol * np.abs(b.astype(float)))
    worst = np.unravel_index(
        np.where(differs, np.nan_to_num(excess, nan=np.inf), -1).argmax(), a.shape
    )
    lines = [
        f"{names[0]} and {names[1]} differ in {differs.sum()} of {differs.size} elements, "
        f"with rtol={rtol} and atol={atol}",
        locationError(a, b, [*map(int, worst)], names, maxError=True),
        *(locationError(a, b, index, names) for index in np.argwhere(differs)[:shown]),
    ]
    return "\n".join(lines)


def almost_equal(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    equal_nan: bool = False,
    use_broadcast: bool = True,
) -> bool:
    """Whether |a - b| <= atol + rtol * |b| throughout. The defaults are float64's for any dtype."""
    rtol = get_rtol() if rtol is None else rtol
    atol = get_atol() if atol is None else atol
    return not _mismatches(a, b, rtol, atol, equal_nan, use_broadcast)[0].any()


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: tuple[int, int] = (10, 10),
) -> None:
    """Asserts `almost_equal`. A failure gives the worst place, and the first `mismatches[0]`."""
    found = _mismatches(a, b, rtol, atol, equal_nan, use_broadcast)
    if found[0].any():
        raise AssertionError(_report(found, names, mismatches[0]))


def assert_allclose(
    a: Any, b: Any, rtol: Tolerance = 1e-7, atol: Tolerance = 0, equal_nan: bool = True
) -> None:
    """`assert_almost_equal` with the defaults of NumPy's function of this name."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def assert_almost_equal_with_err(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    etol: float | None = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    mismatches: tuple[int, int] = (10, 10),
) -> None:
    """As `assert_almost_equal`, but the share `etol` of the elements may differ."""
    found = _mismatches(a, b, rtol, atol, equal_nan, use_broadcast=True)
    if found[0].sum() > get_etol(etol) * found[0].size:
        raise AssertionError(_report(found, names, mismatches[0]))


def assert_almost_equal_ignore_nan(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: Sequence[str] = ("a", "b"),
) -> None:
    """As `assert_almost_equal`, but skips the places where either is NaN."""
    a, b = to_numpy(a), to_numpy(b)
    skipped = np.isnan(a) | np.isnan(b)
    assert_almost_equal(np.where(skipped, 0, a), np.where(skipped, 0, b), rtol, atol, names)


def assert_exception(
    f: Callable[..., Any], exception_type: type[BaseException], *args: Any, **kwargs: Any
) -> None:
    """Asserts that `f(*args, **kwargs)` raises that type of exception."""
    try:
        f(*args, **kwargs)
    except exception_type:
        return
    raise AssertionError(f"the call did not raise {exception_type}")


def compare_ndarray_tuple(t1: Any, t2: Any, rtol: Tolerance = None, atol: Tolerance = None) -> None:
    """`assert_almost_equal` for arrays in nested tuples. A None on either side is skipped."""
    if isinstance(t1, tuple | list) and t2 is not None:
        for first, second in zip(t1, t2, strict=False):
            compare_ndarray_tuple(first, second, rtol, atol)
    elif t1 is not None and t2 is not None:
        assert_almost_equal(t1, t2, rtol, atol)


def compare_optimizer(
    opt1: Any,
    opt2: Any,
    shape: Any,
    dtype: Any,
    w_stype: str = "default",
    g_stype: str = "default",
    rtol: Tolerance = 1e-4,
    atol: Tolerance = 1e-5,
    compare_states: bool = True,
    ntensors: int = 1,
) -> None:
    """Asserts that two optimizers take the same step from random weights and gradients.

    With a list of `ntensors` shapes, the second optimizer gets all the weights in one call.
    """
    is_group = isinstance(shape, list)
    shapes = shape if is_group else [shape]
    if len(shapes) != ntensors:
        raise AssertionError(f"ntensors is {ntensors}, but there are {len(shapes)} shapes")

    def draw(stype: str) -> list[NDArray]:
        return [nd.array(np.random.uniform(size=s), dtype=dtype).tostype(stype) for s in shapes]

    start, gradients = draw(w_stype), draw(g_stype)
    results = []
    for optimizer, together in (opt1, False), (opt2, is_group):
        weights, grads = [w.copy() for w in start], [g.copy() for g in gradients]
        states = [optimizer.create_state_multi_precision(i, w) for i, w in enumerate(weights)]
        columns = list(range(ntensors)), weights, grads, states
        for arguments in [columns] if together else zip(*columns, strict=True):
            optimizer.update_multi_precision(*arguments)
        results.append((weights, states if compare_states else None))
    compare_ndarray_tuple(results[0], results[1], rtol, atol)
