"""Operators that draw random numbers."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from ..dtypes import dtype_of
from ..formulas import divide, element, narrowed, widened, working_dtype
from ..node import Node, Results, translates
from ..sizes import Size, call
from ..values import cast, full, view


def _warn_of_seed(node: Node) -> None:
    if node.attr("seed") is not None:
        message = f"{node.op_type}: mx.random.seed decides the draws, and not the node's own seed"
        warnings.warn(message, stacklevel=1)


def _dtype(node: Node) -> np.dtype[Any]:
    return dtype_of(node.attr("dtype")) if node.attr("dtype") else node.inputs[0].dtype


@translates("RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike", random=True)
def draw(node: Node) -> Results:
    _warn_of_seed(node)
    shape: tuple[Size, ...] = node.inputs[0].shape if node.inputs else tuple(node.attr("shape"))
    like = full(shape, 0, _dtype(node))
    if "Normal" in node.op_type:
        return call("_random_normal_like", like, loc=node.attr("mean"), scale=node.attr("scale"))
    return call("_random_uniform_like", like, low=node.attr("low"), high=node.attr("high"))


@translates("Bernoulli", random=True)
def bernoulli(node: Node) -> Results:
    _warn_of_seed(node)
    chances = widened(node.inputs[0])
    return cast(call("_random_uniform_like", chances) < chances, _dtype(node))


@translates("Multinomial", random=True)
def multinomial(node: Node) -> Results:
    _warn_of_seed(node)
    logits, samples = node.inputs[0], node.attr("sample_size")
    classes = call("_sample_multinomial", call("softmax", widened(logits)), shape=(samples,))
    return cast(view(classes, (logits.shape[0], samples)), _dtype(node))


@translates("Dropout", random=True)
def dropout(node: Node) -> Results:
    data, ratio, is_training = node.inputs[0], node.optional(1), node.optional(2)
    rate = ratio.number() if ratio else 0.5
    always = is_training.number() if is_training else False
    if always is not False and rate != 0:
        _warn_of_seed(node)
    if rate is not None and always is not None and not node.wants(1):
        # Like any other Dropout, it also drops while the model is trained.
        return call("Dropout", data, p=rate, mode="always" if always else "training")
    if always is False:
        return [data, cast(call("ones_like", data), bool)]
    assert is_training is not None
    dtype = working_dtype(data.dtype)
    chance = element(ratio, 0, dtype) if ratio else full((), rate, dtype)
    chance = chance * element(is_training, 0, dtype)
    is_kept = call("broadcast_greater_equal", call("_random_uniform_like", widened(data)), chance)
    return [narrowed(divide(widened(data) * is_kept, 1 - chance), data.dtype), cast(is_kept, bool)]
