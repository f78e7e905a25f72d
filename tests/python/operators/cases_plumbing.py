"""The operators that the runtimes themselves use."""

import numpy as np

from operators.harness import ALL, FLOATS, Bad, Case, fixed, uniform


def same(x):
    return x


def sized(operator, **params):
    return {"operator": operator, "num_operands": 1, **params}


CASES = [
    *[
        Case("_constant", [], {"shape": (2, 3), "dtype": dtype, "value": 7},
             lambda: np.full((2, 3), 7), dtypes=[dtype])
        for dtype in ALL
    ],
    Case("_view", [(2, 3)], {"shape": (3, 1, 2)}, lambda x: x.reshape(3, 1, 2), dtypes=ALL),
    Bad("_view", [(2, 3)], {"shape": (4,)}, r"\(2, 3\) as \(4,\)"),
    Case("_expand", [(2, 1)], {"shape": (2, 1, 3)}, lambda x: np.broadcast_to(x, (2, 2, 3)),
         dtypes=ALL),
    Case("_expand", [(2, 3)], {"shape": (1,)}, same, label="nothing-to-do"),
    Bad("_expand", [(2, 3)], {"shape": (2,)}, r"\(2, 3\) and \(2,\)"),
    Case("_fixed", [(2, 3)], oracle=same, dtypes=ALL, grad=0),
    Case("_sized", [(2, 6), (3, 2)], sized("_view", shape="({1:0}, {0:-1 1:1 -})"),
         lambda x, _: x.reshape(3, 4), dtypes=ALL, wrt=[0]),
    Case("_sized", [(2, 6), fixed([3, -1], "int64")], sized("Reshape", shape="({1@0}, {1@1})"),
         lambda x, _: x.reshape(3, 4), label="elements"),
    *[
        Case("_sized", [(2,), (7,)], sized("_plus_scalar", scalar=f"{{{formula}}}"),
             lambda x, _, value=value: x + value, dtypes=["float32"], grad=0, label=formula)
        for formula, value in {
            "1:0 -2 //": -4, "1:0 -2 %": -1, "1:0 2 % 3 +": 4, "1:0 3 min 0:0 max 2 *": 6,
            "1:0 7 == 3 4 ?": 3, "1:0 7 < 3 4 ?": 4,
        }.items()
    ],
    *[
        Bad("_sized", [(2,), (7,)], sized("_view", shape=f"({formula},)"), error)
        for formula, error in {
            "{1:0": "has no end", "{1 +}": "lacks an operand", "{1 2}": "gives 2 values",
            "{x}": "holds 'x'", "{2:0}": "input 2 of 2", "{1:1}": "axis 1", "{1@7}": "element 7",
            "{1 0 //}": "divide", "{9223372036854775807 1:0 *}": "out of range",
        }.items()
    ],
    Case("_copy", [(2, 3)], oracle=same, dtypes=ALL),
    Case("_copyto", [(2, 3)], oracle=same, dtypes=ALL),
    Case("BlockGrad", [(2, 3)], oracle=same, dtypes=ALL, grad=lambda head, x: np.zeros_like(x)),
    *[
        Case("Cast", [uniform((3, 13), -100, 100)], {"dtype": dtype}, same, dtypes=ALL,
             out_dtype=dtype, tolerance=0, grad=(lambda head, x: head) if dtype in FLOATS else 0)
        for dtype in ALL
    ],
    Bad("Cast", [(2,)], {}, "dtype is required"),
]  # fmt: skip
