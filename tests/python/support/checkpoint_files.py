"""What the tests of checkpoints share: comparing arrays, and watching a folder during a save."""

import os
import sys
from pathlib import Path

import mxnet as mx
from mxnet import _files, checkpoint


def bits(arrays):
    """A form in which arrays are equal only if they are identical."""
    return {
        name: (array.shape, array.dtype, array.stype, array.asnumpy().tobytes())
        for name, array in arrays.items()
    }


def shard(folder, name):
    (path,) = Path(folder).glob(f"shards-*/{name}")
    return path


def snapshot(root):
    """Each path below `root`, with its bytes, or None for a folder."""
    found = {}
    for folder, _, names in os.walk(root):
        found[os.path.relpath(folder, root)] = None
        for path in (os.path.join(folder, name) for name in names):
            try:
                with open(path, "rb") as file:
                    found[os.path.relpath(path, root)] = file.read()
            except FileNotFoundError:  # Another rank has renamed it meanwhile.
                pass
    return found


def rebuild(root, contents):
    root.mkdir()
    for name, data in contents.items():
        if data is None:
            (root / name).mkdir(exist_ok=True)
        else:
            (root / name).write_bytes(data)
    return root


def states_during(action, look):
    """What a kill would leave: each result of `look` between two lines of the code that writes."""
    states = [look()]
    watched = (checkpoint._storage.__file__, checkpoint._shards.__file__, _files.__file__)
    pure = {"is_remote", "path_text", "join", "_entry", "name", "find", "exists", "is_folder"}

    def on_line(frame, event, argument):
        if (state := look()) != states[-1]:
            states.append(state)
        return on_line

    def on_call(frame, event, argument):
        code = frame.f_code
        return on_line if code.co_filename in watched and code.co_name not in pure else None

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        action()
    finally:
        sys.settrace(previous)
    assert states[-1] == look()
    return states


def save_numbered(directory, number, **options):
    """Saves a checkpoint in which everything is `number`, with a piece from each rank."""
    rank, size = mx.distributed.rank(), mx.distributed.size()
    piece = checkpoint.Piece(mx.nd.full(2, number), 2 * rank, (size, 2))
    objects = {"client_state": number, "rank_state": number}
    return checkpoint.save(directory, {"w": piece}, {"m": piece}, **objects, **options)


def number_in(directory, tag=None):
    """The number that all of a checkpoint holds, or None if there is no checkpoint to resume."""
    if tag is None and not any(_files.exists(f"{directory}/{name}") for name in STARTING_POINTS):
        return None
    saved = checkpoint.Checkpoint(directory, tag)
    saved.verify()
    (number,) = {
        saved.client_state(),
        *map(saved.rank_state, range(saved.num_ranks)),
        *saved.weights["w"].asnumpy().flat,
        *saved.state["m"].asnumpy().flat,
    }
    return number


STARTING_POINTS = ("latest", "checkpoint.json")


def leftovers(directory):
    """The paths that belong to no checkpoint."""
    needed = {".", "latest"}
    for tag in checkpoint.tags(directory) or [""]:
        files = checkpoint.Checkpoint(directory, tag)._files
        shards = os.path.join(tag, os.path.basename(files.path))
        needed |= {tag, shards, os.path.join(tag, "checkpoint.json")}
        needed |= {f"{shards}/{name}" for name in (*files.infos, "index.json")}
    return set(snapshot(directory)) - needed
