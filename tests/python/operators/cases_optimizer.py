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
MIXED = {"dtypes": ["float16", "bfloat16", "float32"]}

GRADIENT = {"rescale_grad": 1.5, "clip_gradient": 1}
BETAS = {"beta1": 0.8, "beta2": 0.7, "epsilon": 0.01}
RMS = {**EVERY_OPTION, "gamma1": 0.8, "epsilon": 0.01, "clip_weights": 1.5}
DIRECTION = {**BETAS, **GRADIENT, "t": 3, "wd": 0.3}
ADAMW = {**BETAS, "lr": 0.1, "wd": 0.3, "eta": 0.6, "clip_gradient": 1}
SIZES = [(3, 13), (40001,), (1,), (2, 15000)]  # The threads' shares start inside tensors.
LISTS = {"lrs": [0.1, 0.2, 0.3, 0.4], "wds": [0.3, 0, 0.1, 0.2], "num_weights": 4}
LAMB = {"learning_rates": LISTS["lrs"], "wds": LISTS["wds"], "step_count": [1, 2, 3, 9]}
LAMB["num_tensors"] = 4


def operands(states, shape=SHAPE):
    """A weight, its gradient and the states: 's' for a signed one, 'p' for a positive one."""
    kinds = {"s": uniform(shape, -1, 1), "p": uniform(shape, 1, 2)}
    return [shape, shape, *(kinds[kind] for kind in states)]


def as_in_mxnet(op, inputs, mutates, *settings):
    return [Case(op, inputs, s, REFERENCE, mutates=mutates, grad=0, **SINGLE) for s in settings]


def single(op, states, *settings):
    """Checks each set of parameters in float32 against MXNet."""
    return as_in_mxnet(op, operands(states), range(2, 2 + len(states)), *settings)


def multi(op, states, *settings, shared=()):
    inputs = [spec for shape in SIZES for spec in operands(states, shape)]
    mutates = [i for i in range(len(inputs)) if i % (2 + len(states)) >= 2]
    return as_in_mxnet(op, [*inputs, *shared], mutates, *settings)


def adagrad(weight, grad, history):
    grad = np.clip(1.5 * grad, -1, 1)
    history = history + grad**2
    return weight - 0.1 * (grad / np.sqrt(history + 0.01) + 0.3 * weight), history


def group_adagrad(weight, grad, history):
    grad = np.clip(1.5 * grad, -1, 1)
    history = history + (grad**2).mean(axis=1, keepdims=True)
    return weight - 0.1 * grad / np.sqrt(history + 0.01), history


def two_adams(*arrays):
    first, second = adam(*arrays[:4]), adam(*arrays[4:])
    return first[0], second[0], *first[1:], *second[1:]


def mixed_adam(weight, grad, mean, variance, master):
    master, *means = adam(master, grad, mean, variance)
    return master, *means, master


def lamb(weight, grad, mean, variance):
    mean, variance = 0.8 * mean + 0.2 * grad, 0.7 * variance + 0.3 * grad**2
    direction = mean / (1 - 0.8**3) / (np.sqrt(variance / (1 - 0.7**3)) + 0.01) + 0.3 * weight
    ratio = np.linalg.norm(weight) / np.linalg.norm(direction)
    return weight - 0.1 * ratio * direction, mean, variance


def mixed_lamb(weight, grad, mean, variance, master):
    master, *means = lamb(master, grad, mean, variance)
    return master, *means, master


ONE_LAMB = {**BETAS, "learning_rates": [0.1], "wds": [0.3], "step_count": [3]}
MIXED_MEANS = [LARGE, LARGE, in_float32(LARGE), fixed(np.ones(LARGE)), in_float32(LARGE)]

CASES = [
    step("sgd_update", [LARGE] * 2, EVERY_OPTION, sgd),
    step("sgd_mom_update", [LARGE] * 3, WITH_MOMENTUM, momentum),
    step("adam_update", [*[LARGE] * 3, uniform(LARGE, 0, 2)], WITH_BETAS, adam),
    step(
        "mp_sgd_update",
        [LARGE, LARGE, in_float32(LARGE)],
        EVERY_OPTION,
        lambda w, g, master: [sgd(master, g)] * 2,
        **MIXED,
    ),
    step(
        "mp_sgd_mom_update",
        [LARGE, LARGE, *[in_float32(LARGE)] * 2],
        WITH_MOMENTUM,
        mixed_momentum,
        **MIXED,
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
    *single("nag_mom_update", "s", {"lr": 0.1}, WITH_MOMENTUM),
    *single("mp_nag_mom_update", "ss", {"lr": 0.1}, WITH_MOMENTUM),
    *single("signsgd_update", "", {"lr": 0.1}, EVERY_OPTION, {"lr": 1, "rescale_grad": -1}),
    *single("signum_update", "s", {"lr": 0.1}, {**WITH_MOMENTUM, "wd_lh": 0.2}),
    *single("rmsprop_update", "p", {"lr": 0.1}, RMS),
    *single("rmspropalex_update", "pss", {"lr": 0.1}, {**RMS, "gamma2": 0.7}),
    *single("ftrl_update", "sp", {"lr": 0.1}, {**EVERY_OPTION, "lamda1": 2, "beta": 0.5}),
    *single(
        "ftml_update",
        "pps",
        {"lr": 0.1, "t": 2},
        {**BETAS, "lr": 0.1, "t": 3, "wd": 0.3, "rescale_grad": 1.5, "clip_grad": 1},
    ),
    step("_sparse_adagrad_update", operands("p"), {**EVERY_OPTION, "epsilon": 0.01}, adagrad),
    step(
        "_contrib_group_adagrad_update",
        [SHAPE, SHAPE, uniform((3, 1), 0, 2)],
        {**GRADIENT, "lr": 0.1, "epsilon": 0.01},
        group_adagrad,
        infer=[SHAPE, None, None],
    ),
    *single(
        "lamb_update_phase1", "sp", {"t": 2, "wd": 0}, DIRECTION, {**DIRECTION, "bias_correction": 0}
    ),
    *as_in_mxnet("mp_lamb_update_phase1", operands("sps"), [2, 3], DIRECTION),
    *(
        row
        for norms in ([[3], [2]], [[0], [2]], [[3], [0]])
        for row in as_in_mxnet(
            "lamb_update_phase2",
            [SHAPE, SHAPE, *norms],
            [],
            {"lr": 0.1},
            {"lr": 0.1, "lower_bound": 1, "upper_bound": 2.5},
        )
    ),
    Case(
        "mp_lamb_update_phase2",
        [SHAPE, in_float32(SHAPE), fixed([3]), fixed([2]), fixed(np.ones(SHAPE))],
        {"lr": 0.1},
        lambda weight, direction, r1, r2, master: [master - 0.15 * direction] * 2,
        mutates=[4],
        grad=0,
        **MIXED,
    ),
    *multi("_multi_lamb_update", "sp", LAMB, {**LAMB, **BETAS, **GRADIENT, "upper_bound": 9}),
    *multi("_multi_mp_lamb_update", "sps", {**LAMB, "bias_correction": False, "lower_bound": 9}),
    step("_multi_lamb_update", operands("sp", LARGE), ONE_LAMB, lamb),
    step("_multi_mp_lamb_update", MIXED_MEANS, ONE_LAMB, mixed_lamb, **MIXED),
    *(
        row
        for op, states in [("_adamw_update", "sp"), ("_mp_adamw_update", "sps")]
        for row in as_in_mxnet(
            op, [*operands(states), [1.5]], range(2, 2 + len(states)), ADAMW
        )
    ),
    *(
        Case(
            "_adamw_update",
            [*operands("sp"), fixed([scale])],
            ADAMW,
            lambda weight, grad, mean, variance, scale: (weight, mean, variance),
            mutates=[2, 3],
            grad=0,
        )
        for scale in (0, np.inf, np.nan)
    ),
    *(
        row
        for op, states in [("_multi_adamw_update", "sp"), ("_multi_mp_adamw_update", "sps")]
        for row in multi(
            op, states, {**LISTS, **BETAS, "etas": [1, 2, 3, 4], "clip_gradient": 1}, shared=[[1.5]]
        )
    ),
    Case(
        "_multi_adam_update",
        [*operands("sp"), *operands("sp", LARGE)],
        {**BETAS, **GRADIENT, "lrs": [0.1] * 2, "wds": [0.3] * 2, "num_weights": 2},
        two_adams,
        mutates=[2, 3, 6, 7],
        grad=0,
        infer=[SHAPE, None, None, None, None, LARGE, None, None],
    ),
    step(
        "_multi_mp_adam_update",
        MIXED_MEANS,
        {**BETAS, **GRADIENT, "lrs": [0.1], "wds": [0.3]},
        mixed_adam,
        **MIXED,
    ),
    *(
        row
        for op, states, options in [
            ("multi_sgd_update", "", GRADIENT),
            ("multi_mp_sgd_update", "s", GRADIENT),
            ("multi_sgd_mom_update", "s", {**GRADIENT, "momentum": 0.9}),
            ("multi_mp_sgd_mom_update", "ss", {**GRADIENT, "momentum": 0.9}),
        ]
        for row in [
            *multi(op, states, {**LISTS, **options}),
            *multi(
                f"preloaded_{op}",
                states,
                {**options, "num_weights": 4},
                shared=[LISTS["lrs"], LISTS["wds"]],
            ),
        ]
    ),
    *as_in_mxnet(
        "multi_lars",
        [LISTS["lrs"], [4, 0, 9, 2], [1, 5, 0, 7], [0.3, 0.1, 0.1, 0]],
        [],
        {"eta": 0.1, "eps": 0},
        {"eta": 0.1, "eps": 0.5, "rescale_grad": 2},
    ),
    Case(
        "multi_sum_sq",
        [*SIZES, (0,)],
        {"num_arrays": 5},
        lambda *arrays: np.array([np.square(x).sum() for x in arrays]),
        out_dtype="float32",
        grad=0,
    ),
    Case(
        "reset_arrays",
        [*SIZES, fixed([1, 2], "int8")],
        {"num_arrays": 5},
        lambda *arrays: [np.zeros_like(x) for x in arrays],
        mutates=range(5),
        grad=0,
    ),
    Bad("multi_sgd_update", [SHAPE] * 2, {**LISTS, "num_weights": 1}, "4 learning rates for 1"),
    Bad("multi_sgd_update", [SHAPE] * 6, LISTS, "got 6 inputs; expected 8"),
    Bad("preloaded_multi_sgd_update", [SHAPE] * 2, {"num_weights": -1}, "cannot update -1"),
    Bad("preloaded_multi_sgd_update", [SHAPE, SHAPE, (2,), (1,)], {}, r"\(2,\); expected \(1,\)"),
    Bad("_adamw_update", [SHAPE] * 5, ADAMW, r"rescale_grad.*expected \(1,\)"),
    Bad("_contrib_group_adagrad_update", [SHAPE] * 3, {"lr": 1}, r"expected \(3, 1\)"),
    Bad("multi_sum_sq", [SHAPE], {}, "floating-point", dtype="int32"),
    step("sgd_update", [[1, 2], [np.nan, np.inf]], EVERY_OPTION, sgd, label="not-finite"),
    step("sgd_update", [SHAPE] * 2, {"lr": 1, "clip_gradient": 0}, lambda w, g: w),
    Bad("sgd_update", [SHAPE, (3,)], {"lr": 1}, r"\(3,\); expected \(3, 13\)"),
    Bad("sgd_update", [SHAPE] * 2, {}, "lr is required"),
    Bad("sgd_update", [SHAPE] * 2, {"lr": 1}, "floating-point", dtype="int32"),
    Bad("mp_sgd_update", [SHAPE] * 3, {"lr": 1}, "float16; expected float32", dtype="float16"),
]
