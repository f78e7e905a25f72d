"""Sphinx's settings."""

from typing import Any

project = html_title = "mxweave"
extensions = ["myst_parser"]
root_doc = "README"
smartquotes = False  # It would make a dash of the two hyphens before an option.
highlight_language = "text"

myst_heading_anchors = 4  # As a repository's viewer makes them.

add_module_names = False
python_use_unqualified_type_names = True
python_maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"
modindex_common_prefix = ["mxnet."]

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = html_show_copyright = html_show_sphinx = False
html_use_index = False  # Search finds the same names.


def _open_one_branch(
    _app: Any, _page: str, _template: str, context: dict[str, Any], _: Any
) -> None:
    """Furo would put the whole tree in each page's sidebar, and that is slow."""
    whole = context["toctree"]
    context["toctree"] = lambda **options: whole(**options | {"collapse": True})


def setup(app: Any) -> None:
    app.connect("html-page-context", _open_one_branch, priority=400)  # Before Furo's own.
