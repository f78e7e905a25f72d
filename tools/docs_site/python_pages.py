"""The Python reference: a page for each module that has something of its own."""

import collections
import inspect
import re
from types import ModuleType
from typing import Any

from . import Pages
from .markdown import code, directive, inline, paragraphs, prose, table
from .navigation import toctree
from .python_api import Api, is_definition, is_ours

_INTRODUCTION = """\
# Python API

Each class and function is described once, in the module that programs usually take it from. Its \
other names link there. The functions that are made from operators, such as `mx.nd.Convolution`, \
are in the [reference of operators](../operators/index.md)."""

# Special methods that say how an object is made or stored, and not what it can do.
_PLUMBING = re.compile(r"__(init|new|del|init_subclass|class_getitem|reduce.*|[gs]etstate)__")


class _Text(str):
    """Stands in a signature as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


def _value(value: object) -> str:
    """Without a memory address, or a path of the machine that builds the site."""
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__name__
    text = repr(value)
    return text if len(text) <= 60 and not re.search(r"[<\n`]|'/", text) else "..."


def _doc(value: object) -> str:
    return inspect.cleandoc(value.__doc__ or "")


def member_doc(cls: type, name: str) -> str:
    """An override that has no docstring does what its base class says."""
    members = (vars(base)[name] for base in cls.__mro__ if is_ours(base) and name in vars(base))
    return next(filter(None, map(_doc, members)), "")


def _link(title: str, path: str) -> str:
    return f"{{py:obj}}`{title} <{path}>`"


class _Writer:
    def __init__(self, api: Api) -> None:
        self.api = api
        classes = collections.defaultdict(list)
        for module in api.modules:
            for name, value in api.described_in(module).items():
                if inspect.isclass(value):
                    for key in (name, f"{value.__module__}.{value.__name__}"):
                        classes[key].append(f"{module}.{name}")
        self.class_paths = {name: paths[0] for name, paths in classes.items() if len(paths) == 1}

    def annotation(self, annotation: object, module: ModuleType | None) -> object:
        """With the paths under which Sphinx knows our classes, so that it links to them."""
        if annotation is inspect.Parameter.empty:
            return annotation

        def path(dotted: re.Match[str]) -> str:
            name = dotted[0].rpartition(".")[2]
            if dotted[0].startswith(("numpy.", "np.", "onp.")):
                return f"numpy.{name}"
            known = self.class_paths.get(dotted[0]) or self.class_paths.get(name)
            meant = getattr(module, name, None)  # Where two classes have the name.
            return known or (inspect.isclass(meant) and self.api.home_of(meant)) or name

        text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
        text = re.sub(r"ForwardRef\('(.*?)'\)", r"\1", text).replace("~", "")
        return _Text(re.sub(r"(?<!['\w])[A-Za-z_][\w.]*", path, text))

    def signature(self, function: Any, skipped: int = 0) -> str:
        try:
            signature = inspect.signature(function)
        except (TypeError, ValueError):
            return "(...)"
        module = inspect.getmodule(function)
        parameters = [
            each.replace(
                annotation=self.annotation(each.annotation, module),
                default=each.empty if each.default is each.empty else _Text(_value(each.default)),
            )
            for i, each in enumerate(signature.parameters.values())
            if i >= skipped or each.kind == each.VAR_POSITIONAL
        ]
        result = signature.empty if inspect.isclass(function) else signature.return_annotation
        return str(inspect.Signature(parameters, return_annotation=self.annotation(result, module)))

    def member(self, cls: type, name: str, member: object) -> str:
        if inspect.ismemberdescriptor(member):
            return directive("py:attribute", name)
        doc = prose(member_doc(cls, name))
        if isinstance(member, staticmethod | classmethod):
            signature = self.signature(getattr(cls, name))
            return directive(f"py:{type(member).__name__}", name + signature, doc)
        if hasattr(member, "__get__") and not callable(member):
            return directive("py:property", name, doc)
        if inspect.isroutine(member):
            return directive("py:method", name + self.signature(member, skipped=1), doc)
        return directive("py:attribute", name)

    def a_class(self, name: str, cls: type) -> str:
        bases = [_link(b.__name__, self.api.home_of(b) or "") for b in self.api.public_bases(cls)]
        members = self.api.members(cls)
        special = [
            code(name)
            for name, member in members.items()
            if name.endswith("__") and inspect.isroutine(member) and not _PLUMBING.match(name)
        ]
        return directive(
            "py:class",
            name + ("" if issubclass(cls, BaseException) else self.signature(cls)),
            prose(_doc(cls)),
            prose(member_doc(cls, "__init__")) if "__init__" in members else "",
            f"Extends {', '.join(bases)}." if bases else "",
            f"Defines {', '.join(special)}." if special else "",
            *(self.member(cls, *item) for item in members.items() if item[0][0] != "_"),
        )

    def other_names(self, module: str) -> dict[str, str]:
        """What the module offers and does not describe, as a paragraph for each kind."""
        described = self.api.described_in(module)
        kinds = collections.defaultdict(list)
        for name, value in self.api.names[module].items():
            if inspect.ismodule(value):
                is_public = value.__name__ in self.api.modules
                kinds["Modules"].append(_link(name, value.__name__) if is_public else code(name))
            elif op := self.api.operator_of(value):
                kinds["Operators"].append(_link(name, op.name))
            elif not is_definition(value):
                is_plain = isinstance(value, int | float | str) and _value(value) != "..."
                kinds["Values"].append(code(f"{name} = {value!r}" if is_plain else name))
            elif name not in described:
                kinds["Other names"].append(_link(name, self.api.home_of(value) or ""))
        return {kind: f"**{kind}:** {', '.join(names)}." for kind, names in sorted(kinds.items())}

    def module(self, name: str, heading: str) -> str:
        described = self.api.described_in(name)
        entries = [
            self.a_class(*item)
            if inspect.isclass(item[1])
            else directive("py:function", item[0] + self.signature(item[1]), prose(_doc(item[1])))
            for item in described.items()
        ]
        others = self.other_names(name)
        # A function may hide the module that holds it, and then has the name to itself.
        package, _, last = name.rpartition(".")
        is_hidden = bool(package) and last in self.api.described_in(package)
        return paragraphs(
            f"{heading} {inline(name)}",
            directive("py:currentmodule" if is_hidden else "py:module", name),
            prose(_doc(self.api.modules[name])),
            others.pop("Modules", ""),
            *entries,
            *others.values(),
        )


def pages(api: Api) -> Pages:
    writer = _Writer(api)
    with_pages = [name for name in api.modules if name == "mxnet" or api.described_in(name)]

    def page_above(module: str) -> str:
        return max((name for name in with_pages if module.startswith(f"{name}.")), key=len)

    found = {name: writer.module(name, "#") for name in with_pages}
    below: dict[str, dict[str, str]] = {"mxnet": {"mxnet.md": "mxnet"}}
    for name in list(api.modules)[1:]:
        above = page_above(name)
        if name in with_pages:
            below.setdefault(above, {})[f"{name}.md"] = name.removeprefix(f"{above}.")
        else:
            found[above] += "\n" + writer.module(name, "##")

    summaries = [
        (f"[{code(name)}]({name}.md)", inline(_doc(api.modules[name]).partition("\n")[0]))
        for name in with_pages
    ]
    found["index"] = paragraphs(_INTRODUCTION, table(("Module", "Holds"), summaries))
    for above, group in below.items():
        found["index" if above == "mxnet" else above] += toctree(group)
    return {f"{name}.md": text for name, text in found.items()}
