"""Keeps a run's progress in one archive, so that an interruption never leaves parts that differ."""

from __future__ import annotations

import io
import json
import tempfile
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..._files import atomic_write
from ..console import Failure
from .model import Learner
from .settings import Settings

ARCHIVE = "checkpoint.zip"
PROGRESS = "progress.json"
PARAMS = "network.params"
STATES = "optimizer.states"


@dataclass(frozen=True)
class Checkpoint:
    """A run as it was at the end of `epoch`."""

    settings: Settings
    epoch: int
    files: dict[str, bytes]
    loss_scaling: dict[str, Any] | None = None

    def restore(self, learner: Learner) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in self.files.items():
                Path(scratch, name).write_bytes(content)
            learner.network.load_parameters(Path(scratch, PARAMS))
            learner.load_states(Path(scratch, STATES))
        if learner.loss_scaler is not None and self.loss_scaling is not None:
            learner.loss_scaler.load_state_dict(self.loss_scaling)


def prepare_folder(folder: Path) -> None:
    """Creates `folder`, and fails now, not after an epoch, if it cannot be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise Failure(f"cannot use {folder} as the output folder: {error.strerror}") from None


def write(folder: Path, settings: Settings, epoch: int, learner: Learner) -> None:
    progress = {"epoch": epoch, **asdict(settings)}
    if learner.loss_scaler is not None:
        progress["loss_scaling"] = learner.loss_scaler.state_dict()
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        learner.network.save_parameters(Path(scratch, PARAMS))
        learner.save_states(Path(scratch, STATES))
        with zipfile.ZipFile(contents := io.BytesIO(), "w") as archive:
            archive.writestr(PROGRESS, json.dumps(progress))
            for member in (PARAMS, STATES):
                archive.write(Path(scratch, member), member)
    with atomic_write(folder / ARCHIVE) as file:
        file.write(contents.getbuffer())


def read(folder: Path) -> Checkpoint:
    path = folder / ARCHIVE
    if not path.exists():
        raise Failure(f"there is nothing to resume: {path} does not exist")
    try:
        with zipfile.ZipFile(path) as archive:
            progress = json.loads(archive.read(PROGRESS))
            files = {member: archive.read(member) for member in (PARAMS, STATES)}
        epoch = int(progress.pop("epoch"))
        loss_scaling = progress.pop("loss_scaling", None)
        return Checkpoint(Settings(**progress), epoch, files, loss_scaling)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise Failure(f"{path} is damaged, or is not a checkpoint: {error}") from None
