"""Runs the formatters and linters. Use it through `./run lint` and `./run format`."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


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
    return run_on(sources(given, ".cc", ".h"), "clang-format", "--dry-run", "--Werror")


def check_python(given: Sequence[Path]) -> bool:
    files = sources(given, ".py")
    results = [
        run_on(files, "ruff", "format", "--check", "--quiet"),
        run_on(files, "ruff", "check", "--quiet"),
        not files or subprocess.call(["mypy", "--no-error-summary"], cwd=ROOT) == 0,
    ]
    return all(results)


class Tidy:
    """clang-tidy, which skips a file if it passed before with the same includes and settings."""

    def __init__(self) -> None:
        self.build = Path(os.environ["MXWEAVE_BUILD"])
        self.passes = Path(os.environ["MXWEAVE_CACHE"]) / "tidy"
        self.passes.mkdir(parents=True, exist_ok=True)
        entries = json.loads((self.build / "compile_commands.json").read_text())
        # A file that two targets compile is checked as the first does.
        self.commands = {
            Path(entry["file"]).resolve(): shlex.split(entry["command"])
            for entry in reversed(entries)
        }
        self.settings = subprocess.check_output(["clang-tidy", "--version"]).split(b"Host")[0]
        self.settings += (ROOT / ".clang-tidy").read_bytes()

    def flags(self, file: Path) -> list[str]:
        compiler, *arguments = self.commands[file]
        arguments = arguments[: arguments.index("-o")]
        # clang must read the same standard library as the compiler that builds the file.
        search = subprocess.run(
            [compiler, "-xc++", "-E", "-v", os.devnull], capture_output=True, text=True, check=True
        )
        folders = re.findall(r"^ (/\S+)$", search.stderr, re.MULTILINE)
        # Not the compiler's own headers, which use its built-ins; but only it has omp.h.
        return [
            *arguments,
            *(
                f"-idirafter{folder}" if "c++" not in folder else f"-isystem{folder}"
                for folder in folders
            ),
            "-Wno-unknown-warning-option",
            "-Wno-ignored-optimization-argument",
        ]

    def stamp(self, file: Path, flags: Sequence[str]) -> Path:
        digest = hashlib.sha256(self.settings + " ".join(flags).replace(str(ROOT), "").encode())
        pending, seen = [file], {file}
        while pending:
            path = pending.pop()
            text = path.read_text()
            digest.update(text.encode())
            for name in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
                for header in (path.parent / name, ROOT / "src" / name):
                    if header.exists() and header not in seen:
                        seen.add(header)
                        pending.append(header)
        return self.passes / digest.hexdigest()

    def check(self, file: Path) -> bool:
        if file not in self.commands:
            print(f"{file}: not part of this build, so clang-tidy skips it")
            return True
        flags = self.flags(file)
        stamp = self.stamp(file, flags)
        if stamp.exists():
            return True
        command = ["clang-tidy", "--quiet", str(file), "--", *flags]
        result = subprocess.run(command, cwd=self.build, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return False
        stamp.touch()
        return True


def check_tidy(given: Sequence[Path]) -> bool:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(Tidy().check, sources(given, ".cc")))
    return all(results)


def fix() -> bool:
    python = sources([], ".py")
    return (
        run_on(sources([], ".cc", ".h"), "clang-format", "-i")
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
