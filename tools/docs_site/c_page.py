"""The C API, as its headers declare and describe it."""

import re
from pathlib import Path

from . import ROOT
from .markdown import code, code_block, paragraphs, prose

_HEADERS = ROOT / "include" / "mxnet"


def _section(header: Path) -> str:
    """The opening comment as text, and then the declarations, with their own comments."""
    source = re.sub(r"^/\* NOLINT.*\n", "", header.read_text(), flags=re.MULTILINE)
    opening = source.removeprefix("/* ").partition("*/")[0].rstrip()
    bodies = re.findall(r"^MXNET_BEGIN_C$(.*?)^MXNET_END_C$", source, re.MULTILINE | re.DOTALL)
    return paragraphs(
        prose(re.sub(r"^ \* ?", "", opening, flags=re.MULTILINE)),
        *(code_block(body.strip(), "c") for body in bodies),
    )


def page() -> str:
    parts = ["# C functions", _section(_HEADERS / "c_api.h")]
    for header in [*sorted(_HEADERS.glob("c_api/*.h")), _HEADERS / "c_predict_api.h"]:
        parts += [f"## {code(str(header.relative_to(_HEADERS)))}", _section(header)]
    return paragraphs(*parts)
