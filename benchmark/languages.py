"""Times ResNet-18 prediction from C++ beside Python. Use it through `./run bench --languages`."""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import mxnet as mx
from argument_types import positive
from measure import TOLERANCE, difference

PREDICTIONS = 20


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench --languages", description=__doc__)
    parser.add_argument(
        "--rounds", type=positive, default=21, help="turns that each language takes"
    )
    rounds = parser.parse_args().rounds
    mx.random.seed(0)
    image = mx.nd.random.uniform(shape=(1, 3, 224, 224))
    network = mx.gluon.model_zoo.vision.resnet18_v1()
    network.initialize(mx.init.Xavier())
    network.hybridize()

    def time_python() -> float:
        times = []
        for _ in range(PREDICTIONS):
            start = time.perf_counter()
            network(image).wait_to_read()  # As in C++, neither end is copied.
            times.append(time.perf_counter() - start)
        return 1000 * statistics.median(times)

    expected = network(image).asnumpy()
    with tempfile.TemporaryDirectory() as folder:
        network.export(f"{folder}/model")
        files = [
            f"{folder}/{name}" for name in ("model-symbol.json", "model-0000.params", "x", "y")
        ]
        mx.nd.save(files[2], {"data": image})
        program = Path(os.environ["MXWEAVE_BUILD"]) / "installed/example/predict"

        def time_cpp() -> float:
            command = [str(program), "--time", "--repeat", str(PREDICTIONS), *files]
            return float(
                re.findall(r"[\d.]+(?= ms)", subprocess.check_output(command, text=True))[0]
            )

        turns = [(time_python(), time_cpp()) for _ in range(rounds)]
        outputs = mx.nd.load(files[3])
        (actual,) = outputs.values() if isinstance(outputs, dict) else outputs
    if difference([actual.asnumpy()], [expected]) > TOLERANCE:
        raise SystemExit("the outputs differ")
    for name, times in zip(("Python", "C++"), zip(*turns, strict=True), strict=True):
        print(f"{name:7} median {statistics.median(times):.2f} ms, fastest {min(times):.2f} ms")
    speed = statistics.median(python / cpp for python, cpp in turns)
    print(f"C++ has {speed:.2f} times Python's speed, as the median over {rounds} pairs of turns")


if __name__ == "__main__":
    main()
