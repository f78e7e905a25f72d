"""Every family of gluoncv2, with the same weights here and in MXNet 1.9.1."""

import ast
import contextlib
import hashlib
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from both import PROGRAMS, both
from downstream_libraries import folder_of
from programs.gluoncv2_families import FAMILIES
from samples import assert_gradients_near, assert_near, distances, size_of

from reference import FailedInReference

RUN = """
import contextlib, unittest.mock, gluoncv2_program
Array = mx.nd.NDArray
def unrecorded_write(array, key, value, write=Array.__setitem__):
    with mx.autograd.pause():
        write(array, key, value)
# These write in place while recording, which neither side allows.
methods = {
    "visemenet20": {"__iadd__": Array.__add__},
    "ntsnet_cub": {"__setitem__": unrecorded_write},
}.get(name)
with unittest.mock.patch.multiple(Array, **methods) if methods else contextlib.nullcontext():
    result = gluoncv2_program.run(name)
"""
# In these MXNet disagrees with itself, as docs/differences.md says, so it runs in its other way.
WITH_PRELU = ("cgnet", "dabnet", "dicenet", "espnetv2", "sinet")
WRONG_ON_ONEDNN = ("lednet",)
IMPERATIVELY = """
from gluoncv2_families import FAMILIES
FAMILIES[name] = FAMILIES[name]._replace(hybridizes=False)
"""
SLICE = ("centernet_resnet18_voc", "shakeshakeresnet20_2x16d_cifar10", "shufflenetv2_wd2")


@pytest.fixture(scope="module")
def gluoncv2():
    with both("gluoncv2") as sides:
        yield sides


def run_in_reference(reference, name):
    source = IMPERATIVELY + RUN if name.startswith(WITH_PRELU) else RUN
    if not name.startswith(WRONG_ON_ONEDNN):
        with contextlib.suppress(FailedInReference):  # Its oneDNN kernels fail on some networks.
            return reference(source, name=name)
    reference.close()  # The next call starts a process, which reads these settings.
    plain = {"MXNET_MKLDNN_ENABLED": "0", "MXNET_STORAGE_FALLBACK_LOG_VERBOSE": "0"}
    try:
        with mock.patch.dict(os.environ, plain):
            return reference(source, name=name)
    finally:
        reference.close()


def remembered(reference, name):
    """The reference's result, which is kept beside the library until the program changes."""
    sources = (PROGRAMS / file for file in ("gluoncv2_program.py", "vision_networks.py"))
    recipe = repr([FAMILIES[name], *(ast.dump(ast.parse(path.read_text())) for path in sources)])
    digest = hashlib.sha256(recipe.encode()).hexdigest()[:16]
    path = folder_of("gluoncv2") / "reference-results" / f"{name}-{digest}.pickle"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps(run_in_reference(reference, name)))
        partial.replace(path)
    return pickle.loads(path.read_bytes())


def test_every_module_has_a_network(gluoncv2):
    source = """
        import pkgutil
        from gluoncv2 import model_provider, models
        modules = {module.name for module in pkgutil.iter_modules(models.__path__)}
        tested = {model_provider._models[name].__module__.split(".")[-1] for name in names}
        result = modules - tested
    """
    assert gluoncv2.ours(source, names=list(FAMILIES)) == {"common", "model_store"}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slice] if n in SLICE else []) for n in FAMILIES]
)
def test_family(gluoncv2, name):
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(remembered, gluoncv2.theirs, name)
        ours, theirs = gluoncv2.ours(RUN, name=name), pending.result()
    # Agreement would mean little if a network had forgotten its input.
    effect_of_input = max(distances(theirs["imperative"], theirs["inference"]).values())
    assert effect_of_input > 1e-3
    assert size_of(theirs["gradients"]["input"][1]) > 1e-5
    for part in ("training", "inference", "imperative"):
        if name == "superpointnet":  # It sorts its points by scores, a few of which all but tie.
            points, wanted = (side[part].pop(0) for side in (ours, theirs))
            assert points[0] == wanted[0] and (points[1] == wanted[1]).mean() > 0.99
        assert_near(ours[part], theirs[part], min(1e-3, effect_of_input / 20))
    assert_gradients_near(ours["gradients"], theirs["gradients"])
