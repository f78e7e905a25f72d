"""Starts the `mxweave` command, or says what is wrong with the installation."""

import importlib.util
import sys
from pathlib import Path

from ._installation import describe_damage, is_ours


def main() -> int:
    spec = importlib.util.find_spec("mxnet")
    # A folder without __init__.py is found too, but has no origin.
    package = Path(spec.origin).parent if spec is not None and spec.origin else None
    if package is None or not is_ours(package):
        print(f"mxweave: error: {describe_damage(package)}", file=sys.stderr)
        return 1
    from mxnet import _command

    return _command.main()


if __name__ == "__main__":
    sys.exit(main())
