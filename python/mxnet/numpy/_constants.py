"""The numbers and dtypes of `mx.np`, whichever NumPy is installed."""

import builtins
import math

from numpy import bool_, finfo, float16, float32, float64, int8, int32, int64, uint8

__all__ = [
    "NAN",
    "NINF",
    "NZERO",
    "PINF",
    "PZERO",
    "NaN",
    "bool",
    "bool_",
    "e",
    "finfo",
    "float16",
    "float32",
    "float64",
    "inf",
    "int8",
    "int32",
    "int64",
    "nan",
    "newaxis",
    "pi",
    "uint8",
]

bool = builtins.bool
e, pi = math.e, math.pi
nan = NaN = NAN = math.nan
inf = PINF = math.inf
NINF = -math.inf
PZERO, NZERO = 0.0, -0.0
newaxis = None
