"""Indexing by NumPy's rules in a graph, and assigning through masks."""

import numpy as np

from operators.harness import Bad, Case, fixed

FEW = ("float32", "float64")
MASK = np.array([True, False, True])


def index(kinds, begin=None, end=None, step=None):
    nones = (None,) * len(kinds)
    return {"kinds": kinds, "begin": begin or nones, "end": end or nones, "step": step or nones}


def assigned(data, mask, value):
    result = data.copy()
    result[:, mask.astype(bool)] = value
    return result


CASES = [
    Case("_index", [(2, 3, 4), fixed([3, -1, 0], "int64")],
         index("sniae", begin=(None, None, -2, None, None), step=(-1, None, None, None, None)),
         lambda x, at: x[::-1, None, -2, at], dtypes=FEW),
    Case("_index", [(2, 3, 4)], index("nei", begin=(None, None, -2), end=(None, None, -1)),
         lambda x: x[None, ..., -2], dtypes=("float32",)),
    Bad("_index", [(2,)], index("iie", begin=(0, 0, None)), "too many indices"),
    Bad("_index", [(2,)], index("ea"), "got 1 inputs"),
    Bad("_index", [(2,)], index("ex"), "only the letters"),
    Case("_integers", [], {"values": (4, -1, 2**40, 0), "shape": (2, 2)},
         lambda: np.array([[4, -1], [2**40, 0]]), dtypes=("int64",), grad=0),
    Bad("_integers", [], {"values": (1, 2), "shape": (3,)}, "got 2 values"),
    Case("_npi_boolean_mask_assign_scalar", [(2, 3, 2), MASK], {"value": 7, "start_axis": 1},
         lambda x, mask: assigned(x, mask, 7), dtypes=FEW),
    Bad("_npi_boolean_mask_assign_scalar", [(2, 3), MASK], {"value": 7}, "a mask of shape"),
    Case("_npi_boolean_mask_assign_tensor", [(2, 3, 2), MASK, (2, 1)], {"start_axis": 1},
         assigned, dtypes=FEW),
    Bad("_npi_boolean_mask_assign_tensor", [(3,), MASK, (3,)], error="cannot assign"),
    Case("_npi_share_memory", [(), (3,)], oracle=np.shares_memory, dtypes=("float32",),
         out_dtype="bool", grad=0),
]  # fmt: skip
