"""The operators that only mx.npx has."""

from operators.harness import Bad, Case

ONE = ("float32",)


def reshaped(shape, newshape, result, **params):
    params["newshape"] = newshape
    return Case("_npx_reshape", [shape], params, lambda x: x.reshape(result), dtypes=ONE)


CASES = [
    reshaped((1, 2, 3, 4, 2), (-3, -5, -6, 2, -1, -4), (6, 2, 2, 2)),
    reshaped((2, 3, 4), (-1, -2), (6, 4), reverse=True),
    Bad("_npx_reshape", [(2, 3)], {"newshape": (-3, -2)}, error="size 2"),
]
