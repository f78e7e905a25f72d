"""Whatever writes files. Each takes a folder and a version, and saves what depends on both."""

import contextlib
import ctypes
import functools
import http.server
import io
import os
import threading
from unittest import mock

import numpy as np

import mxnet as mx
from image_records import encoded, noise
from mxnet import _command, autograd, gluon, nd, sym
from mxnet._command.train import checkpoint
from mxnet.accelerate import Accelerator
from mxnet.base import _LIB, check_call
from mxnet.gluon.contrib import estimator
from stored_formats import FORMATS

WRITERS = {}


def writer(function):
    WRITERS[function.__name__] = function
    return function


@functools.cache
def trained(version, width=40):
    """A wide network has more bytes of weights than of graph, and a narrow one fewer."""
    net = gluon.nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(gluon.nn.Dense(width + version, "relu"), gluon.nn.Dense(2))
    net.initialize()
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "adam")
    with autograd.record():
        loss = net(nd.ones((1, width)))
    loss.backward()
    trainer.step(1)
    return net, trainer


@functools.cache
def module(version, kind=mx.mod.Module):
    graph = sym.SoftmaxOutput(trained(version)[0](sym.var("data")), name="softmax")
    if kind is mx.mod.Module:
        made = kind(graph)
    else:
        made = kind(lambda key: (graph, ["data"], ["softmax_label"]), version)
    made.bind([("data", (1, 40))], [("softmax_label", (1,))])
    made.init_params()
    made.init_optimizer(optimizer="adam")
    made.forward_backward(mx.io.DataBatch([nd.ones((1, 40))], [nd.ones(1)], bucket_key=version))
    made.update()
    return made


@functools.cache
def inputs(version):
    """A model and images, for the commands. They lie in the working folder."""
    os.makedirs(f"images{version}/kind")
    for number in range(2):
        with open(f"images{version}/kind/{number}-{version}.png", "wb") as file:
            file.write(encoded(noise(40, 40, 3, seed=version)))
    trained(version)[0].export(f"model{version}")
    return [f"model{version}", "--input", "data=N,40"], f"images{version}"


def command(*words):
    with (
        mock.patch("signal.signal"),  # Which only the main thread may call.
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()) as errors,
    ):
        status = _command.main(list(map(str, words)))
    if status:
        raise mx.MXNetError(errors.getvalue())


def arrays(version):
    return {"large": nd.full(30000, version), "sparse": nd.eye(2 + version).tostype("csr")}


for ending in ("params", "safetensors"):
    WRITERS[ending] = lambda folder, v, ending=ending: nd.save(folder / f"a.{ending}", arrays(v))
for output in ("a.safetensors", "a.onnx", "pair"):
    WRITERS[f"convert to {output}"] = lambda folder, v, output=output: command(
        "convert", inputs(v)[0][0], folder / output, *inputs(v)[0][1 : 1 if "saf" in output else 3]
    )

WRITERS |= {
    "npx.save": lambda folder, v: mx.npx.save(str(folder / "a"), mx.np.ones(v)),
    "symbol": lambda folder, v: (sym.var("x") + v).save(folder / "a.json"),
    "save_parameters": lambda folder, v: trained(v)[0].save_parameters(folder / "a.params"),
    "ParameterDict": lambda folder, v: trained(v)[0].collect_params().save(folder / "a.params"),
    "export": lambda folder, v: trained(v)[0].export(folder / "a"),
    "export of a large graph": lambda folder, v: trained(v, 1)[0].export(folder / "a"),
    "Block.save": lambda folder, v: trained(v, 1)[0].save(str(folder / "a")),
    "Trainer": lambda folder, v: trained(v)[1].save_states(folder / "a.states"),
    "Module": lambda folder, v: module(v).save_checkpoint(folder / "a", 1, True),
    "BucketingModule": lambda folder, v: module(v, mx.mod.BucketingModule).save_checkpoint(
        folder / "a", 1
    ),
    "save_checkpoint": lambda folder, v: mx.model.save_checkpoint(
        folder / "a", 1, module(v).symbol, {"w": nd.ones(v)}, {}
    ),
    "sharded checkpoint": lambda folder, v: mx.checkpoint.save(folder, arrays(v), client_state=v),
    "sharded checkpoint, tiny": lambda folder, v: mx.checkpoint.save(folder, {"w": nd.ones(v)}),
    "quantize": lambda folder, v: command(
        "quantize",
        inputs(v)[0][0],
        folder / "a",
        *inputs(v)[0][1:],
        "--calibration",
        "none",
        "--force",
    ),
    "picture": lambda folder, v: command("inspect", *inputs(v)[0], "--picture", folder / "a.dot"),
    "im2rec --list": lambda folder, v: command(
        "im2rec", "--list", "--recursive", "--train-ratio", 0.5, folder / "a", inputs(v)[1]
    ),
}


@writer
def im2rec(folder, version):
    (folder / "a.lst").unlink(missing_ok=True)
    os.symlink(image_list(version), folder / "a.lst")
    try:
        command("im2rec", folder / "a.lst", inputs(version)[1], "--pass-through")
    finally:
        (folder / "a.lst").unlink()


@functools.cache
def image_list(version):
    command("im2rec", "--list", "--recursive", f"list{version}", inputs(version)[1])
    return os.path.abspath(f"list{version}.lst")


@writer
def kvstore(folder, version):
    store = mx.kv.create()
    store.set_optimizer(mx.optimizer.Adam())
    store.init(0, nd.ones(version))
    store.push(0, nd.ones(version))
    store.save_optimizer_states(folder / "a.states")


@writer
def accelerator(folder, version):
    net = gluon.nn.Dense(version, in_units=2)
    net.initialize()
    accelerator = Accelerator(cpu=True)
    accelerator.prepare(net, gluon.Trainer(net.collect_params(), "adam"))
    accelerator.save_state(folder)


@writer
def estimator_checkpoint(folder, version):
    net, trainer = trained(version)
    learner = estimator.Estimator(net, gluon.loss.L2Loss(), trainer=trainer, context=mx.cpu())
    handler = estimator.CheckpointHandler(str(folder))
    handler.train_begin(learner)
    handler.epoch_end(learner)


@writer
def onnx_with_external_data(folder, version):
    net = trained(version, 16)[0]
    params = {name: param.data() for name, param in net.collect_params().items()}
    graph = net(sym.var("data" + "_" * 2000))  # So that the model is the larger file.
    path = str(folder / "a.onnx")
    mx.onnx.export_model(graph, params, [(1, 16)], [np.float32], path, external_data=True)


@writer
def profile(folder, version):
    mx.profiler.set_config(filename=str(folder / "profile.json"))
    mx.profiler.dump()


class _Download(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.path.encode() * 3000)

    def log_message(self, *_):
        pass


@functools.cache
def web_address():
    server = http.server.HTTPServer(("127.0.0.1", 0), _Download)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


@writer
def download(folder, version):
    with contextlib.redirect_stderr(io.StringIO()):
        gluon.utils.download(f"{web_address()}/{version}", folder / "a", overwrite=True)


@writer
def resume_folder(folder, version):
    learner = FORMATS["resume_folder"].start()
    checkpoint.write(folder, checkpoint.Settings(), version, learner)


@writer
def c_arrays(folder, version):
    array = nd.ones(version)
    check_call(_LIB.MXNDArraySave(bytes(folder / "a"), 1, ctypes.byref(array.handle), None))


@writer
def c_symbol(folder, version):
    symbol = sym.var("x") + version
    check_call(_LIB.MXSymbolSaveToFile(symbol.handle, bytes(folder / "a.json")))
