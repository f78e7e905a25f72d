"""Takes huge graphs and tapes through their uses, and prints the CPU time at two sizes.

Where work is linear, twice the size gives a ratio of about 2, and where it is quadratic, 4.
Everything runs on a thread with a small stack, which recursion over a graph would overflow.
"""

import argparse
import gc
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from graph_shapes import SHAPES
from graph_uses import USES

STACK_BYTES = 256 << 10
WARM_UP_SIZE = 60


def timed(steps: Iterable[str]) -> dict[str, float]:
    gc.collect()
    seconds = {}
    start = time.process_time()
    for step in steps:
        seconds[step] = time.process_time() - start
        start += seconds[step]
    return seconds


def print_row(label: str, small: float, large: float) -> None:
    print(f"{label:<44}{small:10.2f}{large:10.2f}{large / small:8.1f}", flush=True)


def measure(arguments: argparse.Namespace) -> None:
    sizes = arguments.size // 2, arguments.size
    print(f"{'CPU seconds for nodes':<44}{sizes[0]:10}{sizes[1]:10}{'ratio':>8}")
    for shape in arguments.shapes:
        for use in arguments.uses:
            _, small, large = (timed(USES[use](SHAPES[shape], n)) for n in (WARM_UP_SIZE, *sizes))
            print_row(f"{shape}: {use}", sum(small.values()), sum(large.values()))
            for step in small if arguments.steps else ():
                print_row(f"    {step}", small[step], large[step])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="the larger number of nodes")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--uses", nargs="+", choices=USES, default=list(USES))
    parser.add_argument("--steps", action="store_true", help="also show each step of a use")
    arguments = parser.parse_args()
    if arguments.size < 2 * WARM_UP_SIZE:
        parser.error(f"--size is {arguments.size}; expected at least {2 * WARM_UP_SIZE}")
    threading.stack_size(STACK_BYTES)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(measure, arguments).result()


if __name__ == "__main__":
    main()
