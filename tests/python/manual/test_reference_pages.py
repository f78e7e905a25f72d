"""The generated reference leaves out nothing that is public."""

import re
import subprocess

import pytest
from docs_site import REFERENCE, ManualError, linked_files, markdown, operator_pages, reference

import mxnet as mx
from comparison.surface import find_module, surface
from manual import ROOT


@pytest.fixture(scope="module")
def pages():
    return {name.removeprefix(f"{REFERENCE}/"): text for name, text in reference.pages().items()}


def split_at(directive, texts):
    """The text that follows each such directive, by the name in its argument."""
    parts = [
        re.split(rf"^~+\{{{directive}\}} ([\w.]+)", text, flags=re.MULTILINE) for text in texts
    ]
    return {name: text for each in parts for name, text in zip(each[1::2], each[2::2], strict=True)}


def public_modules():
    package = ROOT / "python" / "mxnet"
    paths = [path.relative_to(package.parent).with_suffix("") for path in package.rglob("*.py")]
    names = {".".join(path.parts).removesuffix(".__init__") for path in paths}
    return sorted(name for name in names if "._" not in name)


def test_every_python_name_is_there(pages):
    """By the list that compares the package with MXNet, which the generator does not use."""
    sections = split_at("py:(?:current)?module", pages.values())
    classes = {
        f"{module}.{name}": text
        for module, section in sections.items()
        for name, text in split_at("py:class", [section]).items()
    }

    def mentions(text, name):
        return re.search(rf"(\{{py:\w+\}} |`){name}\b", text)

    def with_bases(path):
        bases = re.search(r"^Extends .*", classes[path], re.MULTILINE)
        paths = re.findall(r"<(.+?)>", bases[0]) if bases else []
        return classes[path] + "".join(map(with_bases, paths))

    missing, count = [], 0
    for module in public_modules():
        section = sections[find_module(module).__name__]
        for path in surface(module):
            name, _, member = path.partition(".")
            if name.startswith("_") or name in ("Any", "TYPE_CHECKING") or member == "__init__":
                continue
            count += 1
            is_here = not member or f"{module}.{name}" in classes  # Or else it is linked to.
            if is_here and not mentions(
                with_bases(f"{module}.{name}") if member else section, member or name
            ):
                missing.append(f"{module}.{path}")
    assert count > 5000 and not missing


def test_every_link_leads_to_an_entry(pages):
    """Sphinx would show the others as plain text."""
    entries = set(split_at("py:function", [t for n, t in pages.items() if "operators/" in n]))
    for module, section in split_at("py:(?:current)?module", pages.values()).items():
        names = split_at("py:(?:class|function)", [section])
        entries |= {module, *(f"{module}.{name}" for name in names)}
    targets = re.findall(r"\{py:obj\}`(?:\w+ <)?([\w.]*)>?`", "".join(pages.values()))
    assert targets and not set(targets) - entries


def test_an_entry_has_its_signature_and_docstring(pages):
    entry = split_at("py:(?:class|function)", [pages["python/mxnet.gluon.md"]])["Trainer"]
    assert "optimizer: str | mxnet.optimizer.Optimizer, " in entry
    assert "kvstore: Any = 'device'" in entry
    assert mx.gluon.Trainer.__doc__.splitlines()[0] in entry
    assert "{py:method} step(batch_size" in entry and "{py:property} learning_rate" in entry


def test_every_operator_is_there(pages):
    texts = [text for name, text in pages.items() if name.startswith("operators/")]
    entries, everything = split_at("py:function", texts), "".join(texts)
    for op in mx._core.list_operators():
        if all(name.startswith("_") for name in (op.name, *op.aliases)) and op.name not in entries:
            assert not op.name.startswith("_contrib_") and f"\n| `{op.name}`" in everything
            continue
        arguments = [each.name for each in (*op.inputs, *op.fields) if each.name != op.count_field]
        assert all(f"`{name}`" in entries[op.name] for name in (*arguments, *op.aliases)), op.name


@pytest.mark.parametrize(
    ("family", "op", "words"),
    [
        ("nn", "Convolution", ["| *required* |", "`mx.npx.convolution`", "precision:** 16-bit"]),
        ("nn", "Activation", ["precision:** by its parameters"]),
        ("nn", "dot", ["| `transpose_a` |", "Sparse:** yes"]),
        ("tensor", "argmax", ["its outputs are constants", "Sparse:** no"]),
        ("contrib", "_contrib_quadratic", ["`mx.nd.contrib.quadratic`", "Gradient:** yes"]),
        ("optimizer", "sgd_update", ["Gradient:** none", "precision:** unchanged"]),
    ],
)
def test_an_operator_has_what_the_registry_knows(pages, family, op, words):
    entry = split_at("py:function", [pages[f"operators/{family}.md"]])[op]
    assert [each for each in words if each not in entry] == []


def test_an_operator_outside_the_families_is_an_error():
    with pytest.raises(ManualError, match="registers relu"):
        operator_pages.family_of("relu", "What no registration says.")


def test_every_c_function_is_there(pages):
    (library,) = mx.libinfo.find_lib_path()
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    functions = re.findall(r" T ((?:MX|NN|Mxweave)\w+)", symbols)
    assert len(functions) > 150
    assert [name for name in functions if f" {name}(" not in pages["c.md"]] == []


def test_every_command_is_there(pages):
    text = pages["command.md"]
    names = re.findall(r"^    ([\w-]+)", text.partition("\n## ")[0], re.MULTILINE)
    assert "launch" in names and all(f"usage: mxweave {name}" in text for name in names)


def test_a_comment_stays_text():
    assert markdown.prose("x * y_[0] <b>, `a*b`") == r"x \* y\_\[0\] \<b\>, `a*b`"
    assert markdown.prose("See docs/c.md.") == "See [The C API](/docs/c.md)."
    assert markdown.prose("As:\n\n    a * b") == "As:\n\n```text\n    a * b\n```"


def test_a_linked_file_gets_a_page():
    text = "[a](../run) [b](../example/cpp/) [c](../missing.cc) ![d](benchmark.svg) [e](#here)"
    found = linked_files.pages({"docs/page.md": text})
    assert found.keys() == {"run.md", "example/cpp.md"}
    assert (ROOT / "run").read_text() in found["run.md"]
    assert "`predict_in_c.c`" in found["example/cpp.md"]
