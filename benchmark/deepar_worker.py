"""Trains DeepAR on whichever `mxnet` it finds: an epoch for each line that it reads."""

import json
import sys
import time
import warnings
from typing import Any

import numpy as np

import mxnet as mx

warnings.filterwarnings("ignore", "Using `json`-module")

from gluonts.dataset.common import ListDataset  # noqa: E402
from gluonts.env import env  # noqa: E402
from gluonts.mx import DeepAREstimator, Trainer  # noqa: E402
from gluonts.mx.trainer.callback import Callback  # noqa: E402

SERIES, HOURS, HORIZON = 100, 6 * 7 * 24, 24


def hourly_series() -> Any:
    """Loads with a daily and a weekly season, each at its own level."""
    hours = np.arange(HOURS)
    level, phase = np.random.uniform(20, 200, (SERIES, 1)), np.random.uniform(0, 6, (SERIES, 1))
    seasons = 0.4 * np.sin(2 * np.pi * hours / 24 + phase) + 0.2 * np.sin(2 * np.pi * hours / 168)
    targets = level * (1 + seasons + np.random.normal(0, 0.1, (SERIES, HOURS)))
    return ListDataset([{"start": "2021-01-04", "target": row} for row in targets], freq="H")


class Turns(Callback):  # type: ignore[misc]
    def begin(self) -> None:
        if not sys.stdin.readline():
            sys.exit()
        self._start = time.perf_counter(), time.process_time()

    def on_train_epoch_end(self, epoch_loss: float, **_: Any) -> bool:
        mx.nd.waitall()
        seconds = time.perf_counter() - self._start[0], time.process_time() - self._start[1]
        print(json.dumps([*seconds, float(epoch_loss)]), flush=True)
        self.begin()
        return True


def main() -> None:
    np.random.seed(0)
    mx.random.seed(0)
    data, turns = hourly_series(), Turns()
    trainer = Trainer(epochs=10**6, hybridize="hybridized" in sys.argv, callbacks=[turns])
    turns.begin()
    with env._let(use_tqdm=False):
        DeepAREstimator("H", HORIZON, trainer=trainer).train(data, cache_data="cached" in sys.argv)


if __name__ == "__main__":
    main()
