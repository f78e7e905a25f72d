"""The workloads in PyTorch."""

from __future__ import annotations

import inspect
import os
from typing import Any

import torch

from frameworks import Job, importing, pytorch_gpu, pytorch_networks, pytorch_sparse
from sparse_inputs import Product, Tables
from workloads import CHAIN_LENGTH, Workload

VERSION = f"PyTorch {torch.__version__}"


def _data_parallel(network: Any, workload: Workload) -> Any:
    store = torch.distributed.FileStore(os.environ["BENCHMARK_RENDEZVOUS"], workload.num_ranks)
    torch.distributed.init_process_group(
        "gloo", store=store, rank=workload.rank, world_size=workload.num_ranks
    )
    wrapper = torch.nn.parallel.DistributedDataParallel
    # As ours, BatchNorm's statistics stay each rank's own. The option's name has changed.
    is_new = "forward_sync_buffers" in inspect.signature(wrapper).parameters
    unshared = {"forward_sync_buffers" if is_new else "broadcast_buffers": False}
    return wrapper(network, gradient_as_bucket_view=True, static_graph=True, **unshared)


def _network_and_inputs(workload: Workload, mode: str) -> tuple[Any, Any]:
    network = pytorch_networks.build(workload.network).train(workload.kind != "inference")
    inputs = torch.from_numpy(workload.inputs()).clone()
    if mode != "eager" and inputs.ndim == 4:
        network.to(memory_format=torch.channels_last)
        inputs = inputs.to(memory_format=torch.channels_last)
    if workload.num_ranks > 1:
        network = _data_parallel(network, workload)
    if mode == "compiled":
        # Freezing folds BatchNorm and packs the weights. Tracing must know of it already, so
        # `torch.compile`'s options would set it too late.
        from torch._inductor import config

        config.freezing = workload.kind == "inference"
        network = torch.compile(network)
    return network, inputs


def _inference(workload: Workload, mode: str) -> Job:
    network, inputs = _network_and_inputs(workload, mode)

    def step() -> list[Any]:
        with torch.inference_mode():
            return [network(inputs).numpy()]

    return Job(step)


def _training(workload: Workload, mode: str) -> Job:
    network, inputs = _network_and_inputs(workload, mode)
    labels = torch.from_numpy(workload.labels())
    parameters, rate = network.parameters(), workload.learning_rate
    if workload.optimizer == "sgd":
        optimizer = torch.optim.SGD(parameters, rate, momentum=workload.momentum, fused=True)
    else:
        optimizer = torch.optim.Adam(parameters, rate, fused=True)

    def step() -> Any:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(inputs), labels)
        loss.backward()
        optimizer.step()
        return loss

    return Job(step, lambda loss: [loss.item()])


def _gradient(workload: Workload, mode: str) -> Job:
    network, inputs = _network_and_inputs(workload, mode)
    inputs.requires_grad_()
    first_weight = next(network.parameters())
    output_gradient = torch.from_numpy(workload.output_gradient(workload.input_shape))

    def step() -> list[Any]:
        network.zero_grad()
        inputs.grad = None
        outputs, _ = network(inputs)
        outputs.backward(output_gradient)
        return [outputs.detach().numpy(), inputs.grad.numpy(), first_weight.grad.numpy()]

    return Job(step)


def _adds(workload: Workload, mode: str) -> Job:
    first, operand = torch.from_numpy(workload.inputs()), torch.from_numpy(workload.operand())

    def step() -> list[Any]:
        x = first
        for _ in range(CHAIN_LENGTH):
            x = x + operand
        return [x.numpy()]

    return Job(step)


def _multiplies(workload: Workload, mode: str) -> Job:
    first, operand = torch.from_numpy(workload.inputs()), torch.from_numpy(workload.operand())
    first.requires_grad_()
    ones = torch.ones_like(first)

    def step() -> list[Any]:
        first.grad = None
        x = first
        for _ in range(CHAIN_LENGTH):
            x = x * operand
        x.backward(ones)
        return [x.detach().numpy(), first.grad.numpy()]

    return Job(step)


def prepare(workload: Workload, mode: str) -> Job:
    if workload.kind == "import":
        return importing("torch")
    if workload.is_on_gpu:
        return pytorch_gpu.prepare(workload, mode)
    if workload.kind == "images":
        from frameworks import pytorch_images  # Only this workload needs torchvision.

        return pytorch_images.prepare(workload)
    # Set before its threads start, which inherit it. Long training on one batch makes denormals.
    torch.set_flush_denormal(True)
    if isinstance(workload.sparse, Product):
        return pytorch_sparse.product(workload.sparse, mode == "embedding-bag")
    if isinstance(workload.sparse, Tables):
        return pytorch_sparse.embeddings(workload.sparse, workload.learning_rate, mode == "joined")
    jobs = {
        "inference": _inference,
        "training": _training,
        "gradient": _gradient,
        "adds": _adds,
        "multiplies": _multiplies,
    }
    return jobs[workload.kind](workload, mode)
