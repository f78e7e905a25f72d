"""A folder of sound checkpoints, in which an input replaces one file, and that file's readers."""

import contextlib
import json
import zlib
from unittest import mock

import numpy as np

import mxnet as mx
from mxnet import checkpoint
from mxnet.accelerate import _configured, _settings
from mxnet.checkpoint import CheckpointError, _journal

TOKEN = "0123456789abcdef"
DESCRIPTION = "saved/step/checkpoint.json"
INDEX = f"saved/step/shards-{TOKEN}/index.json"
CLIENT_STATE = f"saved/step/shards-{TOKEN}/client_state.json"
NOTE = f"saved/.unfinished-{'f' * 16}"
SLICED = "sliced/ds_inference_config.json"
HUB = "hub/model.safetensors.index.json"
CONFIG = "deepspeed.json"

_WEIGHT = "h.attention.query_key_value.weight"
_SLICED_SEEDS = [
    {"type": "Megatron", "version": 0, "checkpoints": ["a.params", "b.params"], "mp_size": 2,
     "axes": {"*.bias": None}},
    {"type": "bloom", "version": 1.0, "parallelization": "tp", "dtype": "fp16", "base_dir": ".",
     "checkpoints": {"tp": ["a.params", "b.params"], "non_tp": ["c.params"]}, "tp_size": 2,
     "axes": {_WEIGHT: {"axis": 0, "fused": 3}, "h.bias": 0}},
]  # fmt: skip
_CONFIG_SEEDS = [
    {"train_batch_size": 8, "gradient_accumulation_steps": 2, "gradient_clipping": "auto",
     "fp16": {"enabled": True, "initial_scale_power": 12, "min_loss_scale": 1, "loss_scale": 0},
     "optimizer": {"type": "AdamW", "params": {"lr": 1e-3, "betas": [0.9, 0.99], "eps": "auto"}},
     "scheduler": {"type": "WarmupCosineLR", "params": {"total_num_steps": 9}}},
    {"train_micro_batch_size_per_gpu": 4, "bf16": {"enabled": True}, "steps_per_print": 10,
     "zero_optimization": {"stage": 3, "reduce_bucket_size": 5e8,
                           "offload_optimizer": {"device": "cpu", "pin_memory": True}},
     "optimizer": {"type": "SGD", "params": {"momentum": 0.9, "nesterov": True}},
     "scheduler": {"type": "OneCycle", "params": {"cycle_min_lr": 0.1, "cycle_max_lr": 1}}},
]  # fmt: skip


def _write_checkpoints(root):
    values = mx.nd.arange(12).reshape(6, 2)
    pieces = [checkpoint.Piece(values[i : i + 3], 2 * i, (6, 2)) for i in (0, 3)]
    state = {"a": (1, {2}), "b": {3: b"x"}, "c": [np.ones(2), np.int8(1), values[0], np.inf]}
    with mock.patch("secrets.token_hex", return_value=TOKEN):
        weights = {"w": pieces, "s": values.tostype("csr")}
        checkpoint.save(root / "saved", weights, {"m": values[0]}, tag="step", client_state=state)
    for folder in ("sliced", "hub"):
        (root / folder).mkdir()
    for i, name in enumerate("ab"):
        mx.nd.save(root / f"sliced/{name}.params", {_WEIGHT: values + i, "h.bias": values[0]})
        mx.nd.save(root / f"hub/{name}.safetensors", {name: values})
    mx.nd.save(root / "sliced/c.params", {"module/other": values})


def _signature(path):
    contents = path.read_bytes()
    return len(contents), zlib.crc32(contents)


def _edit(path, change):
    change(document := json.loads(path.read_bytes()))
    path.write_text(json.dumps(document))


class Checkpoints:
    refusals = (CheckpointError,)

    def __init__(self, root):
        _write_checkpoints(root)
        self._root = root
        saved = (DESCRIPTION, INDEX, CLIENT_STATE, "saved/latest")
        self._sound = {name: (root / name).read_bytes() for name in saved}
        self.readers = {
            DESCRIPTION: lambda path: self._read_saved(path.parent),
            INDEX: self._read_index,
            CLIENT_STATE: self._read_client_state,
            "saved/latest": lambda path: self._read_saved(path.parent),
            NOTE: self._read_note,
            SLICED: self._read_sliced,
            HUB: lambda path: checkpoint.load(path.parent),
            CONFIG: self._read_config,
        }

    def seeds(self):
        yield from self._sound.items()
        documents = [
            (NOTE, {"tag": "step", "old": [f"shards-{TOKEN}"]}),
            (HUB, {"weight_map": {"a": "a.safetensors", "b": "b.safetensors"}}),
            *((SLICED, seed) for seed in _SLICED_SEEDS),
            *((CONFIG, seed) for seed in _CONFIG_SEEDS),
        ]
        yield from ((name, json.dumps(document).encode()) for name, document in documents)

    @contextlib.contextmanager
    def _restoring(self, *names):
        try:
            yield
        finally:
            for name in names:
                (self._root / name).write_bytes(self._sound[name])

    def _read_saved(self, folder):
        with self._restoring(DESCRIPTION, "saved/latest"):
            saved = checkpoint.Checkpoint(folder)
            saved.client_state()
            for arrays in (saved.weights, saved.state):
                for name, array in arrays.items():
                    assert array.shape == arrays.info(name).shape
                    assert array.stype == arrays.info(name).stype
                    arrays.read(name, min(array.size, 1), array.size)
            saved.verify()

    # Checksums would stop every change to these two at the door, so they are made to fit.
    def _read_index(self, path):
        signature = dict(zip(("index_bytes", "index_crc32"), _signature(path), strict=True))
        _edit(self._root / DESCRIPTION, lambda keys: keys["shards"].update(signature))
        with self._restoring(INDEX):
            self._read_saved(path.parents[1])

    def _read_client_state(self, path):
        info = [*_signature(path), 0, 0]
        _edit(self._root / INDEX, lambda index: index["files"].update({path.name: info}))
        with self._restoring(CLIENT_STATE):
            self._read_index(self._root / INDEX)

    def _read_note(self, path):
        _journal.finish_killed_changes(str(path.parent))
        assert (self._root / INDEX).exists(), "a note has cost a checkpoint its shards"

    def _read_sliced(self, path):
        checkpoint.load(path)
        checkpoint.load(path, mp_rank=1, mp_size=2)

    def _read_config(self, path):
        unset = ("mixed_precision", "accumulation_steps", "zero_stage", "gradient_clipping")
        try:
            settings = _settings.settle(
                2, **dict.fromkeys(unset), recompute=None, cpu=True, source=path
            )
            _configured.loss_scaler(settings)
            _configured.zero_options(settings)
            optimizer = _configured.optimizer_for(settings.config, mx.optimizer.Adam())
        except ValueError as error:  # This reader's refusal.
            raise CheckpointError(str(error)) from None
        if optimizer.lr_scheduler is not None:
            for update in (0, 1, 5, 10**6):
                optimizer.lr_scheduler(update)
