"""Filling a job's arrays from a checkpoint: `save` the other way round."""

from __future__ import annotations

import os
import warnings
from typing import Any

from .. import autograd
from .._files import AnyPath, shown
from ..ndarray import NDArray
from . import _layout
from ._errors import CheckpointError, on_first_rank, together
from ._pieces import Arrays, Span, spans_of
from ._reading import Checkpoint, StoredArrays

_RESTORING = "restoring a checkpoint"


def restore(
    directory: AnyPath,
    weights: Arrays,
    state: Arrays | None = None,
    *,
    tag: str | int | None = None,
    allow_pickle: bool = False,
) -> tuple[str, Any] | tuple[None, None]:
    """Overwrites arrays and pieces, as `save` takes them, however they were cut when saved.

    Every rank must call it. If anything is missing, damaged or does not fit on any rank, all raise
    a CheckpointError and no array has changed. Returns the checkpoint's folder and its client
    state; or, with a warning, `(None, None)` if there is neither a tag nor a file `latest`.
    """

    def choose_tag() -> str | None:
        root = _layout.absolute(directory)
        if (path := _layout.find_description(root, tag)) is None:
            return None
        return os.path.dirname(path).removeprefix(root).lstrip("/")

    # Rank 0 chooses for all, since `latest` may move on meanwhile.
    if (chosen := on_first_rank(_RESTORING, choose_tag)) is None:
        reason = _layout.why_none(_layout.absolute(directory))
        warnings.warn(f"nothing was restored: {reason}", stacklevel=2)
        return None, None

    targets: list[tuple[StoredArrays, Span, NDArray]] = []
    result: list[tuple[str, Any]] = []

    def check() -> str:
        checkpoint = Checkpoint(directory, chosen)
        for span, values in spans_of(weights, state):
            stored = checkpoint.weights if span.group == "weights" else checkpoint.state
            _check_fit(shown(checkpoint.path), stored, span)
            stored._verify(span.name, span.start, span.stop)
            targets.append((stored, span, values))
        result.append((checkpoint.path, checkpoint.client_state(allow_pickle)))
        return os.path.basename(checkpoint._files.path)

    def fill() -> None:
        for stored, span, values in targets:
            if not span.is_piece:
                stored[span.name].copyto(values)
            elif values.size:
                stored.read(span.name, span.start, span.stop).reshape(values.shape).copyto(values)

    saves = together(_RESTORING, check)
    for rank, found in enumerate(saves):
        if found != saves[0]:
            raise CheckpointError(f"ranks 0 and {rank} found different checkpoints under one name")
    with autograd.pause():
        together(_RESTORING, fill)
    return result[0]


def _check_fit(path: str, stored: StoredArrays, span: Span) -> None:
    if span.name not in stored:
        raise CheckpointError(f"{path} has no {span.name!r} in its {span.group}")
    saved = stored.info(span.name)
    if (saved.shape, saved.dtype) != (span.info.shape, span.info.dtype):
        raise CheckpointError(f"{span.name!r} is {saved} in {path}, but {span.info} here")
