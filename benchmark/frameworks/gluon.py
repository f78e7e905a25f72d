"""The workloads for `import mxnet`, which is mxweave or MXNet 1.9.1 as the interpreter has it."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import mxnet as mx
from frameworks import Job, fastest, gluon_gpu, gluon_networks, gluon_sparse, importing
from mxnet import autograd, gluon
from sparse_inputs import Product, Tables
from workloads import CHAIN_LENGTH, Workload

_IS_MXWEAVE = hasattr(mx, "_core")
_ONEDNN = "with" if mx.runtime.Features().is_enabled("MKLDNN") else "without"
VERSION = f"{'mxweave' if _IS_MXWEAVE else f'MXNet {mx.__version__}'} {_ONEDNN} oneDNN"

# mxweave is timed with no flags.
_FLAGS: dict[str, Any] = {} if _IS_MXWEAVE else {"static_alloc": True, "static_shape": True}


def _fetch(results: Sequence[Any]) -> list[Any]:
    mx.nd.waitall()
    return [result.asnumpy() for result in results]


def _network(workload: Workload, mode: str, inputs: Any) -> Any:
    network = gluon_networks.build(workload.network, inputs)
    if workload.kind == "inference":
        network.collect_params().setattr("grad_req", "null")
    if workload.is_int8:
        network = mx.contrib.quantization.quantize_net_v2(
            network,
            quantize_mode="smart",
            quantize_granularity="channel-wise",
            calib_data=mx.io.NDArrayIter(inputs, batch_size=len(inputs)),
            calib_mode="naive",
        )
    if mode == "fused":
        network.optimize_for(inputs, backend="MKLDNN", **_FLAGS)
    elif mode == "hybridized":
        network.hybridize(**_FLAGS)
    return network


def _inference(workload: Workload, mode: str) -> Job:
    inputs = mx.nd.array(workload.inputs())
    network = _network(workload, mode, inputs)
    return Job(lambda: [network(inputs).asnumpy()])


def _stored_inference(workload: Workload, mode: str) -> Job:
    """Binds a stored symbol, as Module does. One that has no weights gets random ones."""
    if not _IS_MXWEAVE:
        os.environ["MXNET_SUBGRAPH_BACKEND"] = "MKLDNN" if mode == "fused" else "NONE"
    path = Path(os.environ["MXWEAVE_REAL_FILES"], workload.network)
    symbol = mx.sym.load(str(path))
    executor = symbol.simple_bind(mx.cpu(), grad_req="null", data=workload.input_shape)
    arrays = executor.arg_dict | executor.aux_dict
    arrays.pop("data")[:] = workload.inputs()
    if workload.stored_weights:
        stored = mx.nd.load(str(path.with_name(workload.stored_weights)))
        values = {key.split(":")[-1]: value for key, value in stored.items()}
    else:
        values = {
            name: gluon_networks.parameter(position, name, arrays[name].shape)
            for position, name in enumerate(sorted(arrays))
        }
        # At full gain, a hundred residual layers magnify rounding until no two programs agree.
        values |= {name: value * 0.6 for name, value in values.items() if name.endswith("gamma")}
    for name, array in arrays.items():
        if not name.endswith("label"):
            array[:] = values[name]
    return Job(lambda: [output.asnumpy() for output in executor.forward()])


def _training(workload: Workload, mode: str) -> Job:
    inputs, labels = mx.nd.array(workload.inputs()), mx.nd.array(workload.labels())
    network = _network(workload, mode, inputs)
    criterion = gluon.loss.SoftmaxCrossEntropyLoss()
    criterion.hybridize(mode == "hybridized", **_FLAGS)
    options = {"learning_rate": workload.learning_rate}
    if workload.optimizer == "sgd":
        options["momentum"] = workload.momentum
    store = "dist_sync" if workload.num_ranks > 1 else "device"
    trainer = gluon.Trainer(network.collect_params(), workload.optimizer, options, store)

    def step() -> Any:
        with autograd.record():
            losses = criterion(network(inputs), labels)
        losses.backward()
        trainer.step(workload.input_shape[0] * workload.num_ranks)
        return losses

    return Job(step, lambda losses: [_fetch([losses])[0].mean()])


def _gradient(workload: Workload, mode: str) -> Job:
    inputs = mx.nd.array(workload.inputs())
    inputs.attach_grad()
    network = _network(workload, mode, inputs)
    first_weight = next(iter(network.collect_params().values()))
    output_gradient = mx.nd.array(workload.output_gradient(workload.input_shape))

    def step() -> list[Any]:
        with autograd.record():
            outputs = network(inputs)
        outputs.backward(output_gradient)
        mx.nd.waitall()
        return [outputs, inputs.grad, first_weight.grad()]

    return Job(step, _fetch)


def _adds(workload: Workload, mode: str) -> Job:
    first, operand = mx.nd.array(workload.inputs()), mx.nd.array(workload.operand())

    def step() -> list[Any]:
        x = first
        for _ in range(CHAIN_LENGTH):
            x = x + operand
        return [x.asnumpy()]

    return Job(step)


def _multiplies(workload: Workload, mode: str) -> Job:
    first, operand = mx.nd.array(workload.inputs()), mx.nd.array(workload.operand())
    first.attach_grad()

    def step() -> list[Any]:
        with autograd.record():
            x = first
            for _ in range(CHAIN_LENGTH):
                x = x * operand
        x.backward()
        return [x.asnumpy(), first.grad.asnumpy()]

    return Job(step)


def _images(workload: Workload, mode: str) -> Job:
    def batches(**options: Any) -> Any:
        return mx.io.ImageRecordIter(
            path_imgrec=str(Path(os.environ["BENCHMARK_PHOTOGRAPHS"], "all.rec")),
            batch_size=workload.input_shape[0],
            data_shape=workload.input_shape[1:],
            verbose=False,
            **options,
        )

    centres = batches().next().data[0].asnumpy()

    def job(**options: Any) -> Job:
        iterator = batches(rand_crop=True, **options)

        # An epoch is timed from its reset to its end, so nothing is fetched off the clock.
        def step() -> list[Any]:
            iterator.reset()
            labels = []
            for batch in iterator:
                batch.data[0].wait_to_read()
                labels.append(batch.label[0].asnumpy())
            return [centres, labels]

        return Job(step)

    # On few cores MXNet caps preprocess_threads, except with ctx="cpu", where OpenMP decides.
    threads = int(os.environ["OMP_NUM_THREADS"])
    contexts = ["gpu"] if _IS_MXWEAVE else ["cpu", "gpu"]
    return fastest(job(preprocess_threads=threads, ctx=ctx) for ctx in contexts)


def _sparse(workload: Workload, mode: str) -> Job:
    if isinstance(workload.sparse, Tables):
        return gluon_sparse.embeddings(workload.sparse, workload.learning_rate)
    assert isinstance(workload.sparse, Product)
    return gluon_sparse.product(workload.sparse, is_tuned=not _IS_MXWEAVE)


def prepare(workload: Workload, mode: str) -> Job:
    if workload.kind == "import":
        return importing("mxnet")
    if workload.is_on_gpu:
        return gluon_gpu.prepare(workload, mode)
    jobs = {
        "inference": _stored_inference if workload.is_stored else _inference,
        "training": _training,
        "gradient": _gradient,
        "adds": _adds,
        "multiplies": _multiplies,
        "images": _images,
        "dot": _sparse,
        "embeddings": _sparse,
    }
    job = jobs[workload.kind](workload, mode)
    mx.nd.waitall()
    return job


def profile(run: Callable[[], object]) -> dict[str, tuple[int, float]]:
    """Returns each operator's number of calls and total milliseconds during `run`."""
    with tempfile.TemporaryDirectory() as folder:
        trace = str(Path(folder, "trace.json"))
        mx.profiler.set_config(profile_all=True, aggregate_stats=True, filename=trace)
        mx.profiler.set_state("run")
        run()
        mx.profiler.set_state("stop")
        mx.profiler.dump()  # Or it would be written at exit, when the folder is gone.
        totals = json.loads(mx.profiler.dumps(reset=True, format="json"))["Time"]
    return {name: (row["Count"], row["Total"]) for name, row in totals.get("operator", {}).items()}
