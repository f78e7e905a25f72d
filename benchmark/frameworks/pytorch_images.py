"""Loading images with PyTorch's DataLoader and torchvision's decoder, which beats Pillow."""

from __future__ import annotations

import os
import random
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader
from torchvision.io import decode_jpeg, read_file

from frameworks import Job, fastest
from workloads import Workload


class _Crops:
    """Crops stay uint8 until they are a batch, since workers hand over a quarter of the bytes."""

    def __init__(self, workload: Workload, is_random: bool) -> None:
        self._paths = sorted(Path(os.environ["BENCHMARK_PHOTOGRAPHS"]).glob("*.jpg"))
        self._height, self._width = workload.input_shape[2:]
        self._is_random = is_random

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        image = decode_jpeg(read_file(str(self._paths[index])))
        top, left = (
            random.randint(0, room) if self._is_random else room // 2
            for room in (image.shape[1] - self._height, image.shape[2] - self._width)
        )
        return image[:, top : top + self._height, left : left + self._width], index


def prepare(workload: Workload) -> Job:
    torch.set_num_threads(1)  # The workers need the cores, on which idle threads would spin.
    batch_size = workload.input_shape[0]
    centres = next(iter(DataLoader(_Crops(workload, False), batch_size)))[0].float().numpy()
    floats = torch.empty(workload.input_shape)

    def job(workers: int) -> Job:
        crops = _Crops(workload, True)
        loader = DataLoader(crops, batch_size, num_workers=workers, persistent_workers=True)

        # Workers start an epoch only when asked, so nothing is fetched off the clock.
        def step() -> list[Any]:
            labels = []
            for images, label in loader:
                floats.copy_(images)
                labels.append(np.array(label.tolist()))
            return [centres, labels]

        return Job(step)

    cores = int(os.environ["OMP_NUM_THREADS"])
    return fastest(job(workers) for workers in (cores, 2 * cores))
