"""The sidebar, which follows the page of contents."""

import posixpath
import re

from . import ManualError, Pages

FRONT_PAGE = "README.md"
CONTENTS = "docs/index.md"
GENERATED_GROUP = "Reference"

Group = dict[str, str]  # Titles, by the pages' paths.


def groups(contents: str) -> dict[str, Group]:
    """Each heading, with the links that begin the rows of its table."""
    found = {}
    for section in re.split(r"^## ", contents, flags=re.MULTILINE)[1:]:
        links = re.findall(r"^\| \[(.+?)\]\((.+?)\)", section, re.MULTILINE)
        found[section.partition("\n")[0]] = {
            posixpath.normpath(f"docs/{target}"): title.replace("`", "") for title, target in links
        }
    return found


def toctree(group: Group, *options: str) -> str:
    entries = [f"{title} <{path.removesuffix('.md')}>" for path, title in group.items()]
    return "\n".join(["", "```{toctree}", ":hidden:", *options, "", *entries, "```", ""])


def sidebar(pages: Pages, generated: Group) -> str:
    """What to add to the front page."""
    listed = groups(pages[CONTENTS])
    reached = {FRONT_PAGE, CONTENTS}.union(*listed.values())
    if missing := sorted(pages.keys() - reached):
        raise ManualError(f"{CONTENTS} needs a row for {', '.join(missing)}")
    listed[GENERATED_GROUP] = generated | listed[GENERATED_GROUP]
    trees = [toctree(group, f":caption: {heading}") for heading, group in listed.items()]
    return "".join([toctree({CONTENTS: "Contents"}), *trees])
