"""Compares our public names and signatures with those of MXNet 1.9.1, and looks for docstrings.

./run test api                      every module
./run test api gluon.nn metric      these modules, and those inside them
./run test api --uses FILE          also the dotted names in the first column of a table
"""

import argparse
import csv
import dis
import inspect
import sys
from pathlib import Path

from comparison import surface
from comparison.intended_api import INTENDED
from reference import Reference, find_python

MODULES = """
    attribute autograd base callback context engine error executor executor_manager initializer
    libinfo log lr_scheduler metric model monitor name operator profiler random recordio registry
    rtc runtime test_utils util visualization
    contrib contrib.autograd contrib.io contrib.ndarray contrib.symbol contrib.tensorboard
    contrib.text contrib.text.embedding contrib.text.utils contrib.text.vocab
    contrib.amp contrib.amp.amp contrib.amp.loss_scaler contrib.amp.lists
    contrib.amp.lists.symbol_bf16 contrib.amp.lists.symbol_fp16
    onnx contrib.onnx contrib.onnx.onnx2mx.import_model contrib.onnx.onnx2mx.import_to_gluon
    gluon gluon.block gluon.loss gluon.parameter gluon.trainer gluon.utils
    gluon.contrib gluon.contrib.cnn gluon.contrib.data gluon.contrib.estimator gluon.contrib.nn
    gluon.contrib.rnn gluon.data gluon.data.vision gluon.data.vision.transforms
    gluon.model_zoo gluon.model_zoo.model_store gluon.model_zoo.vision gluon.nn gluon.rnn
    image image.detection image.image
    io kvstore module optimizer optimizer.contrib rnn
    ndarray ndarray._internal ndarray.contrib ndarray.image ndarray.linalg ndarray.op ndarray.random
    symbol symbol._internal symbol.contrib symbol.image symbol.linalg symbol.op symbol.random
    numpy numpy.linalg numpy.random numpy_extension numpy_extension.image numpy_extension.random
    numpy.arrayprint numpy.fallback numpy.fallback_linalg numpy.function_base numpy.io
    numpy.multiarray numpy.stride_tricks numpy.utils numpy_extension.utils
    ndarray.numpy ndarray.numpy._internal ndarray.numpy.linalg ndarray.numpy.random
    ndarray.numpy_extension ndarray.numpy_extension.image ndarray.numpy_extension.random
    symbol.numpy symbol.numpy._internal symbol.numpy.linalg symbol.numpy.random
    symbol.numpy_extension symbol.numpy_extension.image symbol.numpy_extension.random
"""
ALL_MODULES = ["mxnet", *sorted(f"mxnet.{name}" for name in MODULES.split())]

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
# The default that MXNet's generated functions show for every parameter of an operator.
UNSTATED = "<a _NullType>"


def _is_generated(parameters):
    names = [parameter[0] for parameter in parameters]
    is_variadic = [parameter[1] for parameter in parameters] == ["VAR_POSITIONAL", "VAR_KEYWORD"]
    return is_variadic or names[-3:] in (["out", "name", "kwargs"], ["attr", "out", "kwargs"])


def signature_faults(ours, theirs):
    """Yields the ways in which a call that suits `theirs` would fail or mean something else."""
    if _is_generated(theirs) and "out" in [parameter[0] for parameter in ours]:
        theirs = [p for p in theirs if p[0] not in ("out", "name", "attr", "kwargs")]
    by_name = {parameter[0]: parameter for parameter in ours}
    kinds = {parameter[1] for parameter in ours}
    positions = [parameter[0] for parameter in ours if parameter[1] in POSITIONAL]
    for position, (name, kind, *default) in enumerate(theirs):
        if kind.startswith("VAR_"):
            # Keywords that MXNet picks out of **kwargs may be spelled out here.
            is_spelled_out = kind == "VAR_KEYWORD" and "KEYWORD_ONLY" in kinds
            if kind not in kinds and not is_spelled_out:
                yield f"lacks {'*' if kind == 'VAR_POSITIONAL' else '**'}{name}"
        elif name not in by_name:
            if not {"VAR_KEYWORD", "VAR_POSITIONAL"} <= kinds:
                yield f"lacks the parameter {name}"
        elif kind in POSITIONAL and positions[position : position + 1] != [name]:
            yield f"does not take {name} at position {position}"
        elif default and default != [UNSTATED] and list(by_name[name][2:]) != default:
            mine = repr(by_name[name][2]) if by_name[name][2:] else "required"
            yield f"{name} is {mine} by default, not {default[0]!r}"
    known = {parameter[0] for parameter in theirs}
    forwards = any(parameter[1].startswith("VAR_") for parameter in theirs)
    for name, kind, *default in ours:
        if not (default or name in known or kind.startswith("VAR_") or forwards):
            yield f"requires {name}"


def _faults(module, name, theirs):
    owner, _, member = name.partition(".")
    try:
        value = getattr(module, owner, None) or surface.find(f"{module.__name__}.{owner}")
    except AttributeError:
        if not member:
            yield "is missing"
        return
    try:
        ours = surface.describe_member(value, member) if member else surface.describe(value)
    except AttributeError:
        yield "is missing"
        return
    if theirs["kind"] in ("module", "class") and ours["kind"] != theirs["kind"]:
        yield f"is a {ours['kind']}, not a {theirs['kind']}"
    elif ours.get("parameters") is not None and theirs.get("parameters") is not None:
        is_called_by_python = member.endswith("__") and member not in ("__init__", "__call__")
        if not is_called_by_python:
            yield from signature_faults(ours["parameters"], theirs["parameters"])


def _undocumented(module, their_names):
    """A method may inherit its docstring; a class may not."""
    for name in dir(module):
        value = getattr(module, name)
        is_public = name in their_names or surface.is_offered(module, name)
        if name.startswith("_") or not is_public or not surface.is_ours(value):
            continue
        if (inspect.isfunction(value) or isinstance(value, type)) and not value.__doc__:
            yield name
        for member in surface.members(value) if isinstance(value, type) else ():
            method = getattr(value, member, None)
            is_method = inspect.isfunction(method) or inspect.ismethod(method)
            if is_method and not member.startswith("_") and not _has_docstring(value, member):
                yield f"{name}.{member}"


def _has_docstring(cls, member):
    return any(getattr(base, member).__doc__ for base in cls.__mro__ if member in vars(base))


def differences(module_name, reference):
    """Lines such as 'mxnet.metric.F1.update: lacks the parameter preds', intended ones too."""
    source = Path(surface.__file__).read_text() + "\nresult = surface(module_name)"
    theirs = reference(source, module_name=module_name)
    try:
        module = surface.find_module(module_name)
    except AttributeError:
        return [f"{module_name}: is missing"]
    faults = [(name, fault) for name in theirs for fault in _faults(module, name, theirs[name])]
    faults += [(name, "has no docstring") for name in _undocumented(module, theirs)]
    return [f"{module_name}.{name}: {fault}" for name, fault in faults]


def _is_present(path):
    try:
        surface.find(path)
    except AttributeError:
        # An attribute that instances get can only be seen in the code that sets it.
        owner, _, name = path.rpartition(".")
        if not _is_present(owner) or not isinstance(cls := surface.find(owner), type):
            return False
        methods = [m for base in cls.__mro__ for m in vars(base).values() if inspect.isfunction(m)]
        steps = (step for method in methods for step in dis.get_instructions(method))
        return any(step.opname == "STORE_ATTR" and step.argval == name for step in steps)
    return True


def missing_uses(table):
    with open(table, newline="", encoding="utf-8-sig") as file:
        paths = [row[0] for row in csv.reader(file, delimiter="\t") if row]
    return [f"{p}: is missing" for p in paths if p.startswith("mxnet.") and not _is_present(p)]


def unintended(lines):
    return [line for line in lines if not any(entry.covers(line) for entry in INTENDED)]


def main():
    parser = argparse.ArgumentParser(
        "./run test api", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("modules", nargs="*", help="such as gluon.nn")
    parser.add_argument("--uses", metavar="FILE", help="a tab-separated table of names to find")
    parser.add_argument("--all", action="store_true", help="show the intended differences too")
    arguments = parser.parse_args()
    prefixes = tuple(f"mxnet.{name.removeprefix('mxnet.')}." for name in arguments.modules)
    modules = [name for name in ALL_MODULES if f"{name}.".startswith(prefixes or "")]
    if not modules:
        parser.error(f"the modules are {', '.join(ALL_MODULES)}")
    python = find_python()
    if python is None:
        parser.error("MXNet 1.9.1 is not installed; `./run reference` installs it")

    reference = Reference(python)
    lines = [line for name in modules for line in differences(name, reference)]
    reference.close()
    if arguments.uses:
        uses = missing_uses(arguments.uses)
        lines += [line for line in uses if line.startswith(prefixes or "") and line not in lines]
    faults = unintended(lines)
    for line in lines if arguments.all else faults:
        print(line)
    print(f"{len(faults)} differences, and {len(lines) - len(faults)} intended ones")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
