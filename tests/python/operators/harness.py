"""The rows of the operator table.

Each `cases_<family>.py` beside this file has a list `CASES`, and `test_operators.py` checks every
row. An operator without a row fails a test.

    from operators.harness import ALL, REFERENCE, Bad, Case, indices, uniform

    CASES = [
        Case("broadcast_add", [(2, 3), (3,)], oracle=np.add, dtypes=ALL),
        Case("sqrt", [uniform((5,), 0.5, 4)], oracle=np.sqrt),
        Case("pick", [(4, 3), indices((4,), 3)], {"axis": 1}, REFERENCE),
        Case("FullyConnected", [(2, 3), (4, 3), (4,)], {"num_hidden": 4},
             lambda x, w, b: x @ w.T + b, infer=[(2, 3), None, None]),
        Bad("broadcast_add", [(2, 3), (4,)], error=r"\\(2, 3\\) and \\(4,\\)"),
    ]

An input is one of:

- a shape, for values drawn from [-2, 2), or small integers for an integer dtype;
- `uniform(shape, low, high)`, for another range;
- a list or a float64 array, for exactly those values;
- `fixed(values, dtype)`, `indices(shape, high)` or an array of another dtype. These keep their
  dtype and get no gradient. All other inputs take each of the row's `dtypes` in turn.

A `Case` is checked for:

- values, shapes and dtypes against the oracle, in each dtype, with oneDNN on and off;
- leaving its inputs alone, and giving the same when `out` is its first input;
- the same values and gradients from a symbol run as a plan, and that symbol's inferred shapes;
- first and second derivatives against finite differences in float64, and the gradients in its
  other floating-point dtypes against those in float64.

`./run test reference` also sends each row, and variations of it, to MXNet 1.9.1.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

REALS = ("float32", "float64")
FLOATS = (*REALS, "float16", "bfloat16")
SIGNED = ("int8", "int32", "int64")
INTEGERS = ("uint8", *SIGNED)
NUMBERS = (*FLOATS, *INTEGERS)
ALL = (*NUMBERS, "bool")

# As `oracle` or `grad`: what MXNet 1.9.1 gives. It runs floating-point rows in float32.
REFERENCE = "the reference"


@dataclass
class Case:
    """A call that must work."""

    op: str
    inputs: Sequence[Any] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    # REFERENCE, or a function of the inputs that returns the output, or a list or tuple of them.
    # It gets floats as float64 and integers as int64, and its results are cast to `out_dtype`.
    # A result without axes stands for shape (1,), unless the first input has none either.
    oracle: Callable[..., Any] | str | None = None
    _: KW_ONLY
    # For random results, in place of an oracle: asserts on `check(outputs, inputs)`, two lists.
    check: Callable[[list, list], None] | None = None
    dtypes: Sequence[str] = FLOATS
    # The outputs' dtype, if not the one being tested: a name, a function from that one's name to a
    # name, or a list of these with an entry (or None) for each output.
    out_dtype: Any = None
    # How many orders of derivative to check by finite differences: 0, 1 or 2. For a gradient that
    # is not the derivative: REFERENCE, or a function `(head, *inputs)` that returns one for each
    # input in `wrt`, given the gradient `head` of the first output.
    grad: int | str | Callable[..., Any] = 2
    # The inputs to differentiate by. By default, all that follow the dtype and are not mutated.
    wrt: Sequence[int] | None = None
    # Inputs that the call changes. The oracle returns their new values after the outputs.
    mutates: Sequence[int] = ()
    train: bool = False  # Run in training mode.
    # A shape, in which 0 is unknown, or None for each input. Inference must find all the rest.
    infer: Sequence[tuple[int, ...] | None] | None = None
    # Multiplies the dtype's tolerance, for a result that is ill-conditioned. 0 asks for equality.
    tolerance: float = 1
    label: str = ""  # Added to the test's name.


@dataclass
class Bad:
    """A call that must raise an MXNetError, which names the operator and matches `error`."""

    op: str
    inputs: Sequence[Any] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    error: str = ""
    _: KW_ONLY
    dtype: str = "float32"
    deferred: bool = False  # The kernel finds the fault, so reading the result raises.
    label: str = ""


@dataclass
class Input:
    draw: Callable[[np.random.Generator, str], np.ndarray]  # From a generator and a dtype's name.
    dtype: str | None = None  # None follows the row.
    reshaped: Callable[[tuple], "Input"] | None = None  # Makes the like in another shape.


def uniform(shape, low=-2.0, high=2.0):
    """Values from [low, high). For an integer dtype, integers from that range, ends included."""

    def draw(rng, dtype):
        if dtype in FLOATS:
            return rng.uniform(low, high, shape)
        if dtype == "bool":
            return rng.integers(0, 2, shape)
        first = max(np.ceil(low), np.iinfo(dtype).min)
        return rng.integers(first, np.floor(high), shape, endpoint=True)

    return Input(draw, reshaped=lambda other: uniform(other, low, high))


def fixed(values, dtype="float32"):
    """These values in this dtype, whichever is being tested."""
    return Input(lambda rng, _: np.asarray(values), dtype)


def indices(shape, high, low=0, dtype="float32"):
    """Whole numbers from [low, high) in this dtype, whichever is being tested."""
    return Input(
        lambda rng, _: rng.integers(low, high, shape),
        dtype,
        lambda other: indices(other, high, low, dtype),
    )


def as_input(spec):
    if isinstance(spec, Input):
        return spec
    if isinstance(spec, tuple):
        reals, integers = uniform(spec), uniform(spec, -9, 9)
        return Input(
            lambda rng, dtype: (reals if dtype in FLOATS else integers).draw(rng, dtype),
            reshaped=as_input,
        )
    if isinstance(spec, np.ndarray) and spec.dtype != np.float64:
        return fixed(spec, spec.dtype.name)
    return Input(lambda rng, _: np.asarray(spec))
