"""Runs work with ever more address space until it succeeds, and prints how it went, as JSON.

Usage: scarce_memory.py STEP_BYTES WORK...

The first work meets a process that has made no buffer. A work prepares, and returns a function
that does it and gives arrays.
"""

import contextlib
import itertools
import json
import resource
import sys
from pathlib import Path

import numpy as np

import mxnet as mx
from mxnet import autograd, gluon, nd

MIB = 1 << 20
WORKS = {}


def work(function):
    WORKS[function.__name__] = function
    return function


def address_space():
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


@contextlib.contextmanager
def only_free(size):
    usual = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (address_space() + size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, usual)


def forget_failures():
    with contextlib.suppress(mx.MXNetError):
        nd.waitall()


def values(*shape, dtype="float32"):
    return nd.array(np.random.RandomState(0).uniform(-1, 1, shape), dtype=dtype)


def convnet():
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Conv2D(16, 3), gluon.nn.BatchNorm(), gluon.nn.Activation("relu"))
    net.add(gluon.nn.Conv2D(16, 3, dilation=2, groups=2), gluon.nn.MaxPool2D(), gluon.nn.Dense(64))
    net.initialize(mx.init.Constant(0.01))
    return net


@work
def imperative():
    x = values(512, 1024)
    return lambda: [nd.concat(x.exp(), x.sort(), x.T.reshape(x.shape)).softmax().sum(axis=0)]


@work
def blas():
    x = values(2, 200, 200, dtype="float64")
    return lambda: [nd.linalg.inverse(nd.batch_dot(x, x))]


@work
def in_place():
    x = values(1024, 1024)

    def run():
        x.__iadd__(x.T * 2)
        x.wait_to_read()
        return [x]

    return run


@work
def inference():
    net, x = convnet(), values(4, 3, 64, 64)
    net.hybridize()
    return lambda: [net(x)]


@work
def recurrent():
    layers = [gluon.rnn.LSTM(128), gluon.rnn.GRU(128)]
    for layer in layers:
        layer.initialize(mx.init.Constant(0.01))
    x = values(16, 32, 128)
    return lambda: [layer(x) for layer in layers]


@work
def sparse():
    x = values(1024, 512)

    def run():
        rows = (x * (x > 0.5)).tostype("csr")
        return [nd.dot(rows + rows, x[:, :8], transpose_a=True, forward_stype="row_sparse")]

    return run


def gradients(is_hybrid):
    net, x = convnet(), values(4, 3, 64, 64)
    net.hybridize(is_hybrid)

    def run():
        with autograd.record():
            loss = net(x).square()
        loss.backward()
        return [param.grad() for param in net.collect_params(".*weight").values()]

    return run


WORKS["backward"] = lambda: gradients(False)
WORKS["planned_backward"] = lambda: gradients(True)


@work
def first_step():
    """Makes the optimizer's states, after weights that must come through unchanged."""
    net, x = gluon.nn.Dense(512, in_units=1024, use_bias=False), values(512, 1024)
    net.initialize(mx.init.Constant(0.01))
    trainer = gluon.Trainer(net.collect_params(), "nag", {"momentum": 0.9})

    def run():
        with autograd.record():
            loss = net(x).square()
        loss.backward()
        trainer.step(len(x))
        return [net.weight.data()]

    return run


@work
def loading():
    for name in ("a.params", "a.safetensors"):
        nd.save(name, [values(512, 1024), nd.eye(512).tostype("csr")])
    return lambda: [*nd.load("a.params"), *nd.load("a.safetensors")]


@work
def images():
    with mx.recordio.MXRecordIO("a.rec", "w") as file:
        for label in range(4):
            file.write(mx.recordio.pack_img((0, label, 0, 0), np.full((600, 600, 3), label, "u1")))
    options = {"data_shape": (3, 512, 512), "batch_size": 2, "verbose": False}
    return lambda: [b.data[0] for b in mx.io.ImageRecordIter(path_imgrec="a.rec", **options)]


@work
def tables():
    Path("a.csv").write_text(("1," * 999 + "2\n") * 500)
    return lambda: [
        b.data[0] for b in mx.io.CSVIter(data_csv="a.csv", data_shape=1000, batch_size=250)
    ]


def sweep(prepare, step):
    """The errors on the way, and whether the result is that of a run which had none."""
    run, errors = prepare(), []
    nd.waitall()
    for attempt in itertools.count():
        mx._core.release_cached_memory()
        # Past the room that arrays leave free, only threads and buffers are left to fail.
        size = attempt * step + max(attempt * step - 48 * MIB, 0) * 15
        assert size < 4096 * MIB, errors[-1]
        try:
            with only_free(size):
                results = run()
                for result in results:
                    result.wait_to_read()
            break
        except (mx.MXNetError, MemoryError) as error:
            errors.append(f"{type(error).__name__}: {error}")
            forget_failures()
    forget_failures()
    pairs = zip(results, prepare()(), strict=True)
    return {
        "errors": errors,
        "is_same": all(np.array_equal(a.asnumpy(), b.asnumpy()) for a, b in pairs),
    }


if __name__ == "__main__":
    step, *names = sys.argv[1:]
    print(json.dumps({name: sweep(WORKS[name], int(step)) for name in names}))
