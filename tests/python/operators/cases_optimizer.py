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


def encode_in_two_bits(grad, residual):
    owed = (grad.astype("float32") + residual.astype("float32")).ravel()
    rises, falls = owed >= 0.75, owed <= -0.75
    codes = np.pad(rises + 2 * falls, (0, -owed.size % 16)).reshape(-1, 16)
    words = (codes << 2 * np.arange(16)).sum(axis=1).astype("uint32").view("int32")
    return words, (owed - 0.75 * rises + 0.75 * falls).reshape(grad.shape)


def sum_two_bits(words):
    codes = words[..., None] >> 2 * np.arange(16) & 3
    return np.array([0, 0.75, -0.75, np.nan])[codes].sum(axis=0).ravel()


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
RATES, DECAYS = [0.1, 0.2, 0.3, 0.4], [0.3, 0, 0.1, 0.2]
LISTS = {"lrs": RATES, "wds": DECAYS, "num_weights": 4}
LAMB = {**BETAS, **GRADIENT, "learning_rates": RATES, "wds": DECAYS, "step_count": [1, 2, 3, 4]}
LAMB |= {"num_tensors": 4, "lower_bound": 3, "upper_bound": 100}
PRELOADED = {**GRADIENT, "num_weights": 4}
ARRAYS = [fixed(RATES, "float64"), fixed(DECAYS, "float64")]
MULTI_ADAMW = {**LISTS, **BETAS, "etas": [1, 2, 3, 4], "clip_gradient": 1}


def operands(states, shape=SHAPE):
    """A weight, its gradient and the states: 's' for a signed one, 'p' for a positive one."""
    kinds = {"s": uniform(shape, -1, 1), "p": uniform(shape, 1, 2)}
    return [shape, shape, *(kinds[kind] for kind in states)]


def as_in_mxnet(op, inputs, mutates, *settings):
    return [Case(op, inputs, s, REFERENCE, mutates=mutates, grad=0, **SINGLE) for s in settings]


def single(op, states, *settings):
    """Checks each set of parameters in float32 against MXNet."""
    return as_in_mxnet(op, operands(states), range(2, 2 + len(states)), *settings)


def multi(op, states, params, step_one, shared=()):
    """`step_one(i, *arrays)` returns weight number `i` and its states."""
    stride = 2 + len(states)
    inputs = [spec for shape in SIZES for spec in operands(states, shape)]

    def oracle(*arrays):
        results = [step_one(i, *arrays[i * stride :][:stride]) for i in range(len(SIZES))]
        return [one[0] for one in results] + [state for one in results for state in one[1:]]

    return Case(
        op,
        [*inputs, *shared],
        params,
        oracle,
        mutates=[i for i in range(len(inputs)) if i % stride >= 2],
        grad=0,
        infer=[
            *(x for shape in SIZES for x in [shape] + [None] * (stride - 1)),
            *[None] * len(shared),
        ],
        **(SINGLE if "mp_" in op else {}),
    )


def on_master(step_one):
    def mixed(i, weight, grad, *states):
        master, *states = step_one(i, states[-1], grad, *states[:-1])
        return master, *states, master

    return mixed


def nth_sgd(i, weight, grad, *velocity):
    change = -RATES[i] * (np.clip(1.5 * grad, -1, 1) + DECAYS[i] * weight) + 0.9 * sum(velocity)
    return weight + change, *[change for _ in velocity]


def moved(grad, mean, variance):
    grad = np.clip(grad, -1, 1)
    return 0.8 * mean + 0.2 * grad, 0.7 * variance + 0.3 * grad**2


def nth_adam(i, weight, grad, *means):
    mean, variance = moved(1.5 * grad + DECAYS[i] * weight, *means)
    return weight - RATES[i] * mean / (np.sqrt(variance) + 0.01), mean, variance


def nth_adamw(i, weight, grad, *means):
    mean, variance = moved(1.5 * grad, *means)
    change = RATES[i] * mean / (np.sqrt(variance) + 0.01) + DECAYS[i] * weight
    return weight - (i + 1) * change, mean, variance


def lamb_direction(i, weight, grad, *means):
    mean, variance = moved(1.5 * grad, *means)
    spread = np.sqrt(variance / (1 - 0.7 ** (i + 1))) + 0.01
    return mean / (1 - 0.8 ** (i + 1)) / spread + DECAYS[i] * weight, mean, variance


def nth_lamb(i, weight, *rest):
    direction, *means = lamb_direction(i, weight, *rest)
    ratio = np.clip(np.linalg.norm(weight), 3, 100) / np.linalg.norm(direction)
    return weight - RATES[i] * ratio * direction, *means


def nesterov(weight, grad, velocity):
    weight = weight + 0.81 * velocity + 1.9 * (sgd(weight, grad) - weight)
    return weight, 0.9 * velocity + sgd(weight, grad) - weight


def adagrad(weight, grad, history):
    grad = np.clip(1.5 * grad, -1, 1)
    history = history + grad**2
    return weight - 0.1 * (grad / np.sqrt(history + 0.01) + 0.3 * weight), history


def group_adagrad(weight, grad, history):
    grad = np.clip(1.5 * grad, -1, 1)
    history = history + (grad**2).mean(axis=1, keepdims=True)
    return weight - 0.1 * grad / np.sqrt(history + 0.01), history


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
    step("nag_mom_update", operands("s"), WITH_MOMENTUM, nesterov),
    *single("nag_mom_update", "s", {"lr": 0.1}, {**WITH_MOMENTUM, "wd": 0}),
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
        "lamb_update_phase1",
        "sp",
        {"t": 2, "wd": 0},
        DIRECTION,
        {**DIRECTION, "bias_correction": 0},
    ),
    Case(
        "mp_lamb_update_phase1",
        [SHAPE, SHAPE, in_float32(SHAPE), fixed(np.ones(SHAPE)), in_float32(SHAPE)],
        {**DIRECTION, "t": 1},
        lambda weight, grad, mean, var, master: lamb_direction(0, master, grad, mean, var),
        mutates=[2, 3],
        out_dtype="float32",
        grad=0,
        **MIXED,
    ),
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
    *(
        row
        for op, states in [("_adamw_update", "sp"), ("_mp_adamw_update", "sps")]
        for row in as_in_mxnet(op, [*operands(states), [1.5]], range(2, 2 + len(states)), ADAMW)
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
        for op, states, params, step_one, shared in [
            ("multi_{}sgd_update", "", {**LISTS, **GRADIENT}, nth_sgd, []),
            ("multi_{}sgd_mom_update", "s", {**LISTS, **GRADIENT, "momentum": 0.9}, nth_sgd, []),
            ("preloaded_multi_{}sgd_update", "", PRELOADED, nth_sgd, ARRAYS),
            (
                "preloaded_multi_{}sgd_mom_update",
                "s",
                {**PRELOADED, "momentum": 0.9},
                nth_sgd,
                ARRAYS,
            ),
            ("_multi_{}adam_update", "sp", {**LISTS, **BETAS, **GRADIENT}, nth_adam, []),
            ("_multi_{}adamw_update", "sp", MULTI_ADAMW, nth_adamw, [fixed([1.5])]),
            ("_multi_{}lamb_update", "sp", LAMB, nth_lamb, []),
        ]
        for row in [
            multi(op.format(""), states, params, step_one, shared),
            multi(op.format("mp_"), states + "s", params, on_master(step_one), shared),
        ]
    ),
    *as_in_mxnet(
        "multi_lars",
        [RATES, [4, 0, 9, 2], [1, 5, 0, 7], [0.3, 0.1, 0.1, 0]],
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
    *(
        Case(
            "_two_bit_encode",
            [shape, shape],
            {"threshold": 0.75},
            encode_in_two_bits,
            dtypes=["float32"],
            out_dtype="int32",
            mutates=[1],
            grad=0,
        )
        for shape in (SHAPE, LARGE)
    ),
    Case(
        "_two_bit_sum",
        [fixed([[0x1264, -0x7FFFFFFF], [0x2151, 0x40000003], [0x1001, 0]], "int32")],
        {"threshold": 0.75},
        sum_two_bits,
        dtypes=["float32"],
        grad=0,
    ),
    Bad("_two_bit_encode", [SHAPE] * 2, {"threshold": 0}, "above 0"),
    Bad("_two_bit_sum", [fixed([1], "int32")], {}, "a row for each sender"),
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
