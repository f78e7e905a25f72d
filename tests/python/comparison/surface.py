"""Lists a module's public names and signatures. The same code runs here and in MXNet 1.9.1."""

import importlib
import inspect
import types

# Special methods that say how a class is built or stored, and not what it can do.
PLUMBING = {
    "__class_getitem__",
    "__del__",
    "__getstate__",
    "__init_subclass__",
    "__new__",
    "__reduce__",
    "__setstate__",
}
# These gather their names from elsewhere, NumPy included, and have no `__all__` to say so.
GATHERERS = ("mxnet.numpy", "mxnet.numpy_extension")
PLAIN = (type(None), bool, int, float, str)


def find(path):
    """The object that a dotted name stands for. Raises AttributeError if there is none."""
    parts = path.split(".")
    value = importlib.import_module(parts[0])
    for count, part in enumerate(parts[1:], 2):
        if isinstance(value, types.ModuleType) and not hasattr(value, part):
            try:
                importlib.import_module(".".join(parts[:count]))
            except ImportError as error:
                raise AttributeError(path) from error
        value = getattr(value, part)
    return value


def find_module(name):
    """Unlike `find`, reaches a module that a function of the same name hides."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return find(name)


def _default(value):
    """A default in a form that can be compared across the two processes."""
    if isinstance(value, PLAIN):
        return value
    if isinstance(value, (tuple, list)):
        return tuple(map(_default, value))
    if isinstance(value, type) or inspect.isroutine(value):
        return f"<{value.__name__}>"
    if type(value).__name__ == "Context" or type(value).__module__.startswith("numpy"):
        return f"<{value}>"
    return f"<a {type(value).__name__}>"


def _parameters(function):
    """Each is (name, kind), or (name, kind, default). None if Python cannot tell."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        (p.name, p.kind.name, *([] if p.default is p.empty else [_default(p.default)]))
        for p in parameters
    ]


def is_ours(value):
    is_from_ctypes = type(value).__module__ == "_ctypes"  # Such types claim their user's module.
    return str(getattr(value, "__module__", "")).startswith("mxnet") and not is_from_ctypes


def members(cls):
    """The public members that the package gives a class, with its special methods."""
    names = {name for base in cls.__mro__ if is_ours(base) for name in vars(base)}
    for name in sorted(names - PLUMBING):
        member = inspect.getattr_static(cls, name, None)
        if not name.startswith("_") or (name.endswith("__") and inspect.isfunction(member)):
            yield name


def describe(value):
    if isinstance(value, types.ModuleType):
        return {"kind": "module"}
    if isinstance(value, type):
        return {"kind": "class"}
    if inspect.isroutine(value):
        return {"kind": "function", "parameters": _parameters(value)}
    return {"kind": "value"}


def describe_member(cls, name):
    member = inspect.getattr_static(cls, name)
    if isinstance(member, (staticmethod, classmethod)):
        return describe(getattr(cls, name))
    if not inspect.isfunction(member):
        return {"kind": "value"}
    parameters = _parameters(member)
    if parameters and parameters[0][1] != "VAR_POSITIONAL":
        parameters = parameters[1:]
    return {"kind": "function", "parameters": parameters}


def is_offered(module, name):
    """Whether the module offers the name, as against importing it for its own use."""
    value = getattr(module, name)
    if name in getattr(module, "__all__", ()) or name == "_Symbol":
        return True
    if name.startswith("_"):
        return module.__name__.endswith("._internal") and inspect.isfunction(value)
    if isinstance(value, types.ModuleType):
        return value.__name__.startswith(module.__name__ + ".")
    base = importlib.import_module("mxnet.base")
    is_borrowed = module is not base and getattr(base, name, module) is value
    if module.__name__ in GATHERERS:
        return not is_borrowed
    if isinstance(value, type) or inspect.isroutine(value):
        home = str(value.__module__)
        if home == module.__name__:
            return True
        return hasattr(module, "__path__") and home.startswith(module.__name__ + ".")
    return not is_borrowed and isinstance(value, (*PLAIN, tuple, list, dict))


def surface(module_name):
    """Maps 'name' and 'Class.member' to a description."""
    module = find_module(module_name)
    found = {}
    for name in dir(module):
        if not is_offered(module, name):
            continue
        value = getattr(module, name)
        found[name] = describe(value)
        if isinstance(value, type) and is_ours(value):
            found.update({f"{name}.{m}": describe_member(value, m) for m in members(value)})
    return found
