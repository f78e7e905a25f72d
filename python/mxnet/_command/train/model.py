"""The network, and three ways to train it that give the same result."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Protocol

import mxnet as mx
from mxnet import autograd, gluon
from mxnet.gluon import nn
from mxnet.ndarray import NDArray

from .data import CLASSES, IMAGE_SIZE
from .shared import Job


def convnet(context: mx.Context | None = None) -> nn.HybridSequential:
    """Returns the network, with random weights."""
    network = nn.HybridSequential(prefix="convnet_")
    with network.name_scope():
        for channels in (32, 64):
            network.add(
                nn.Conv2D(channels, kernel_size=3, padding=1),
                nn.BatchNorm(),
                nn.Activation("relu"),
                nn.MaxPool2D(2),
            )
        network.add(nn.Dense(128, activation="relu"), nn.Dense(CLASSES))
    network.infer_shape(_blank_batch(context))
    network.initialize(mx.init.Xavier(factor_type="in", magnitude=1), context)
    return network


def export(network: gluon.HybridBlock, folder: Path) -> tuple[Path, Path]:
    """Writes the graph and the parameters, and returns their files."""
    network.hybridize()
    network(_blank_batch(network.collect_params().list_ctx()[0]))
    network.export(folder / "convnet")
    return folder / "convnet-symbol.json", folder / "convnet-0000.params"


def _blank_batch(context: mx.Context | None) -> NDArray:
    return mx.nd.zeros((1, 1, IMAGE_SIZE, IMAGE_SIZE), context)


class Learner(Protocol):
    """Trains a network with Adam. Any learner can load the states that another saved."""

    network: gluon.HybridBlock
    loss_scaler: mx.amp.LossScaler | None

    @property
    def optimizer(self) -> mx.optimizer.Optimizer: ...

    def step(self, images: NDArray, labels: NDArray) -> tuple[NDArray, NDArray]:
        """Learns from a batch, and returns the scores and the losses that it had."""

    def save_states(self, path: Path, /) -> None: ...

    def load_states(self, path: Path, /) -> None: ...


def learner_for(mode: str, network: gluon.HybridBlock, job: Job, dtype: str = "float32") -> Learner:
    if dtype != "float32":
        mx.amp.init(dtype)
    if mode == "symbolic":
        return SymbolLearner(network, job)
    # bfloat16 has the range of float32, so its gradients need no scale.
    return GluonLearner(network, job, hybridize=mode == "hybrid", scales_loss=dtype == "float16")


class GluonLearner:
    """Records the network's calls with autograd, and updates it with a Trainer."""

    def __init__(
        self, network: gluon.HybridBlock, job: Job, hybridize: bool, scales_loss: bool = False
    ) -> None:
        self.network = network
        self._workers = job.size
        self._loss = gluon.loss.SoftmaxCrossEntropyLoss()
        self._loss.hybridize(hybridize)
        network.hybridize(hybridize)
        self._trainer = gluon.Trainer(network.collect_params(), "adam", kvstore=job.kvstore)
        self.loss_scaler = mx.amp.LossScaler() if scales_loss else None
        if self.loss_scaler is not None:
            mx.amp.init_trainer(self._trainer, self.loss_scaler)

    @property
    def optimizer(self) -> mx.optimizer.Optimizer:
        return self._trainer.optimizer

    def step(self, images: NDArray, labels: NDArray) -> tuple[NDArray, NDArray]:
        with autograd.record():
            scores = self.network(images)
            losses = self._loss(scores, labels)
        if self.loss_scaler is not None:
            with mx.amp.scale_loss(losses, self._trainer) as scaled:
                scaled.backward()
        else:
            losses.backward()
        self._trainer.step(len(images) * self._workers)
        return scores, losses

    def save_states(self, path: Path) -> None:
        self._trainer.save_states(path)

    def load_states(self, path: Path) -> None:
        self._trainer.load_states(path)


class SymbolLearner:
    """Binds the network's symbol to its parameters' arrays, and updates those with an Updater."""

    def __init__(self, network: gluon.HybridBlock, job: Job) -> None:
        self.network = network
        self.loss_scaler: mx.amp.LossScaler | None = None  # MakeLoss would ignore a scale.
        scores = network(mx.sym.var("data"))
        losses = gluon.loss.SoftmaxCrossEntropyLoss()(scores, mx.sym.var("label"))
        self._graph = mx.sym.Group([mx.sym.BlockGrad(scores), mx.sym.MakeLoss(losses)])
        self._params = network.collect_params()
        # Numbered as a Trainer numbers them.
        numbered = enumerate(self._params[name] for name in sorted(self._params))
        self._learned = {index: param for index, param in numbered if param.grad_req != "null"}
        self._updater = mx.optimizer.get_updater(mx.optimizer.Adam())
        self._executors: dict[int, Any] = {}  # By batch size; an epoch's last batch is shorter.
        self._store = mx.kv.create(job.kvstore)
        self._keys = [name for name, param in self._params.items() if param.grad_req != "null"]
        weights = [self._params[name].data() for name in self._keys]
        self._store.broadcast(self._keys, weights, out=weights)

    @property
    def optimizer(self) -> mx.optimizer.Optimizer:
        return self._updater.optimizer

    def _bind(self, images: NDArray, labels: NDArray) -> Any:
        arrays = {name: param.data() for name, param in self._params.items()}
        states = {name: arrays.pop(name) for name in self._graph.list_auxiliary_states()}
        return self._graph.bind(
            images.context,
            args=arrays | {"data": images.copy(), "label": labels.copy()},
            args_grad={param.name: param.grad() for param in self._learned.values()},
            aux_states=states,
        )

    def step(self, images: NDArray, labels: NDArray) -> tuple[NDArray, NDArray]:
        size = len(images)
        if size not in self._executors:
            self._executors[size] = self._bind(images, labels)
        executor = self._executors[size]
        scores, losses = executor.forward(is_train=True, data=images, label=labels)
        executor.backward()
        if self._store.num_workers > 1:
            self._store.pushpull(self._keys, [self._params[name].grad() for name in self._keys])
        self.optimizer.rescale_grad = 1 / (size * self._store.num_workers)
        for index, param in self._learned.items():
            self._updater(index, param.grad(), param.data())
        return scores, losses

    def save_states(self, path: Path) -> None:
        with mx.util.atomic_write(path) as file:
            file.write(self._updater.get_states(dump_optimizer=True))

    def load_states(self, path: Path) -> None:
        self._updater.set_states(path.read_bytes())
