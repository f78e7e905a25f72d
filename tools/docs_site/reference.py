"""The pages that are generated from the code."""

from . import REFERENCE, Pages, c_page, command_page, operator_pages, python_pages
from .python_api import Api

ENTRANCES = {
    f"{REFERENCE}/python/index.md": "Python API",
    f"{REFERENCE}/operators/index.md": "Operators",
    f"{REFERENCE}/c.md": "C functions",
    f"{REFERENCE}/command.md": "The mxweave command",
}


def pages() -> Pages:
    api = Api()
    return {
        **{f"{REFERENCE}/python/{name}": text for name, text in python_pages.pages(api).items()},
        **{
            f"{REFERENCE}/operators/{name}": text
            for name, text in operator_pages.pages(api).items()
        },
        f"{REFERENCE}/c.md": c_page.page(),
        f"{REFERENCE}/command.md": command_page.page(),
    }
