"""The element-wise operators of mx.np. Mixed dtypes are tested with its functions."""

import numpy as np

from operators.harness import Bad, Case, fixed, uniform

SINGLE, WHOLE = ("float32",), ("int32",)
ANY, POSITIVE, SMALL = (2, 3), uniform((2, 3), 0.5, 3), uniform((2, 3), -0.9, 0.9)
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -1.5, 3e38]
CONDITION = fixed([[True], [False]], "bool")


def composed(op, inputs, oracle, params=None, **options):
    """The parts have their own rows for other dtypes and for second derivatives."""
    return Case(op, inputs, params or {}, oracle, **{"dtypes": SINGLE, "grad": 1, **options})


def unary(names, data, **options):
    return [
        composed(f"_npi_{name}", [data], getattr(np, name), **options) for name in names.split()
    ]


def forms(name, data=POSITIVE, number=1.5, reflected=True, **options):
    """The rows for two arrays, and for a number on either side."""
    oracle = getattr(np, name)
    params = {"scalar": number, "is_int": isinstance(number, int)}
    other = uniform((3,), 0.5, 3) if data is POSITIVE else (3,)
    rows = [
        composed(f"_npi_{name}", [data, other], oracle, **options),
        composed(f"_npi_{name}_scalar", [data], lambda x: oracle(x, number), params, **options),
    ]
    if reflected:
        left = f"_npi_r{name}_scalar"
        rows.append(composed(left, [data], lambda x: oracle(number, x), params, **options))
    return rows


def comparison(name):
    oracle, options = getattr(np, name), {"out_dtype": "bool", "grad": 0}
    return [
        composed(f"_npi_{name}", [[[1.0], [2.0]], [0.0, 1.0, 2.0]], oracle, **options),
        composed(f"_npi_{name}_scalar", [[0.0, 1.0, 2.0]], lambda x: oracle(x, 1), **options),
    ]


CASES = [
    *unary("negative absolute square cbrt exp expm1 degrees radians sin cos arctan", ANY),
    *unary("sinh cosh tanh arcsinh", ANY),
    *unary("sign floor ceil trunc fix", ANY, grad=0),
    *unary("reciprocal sqrt log log1p log2 log10", POSITIVE),
    *unary("tan arcsin arccos arctanh", SMALL),
    *unary("arccosh", uniform((2, 3), 1.5, 3)),
    *unary("rint", [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.6], grad=0),
    *unary("logical_not isnan isinf isposinf isneginf isfinite", SPECIAL, out_dtype="bool", grad=0),
    *unary("logical_not", [0.0, -1.5], out_dtype="bool", grad=0),
    *unary("bitwise_not", ANY, dtypes=("uint8",), grad=0),
    composed("_np_copy", [ANY], np.copy),
    composed("_npx_relu", [ANY], lambda x: np.maximum(x, 0)),
    composed("_npx_sigmoid", [ANY], lambda x: 1 / (1 + np.exp(-x))),
    composed("_npi_around", [ANY], lambda x: np.around(x, 1), {"decimals": 1}, grad=0),
    composed(
        "_npi_nan_to_num",
        [SPECIAL],
        lambda x: np.nan_to_num(x, nan=1, posinf=2, neginf=3),
        {"nan": 1, "posinf": 2, "neginf": 3},
        grad=0,
    ),
    *forms("add", reflected=False),
    *forms("subtract"),
    *forms("multiply", reflected=False),
    *forms("true_divide"),
    *forms("mod", ANY),
    *forms("power"),
    *forms("floor_divide", ANY, grad=0),
    *forms("copysign", ANY, -1.5, grad=2),
    *forms("arctan2", ANY, grad=2),
    *forms("hypot", ANY, reflected=False),
    *forms("maximum", ANY, 0.1, reflected=False),
    *forms("minimum", ANY, 0.1, reflected=False),
    composed("_npi_clip", [[-2, 0.1, 3]], lambda x: x.clip(-1, 1), {"a_min": -1, "a_max": 1}),
    composed("_npi_ldexp", [ANY, (3,)], lambda x, y: x * 2**y, grad=2),
    composed("_npi_ldexp_scalar", [ANY], lambda x: x * 8, {"scalar": 3}),
    composed("_npi_rldexp_scalar", [ANY], lambda x: 3 * 2**x, {"scalar": 3}),
    *(
        row
        for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "lcm")
        for row in forms(name, ANY, 6, reflected=False, dtypes=WHOLE, grad=0)
    ),
    *(
        row
        for name in ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal")
        for row in comparison(name)
    ),
    composed("_npi_where", [CONDITION, (3,), (2, 1)], np.where),
    composed(
        "_npi_where_lscalar", [CONDITION, (3,)], lambda c, x: np.where(c, 7, x), {"scalar": 7}
    ),
    composed(
        "_npi_where_rscalar", [CONDITION, (3,)], lambda c, x: np.where(c, x, 7), {"scalar": 7}
    ),
    composed(
        "_npi_where_scalar2", [[0.0, 0.1]], lambda c: np.where(c, 7, 8), {"x": 7, "y": 8}, grad=0
    ),
    composed("_npi_polyval", [(4,), ANY], np.polyval),
    Bad("_npi_add", [(2, 3), (4,)], error=r"\(2, 3\) and \(4,\)"),
    Bad("_npi_subtract", [ANY, ANY], error="cannot subtract bools", dtype="bool"),
    Bad("_npi_negative", [ANY], error="cannot negate bools", dtype="bool"),
    Bad("_npi_bitwise_and", [ANY, ANY], error="got float32; expected integers"),
    Bad("_npi_lcm_scalar", [ANY], {"scalar": 2.5, "is_int": False}, "float 2.5", dtype="int32"),
    Bad("_npi_polyval", [ANY, ANY], error="expected a vector"),
]
