"""The steps of optimizers."""

import numpy as np

from operators.harness import REFERENCE, Bad, Case, fixed, uniform

SHAPE = (3, 13)
LARGE = (70001,)  # Several threads and blocks, and a remainder.
EVERY_OPTION = {"lr": 0.1, "wd": 0.3, "rescale_grad": 1.5, "clip_gradient": 1}


def step(op, inputs, params, oracle, **options):
    return Case(op, inputs, params, oracle, mutates=range(2, len(inputs)), grad=0, **options)


def in_float32(shape):
    return fixed(np.random.default_rng(2).uniform(-2, 2, shape))


def sgd(weight, grad):
    return weight - 0.1 * (np.clip(1.5 * grad, -1, 1) + 0.3 * weight)


def momentum(weight, grad, velocity):
    velocity = 0.9 * velocity + sgd(weight, grad) - weight
    return weight + velocity, velocity


def mixed_momentum(weight, grad, velocity, master):
    master, velocity = momentum(master, grad, velocity)
    return master, velocity, master


def adam(weight, grad, mean, variance):
    grad = np.clip(1.5 * grad + 0.3 * weight, -1, 1)
    mean, variance = 0.8 * mean + 0.2 * grad, 0.7 * variance + 0.3 * grad**2
    return weight - 0.1 * mean / (np.sqrt(variance) + 0.01), mean, variance


WITH_MOMENTUM = {**EVERY_OPTION, "momentum": 0.9}
WITH_BETAS = {**EVERY_OPTION, "beta1": 0.8, "beta2": 0.7, "epsilon": 0.01}
SINGLE = {"dtypes": ["float32"]}

CASES = [
    step("sgd_update", [LARGE] * 2, EVERY_OPTION, sgd),
    step("sgd_mom_update", [LARGE] * 3, WITH_MOMENTUM, momentum),
    step("adam_update", [*[LARGE] * 3, uniform(LARGE, 0, 2)], WITH_BETAS, adam),
    step(
        "mp_sgd_update",
        [LARGE, LARGE, in_float32(LARGE)],
        EVERY_OPTION,
        lambda w, g, master: [sgd(master, g)] * 2,
        dtypes=["float16", "bfloat16", "float32"],
    ),
    step(
        "mp_sgd_mom_update",
        [LARGE, LARGE, *[in_float32(LARGE)] * 2],
        WITH_MOMENTUM,
        mixed_momentum,
        dtypes=["float16", "bfloat16", "float32"],
    ),
    *(
        step(
            op,
            [uniform(SHAPE, 0, 2), SHAPE, *[uniform(SHAPE, 0, 2)] * states],
            params,
            REFERENCE,
            **SINGLE,
        )
        for op, states, options in [
            ("sgd_update", 0, EVERY_OPTION),
            ("sgd_mom_update", 1, WITH_MOMENTUM),
            ("mp_sgd_update", 1, EVERY_OPTION),
            ("mp_sgd_mom_update", 2, WITH_MOMENTUM),
            ("adam_update", 2, WITH_BETAS),
        ]
        for params in ({"lr": 0.1}, options)
    ),
    step("sgd_update", [[1, 2], [np.nan, np.inf]], EVERY_OPTION, sgd, label="not-finite"),
    step("sgd_update", [SHAPE] * 2, {"lr": 1, "clip_gradient": 0}, lambda w, g: w),
    Bad("sgd_update", [SHAPE, (3,)], {"lr": 1}, r"\(3,\); expected \(3, 13\)"),
    Bad("sgd_update", [SHAPE] * 2, {}, "lr is required"),
    Bad("sgd_update", [SHAPE] * 2, {"lr": 1}, "floating-point", dtype="int32"),
    Bad("mp_sgd_update", [SHAPE] * 3, {"lr": 1}, "float16; expected float32", dtype="float16"),
]
