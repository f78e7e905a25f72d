"""Collects the licences of what the wheel holds, from the conda packages that it came from."""

import json
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# Headers and static libraries, which leave no file of their own in the wheel.
COMPILED_IN = ("dlpack", "dmlc", "libhwy", "nanobind", "nlohmann_json")

_GCC_RUNTIME = "GPL-3.0-only WITH GCC-exception-3.1"
# GCC's packages hold only the exception. These hold the GPL, and libquadmath's LGPL.
_GNU_TEXTS = {"ld_impl_linux-64": "COPYING3", "keyutils": "LICENCE.LGPL"}


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    files: list[str]
    unpacked: Path  # In conda's cache, which alone has the `info` folder.


class Environment:
    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        self.packages = {}
        for path in prefix.glob("conda-meta/*.json"):
            record = json.loads(path.read_text())
            self.packages[record["name"]] = Package(
                record["name"],
                record["version"],
                record.get("license", ""),
                record["files"],
                Path(record["extracted_package_dir"]),
            )

    def owner_of(self, library: Path) -> Package:
        name = str(library.relative_to(self.prefix))
        for package in self.packages.values():
            if name in package.files:
                return package
        raise SystemExit(f"error: no package owns {library}, so its licence is unknown")

    def texts_of(self, package: Package) -> dict[Path, Path]:
        """Each licence file, by the name that it gets in the wheel."""
        if not package.unpacked.is_dir():
            raise SystemExit(
                f"error: the licence of {package.name} was in {package.unpacked}, which is gone; "
                f"remove {self.prefix} to have it installed again"
            )
        folder = package.unpacked / "info" / "licenses"
        texts = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
        for name in package.files:
            if name.startswith("share/licenses/"):
                texts[Path(name).relative_to("share/licenses")] = self.prefix / name
        if not texts:
            raise SystemExit(f"error: the package {package.name} has no licence text")
        if package.licence == _GCC_RUNTIME:
            for lender, name in _GNU_TEXTS.items():
                texts[Path(name)] = self.texts_of(self.packages[lender])[Path(name)]
        return texts


def collect(environment: Environment, libraries: Iterable[Path], folder: Path) -> None:
    """Writes a folder of texts for each package, and an index of them."""
    contents: dict[str, list[str]] = {name: ["compiled in"] for name in COMPILED_IN}
    for library in sorted(libraries):
        contents.setdefault(environment.owner_of(library).name, []).append(library.name)
    index = [
        "# What this wheel bundles\n",
        "Each is conda-forge's package of that name and version, whose recipe names its source.",
        "The libraries were stripped, and their names, paths and symbol tables adjusted.\n",
        "| Package | Version | Licence | Files |",
        "|---|---|---|---|",
    ]
    for name, files in sorted(contents.items()):
        package = environment.packages[name]
        if package.licence != _GCC_RUNTIME and re.search(r"(?<!L)GPL", package.licence):
            raise SystemExit(
                f"error: {files[0]} of {name} is under {package.licence}, "
                "which would extend to the whole wheel"
            )
        for target, source in environment.texts_of(package).items():
            (folder / name / target).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name / target)
        index.append(f"| {name} | {package.version} | {package.licence} | {', '.join(files)} |")
    (folder / "README.md").write_text("\n".join(index) + "\n")
