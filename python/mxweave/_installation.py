"""Explains a clash with Apache MXNet, whose wheels install into the folder `mxnet` too.

Installers let the later one overwrite the files that both have, and delete those with either.
"""

import shlex
import sys
import warnings
from pathlib import Path

_HOME = Path(__file__).parents[1]


def is_ours(package: Path) -> bool:
    """Whether importing that folder would start mxweave."""
    start = package / "__init__.py"
    return start.is_file() and b"mxweave" in start.read_bytes()


def _other_owners(package: Path) -> list[str]:
    """The distributions that installed it, under whichever name: mxnet, mxnet-cu112 and so on."""
    import importlib.metadata  # Slow, and only needed once something is wrong.

    names = {
        distribution.name
        for distribution in importlib.metadata.distributions(path=[str(package.parent)])
        if any(str(file) == "mxnet/__init__.py" for file in distribution.files or ())
    }
    return sorted(names - {"mxweave"})


def _uninstall(*names: str) -> str:
    return f"\n\n    {shlex.join([sys.executable, '-m', 'pip', 'uninstall', '--yes', *names])}\n\n"


def _remedy(package: Path) -> str:
    """For a folder that holds files of both."""
    others = _other_owners(package)
    if not others:
        return f"Delete {package}, run{_uninstall('mxweave')}and install mxweave again."
    return (
        f"Removing only one would delete files that the other needs, so remove both:"
        f"{_uninstall(*others, 'mxweave')}Then install mxweave again. If another package requires "
        f"{others[0]}, install that one with --no-deps."
    )


def describe_damage(package: Path | None) -> str:
    """Why `import mxnet`, which finds that folder or none, does not give mxweave."""
    if package is None:
        return (
            f"files are missing from {_HOME / 'mxnet'}, as they are once Apache MXNet has been "
            f"uninstalled from the same folder. Run{_uninstall('mxweave')}"
            "and install mxweave again."
        )
    if package.parent == _HOME:
        return f"Apache MXNet was installed over mxweave, in {package}. {_remedy(package)}"
    problem = f"`import mxnet` finds {package} before mxweave, which is in {_HOME}."
    if others := _other_owners(package):
        return f"{problem} Remove it:{_uninstall(*others)}".rstrip()
    return f"{problem} Rename it, or take its folder off Python's path."


def report_mixture(package: Path) -> None:
    """For a folder that holds files of both. Most programs still run if ours are on top."""
    if not is_ours(package):
        raise ImportError(describe_damage(package))
    warnings.warn(
        f"Apache MXNet is installed in the same folder as mxweave, {package}, and some of its "
        f"files hide mxweave's. {_remedy(package)}",
        RuntimeWarning,
        stacklevel=2,
    )
