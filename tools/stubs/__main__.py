"""python -m stubs BUILT OUTPUT: writes into OUTPUT the stubs of the package `mxnet` in BUILT."""

import importlib
import shutil
import sys
from pathlib import Path


def main(built: str, output: str) -> None:
    sys.path.insert(0, built)
    writing = importlib.import_module(".writing", __package__)  # It imports the package.
    stubs = dict(writing.stubs())
    shutil.rmtree(Path(output, "mxnet"), ignore_errors=True)
    for name, text in stubs.items():
        path = Path(output, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
