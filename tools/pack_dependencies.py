"""Packs the few libraries that a build without oneDNN, OpenCV, libcurl and MPI needs.

They come from this environment, and are for a machine that can install nothing, as many with GPUs
cannot. docs/gpu.md has the steps.
"""

import argparse
import fnmatch
import json
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

PACKAGES = (
    *("libhwy", "nlohmann_json", "dmlc", "dlpack", "libdeflate", "gtest", "libstdcxx"),
    *("openblas", "libopenblas", "libgfortran5"),
)
WANTED = ("include/*", "lib/*.so*", "lib/*.a", "lib/cmake/*", "share/cmake/*")
# The static OpenBLAS is large, and the shared one serves.
UNWANTED = ("lib/libopenblas*.a",)


def files_of(environment: Path, package: str) -> Iterator[str]:
    records = (json.loads(path.read_text()) for path in environment.glob(f"conda-meta/{package}-*"))
    record = next((record for record in records if record["name"] == package), None)
    if record is None:
        sys.exit(f"error: {environment} has no {package}; run this through `./run exec`")
    for name in record["files"]:
        if any(fnmatch.fnmatch(name, pattern) for pattern in WANTED) and not any(
            fnmatch.fnmatch(name, pattern) for pattern in UNWANTED
        ):
            yield name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help="the .tar.gz file to write")
    archive = parser.parse_args().archive
    environment = Path(sys.prefix)
    names = [name for package in PACKAGES for name in files_of(environment, package)]
    names += [f"lib/{path.name}" for path in environment.glob("lib/libquadmath.so*")]
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:gz", compresslevel=6) as packed:
        for name in names:
            packed.add(environment / name, name)
    print(f"wrote {archive}, of {archive.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
