"""What is timed, described so that every framework builds the same thing from the same numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sparse_inputs import Product, Tables

Array = NDArray[np.float32]
Shape = tuple[int, ...]
Kind = Literal[
    "inference",
    "training",
    "gradient",
    "adds",
    "multiplies",
    "import",
    "images",
    "dot",
    "embeddings",
]
Role = Literal["weight", "scale", "shift"]

CHAIN_LENGTH = 1000
BERT_LAYERS, BERT_UNITS, BERT_HEADS, BERT_HIDDEN = 12, 768, 12, 3072
LSTM_LAYERS, LSTM_UNITS = 2, 650

# A layer is ("conv", inputs, outputs), which is 3x3 with padding 1; ("dense", inputs, outputs);
# ("batch_norm", channels); ("relu",); ("max_pool",), which is 2x2; or ("flatten",).
SEQUENTIAL: dict[str, tuple[tuple[Any, ...], ...]] = {
    "convnet": (
        *(("conv", 1, 32), ("batch_norm", 32), ("relu",), ("max_pool",)),
        *(("conv", 32, 64), ("batch_norm", 64), ("relu",), ("max_pool",)),
        *(("flatten",), ("dense", 64 * 7 * 7, 128), ("relu",), ("dense", 128, 10)),
    ),
    "mlp": (("dense", 784, 256), ("relu",), ("dense", 256, 128), ("relu",), ("dense", 128, 10)),
}


@dataclass(frozen=True)
class Workload:
    """One row of the results. By its kind, a step is:

    inference:   a forward pass, with the result fetched
    training:    forward, cross-entropy, backward and update
    gradient:    forward and backward, to the weights and the input
    adds:        a chain of additions of tiny arrays
    multiplies:  a chain of multiplications of tiny arrays, and its gradient
    import:      starting Python and importing the framework
    images:      an epoch of decoding, randomly cropping and batching JPEG images
    dot:         the product of a csr matrix and a dense one
    embeddings:  a lookup in many tables, backward from a given gradient, and AdaGrad's update
    """

    title: str
    kind: Kind
    # "bert", "lstm", a key of SEQUENTIAL, a name in the model zoo, or a stored symbol's path.
    network: str = ""
    input_shape: Shape = ()
    target: float = 1.0  # The speed that we aim for, as a multiple of the fastest peer's.
    target_peer: str = ""  # The framework or contender that the target refers to instead.
    second_target: tuple[float, str] | None = None  # Another multiple, and its framework.
    optimizer: Literal["adam", "sgd"] = "sgd"
    learning_rate: float = 0.01
    momentum: float = 0.9  # Of "sgd".
    stored_weights: str = ""
    sparse: Product | Tables | None = None
    baseline: str = ""  # A workload that mxweave runs in the place of peers.
    is_on_gpu: bool = False
    is_mixed: bool = False  # Computes in float16, and keeps the weights and their sums in float32.
    is_int8: bool = False  # Quantized by each framework's own tool, which calibrates on the input.
    # The input's shape is that of one rank's batch, and each rank has other examples.
    rank: int = 0
    num_ranks: int = 1

    @property
    def is_stored(self) -> bool:
        return self.network.endswith(".json")

    def inputs(self) -> Array:
        return uniform(self.rank, 0, 1, self.input_shape)

    def labels(self) -> NDArray[np.int64]:
        generator = np.random.RandomState(1 + self.rank)
        return generator.randint(10, size=self.input_shape[0]).astype(np.int64)

    def operand(self) -> Array:
        """Returns an array like the input, so near to 1 that a chain of products stays in range."""
        return uniform(2, 0.999, 1.001, self.input_shape)

    def output_gradient(self, shape: Shape) -> Array:
        return uniform(3, -1, 1, shape)


def uniform(seed: int, low: float, high: float, shape: Shape) -> Array:
    # RandomState's stream is the same in every version of NumPy.
    return np.random.RandomState(seed).uniform(low, high, shape).astype(np.float32)


def parameter(position: int, role: Role, shape: Shape) -> Array:
    """Returns the value of a network's parameter, whose `position` is in order of definition."""
    seed = 100 + position
    if role == "weight":
        # This gain keeps the input's mark on the output of a deep convolutional network.
        bound = math.sqrt((6 if len(shape) > 2 else 1) / math.prod(shape[1:]))
        return uniform(seed, -bound, bound, shape)
    return uniform(seed, 0.8, 1.2, shape) if role == "scale" else uniform(seed, -0.1, 0.1, shape)


def _zoo(title: str, network: str, batch: int, target: float = 1, side: int = 224) -> Workload:
    size = "" if side == 224 else f", {side}x{side}"
    title = f"{title} inference, batch {batch}{size}"
    return Workload(title, "inference", network, (batch, 3, side, side), target)


def _int8(title: str, network: str, batch: int) -> Workload:
    return replace(_zoo(f"{title} int8", network, batch), is_int8=True)


def _stored(title: str, symbol: str, shape: Shape, weights: str = "") -> Workload:
    title = f"{title}, stored, {'x'.join(map(str, shape))}"
    return Workload(title, "inference", symbol, shape, stored_weights=weights)


def _dot(product: Product) -> Workload:
    rows, columns = product.shape
    name = "csr.T" if product.form == "csr.T x dense" else "csr"
    sparse = f"{name} ({rows // 1000}k x {columns // 1000}k)"
    if product.form == "dense x csr":
        title = f"{product.width} dense rows x {sparse}"
    else:
        title = f"{sparse} x {product.width} column{'s' * (product.width > 1)}"
    return Workload(title, "dot", target=1.5, sparse=product)


def _on_gpu(title: str, kind: Kind, network: str, shape: Shape, is_mixed: bool) -> Workload:
    step = "training step" if kind == "training" else kind
    title = f"{title} {step}, batch {shape[0]}, {'mixed' if is_mixed else 'float32'}"
    return Workload(
        title,
        kind,
        network,
        shape,
        target_peer="pytorch:eager",
        second_target=(1, "pytorch:compiled"),
        learning_rate=0.0005,  # At a higher one, roundings grow until no two programs agree.
        is_on_gpu=True,
        is_mixed=is_mixed,
    )


def _on_gpu_in_each_way(name: str, title: str, network: str, shape: Shape) -> dict[str, Workload]:
    kinds: dict[str, Kind] = {"": "inference", "-train": "training"}
    return {
        f"gpu-{name}{suffix}{'-mixed' * is_mixed}": _on_gpu(title, kind, network, shape, is_mixed)
        for suffix, kind in kinds.items()
        for is_mixed in (False, True)
    }


# Against every peer.
_MAIN = {
    "resnet18": _zoo("ResNet-18", "resnet18_v1", 1, 1.5),
    "resnet18-b16": _zoo("ResNet-18", "resnet18_v1", 16, 1.5),
    "resnet50": _zoo("ResNet-50", "resnet50_v1", 1, 1.2),
    "resnet50-b16": _zoo("ResNet-50", "resnet50_v1", 16, 1.2),
    "mobilenetv2": _zoo("MobileNetV2", "mobilenetv2_1.0", 1, 1.1),
    "resnet50-int8": _int8("ResNet-50", "resnet50_v1", 1),
    "resnet50-int8-b16": _int8("ResNet-50", "resnet50_v1", 16),
    "bert": Workload("BERT-base encoder, 128 tokens", "inference", "bert", (128, 1, BERT_UNITS)),
    "resnet18-train": Workload(
        "ResNet-18 training step, batch 16", "training", "resnet18_v1", (16, 3, 224, 224), 1.5
    ),
    "convnet": Workload(
        "Convnet training step, batch 128",
        "training",
        "convnet",
        (128, 1, 28, 28),
        1.5,
        optimizer="adam",
        learning_rate=0.001,
    ),
    "mlp": Workload("MLP training step, batch 64", "training", "mlp", (64, 784), 2),
    "lstm": Workload(
        "LSTM 2 x 650, forward and backward", "gradient", "lstm", (35, 32, LSTM_UNITS), 1.2
    ),
    "adds": Workload("1000 chained 4x4 adds", "adds", input_shape=(4, 4), target_peer="pytorch"),
    "multiplies": Workload(
        "1000 4x4 multiplies and gradient", "multiplies", input_shape=(4, 4), target_peer="pytorch"
    ),
    "import": Workload("Start Python and import", "import", target=4, target_peer="pytorch"),
    "images": Workload(
        "Decode, crop and batch 1024 JPEGs", "images", input_shape=(32, 3, 224, 224), target=1.5
    ),
    # MXNet refuses a csr matrix whose dense form would have 2**31 elements.
    "csr-dense": _dot(Product("csr x dense", (8000, 100_000), 64)),
    "csr-column": _dot(Product("csr x dense", (40_000, 50_000), 1, 80)),
    "csr-transposed": _dot(Product("csr.T x dense", (8000, 100_000), 16)),
    "dense-csr": _dot(Product("dense x csr", (8000, 30_000), 64)),
    "embeddings": Workload(
        "Training step, 26 tables of 100,000 x 64",
        "embeddings",
        target=3,
        target_peer="pytorch",
        second_target=(1, "fbgemm"),
        sparse=Tables(),
    ),
}

# In no suite. The tables of the second take 7 GB.
_ON_REQUEST = {
    "resnet18-int8": _int8("ResNet-18", "resnet18_v1", 1),
    "mobilenetv2-int8": _int8("MobileNetV2", "mobilenetv2_1.0", 1),
    "csr-transposed-column": _dot(Product("csr.T x dense", (40_000, 50_000), 1, 80)),
    "embeddings-large": Workload(
        "Training step, 26 tables of 1,000,000 x 64",
        "embeddings",
        sparse=Tables(copies=10),
        baseline="embeddings",
    ),
    **_on_gpu_in_each_way("mlp", "MLP", "mlp", (64, 784)),
}

# Against MXNet 1.9.1: networks that nothing was tuned for. Stored ones are in MXWEAVE_REAL_FILES.
_WIDER = {
    "vgg16": _zoo("VGG-16", "vgg16", 1),
    "densenet121": _zoo("DenseNet-121", "densenet121", 1),
    "inceptionv3": _zoo("Inception V3", "inceptionv3", 1, side=299),
    "squeezenet": _zoo("SqueezeNet 1.1", "squeezenet1.1", 1),
    "resnet18-odd": _zoo("ResNet-18", "resnet18_v1", 3, side=197),
    "resnet50v2-odd": _zoo("ResNet-50 V2", "resnet50_v2", 1, side=251),
    "mobilenetv2-odd": _zoo("MobileNetV2", "mobilenetv2_1.0", 1, side=173),
    "cifar-resnet20": _stored(
        "CIFAR ResNet-20",
        "cifar-resnet20-v1/cifar_resnet20_v1-symbol.json",
        (1, 3, 32, 32),
        "cifar_resnet20_v1-0000.params",
    ),
    "lffd": _stored(
        "LFFD plate detector",
        "lffd-plate-small/symbol_64_512_16L_3scales_v1_small_deploy.json",
        (1, 3, 480, 640),
        "train_64_512_16L_3scales_v1_small_iter_1000000.params",
    ),
    "mobileface": _stored(
        "MobileFace",
        "mobileface-v1/MobileFace_Identification_V1-symbol.json",
        (1, 1, 100, 100),
        "MobileFace_Identification_V1-0000.params",
    ),
    "mnist-mlp": _stored(
        "MNIST MLP", "sagemaker-mnist-2020/model-symbol.json", (1, 784), "model-0000.params"
    ),
    "inception-bn": _stored("Inception-BN", "symbols/Inception-BN-symbol.json", (1, 3, 224, 224)),
    "caffenet": _stored("CaffeNet", "symbols/caffenet-symbol.json", (1, 3, 227, 227)),
    "se-resnext101": _stored(
        "SE-ResNeXt-101", "symbols/se_resnext101_32x4d-symbol.json", (1, 3, 224, 224)
    ),
    "simple-pose": _stored(
        "Simple Pose", "symbols/simple_pose_resnet18_v1b-symbol.json", (1, 3, 256, 192)
    ),
}

# Against PyTorch.
_GPU = _on_gpu_in_each_way("resnet50", "ResNet-50", "resnet50_v1", (64, 3, 224, 224))

SUITES = {"main": _MAIN, "wider": _WIDER, "gpu": _GPU}
WORKLOADS = _MAIN | _WIDER | _GPU | _ON_REQUEST
