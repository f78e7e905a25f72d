"""Prints the files that took longest to compile, from Ninja's log in the build folder."""

import os
import re
from pathlib import Path


def main() -> None:
    log = Path(os.environ["MXWEAVE_BUILD"]) / ".ninja_log"
    seconds = {}
    for line in log.read_text().splitlines()[1:]:
        start, end, _, output, _ = line.split("\t")
        if output.endswith(".o"):
            name = re.sub(r"CMakeFiles/[^/]+/", "", output.removesuffix(".o"))
            seconds[name] = (int(end) - int(start)) / 1000
    print(f"Compiled {len(seconds)} files in {sum(seconds.values()):.0f} s. The slowest:")
    for name in sorted(seconds, key=seconds.__getitem__, reverse=True)[:10]:
        print(f"{seconds[name]:6.1f} s  {name}")


if __name__ == "__main__":
    main()
