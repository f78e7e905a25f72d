"""Softmax regression on csr batches, through a Module."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import mxnet as mx
from common import TrainingError, save_json

from .libsvm import Examples
from .metrics import Array

_TARGETS = ("classes", "importance")


@dataclass(frozen=True)
class Settings:
    """What a run must share with the checkpoint that it resumes."""

    labels: list[float]  # One for each class, in rising order.
    features: int
    optimizer: str
    batch_size: int

    def classes_of(self, labels: Any, source: str) -> Array:
        if (unknown := np.setdiff1d(labels, self.labels)).size:
            raise TrainingError(f"{source} has the label {unknown[0]:g}, which training has not")
        return np.searchsorted(self.labels, labels)

    def save(self, prefix: Path) -> None:
        save_json(f"{prefix}-settings.json", asdict(self))

    def check_saved(self, prefix: Path) -> None:
        path = Path(f"{prefix}-settings.json")
        try:
            saved = json.loads(path.read_text())
        except ValueError as error:
            raise TrainingError(f"{path} is damaged: {error}") from None
        if saved != asdict(self):
            raise TrainingError(f"the checkpoint is for {saved}, but this run has {asdict(self)}")


def _network(features: int, classes: int) -> mx.sym.Symbol:
    """Returns a graph whose outputs are the classes' log probabilities, and the weighted loss."""
    weight = mx.sym.var("weight", shape=(features, classes), stype="row_sparse")
    bias = mx.sym.var("bias", shape=(classes,))
    scores = mx.sym.broadcast_add(mx.sym.dot(mx.sym.var("data", stype="csr"), weight), bias)
    predicted = mx.sym.log_softmax(scores)
    expected, importance = map(mx.sym.var, _TARGETS)
    loss = -mx.sym.pick(predicted, expected) * importance
    return mx.sym.Group([mx.sym.BlockGrad(predicted, name="predicted"), mx.sym.MakeLoss(loss)])


def _rows_needed(batch: mx.io.DataBatch) -> dict[str, Any]:
    return {"weight": batch.data[0].indices}


class Classifier:
    """A module whose weight lives in a store, from which each batch pulls its rows."""

    def __init__(
        self,
        settings: Settings,
        class_weights: Iterable[tuple[float, float]],
        optimizer_params: dict[str, Any],
        checkpoint: tuple[Path, int] | None,
        contexts: list[mx.Context],
    ) -> None:
        """Starts from zeros, or from a checkpoint's prefix and epoch."""
        self._settings = settings
        self._class_weights = np.ones(len(settings.labels))
        for label, weight in class_weights:
            self._class_weights[settings.classes_of(np.float32(label), "--class-weight")] = weight
        if checkpoint:
            prefix, epoch = checkpoint
            settings.check_saved(prefix)
            module = mx.mod.Module.load(
                str(prefix),
                epoch,
                load_optimizer_states=True,
                label_names=_TARGETS,
                context=contexts,
            )
        else:
            network = _network(settings.features, len(settings.labels))
            module = mx.mod.Module(network, label_names=_TARGETS, context=contexts)
        size = settings.batch_size
        module.bind([("data", (size, settings.features))], [(name, (size,)) for name in _TARGETS])
        if not checkpoint:
            module.init_params(mx.init.Zero())
        module.init_optimizer(mx.kv.create("local"), settings.optimizer, optimizer_params)
        self._module = module

    def train(self, examples: Examples, title: str) -> None:
        size = self._settings.batch_size
        batches, steps = examples.batches(self._settings.features, size), examples.steps(size)
        for features, is_ours, labels in tqdm(
            batches, title, steps, unit="batch", leave=False, disable=None
        ):
            classes = np.zeros(size, int)
            classes[is_ours] = self._settings.classes_of(labels, "the file")
            targets = classes, self._class_weights[classes] * is_ours
            batch = mx.io.DataBatch([features], [mx.nd.array(target) for target in targets])
            self._module.prepare(batch, sparse_row_id_fn=_rows_needed)
            self._module.forward_backward(batch)
            self._module.update()

    def predict(self, examples: Examples) -> Array:
        """Returns the log probability of each class for each example."""
        outputs = []
        batches = examples.batches(self._settings.features, self._settings.batch_size)
        for features, is_ours, _ in batches:
            batch = mx.io.DataBatch([features])
            self._module.prepare(batch, sparse_row_id_fn=_rows_needed)
            self._module.forward(batch, is_train=False)
            outputs.append(self._module.get_outputs()[0].asnumpy()[is_ours])
        return np.concatenate(outputs)

    def save(self, prefix: Path, epoch: int) -> None:
        with mx.util.save_together():
            self._module.save_checkpoint(str(prefix), epoch, save_optimizer_states=True)
            self._settings.save(prefix)
