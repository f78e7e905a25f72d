"""Runs the formatters and linters. Use it through `./run lint` and `./run format`."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
CPP_SUFFIXES = (".c", ".cc", ".h", ".cu", ".cuh")
GPU_TESTS = ROOT / "tests/gpu"
DEVICE_HEADERS = ROOT / "src/kernel/cuda/device"
DEVICE_PRELUDE = GPU_TESTS / "simulator/device/prelude.cuh"
PLAIN_SOURCE = ROOT / "src/base/settings.cc"  # Every build has it, with the core's usual flags.
# Versions lay code out differently, so this one stays when clang-tidy's moves on.
CLANG_FORMAT = shutil.which("clang-format-21") or "clang-format"


def sources(given: Sequence[Path], *suffixes: str) -> list[Path]:
    """The given files, or else all of the project's, that have one of the suffixes."""
    if not given:
        command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
        names = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
        given = [ROOT / name for name in names if (ROOT / name).exists()]
    return [path.resolve() for path in given if path.suffix in suffixes]


def run_on(files: Sequence[Path], *command: str) -> bool:
    return not files or subprocess.call([*command, *files], cwd=ROOT) == 0


def check_format(given: Sequence[Path]) -> bool:
    return run_on(sources(given, *CPP_SUFFIXES), CLANG_FORMAT, "--dry-run", "--Werror")


def check_python(given: Sequence[Path]) -> bool:
    files = sources(given, ".py")
    results = [
        run_on(files, "ruff", "format", "--check", "--quiet"),
        run_on(files, "ruff", "check", "--quiet"),
        not files or subprocess.call(["mypy", "--no-error-summary"], cwd=ROOT) == 0,
    ]
    return all(results)


@functools.cache
def system_includes(compiler: str) -> list[str]:
    """Flags that have clang read the same standard library as the compiler that builds a file."""
    search = subprocess.run(
        [compiler, "-xc++", "-E", "-v", os.devnull], capture_output=True, text=True, check=True
    )
    folders = re.findall(r"^ (/\S+)$", search.stderr, re.MULTILINE)
    # Not the compiler's own headers, which use its built-ins; but only it has omp.h.
    return [f"-isystem{folder}" if "c++" in folder else f"-idirafter{folder}" for folder in folders]


class StandardLibrary:
    """Precompiles the common standard headers, which take longer to parse than most files."""

    HEADERS = (
        "algorithm array atomic cmath functional map memory mutex optional ranges span sstream "
        "string string_view unordered_map variant vector"
    )

    def __init__(self, folder: Path, version: str) -> None:
        self.source = folder / "standard.h"
        self.source.write_text("".join(f"#include <{name}>\n" for name in self.HEADERS.split()))
        # Only clang-tidy's own version of clang writes what it can read.
        major = re.search(r"version (\d+)", version)
        self.compiler = shutil.which(f"clang-{major[1]}") if major else None
        self.outputs: dict[tuple[str, ...], Path] = {}
        self.lock = threading.Lock()

    def include(self, flags: Sequence[str]) -> list[str]:
        """What to add to `flags` to use the headers. Each set of flags needs them built anew."""
        if self.compiler is None:
            return []
        key = tuple(flags)
        with self.lock:
            if key not in self.outputs:
                output = self.source.with_name(f"{len(self.outputs)}.pch")
                command = [self.compiler, "--driver-mode=g++", "-fpch-instantiate-templates"]
                subprocess.check_call([*command, *flags, "-xc++-header", self.source, "-o", output])
                self.outputs[key] = output
            return ["-include-pch", str(self.outputs[key])]


def with_includes(files: Sequence[Path]) -> Iterator[Path]:
    """The files, and every header of the project that they include."""
    pending, seen = list(files), set(files)
    while pending:
        yield (path := pending.pop())
        for name in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.MULTILINE):
            for folder in (path.parent, ROOT / "src", ROOT / "include", GPU_TESTS):
                header = (folder / name).resolve()
                if header.is_file() and header not in seen:
                    seen.add(header)
                    pending.append(header)


def changed_since(revision: str) -> set[Path]:
    """The files that differ from that commit's, or are new."""
    commands = [["diff", "--name-only", revision], ["ls-files", "--others", "--exclude-standard"]]
    listings = (subprocess.check_output(["git", *words], cwd=ROOT, text=True) for words in commands)
    return {ROOT / name for listing in listings for name in listing.splitlines()}


class Tidy:
    """clang-tidy, which skips a file if it passed before with the same includes and settings."""

    def __init__(self, scratch: Path) -> None:
        self.build = Path(os.environ["MXWEAVE_BUILD"])
        self.passes = Path(os.environ["MXWEAVE_CACHE"]) / "tidy"
        self.passes.mkdir(parents=True, exist_ok=True)
        # The examples and their tests are projects of their own, on the installed library.
        databases = [self.build, *sorted(self.build.glob("installed/*/"))]
        entries = [
            entry
            for folder in databases
            if (database := folder / "compile_commands.json").exists()
            for entry in json.loads(database.read_text())
        ]
        # A file that two targets compile is checked as the first does.
        self.commands = {
            Path(entry["file"]).resolve(): shlex.split(entry["command"])
            for entry in reversed(entries)
        }
        version = subprocess.check_output(["clang-tidy", "--version"], text=True).split("Host")[0]
        self.settings = version.encode() + (ROOT / ".clang-tidy").read_bytes()
        self.standard_library = StandardLibrary(scratch, version)

    def flags(self, file: Path) -> list[str]:
        compiler, *arguments = self.commands[file]
        # The headers of ours that an example includes are to be checked too.
        own = [f"-I{ROOT / 'include'}"] if "/installed/" in " ".join(arguments) else []
        return [
            *own,
            *arguments[: arguments.index("-o")],
            *system_includes(compiler),
            "-Wno-unknown-warning-option",
            "-Wno-ignored-optimization-argument",
        ]

    def stamp(self, files: Sequence[Path], flags: Sequence[str]) -> Path:
        digest = hashlib.sha256(self.settings + " ".join(flags).replace(str(ROOT), "").encode())
        for path in with_includes(files):
            digest.update(path.read_text().encode())
        return self.passes / digest.hexdigest()

    def check(self, file: Path) -> bool:
        is_device_header = file.suffix == ".cuh"
        if is_device_header:
            # No build compiles one by itself, so it is read as host code, as the simulator does.
            files = [file, DEVICE_PRELUDE]
            flags = [*self.flags(PLAIN_SOURCE), "-xc++-header", "-Wno-unknown-pragmas"]
            flags += [f"-I{GPU_TESTS}", "-include", str(DEVICE_PRELUDE)]
            # Only GCC has this. Any pack will do, as the prelude's use of it is never instantiated.
            flags.append("-D__integer_pack(count)=Types")
        elif file.suffix == ".c":
            flags = ["-std=c11", "-D_GNU_SOURCE", f"-I{ROOT / 'include'}"]
            compiler = self.commands[PLAIN_SOURCE][0]  # Its folders have dlpack.h.
            flags += [flag for flag in system_includes(compiler) if "c++" not in flag]
            files = [file]
        elif file in self.commands:
            files, flags = [file], self.flags(file)
        else:
            print(f"{file}: not part of this build, so clang-tidy skips it")
            return True
        stamp = self.stamp(files, flags)
        if stamp.exists():
            return True
        if file.suffix == ".cc":
            flags += self.standard_library.include(flags)
        command = ["clang-tidy", "--quiet", str(file), "--", *flags]
        result = subprocess.run(command, cwd=self.build, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return False
        stamp.touch()
        return True


def check_tidy(given: Sequence[Path]) -> bool:
    files = sources(given, ".c", ".cc")
    files += [path for path in sources(given, ".cuh") if path.is_relative_to(DEVICE_HEADERS)]
    if revision := os.environ.get("MXWEAVE_TIDY_SINCE"):
        changed = changed_since(revision)
        if changed.isdisjoint({ROOT / ".clang-tidy", DEVICE_PRELUDE}):
            files = [file for file in files if not changed.isdisjoint(with_includes([file]))]
        print(f"clang-tidy takes the {len(files)} files that changes since {revision} reach")
    with TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(Tidy(Path(scratch)).check, files))
    return all(results)


def fix() -> bool:
    python = sources([], ".py")
    return (
        run_on(sources([], *CPP_SUFFIXES), CLANG_FORMAT, "-i")
        and run_on(python, "ruff", "check", "--quiet", "--fix-only")
        and run_on(python, "ruff", "format", "--quiet")
    )


def main() -> int:
    checks: dict[str, Callable[[Sequence[Path]], bool]] = {
        "format": check_format,
        "python": check_python,
        "tidy": check_tidy,
    }
    parser = argparse.ArgumentParser(prog="./run lint", description=__doc__)
    parser.add_argument("part", nargs="?", choices=checks, help="by default, all")
    parser.add_argument("files", nargs="*", type=Path, help="by default, all")
    parser.add_argument("--fix", action="store_true", help="rewrite the files instead")
    options = parser.parse_args()
    if options.fix:
        return 0 if fix() else 1
    parts = [options.part] if options.part else list(checks)
    failed = [part for part in parts if not checks[part](options.files)]
    print(f"lint failed: {', '.join(failed)}" if failed else f"lint passed: {', '.join(parts)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
