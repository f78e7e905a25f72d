"""A save that is killed or fails, at each of its steps."""

import errno
import fcntl
import itertools
import os
import re
import threading
import warnings

import pytest

from checkpoint_files import leftovers, number_in, rebuild, save_numbered, snapshot, states_during
from mxnet import _files, checkpoint
from mxnet.checkpoint import CheckpointError

# The tag of the checkpoint before, if there is one, and of the save that is stopped.
CASES = pytest.mark.parametrize(
    ("old", "new"),
    [(None, "a"), ("a", "a"), ("a", "b"), ("", "")],
    ids=["first", "same tag", "new tag", "no tag"],
)


@pytest.fixture(autouse=True)
def _leftovers_are_errors():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


def kills(directory, action):
    return states_during(action, lambda: snapshot(directory))


@CASES
def test_a_kill_at_any_step_leaves_the_old_or_the_new_and_the_next_save_clears_up(
    tmp_path, old, new
):
    run = tmp_path / "run"
    if old is not None:
        save_numbered(run, 1, tag=old)
    states = kills(run, lambda: save_numbered(run, 2, tag=new))
    assert len(states) > 20
    numbers = []
    for position, state in enumerate(states):
        copy = rebuild(tmp_path / str(position), state)
        numbers.append(number_in(copy))
        assert all(number_in(copy, tag) in (1, 2) for tag in checkpoint.tags(copy))
        save_numbered(copy, 3, tag=new and "c")
        assert (number_in(copy), leftovers(copy)) == (3, set())
    assert [number for number, _ in itertools.groupby(numbers)] == [None if old is None else 1, 2]


@pytest.mark.parametrize("number", [1, 2], ids=["before its commit", "after its commit"])
def test_a_kill_while_clearing_up_after_another(tmp_path, number):
    run = tmp_path / "run"
    save_numbered(run, 1, tag="a")
    states = kills(run, lambda: save_numbered(run, 2, tag="a"))
    is_old = [state["a/checkpoint.json"] == states[0]["a/checkpoint.json"] for state in states]
    killed = rebuild(tmp_path / "killed", states[sum(is_old) - 2 + number])
    clear_up = checkpoint._journal.finish_killed_changes
    states = kills(killed, lambda: clear_up(str(killed)))
    assert len(states) > 6
    for position, state in enumerate(states):
        copy = rebuild(tmp_path / str(position), state)
        assert number_in(copy) == number
        clear_up(str(copy))
        assert (number_in(copy), leftovers(copy)) == (number, set())


def test_a_kill_at_any_step_of_a_removal(tmp_path):
    run = tmp_path / "run"
    save_numbered(run, 1, tag="a")
    save_numbered(run, 2, tag="b")
    states = kills(run, lambda: checkpoint.remove(run, "b"))
    assert sorted(os.listdir(run)) == ["a"]
    for position, state in enumerate(states):
        copy = rebuild(tmp_path / str(position), state)
        assert number_in(copy) in (2, None)
        assert [number_in(copy, tag) for tag in checkpoint.tags(copy)] in ([1], [1, 2])
        save_numbered(copy, 3, tag="c")
        assert not leftovers(copy)


@pytest.mark.parametrize("new", ["a", "b"])
def test_a_full_disk_at_any_step_keeps_a_whole_checkpoint(tmp_path, monkeypatch, new):
    save_numbered(tmp_path / "run", 1, tag="a")
    before = snapshot(tmp_path / "run")
    countdown, renames = [0], []

    def failing(function):
        def call(*arguments, **keywords):
            countdown[0] -= 1
            if countdown[0] == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            if function.__name__ == "replace":
                renames.append(arguments)
            return function(*arguments, **keywords)

        return call

    steps = [(os, "fsync"), (os, "replace"), (os, "makedirs"), (_files._Writer, "commit")]
    for owner, name in [*steps, (_files, "remove")]:
        monkeypatch.setattr(owner, name, failing(getattr(owner, name)))
    outcomes = []
    while countdown[0] <= 0:
        copy = rebuild(tmp_path / str(len(outcomes)), before)
        countdown[0] = len(outcomes) + 1
        renames.clear()
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            try:
                save_numbered(copy, 2, tag=new)
            except CheckpointError as error:
                assert re.search(rf"{copy}\S*: No space left", str(error))
                assert number_in(copy) in (1, 2) if renames else snapshot(copy) == before
                outcomes.append("failed")
            else:
                assert number_in(copy) == 2
                outcomes.append("warned" if warned else "saved")
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == ["failed", "warned", "saved"]


def test_all_is_on_the_disk_before_the_commit_and_that_before_anything_is_deleted(
    tmp_path, monkeypatch
):
    """Follows which folders have changes that a loss of power could undo."""
    run, unsynced, synced_files, seen = tmp_path / "new" / "run", set(), set(), []

    def after(owner, name, note):
        function = getattr(owner, name)

        def call(*arguments):
            result = function(*arguments)
            note(*arguments)
            return result

        monkeypatch.setattr(owner, name, call)

    def sync(descriptor):
        path = os.readlink(f"/proc/self/fd/{descriptor}")
        unsynced.discard(path)
        synced_files.add(path)

    def replace(draft, path):
        assert not unsynced and draft in synced_files
        unsynced.add(os.path.dirname(path))
        seen.append(os.path.basename(path))

    def remove(path):
        assert not unsynced
        seen.append("remove")

    after(os, "fsync", sync)
    after(os, "replace", replace)
    after(os, "mkdir", lambda path, mode: unsynced.add(os.path.dirname(path)))
    after(_files._Writer, "commit", lambda file: unsynced.add(os.path.dirname(file.name)))
    after(_files, "remove", remove)
    for number in (1, 2):
        save_numbered(run, number)
    assert [step for step, _ in itertools.groupby(seen)] == [
        "checkpoint.json",
        "latest",
        "remove",
    ] * 2


def test_files_of_others_outlast_saves_and_removal(tmp_path):
    folder = save_numbered(tmp_path, 1, tag="a")
    (shards,) = (tmp_path / "a").glob("shards-*")
    others = [
        tmp_path / ".saving-1-2",
        tmp_path / "a" / "weights-00000.params",
        tmp_path / "a" / "shards-0123456789abcdef" / "weights-00000.params",
        tmp_path / "b" / "shards-0123456789abcdef" / "index.json",
        shards / "notes.txt",
    ]
    for path in others:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    save_numbered(tmp_path, 2, tag="a")
    checkpoint.remove(folder)
    assert [path.read_text() for path in others] == ["mine"] * len(others)
    assert os.listdir(shards) == ["notes.txt"]


@pytest.mark.parametrize("text", ['{"type": "bloom", "version": 1, "checkpoints": ["x"]}', "x"])
def test_a_description_of_anothers_is_neither_replaced_nor_removed(tmp_path, text):
    (tmp_path / "checkpoint.json").write_text(text)
    with pytest.raises(CheckpointError, match=r"checkpoint\.json .*move it away"):
        save_numbered(tmp_path, 1, tag="")
    with pytest.raises(CheckpointError, match=r"checkpoint\.json"):
        checkpoint.remove(tmp_path)
    assert snapshot(tmp_path) == {".": None, "checkpoint.json": text.encode()}


def test_a_save_replaces_a_damaged_description_of_ours(tmp_path):
    save_numbered(tmp_path, 1, tag="a")
    (tmp_path / "a" / "checkpoint.json").write_text('{"type"')
    save_numbered(tmp_path, 2, tag="a")
    assert (number_in(tmp_path), leftovers(tmp_path)) == (2, set())


def test_a_save_waits_for_another_job(tmp_path, monkeypatch):
    other = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(other, fcntl.LOCK_EX)
    waiting = threading.Event()
    monkeypatch.setattr(warnings, "warn", lambda *_, **__: waiting.set())
    thread = threading.Thread(target=save_numbered, args=(tmp_path, 1))
    thread.start()
    try:
        assert waiting.wait(60) and not os.listdir(tmp_path)
    finally:
        os.close(other)
        thread.join()
    assert number_in(tmp_path) == 1


def test_a_kill_at_any_step_in_s3(s3, tmp_path, monkeypatch):
    save_numbered(s3.url("run"), 1, tag="a")
    state = {key: s3.get(key) for key in s3.keys()}  # noqa: SIM118
    states, write, remove = [], _files._Writer.commit, _files.remove

    def commit(file):
        write(file)
        state[key] = s3.get(key := file.name.removeprefix(s3.url()))
        states.append(dict(state))

    def delete(path):
        remove(path)
        state.pop(path.removeprefix(s3.url()), None)
        states.append(dict(state))

    with monkeypatch.context() as patch:
        patch.setattr(_files._Writer, "commit", commit)
        patch.setattr(_files, "remove", delete)
        save_numbered(s3.url("run/"), 2, tag="a")
    assert number_in(s3.url("run")) == 2
    assert sorted(state) == s3.keys()
    numbers = []
    for position, keys in enumerate(states):
        for key, data in keys.items():
            (path := tmp_path / str(position) / key).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        numbers.append(number_in(tmp_path / str(position) / "run"))
    assert [number for number, _ in itertools.groupby(numbers)] == [1, 2]
    assert not leftovers(tmp_path / str(len(states) - 1) / "run")

    for key in states[3].keys() - state.keys():  # As if that save had been killed.
        s3.put(key, states[3][key])
    checkpoint.remove(s3.url("run"), "a")
    assert s3.keys() == []
