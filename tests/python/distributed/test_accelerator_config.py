"""Arguments, the launcher's variables, and DeepSpeed-style configurations."""

import contextlib
import io
import json
import math
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from accelerated import (
    accelerator_at,
    assert_close,
    loader,
    network,
    train,
    train_plainly,
    trainer_of,
    weights,
)
from mxnet import autograd, gluon, nd
from mxnet.accelerate import Accelerator
from ranks import on_ranks

TOTAL, MICRO = "train_batch_size", "train_micro_batch_size_per_gpu"
STEPS = "gradient_accumulation_steps"


def configured(config, **options):
    return Accelerator(deepspeed_config={MICRO: "auto"} | config, **options)


def choices(accelerator):
    return (
        accelerator.mixed_precision,
        accelerator.gradient_accumulation_steps,
        accelerator.zero_stage,
    )


@on_ranks(2)
def test_two_batch_sizes_give_the_third():
    def steps_with(config, batch_size):
        accelerator, net = Accelerator(cpu=True, deepspeed_config=config), network()
        train(accelerator, *accelerator.prepare(net, trainer_of(net), loader(batch_size)))
        return accelerator.gradient_accumulation_steps

    assert steps_with({TOTAL: 24, MICRO: 4}, 4) == 3
    assert steps_with({TOTAL: 24, STEPS: 2}, 6) == 2
    assert steps_with({MICRO: 4, STEPS: 2}, 4) == 2
    assert steps_with({TOTAL: 24, MICRO: 6, STEPS: 2}, 6) == 2
    assert steps_with({TOTAL: 24}, 12) == steps_with({MICRO: 12}, 12) == 1
    assert steps_with({TOTAL: "auto", MICRO: "auto", STEPS: "auto"}, 6) == 1
    for config, reason in [
        ({STEPS: 2}, f"needs {TOTAL} or {MICRO}"),
        ({TOTAL: 24, MICRO: 4, STEPS: 2}, r"is 24, but .* 4 \* 2 \* 2"),
        ({TOTAL: 24, MICRO: 5}, r"5 \* 2 \* 2"),
        ({TOTAL: 7}, r"3 \* 1 \* 2"),
        ({TOTAL: 24, STEPS: 2}, "comes to 6, but the loader gives each process batches of 4"),
    ]:
        with pytest.raises(ValueError, match=reason):
            steps_with(config, 4)


def test_defaults_arguments_and_auto():
    assert choices(Accelerator()) == choices(configured({})) == ("no", 1, 0)
    auto = {
        "fp16": {"enabled": "auto"},
        "bf16": {"enabled": "auto"},
        STEPS: "auto",
        "zero_optimization": {"stage": "auto", "reduce_bucket_size": "auto"},
    }
    options = {"mixed_precision": "bf16", STEPS: 4, "zero_stage": 2}
    assert choices(configured(auto, **options)) == choices(Accelerator(**options)) == ("bf16", 4, 2)
    assert choices(configured(auto)) == ("no", 1, 0)
    for config, key in [
        ({"fp16": {"enabled": True}}, "fp16.enabled"),
        ({"bf16": {"enabled": False}}, "bf16.enabled"),
        ({STEPS: 2}, STEPS),
        ({"zero_optimization": {"stage": 0}}, "zero_optimization.stage"),
    ]:
        with pytest.raises(ValueError, match=f"configuration's {key} is .* but the program"):
            configured(config, **options)
    for name, value in [("mixed_precision", "fp8"), (STEPS, 0), ("zero_stage", 4)]:
        with pytest.raises(ValueError, match=f"{name} is {value!r}; expected"):
            Accelerator(**{name: value})


def test_the_launchers_variables(monkeypatch, tmp_path):
    monkeypatch.setattr(mx.context, "num_gpus", lambda: 2)
    assert (Accelerator().device, Accelerator(cpu=True).device) == (mx.gpu(0), mx.cpu())
    monkeypatch.setenv("ACCELERATE_USE_CPU", "True")
    assert Accelerator().device == mx.cpu()

    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    monkeypatch.setenv("ACCELERATE_GRADIENT_ACCUMULATION_STEPS", "3")
    monkeypatch.setenv("ACCELERATE_DEEPSPEED_ZERO_STAGE", "2")
    assert choices(Accelerator()) == ("bf16", 3, 2)
    assert choices(Accelerator(True, False, "no", 5, zero_stage=0)) == ("no", 3, 0)

    monkeypatch.delenv("ACCELERATE_DEEPSPEED_ZERO_STAGE")
    (tmp_path / "config").write_text(json.dumps({MICRO: 1, "zero_optimization": {"stage": 1}}))
    monkeypatch.setenv("ACCELERATE_DEEPSPEED_CONFIG_FILE", str(tmp_path / "config"))
    assert choices(Accelerator()) == ("bf16", 3, 1)
    monkeypatch.setenv("ACCELERATE_GRADIENT_ACCUMULATION_STEPS", "many")
    with pytest.raises(ValueError, match="ACCELERATE_GRADIENT_ACCUMULATION_STEPS is 'many'"):
        Accelerator()


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        (
            {"tensorboard": {}, "zero_optimization": {"offload_param": {"nvme_path": "/"}}},
            "not supported: tensorboard, zero_optimization.offload_param.nvme_path",
        ),
        ({"optimizer": {"type": "Lion", "params": {"eps": 1}}}, "supported: optimizer.params.eps"),
        ({"optimizer": {"type": "OneBitAdam"}}, "optimizer.type is 'OneBitAdam'; expected one of"),
        ({"scheduler": "WarmupLR"}, "scheduler is 'WarmupLR'; expected an object"),
        ({"fp16": {"enabled": "true"}}, "fp16.enabled is 'true'; expected true or false"),
        ({"fp16": {"hysteresis": "auto"}}, "fp16.hysteresis is 'auto'"),
        ({"fp16": {"enabled": True}, "bf16": {"enabled": True}}, "both fp16.enabled and bf16"),
        ({"gradient_clipping": math.nan}, "gradient_clipping is nan"),
        ({"gradient_clipping": 10**400}, "gradient_clipping is 1000"),
        ({"zero_optimization": {"stage": True}}, "zero_optimization.stage is True"),
        ({"zero_optimization": {"offload_param": {"device": "nvme"}}}, "param.device is 'nvme'"),
        ({"zero_optimization": {"stage": 3, "offload_param": {"device": "cpu"}}}, "param needs"),
        ({"zero_optimization": {"offload_optimizer": {"device": "cpu"}}}, "at stage 0"),
        ({"activation_checkpointing": {"cpu_checkpointing": True}}, "cpu_checkpointing is True"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(config, reason):
    with pytest.raises(ValueError, match=reason):
        configured(config)


def test_files_as_people_save_them(tmp_path):
    path = tmp_path / "config.json"
    text = json.dumps({MICRO: 1, STEPS: 2e1, "fp16": None, "bf16": {"enabled": True}}, indent=1)
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_text(text, encoding, newline="\r\n")
        assert choices(Accelerator(deepspeed_config=path)) == ("bf16", 20, 0)
    for text, reason in [
        ('{"fp16": {},\n}', "config.json is not JSON: .* line 2"),
        ("[]", "expected an object"),
        (f'{{"{MICRO}": 1, "{MICRO}": 2}}', "given twice"),
    ]:
        path.write_text(text)
        with pytest.raises(ValueError, match=reason):
            Accelerator(deepspeed_config=str(path))
    with pytest.raises(FileNotFoundError, match="absent"):
        Accelerator(deepspeed_config=tmp_path / "absent")


@on_ranks(2)
def test_a_configuration_with_the_usual_keys():
    offload = {"device": "cpu", "pin_memory": True}
    zero = {
        "stage": 3,
        "offload_optimizer": offload,
        "offload_param": offload,
        "contiguous_gradients": True,
        "sub_group_size": 10,
        "stage3_param_persistence_threshold": 0,
        "stage3_max_live_parameters": 1,
        "stage3_max_reuse_distance": 1e9,
    }
    config = {"zero_optimization": zero, "steps_per_print": 2, "prescale_gradients": False}
    plain = network()
    train_plainly(plain, trainer_of(plain), loader(6), 1)
    accelerator, net = configured(config, cpu=True), network()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        train(accelerator, *accelerator.prepare(net, trainer_of(net), loader(3)))
    assert_close(weights(net, accelerator), weights(plain))
    lines = [f"step {step}: learning rate 0.1" for step in (2, 4)]
    assert printed.getvalue().splitlines() == lines * accelerator.is_main_process


def test_zero_gets_its_settings():
    zero = {
        "stage": 3,
        "reduce_bucket_size": 5e3,
        "allgather_bucket_size": 7,
        "overlap_comm": False,
        "stage3_prefetch_bucket_size": 0,
        "stage3_param_persistence_threshold": 9,
        "offload_optimizer": {"device": "cpu", "pin_memory": True},
        "offload_param": {"device": "cpu"},
        "stage3_max_live_parameters": 11,
        "sub_group_size": 13,
    }
    accelerator, net = configured({"zero_optimization": zero}), network()
    _, trainer = accelerator.prepare(net, trainer_of(net))
    assert trainer._state.options == mx.accelerate._zero.Options(
        3, None, 5000, 7, False, 0, 9, True, True, 11, 13
    )


@pytest.mark.parametrize(
    ("config", "options", "max_norm"),
    [
        (None, {}, None),
        (None, {"gradient_clipping": 0.5}, 0.5),
        ({MICRO: 12}, {}, 1),
        ({MICRO: 12, "gradient_clipping": 0}, {}, None),
        ({MICRO: 12, "gradient_clipping": "auto"}, {"gradient_clipping": 0.5}, 0.5),
    ],
)
def test_a_configuration_clips_at_one_by_default(config, options, max_norm):
    plain, batches = network(), [(x, 5 * y) for x, y in loader(12)]
    assert min(train_plainly(plain, trainer_of(plain), batches, max_norm)) > 1
    accelerator, net = Accelerator(cpu=True, deepspeed_config=config, **options), network()
    train(accelerator, *accelerator.prepare(net, trainer_of(net)), batches)
    assert_close(weights(net), weights(plain))


RATE, DECAY, BETAS, EPSILON = 0.1, 0.2, (0.5, 0.75), 0.01
GRADIENTS = np.array([[0.1, -2, 0.01], [0.3, 1, -0.02], [-0.2, 1, 0.02]])


def by_definition(name, coupled=False, bounds=(0.01, 10)):
    weight, mean, square, history = np.array([1.0, -2, 3]), 0, 0, 0
    for step, grad in enumerate(GRADIENTS, 1):
        grad = grad + coupled * DECAY * weight
        decay = (not coupled) * DECAY * weight
        if name == "lion":
            weight = weight - RATE * (np.sign(BETAS[0] * mean + (1 - BETAS[0]) * grad) + decay)
            mean = BETAS[1] * mean + (1 - BETAS[1]) * grad
        elif name == "adagrad":
            history = history + grad**2
            weight = weight - RATE * grad / (np.sqrt(history) + EPSILON)
        elif name == "sgd":
            mean = BETAS[0] * mean + grad
            weight = weight - RATE * mean
        else:
            mean = BETAS[0] * mean + (1 - BETAS[0]) * grad
            square = BETAS[1] * square + (1 - BETAS[1]) * grad**2
            spread = np.sqrt(square / (1 - BETAS[1] ** step)) + EPSILON
            change = mean / (1 - BETAS[0] ** step) / spread + decay
            trust = np.linalg.norm(weight) / np.linalg.norm(change) if name == "lamb" else 1
            weight = weight - RATE * np.clip(trust, *bounds) * change
    return weight


@pytest.mark.parametrize(
    ("name", "params", "expected"),
    [
        ("Adam", {"betas": "auto", "eps": "auto"}, by_definition("adam")),
        (
            "adam",
            {"betas": BETAS, "eps": EPSILON, "adam_w_mode": False},
            by_definition("adam", True),
        ),
        ("AdamW", {"betas": list(BETAS), "eps": EPSILON}, by_definition("adam")),
        ("Lamb", {"betas": BETAS, "eps": EPSILON}, by_definition("lamb")),
        *(
            (
                "Lamb",
                {"betas": BETAS, "eps": EPSILON, "min_coeff": least, "max_coeff": most},
                by_definition("lamb", bounds=(least, most)),
            )
            for least, most in [(0.01, 0.3), (5, 10)]
        ),
        ("Lion", {"betas": BETAS}, by_definition("lion")),
        ("Adagrad", {"eps": EPSILON}, by_definition("adagrad", True)),
        ("SGD", {"momentum": BETAS[0]}, by_definition("sgd", True)),
    ],
)
@on_ranks(2)
def test_optimizers(name, params, expected):
    section = {"type": name, "params": {"lr": "auto", "weight_decay": DECAY, **params}}
    accelerator = accelerator_at(1, {"optimizer": section})
    param = gluon.Parameter("weight", shape=3, init=mx.init.Constant([1, -2, 3]))
    param.initialize()
    own = mx.optimizer.Adam(RATE, *BETAS, EPSILON)
    with mock.patch("warnings.warn") as warn:
        trainer = accelerator.prepare(gluon.Trainer([param], own))
    assert warn.called == (not name.lower().startswith("adam"))
    for grad in GRADIENTS:
        with autograd.record():
            loss = param.data() * nd.array(grad)
        accelerator.backward(loss)
        trainer.step(1)
    assert_allclose(param.data().asnumpy(), expected, rtol=1e-5)


def scheduled(name, params, own=None):
    accelerator, net = configured({"scheduler": {"type": name, "params": params}}), network()
    return accelerator, *accelerator.prepare(net, trainer_of(net, lr_scheduler=own))


LINEAR = {"warmup_type": "linear", "warmup_num_steps": 2}
CYCLE = {"cycle_min_lr": 0.1, "cycle_max_lr": 0.3, "cycle_first_step_size": 2}
RANGE = {"lr_range_test_min_lr": 0.1, "lr_range_test_step_size": 2}


@pytest.mark.parametrize(
    ("name", "params", "rates"),
    [
        ("WarmupLR", {}, [0.001 * math.log(step, 1000) for step in range(1, 7)]),
        ("WarmupLR", LINEAR | {"warmup_max_lr": "auto"}, [0, 0.05, 0.1, 0.1, 0.1, 0.1]),
        (
            "WarmupDecayLR",
            LINEAR | {"warmup_min_lr": 0.1, "warmup_max_lr": 0.3, "total_num_steps": 4},
            [0.1, 0.2, 0.3, 0.2, 0.1, 0.1],
        ),
        (
            "WarmupCosineLR",
            LINEAR | {"warmup_min_ratio": 0.5, "cos_min_ratio": 0.2, "total_num_steps": 5},
            [0.05, 0.075, 0.08, 0.04, 0.02, 0.02],
        ),
        (
            "OneCycle",
            CYCLE | {"decay_lr_rate": 2, "decay_step_size": 2},
            [0.2, 0.3, 0.2, 0.1, 0.1 / 2, 0.1 / 3],
        ),
        ("LRRangeTest", RANGE, [0.15, 0.2, 0.25, 0.3, 0.35, 0.4]),
        ("LRRangeTest", RANGE | {"lr_range_test_staircase": True}, [0.1, 0.2, 0.2, 0.3, 0.3, 0.4]),
    ],
)
def test_schedulers(name, params, rates):
    accelerator, net, trainer = scheduled(name, params)
    used, momenta = [], []
    for batch in loader(4):
        train(accelerator, net, trainer, [batch])
        used.append(trainer.learning_rate)
        momenta.append(trainer.optimizer.momentum)
    assert_allclose(used, rates)
    assert_allclose(momenta, [0.85, 0.8, 0.85, 0.9, 0.9, 0.9] if name == "OneCycle" else 0.9)


def test_auto_takes_the_lengths_of_the_trainers_schedule():
    params = {"warmup_type": "linear"} | dict.fromkeys(
        ["warmup_min_lr", "warmup_max_lr", "warmup_num_steps", "total_num_steps"], "auto"
    )
    own = mx.lr_scheduler.CosineScheduler(8, 0.1, warmup_steps=4)
    schedule = scheduled("WarmupDecayLR", params, own)[2].optimizer.lr_scheduler
    assert_allclose([schedule(update) for update in (1, 3, 5, 8)], [0, 0.05, 0.1, 0.025])
    with pytest.raises(ValueError, match=r'scheduler\.params\.warmup_num_steps is "auto"'):
        scheduled("WarmupDecayLR", params)
    with pytest.raises(ValueError, match=r"needs scheduler\.params\.total_num_steps"):
        scheduled("WarmupDecayLR", {})
