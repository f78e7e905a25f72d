"""The element-wise functions of mx.np and Python's operators, on arrays and in graphs."""

import numpy

from numpy_interface.rows import Row, tests_of, uniform

POSITIVE, SMALL = uniform((2, 3), 0.5, 3), uniform((2, 3), -0.9, 0.9)
SPECIAL = [numpy.nan, numpy.inf, -numpy.inf, 0.0, -1.5]
TIES = [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5]
INTEGERS = numpy.array([[-7, 0, 12], [5, 6, -4]], "int32")
DIVISORS = numpy.array([3, -4, 5], "int32")
FLAGS = numpy.array([[True, False, True], [False, False, True]])
LARGE = numpy.array([2**62 + 15, -(2**62) - 25, 2**53 + 1], "int64")
ONLY_OURS = {"reference": False}


def each(names, *arguments):
    """An expression that calls each function with each list of arguments."""
    return ", ".join(f"np.{name}({given})" for name in names.split() for given in arguments)


ROWS = [
    Row(each("negative abs absolute fabs square cbrt exp expm1 copy", "a"), (2, 3)),
    Row(each("sin cos arctan sinh cosh tanh arcsinh degrees radians", "a"), (2, 3)),
    Row(each("rad2deg deg2rad", "a"), (2, 3), **ONLY_OURS),
    Row(each("reciprocal sqrt log log1p log2 log10", "a") + ", np.arccosh(a + 1)", POSITIVE),
    Row(each("tan arcsin arccos arctanh", "a"), SMALL),
    Row(each("sign floor ceil trunc fix rint around round", "a"), (2, 3)),
    Row(each("isnan isinf isposinf isneginf isfinite logical_not", "a"), SPECIAL, grad=False),
    Row(each("isnan isinf isposinf isneginf isfinite logical_not", "a"), INTEGERS),
    Row(each("isnan isinf isfinite logical_not invert", "a"), FLAGS),
    Row(each("invert bitwise_not abs negative sign square floor rint", "a"), INTEGERS),
    Row(each("sqrt exp sin", "a"), abs(INTEGERS), dtype="float32", **ONLY_OURS),
    Row(each("rint around", "a"), TIES, grad=False, **ONLY_OURS),
    Row(each("around", "a * 100, 1", "a * 100, -1"), (2, 3)),
    Row("np.around(a, 30)", [1e30, 0.25], numpy="a", grad=False, **ONLY_OURS),
    Row(each("around", "a * 5, -1", "a, 2", "a, -2"), INTEGERS, dtype="int32", **ONLY_OURS),
    Row("np.around(a, -1)", LARGE, numpy=lambda a: numpy.array([round(int(x), -1) for x in a]),
        **ONLY_OURS),
    Row("np.nan_to_num(a, nan=1.0, posinf=2.0, neginf=-3.0)", SPECIAL, grad=False),
    Row("np.nan_to_num(a)", SPECIAL, numpy=False, grad=False),
    Row("np.nan_to_num(a)", numpy.array(SPECIAL, "float16"), numpy=False, grad=False),
    Row("np.nan_to_num(a)", (3,)),
    # Two operands.
    Row(each("add subtract multiply divide true_divide power", "a, b", "a, 1.5", "2, a"),
        POSITIVE, uniform((3,), 0.5, 2)),
    Row(each("mod remainder", "a, b", "a, -0.75", "2.5, a"), (2, 3), (3,),
        reference="values graph"),
    Row(each("maximum minimum hypot", "a, b", "a, -0.5", "0.5, a"), (2, 3), (3,)),
    Row("np.copysign(a, b)", (2, 3), (3,)),
    Row("np.copysign(a, -0.5), np.copysign(0.5, a)", (2, 3), reference="values"),
    Row(each("arctan2", "a, b", "a, -0.5", "0.5, a"), (2, 3), (3,), reference="values graph"),
    Row(each("ldexp", "a, b", "a, 3", "3, a"), (2, 3), (3,), numpy="a * 2**b, a * 8, 3 * 2**a"),
    Row("np.ldexp(a, b)", [1e-30], numpy.array([150], "int32"), grad=False, **ONLY_OURS),
    Row(each("equal not_equal greater greater_equal less less_equal", "a, b", "a, 1", "1, a"),
        [[1], [2]], [0, 1, 2], grad=False),
    Row(each("add subtract multiply true_divide mod lcm maximum", "a, b", "a, 4"),
        INTEGERS, DIVISORS),
    Row(each("add subtract mod lcm maximum", "7, a"), DIVISORS, reference="values"),
    Row(each("bitwise_and bitwise_or bitwise_xor", "a, b", "a, 6", "6, a"), INTEGERS, DIVISORS),
    Row(each("logical_and logical_or logical_xor", "a, b", "a, 0", "2, b"), FLAGS, [0, 0.5, 2],
        dtype="bool", grad=False, **ONLY_OURS),
    Row(each("clip", "a, -0.5, 1", "a, None, 0.5", "a, 0, None"), (2, 3)),
    Row(each("clip", "a, None, 5", "a, 0, None"), INTEGERS, dtype="int32", **ONLY_OURS),
    Row(each("maximum minimum hypot", "a, 1.5", "a, b") + ", np.clip(a, 0.5, 2.5), np.hypot(4, a)",
        INTEGERS, (3,), dtype="float32", grad=False, **ONLY_OURS),
    Row("np.clip(a, 2, 3), np.maximum(a, 0)", FLAGS, dtype="int64", **ONLY_OURS),
    Row(each("clip", "a, b, 1", "a, None, b", "a, 1, -1"), (2, 3), (3,), **ONLY_OURS),
    Row(each("where", "a, b, c", "a, b, 2.5", "a, -1, c", "a, 1, 2"), FLAGS, (3,), (2, 1),
        reference="values graph"),
    Row("np.where(a, b, c)", FLAGS, (2, 3), (2, 3)),
    Row("np.where(a, b, c)", [0, 1e-3, -2], INTEGERS, DIVISORS, grad=False),
    Row("np.where(a, b, 0.5)", FLAGS, INTEGERS, dtype="float32", **ONLY_OURS),
    Row("np.polyval(a, b)", (4,), (2, 3)),
    Row("np.polyval(a, b)", DIVISORS, INTEGERS),
    # Python's operators.
    Row("a + b, a - b, a * b, a / b, a ** b, -a, 2 + a, 2 - a, 2 * a, 2 / a, 2 ** a, a ** 2",
        POSITIVE, uniform((3,), 0.5, 2)),
    Row("a == b, a != b, a < b, a <= b, a > b, a >= b, 1 < a", [[1], [2]], [0, 1, 2], grad=False),
    Row("a & b, a | b, a ^ b, ~a, abs(a), a & 6, a % b", INTEGERS, DIVISORS, reference="values"),
    Row("a & ~b, a | b, a ^ b, a + b, a * b, a & True", FLAGS, FLAGS[::-1], reference="values"),
    Row("(a // b, a // 2, -7 // b, 6 | a, +a, *divmod(a, b))", INTEGERS, DIVISORS, dtype="int32",
        **ONLY_OURS),
    Row("a // b, a // 0.1, 1 // a", numpy.array([1.0, -1.0, 5.5]), numpy.array([[0], [numpy.inf]]),
        grad=False, **ONLY_OURS),
    Row("a * b, b - a, (a > 0) * a, a / (b + 9)", (3,), INTEGERS, dtype="float32",
        reference="values graph"),
    Row("a * b, np.arctan2(a, b)", (3,), uniform((2, 1), dtype="float64"), dtype="float64",
        **ONLY_OURS),
    Row("a * 0.5, 1.0 - b, a + 2.5", INTEGERS, FLAGS, dtype="float32", **ONLY_OURS),
    Row("a < 5.5, a == 5.5, a >= -3.5, a < 2**40", INTEGERS, dtype="bool", **ONLY_OURS),
    Row("a + 1, a & (2**62 + 1), a // 3, a == 2**53, np.where(a > 0, a, 2**62 + 1)", LARGE,
        **ONLY_OURS),
    Row("a == b", numpy.array([2**24 + 1, 2**24], "int32"), [2**24], grad=False, **ONLY_OURS),
    # No axes, and no elements.
    Row("a + b, np.exp(a), a > b, np.where(a > b, a, b), np.maximum(a, 0)", (), ()),
    Row("a * b, np.exp(a), a > b, np.where(a > b, a, b), np.arctan2(a, b)", (0, 3), (3,),
        **ONLY_OURS),
]  # fmt: skip

test_against_numpy, test_against_reference = tests_of(ROWS)
