"""What the soak does in a round. The networks are small, since leaks come by the call."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn

IMAGE = (3, 16, 16)
CLASSES = 4
SAMPLES = 48
WORDS = 50
# There are more shapes than plans are kept, so that plans are compiled and dropped all the time.
BATCH_SIZES = (1, 2, 3, 5, 7, 8)
KEPT_PLANS = 4
LASTING_THREADS = PASSING_THREADS = 2


def convnet() -> nn.HybridSequential:
    network = nn.HybridSequential()
    with network.name_scope():
        network.add(nn.Conv2D(16, 3, padding=1), nn.BatchNorm(), nn.Activation("relu"))
        network.add(nn.MaxPool2D(), nn.Conv2D(16, 3, activation="relu"))
        network.add(nn.Dropout(0.1), nn.Dense(CLASSES))
    network.initialize(mx.init.Xavier())
    network(nd.zeros((1, *IMAGE)))
    return network


def text_network() -> nn.HybridSequential:
    network = nn.HybridSequential()
    network.add(nn.Embedding(WORDS, 8, sparse_grad=True), gluon.rnn.GRU(8, layout="NTC"))
    network.add(nn.GlobalAvgPool1D(layout="NWC"), nn.Dense(CLASSES))
    network.initialize()
    return network


def write_records(path: Path, images: np.ndarray, labels: np.ndarray) -> None:
    with mx.recordio.MXRecordIO(path, "w") as file:
        for number, (image, label) in enumerate(zip(images, labels, strict=True)):
            pixels = (image.transpose(1, 2, 0) * 255).astype(np.uint8)
            file.write(mx.recordio.pack_img((0, label, number, 0), pixels))


class Learner:
    def __init__(self, network: gluon.HybridBlock, optimizer: str, is_hybrid: bool) -> None:
        self.network = network
        network.hybridize(is_hybrid)
        self.trainer = gluon.Trainer(network.collect_params(), optimizer, {"learning_rate": 1e-3})
        self._loss = gluon.loss.SoftmaxCrossEntropyLoss()

    def step(self, inputs: nd.NDArray, labels: nd.NDArray) -> None:
        with autograd.record():
            loss = self._loss(self.network(inputs), labels)
        loss.backward()
        self.trainer.step(len(inputs))
        if not np.isfinite(loss.asnumpy()).all():
            raise AssertionError("the loss is no longer finite")


class Work:
    def __init__(self, folder: Path) -> None:
        mx.config.set("MXNET_EXEC_PLAN_CACHE", KEPT_PLANS)
        mx.random.seed(0)
        random = np.random.default_rng(0)
        self.counts: Counter[str] = Counter()
        self._folder = folder
        images = random.random((SAMPLES, *IMAGE), np.float32)
        labels = random.integers(CLASSES, size=SAMPLES).astype(np.float32)
        self._images, self._labels = nd.array(images), nd.array(labels)
        self._words = nd.array(random.integers(WORDS, size=(SAMPLES, max(BATCH_SIZES))))
        self._dataset = gluon.data.ArrayDataset(images, labels)
        write_records(folder / "images.rec", images, labels)

        self._imperative = Learner(convnet(), "adam", is_hybrid=False)
        self._hybrid = Learner(convnet(), "nag", is_hybrid=True)
        self._text = Learner(text_network(), "adagrad", is_hybrid=True)
        scores = convnet()(mx.sym.var("data"))
        self._module = mx.mod.Module(mx.sym.SoftmaxOutput(scores, name="softmax"))
        self._module.bind([("data", (8, *IMAGE))], [("softmax_label", (8,))])
        self._module.init_params(mx.init.Xavier())
        self._module.init_optimizer(optimizer_params={"learning_rate": 1e-3, "momentum": 0.9})

        self._fixed = convnet()
        self._expected = self._fixed(self._images).asnumpy()
        self._fixed.hybridize()
        self._loaded: gluon.HybridBlock = self._fixed
        self._lasting = ThreadPoolExecutor(LASTING_THREADS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lasting.shutdown()

    def run_round(self) -> None:
        with ThreadPoolExecutor(PASSING_THREADS) as passing:
            pools = [self._lasting] * LASTING_THREADS + [passing] * PASSING_THREADS
            servers = [pool.submit(self._serve) for pool in pools]
            self._train_gluon()
            self._train_module()
            self._make_mistakes()
            self._save_and_load()
            self.counts["inference calls"] += sum(server.result() for server in servers)
        self.counts["passing threads"] += PASSING_THREADS

    def _serve(self) -> int:
        """Also runs a network that is being trained, whose packed weights keep going stale."""
        calls = 0
        for size in BATCH_SIZES:
            batch = self._images[:size]
            for network in (self._fixed, self._loaded):
                np.testing.assert_allclose(
                    network(batch).asnumpy(), self._expected[:size], rtol=1e-3, atol=1e-4
                )
            self._hybrid.network(batch).wait_to_read()
            calls += 3
        return calls

    def _train_gluon(self) -> None:
        # The last batch is a short one.
        loader = gluon.data.DataLoader(self._dataset, 7, True, num_workers=2, thread_pool=True)
        for images, labels in loader:
            self._imperative.step(images, labels)
            self.counts["training steps"] += 1
        for size in BATCH_SIZES:
            self._hybrid.step(self._images[:size], self._labels[:size])
            self._text.step(self._words[:4, :size], self._labels[:4])
            self.counts["training steps"] += 2

    def _train_module(self) -> None:
        for size in (8, 12):
            batches = mx.io.ImageRecordIter(
                path_imgrec=str(self._folder / "images.rec"),
                data_shape=IMAGE,
                batch_size=size,
                scale=1 / 255,
                rand_mirror=True,
                verbose=False,
            )
            for batch in batches:
                self._module.forward_backward(batch)
                self._module.update()
                self.counts["training steps"] += 1

    def _make_mistakes(self) -> None:
        def abandon_a_tape() -> None:
            with autograd.record():
                self._hybrid.network(self._images[:2]) + self._images

        mistakes: list[Callable[[], Any]] = [
            abandon_a_tape,
            lambda: self._fixed(self._images[:, :2]),
            lambda: (nd.random.normal(self._labels, -1 - self._labels) + 1).asnumpy(),
            lambda: nd.ones(2**50).asnumpy(),
            lambda: nd.load(self._folder / "images.rec"),
        ]
        for mistake in mistakes:
            try:
                mistake()
            except mx.MXNetError:
                self.counts["caught errors"] += 1
            else:
                raise AssertionError("a mistake raised no error")

    def _save_and_load(self) -> None:
        prefix = self._folder / "model"
        self._imperative.network.save_parameters(f"{prefix}.safetensors")
        self._imperative.network.load_parameters(f"{prefix}.safetensors")
        self._imperative.trainer.save_states(f"{prefix}.states")
        self._imperative.trainer.load_states(f"{prefix}.states")
        self._module.save_checkpoint(prefix, 1, save_optimizer_states=True)
        self._fixed.export(prefix)
        self._loaded = gluon.SymbolBlock.imports(
            f"{prefix}-symbol.json", "data", f"{prefix}-0000.params"
        )
        self.counts["saves"] += 4
