"""Reduces a module's source to what a stub would say of it."""

import ast
from collections.abc import Container, Iterator

Body = list[ast.stmt]


def declarations(text: str) -> Body:
    """Leaves out `import *` and `__all__`, which a checker cannot follow if they are computed."""
    return without_assignments_to({"__all__"}, list(_reduce(ast.parse(text).body)))


def _reduce(body: Body) -> Iterator[ast.stmt]:
    for node in body:
        match node:
            case ast.If(test=test) if ast.unparse(test).endswith("TYPE_CHECKING"):
                # There `__getattr__` stands for the generated names, and would hide a misspelling.
                yield from _reduce(
                    [each for each in node.body if "__getattr__" not in _bound(each)]
                )
            case ast.FunctionDef():
                node.body = [*node.body[: ast.get_docstring(node) is not None], *_parse("...")]
                yield node
            case ast.ClassDef():
                attributes = _instance_attributes(node)
                node.body = [*_reduce(node.body), *attributes] or _parse("...")
                yield node
            case ast.ImportFrom(names=[ast.alias(name="*")]):
                pass
            case ast.ImportFrom(level=level) if level > 0:
                for alias in node.names:
                    alias.asname = alias.asname or alias.name  # How a stub offers an import.
                yield node
            case ast.Assign() | ast.AnnAssign() if not _bound(node):
                pass
            case ast.Import() | ast.ImportFrom() | ast.Assign() | ast.AnnAssign():
                yield node
            case ast.Expr(value=ast.Constant()):
                yield node


def _parse(text: str) -> Body:
    return ast.parse(text).body


def _instance_attributes(cls: ast.ClassDef) -> Body:
    """Those that only the bodies of its methods show."""
    kinds: dict[str, str] = {}
    for node in ast.walk(cls):
        match node:
            case ast.AnnAssign(target=ast.Attribute(value=ast.Name(id="self"), attr=name)):
                kinds[name] = ast.unparse(node.annotation)
            case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                kinds.setdefault(name, "Any")
    declared = names_in(cls.body)
    lines = [f"{name}: {kind}" for name, kind in kinds.items() if name not in declared]
    return _parse("\n".join(lines))


def _bound(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return [alias.asname or alias.name.partition(".")[0] for alias in aliases]
        case ast.Assign(targets=targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
        case ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
    return []


def names_in(body: Body) -> set[str]:
    return {name for node in body for name in _bound(node)}


def without_assignments_to(names: Container[str], body: Body) -> Body:
    return [
        node
        for node in body
        if not isinstance(node, ast.Assign | ast.AnnAssign)
        or not any(name in names for name in _bound(node))
    ]
