"""Fuzzes the project's parsers under the sanitizers. docs/fuzzing.md describes the targets."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["MXWEAVE_BUILD"])
ATHERIS = "atheris==3.0.0"  # The last release for Python 3.11.
FUZZER, ENGINE = "tests/fuzz/fuzzer", "tests/fuzz/libfuzzer_engine.so"

NATIVE_TARGETS = (
    *("params", "foreign_arrays", "symbols", "attributes", "records", "csv", "libsvm"),
    *("images", "addresses"),
)
PYTHON_TARGETS = ("checkpoints", "user_files")
TARGETS = NATIVE_TARGETS + PYTHON_TARGETS
LIMITS = ["-max_len=4096", "-malloc_limit_mb=256", "-rss_limit_mb=3072", "-timeout=120"]


def install_atheris():
    folder = Path(os.environ["MXWEAVE_CACHE"]) / "fuzz" / ATHERIS.replace("==", "-")
    if not folder.exists():
        print(f"Installing Atheris in {folder}", file=sys.stderr)
        pip = [sys.executable, "-I", "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
        subprocess.run([*pip, "--upgrade", "--target", f"{folder}.new", ATHERIS], check=True)
        os.rename(f"{folder}.new", folder)
    return folder


def copy_build(copy):
    """What a run needs, so that work on the code can go on meanwhile."""
    (copy / FUZZER).parent.mkdir(parents=True)
    for name in (FUZZER, ENGINE, *(path.name for path in BUILD.glob("libmxnet*.so"))):
        os.link(BUILD / name, copy / name)  # A linker makes a new file.
    for package in ("python/mxnet", "python/mxweave"):
        shutil.copytree(BUILD / package, copy / package)


def launch(target, build, scratch):
    """The command and the environment that run a target under libFuzzer."""
    environment = os.environ | {"TMPDIR": scratch, "OMP_NUM_THREADS": "1"}
    # Keeping freed memory and its history for long would take most of the time.
    options = "quarantine_size_mb=16:malloc_context_size=8:"
    if target in NATIVE_TARGETS:
        environment["ASAN_OPTIONS"] = options + "detect_leaks=1"
        return [build / FUZZER, f"--target={target}", *LIMITS], environment
    environment["ASAN_OPTIONS"] = options + "detect_leaks=0:verify_asan_link_order=0"
    environment["LD_PRELOAD"] = f"{build / ENGINE}:{os.environ['LD_PRELOAD']}"
    environment["PYTHONPATH"] = f"{build / 'python'}:{install_atheris()}"
    script = HERE / "python_targets.py"
    return [sys.executable, script, f"--target={target}", *LIMITS, "-detect_leaks=0"], environment


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_for(process, seconds):
    """Stops libFuzzer after that much processor time, and returns how much it has had."""
    used = 0
    while process.poll() is None:
        if (used := cpu_seconds(process)) >= seconds:
            process.send_signal(signal.SIGUSR1)
        time.sleep(0.5)
    return used


def fuzz(target, minutes, build, scratch):
    """Whether nothing was found. The corpus stays, so the next run goes on from this one."""
    folder = BUILD / "fuzz" / target
    for name in ("corpus", "findings"):
        (folder / name).mkdir(exist_ok=True)
    command, environment = launch(target, build, scratch)
    # Warnings would drown the log. libFuzzer and the sanitizers keep a stream of their own.
    flags = ["-close_fd_mask=3", "-print_final_stats=1", "-print_funcs=0", "-reload=0"]
    flags += [f"-dict={folder}/dictionary", f"-artifact_prefix={folder}/findings/"]
    with open(folder / "log", "w") as log:
        arguments = [*command, *flags, folder / "corpus", folder / "seeds"]
        process = subprocess.Popen(arguments, env=environment, stdout=log, stderr=log)
    used = run_for(process, 60 * minutes)
    text = (folder / "log").read_text(errors="replace")
    runs, edges = (
        int(["0", *re.findall(pattern, text)][-1])
        for pattern in (r"number_of_executed_units: (\d+)", r" cov: (\d+)")
    )
    print(f"{target}: {used / 60:.1f} CPU-minutes, {runs:,} inputs, {edges:,} edges", flush=True)
    if process.returncode != 0:
        print(f"{target} failed; see {folder / 'log'}", flush=True)
        for path in re.findall(r"Test unit written to (.+)", text):
            print(f"To repeat it: ./run fuzz {target} --input {path}", flush=True)
    return process.returncode == 0


def main():
    parser = argparse.ArgumentParser(prog="./run fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"by default, all: {', '.join(TARGETS)}")
    parser.add_argument("--minutes", type=float, default=10, help="of processor time, for each")
    parser.add_argument("--jobs", type=int, default=1, help="how many targets run at once")
    parser.add_argument("--input", nargs="+", help="only give these files to one target")
    options = parser.parse_args()
    targets = list(dict.fromkeys(options.targets or TARGETS))
    if unknown := set(targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)!r}; expected {', '.join(TARGETS)}")
    if options.input and len(targets) > 1:
        parser.error("--input needs one target")
    if set(targets) & set(PYTHON_TARGETS):
        install_atheris()

    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None  # Every save is synced.
    with tempfile.TemporaryDirectory(dir=in_memory) as scratch:
        if options.input:
            command, environment = launch(targets[0], BUILD, scratch)
            return subprocess.run([*command, *options.input], env=environment).returncode == 0
        subprocess.run([sys.executable, HERE / "seeds.py", BUILD / "fuzz", *targets], check=True)
        with tempfile.TemporaryDirectory(dir=BUILD) as copy:
            copy_build(Path(copy))
            with ThreadPoolExecutor(options.jobs) as pool:
                runs = [pool.submit(fuzz, t, options.minutes, Path(copy), scratch) for t in targets]
            return all(run.result() for run in runs)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
