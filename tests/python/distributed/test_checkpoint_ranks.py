"""Checkpoints that several ranks save and read."""

import contextlib
import itertools
import os
import resource

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from checkpoint_files import (
    leftovers,
    number_in,
    rebuild,
    save_numbered,
    shard,
    snapshot,
    states_during,
)
from mxnet import checkpoint, nd
from mxnet import distributed as dist
from mxnet.checkpoint import CheckpointError, Piece
from ranks import call_on_ranks, on_ranks, run_job

WHOLE = {"matrix": np.arange(1, 36).reshape(5, 7), "one": np.array([9])}


def own_pieces(scale):
    pieces = {}
    for name, whole in WHOLE.items():
        start, stop = (whole.size * rank // dist.size() for rank in (dist.rank(), dist.rank() + 1))
        pieces[name] = Piece(nd.array(whole.ravel()[start:stop] * scale), start, whole.shape)
    return pieces


def save_own(directory):
    weights = own_pieces(1) | {"statistics": nd.full(2, 5 + dist.rank())}
    objects = {"client_state": dist.rank(), "rank_state": f"of rank {dist.rank()}"}
    return checkpoint.save(directory, weights, own_pieces(2), **objects)


def restore_own(directory):
    weights, state, statistics = own_pieces(0), own_pieces(0), nd.zeros(2)
    _, client_state = checkpoint.restore(directory, weights | {"statistics": statistics}, state)
    for restored, expected in ((weights, own_pieces(1)), (state, own_pieces(2))):
        for name in WHOLE:
            assert_array_equal(restored[name].values.asnumpy(), expected[name].values.asnumpy())
    assert (client_state, statistics[0]) == (0, 5)
    return checkpoint.Checkpoint(directory).rank_state()


@pytest.mark.parametrize(("before", "after"), [(2, 3), (3, 2)])
def test_a_checkpoint_resumes_on_another_number_of_ranks(tmp_path, before, after):
    call_on_ranks(before, save_own, tmp_path)
    assert call_on_ranks(after, restore_own, tmp_path) == ["of rank 0", "of rank 1", None][:after]
    assert restore_own(tmp_path) == "of rank 0"
    assert_array_equal(checkpoint.load(tmp_path)["matrix"].asnumpy(), WHOLE["matrix"])
    assert checkpoint.Checkpoint(tmp_path).num_ranks == before


@on_ranks(3)
def test_a_missing_shard_hurts_only_its_readers_but_stops_a_restore_on_all(tmp_path):
    folder = save_own(tmp_path)
    if dist.rank() == 0:
        shard(folder, "state-00002.params").unlink()
    dist.barrier()
    state = own_pieces(0)
    if dist.rank() < 2:
        values, start, _ = state["matrix"]
        read = checkpoint.Checkpoint(tmp_path).state.read("matrix", start, start + values.size)
        assert read[0] == 2 * (start + 1)
    with pytest.raises(CheckpointError, match=r"on rank 2: \S+state-00002\.params is missing"):
        checkpoint.restore(tmp_path, {}, state)
    assert not state["matrix"].values.asnumpy().any()


def test_swapped_shards_are_named(tmp_path):
    folder = call_on_ranks(2, save_own, tmp_path)[0]
    first, second = (shard(folder, f"rank_state-0000{rank}.json") for rank in range(2))
    first.rename(tmp_path / "spare")
    second.rename(first)
    (tmp_path / "spare").rename(second)
    with pytest.raises(CheckpointError, match=f"(?s){first} is damaged, or is not.*{second}"):
        checkpoint.Checkpoint(tmp_path).verify()


@contextlib.contextmanager
def failing_and_keeping(directory, message):
    save_numbered(directory, 1)
    before = snapshot(directory)
    with pytest.raises(CheckpointError, match=message):
        yield
    assert snapshot(directory) == before
    dist.barrier()


@on_ranks(2)
def test_ranks_that_disagree_are_refused(tmp_path):
    rank, two = dist.rank(), nd.ones(2)
    for piece, message in [
        (Piece(two, 3 * rank, (5,)), "no rank has the elements 2 to 3 of 'w'"),
        (Piece(two, rank, (3,)), "overlap: 0 to 2 on rank 0, and 1 to 3 on rank 1"),
        (Piece(two, 2 * rank, [(4,), (2, 2)][rank]), r"\(4,\) on rank 0, but .*\(2, 2\) on rank 1"),
        (two.astype(["float32", "float16"][rank]), "float32 .* on rank 0, but float16"),
        (Piece(two * rank, 0, (2,)), "ranks 0 and 1 have different values for the elements 0 to 2"),
        ([two, "text"][rank], "on rank 1: 'w' is a str"),
    ]:
        with failing_and_keeping(tmp_path, message):
            checkpoint.save(tmp_path, {"w": piece})
    with failing_and_keeping(tmp_path, "tag is 'global_step0' on rank 0, but 'global_step1' on"):
        save_numbered(tmp_path, 2, step=rank)
    checkpoint.save(tmp_path, {"w": Piece(two, 0, (2,))})
    assert_array_equal(checkpoint.load(tmp_path)["w"].asnumpy(), [1, 1])


@on_ranks(2)
def test_a_rank_that_cannot_write_fails_the_save_on_all(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    message = r"on rank 1: \S+weights-00001\.params: .*File too large"
    with failing_and_keeping(tmp_path, message), contextlib.ExitStack() as undo:
        if dist.rank() == 1:
            undo.callback(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
            resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
        save_numbered(tmp_path, 2)


@on_ranks(2)
def test_ranks_must_share_the_folder(tmp_path):
    own = tmp_path / str(dist.rank())
    with failing_and_keeping(tmp_path / "0", "on rank 1: .* all ranks must share it"):
        save_numbered(own, 2)
    assert os.listdir(tmp_path) == ["0"]
    dist.barrier()
    save_numbered(tmp_path / "1", 2)
    with pytest.raises(CheckpointError, match="ranks 0 and 1 found different checkpoints"):
        checkpoint.restore(own, {})


def watch_a_save(directory):
    save_numbered(directory, 1)
    look = (lambda: snapshot(directory)) if dist.rank() == 0 else dict
    return states_during(lambda: save_numbered(directory, 2), look)


def test_a_kill_of_the_job_at_any_step(tmp_path):
    states = call_on_ranks(2, watch_a_save, tmp_path / "run")[0]
    copies = [rebuild(tmp_path / str(position), state) for position, state in enumerate(states)]
    assert [number for number, _ in itertools.groupby(map(number_in, copies))] == [1, 2]


@pytest.mark.parametrize(
    ("victim", "step", "survivor"),
    [(1, "_files._Writer.commit", 1), (0, "os.replace", 1), (0, "_files.remove", 2)],
    ids=["while writing", "before the commit", "after the commit"],
)
def test_a_real_kill(tmp_path, victim, step, survivor):
    source = f"""
    import os, signal
    from mxnet import _files
    from checkpoint_files import save_numbered
    save_numbered("{tmp_path}", 1)
    if dist.rank() == {victim}:
        {step} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    save_numbered("{tmp_path}", 2)
    """
    assert "signal 9" in run_job(2, source).stderr
    assert number_in(tmp_path) == survivor and leftovers(tmp_path)
    save_numbered(tmp_path, 3, step=1)
    assert (number_in(tmp_path), leftovers(tmp_path)) == (3, set())
