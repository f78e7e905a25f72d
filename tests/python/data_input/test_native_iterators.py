"""What all native iterators share, the wrappers over them, and MNISTIter."""

import gzip
import inspect
import time
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from idx_files import idx_bytes
from reference import here
from s3_server import needs_curl


def counting(folder, count, tail="", **params):
    path = folder / "rows.csv"
    path.write_text("".join(f"{i}\n" for i in range(count)) + tail)
    return mx.io.CSVIter(**{"data_csv": path, "data_shape": 1, "batch_size": 2, **params})


def values(batch):
    return batch.data[0].asnumpy().ravel().tolist()


def epoch(batches):
    return [value for batch in batches for value in values(batch)]


def test_kept_batches_never_change(tmp_path):
    batches = counting(tmp_path, 40)
    kept = list(batches)
    batches.reset()
    for batch in batches:
        batch.data[0][:] = -1
    assert epoch(kept) == list(range(40))


@pytest.mark.parametrize("taken", range(4))
def test_a_reset_does_not_depend_on_what_was_read_ahead(tmp_path, taken):
    batches = counting(tmp_path, 5)
    for pause in 0, 0.02:
        for _ in range(taken):
            next(batches)
        time.sleep(pause)
        batches.reset()
        assert values(next(batches)) == ([1, 2] if taken == 3 else [0, 1])
        batches.reset()


def test_a_batch_may_be_larger_than_the_data(tmp_path):
    batches = counting(tmp_path, 2, batch_size=6)
    for _ in range(2):
        assert [(values(batch), batch.pad) for batch in batches] == [([0, 1] * 3, 4)]
        batches.reset()
    assert epoch(counting(tmp_path, 2, batch_size=4, round_batch=False)) == [0, 1, 0, 0]


WRAPPERS = {
    "bare": lambda batches: batches,
    "prefetching": mx.io.PrefetchingIter,
    "resized": lambda batches: mx.io.ResizeIter(batches, 5),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_an_error_comes_in_its_turn_and_stays_until_a_reset(tmp_path, wrap):
    batches = wrap(counting(tmp_path, 5, "oops\n6\n7\n"))
    for _ in range(2):
        assert [values(next(batches)) for _ in range(2)] == [[0, 1], [2, 3]]
        for _ in range(2):
            with pytest.raises(mx.MXNetError, match="line 6"):
                next(batches)
        batches.reset()


def test_wrappers_pass_on_epochs(tmp_path):
    assert epoch(mx.io.ResizeIter(counting(tmp_path, 3), 4)) == [0, 1, 2, 0, 1, 2, 0, 1]
    pair = mx.io.PrefetchingIter([counting(tmp_path, 6), counting(tmp_path, 6, data_name="b")])
    assert [desc.name for desc in pair.provide_data] == ["data", "b"]
    next(pair)
    pair.reset()
    assert [batch.data[1].asnumpy()[0, 0] for batch in pair] == [0, 2, 4]


def test_the_getters_show_the_first_batch_without_taking_it(tmp_path):
    batches = counting(tmp_path, 3)
    assert batches.getdata().shape == (2, 1) and batches.getlabel().shape == (2,)
    seen = []
    while batches.iter_next():
        seen.append((batches.getindex().tolist(), batches.getpad()))
    assert seen == [([0, 1], 0), ([2, 0], 1)] and batches.num_skipped == 0


def test_parameters_are_documented_and_checked(tmp_path):
    assert inspect.signature(mx.io.CSVIter).parameters["round_batch"].default is True
    assert "prefetch_buffer (an integer; by default 4)" in mx.io.MNISTIter.__doc__
    with pytest.warns(UserWarning, match="no parameter round_bach.*is round_batch meant"):
        counting(tmp_path, 2, round_bach=False)
    wrong = {"batch_size": 0, "prefetch_buffer": 0, "part_index": 1, "ctx": "tpu", "decimal": ";"}
    for name, value in [*wrong.items(), ("data_shape", None)]:
        with pytest.raises(mx.MXNetError, match=f"CSVIter: {name} is "):
            counting(tmp_path, 2, **{name: value})
    with pytest.raises(mx.MXNetError, match=r"absent\.csv.*No such file"):
        counting(tmp_path, 2, label_csv=tmp_path / "absent.csv")


def test_a_dropped_iterator_ends_its_thread_and_closes_its_file(tmp_path):
    def is_open():
        links = Path("/proc/self/fd").iterdir()
        try:
            return any(link.resolve().parent == tmp_path.resolve() for link in links)
        except FileNotFoundError:  # Closed meanwhile.
            return True

    iterators = [counting(tmp_path, 1000) for _ in range(5)]
    assert is_open()
    iterators.clear()
    deadline = time.monotonic() + 60
    while is_open():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_iterators_go_on_after_a_fork_and_let_the_process_end(tmp_path):
    counting(tmp_path, 200_000)
    script = f"""
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        def counting():
            return mx.io.CSVIter(data_csv="{tmp_path}/rows.csv", data_shape=1, batch_size=5000)
        def rest(batches):
            return np.concatenate([batch.data[0].asnumpy()[:, 0] for batch in batches])
        for batches in counting(), mx.io.PrefetchingIter(counting()):
            next(batches)
            child = os.fork()
            is_right = np.array_equal(rest(batches), np.arange(5000, 200_000))
            batches.reset()
            is_right &= len(rest(batches)) == 200_000
            if child == 0:
                os._exit(0 if is_right else 1)
            print(is_right, os.waitpid(child, 0)[1])
        at_work = [counting(), mx.io.PrefetchingIter(counting())]
    """
    assert output_of(script).split() == ["True", "0"] * 2


@needs_curl
def test_a_wait_lets_other_threads_run_and_answers_an_interrupt():
    script = """
        import os, signal, socket, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        silent = socket.create_server(("127.0.0.1", 0))
        def interrupt():
            connection, _ = silent.accept()
            os.kill(os.getpid(), signal.SIGINT)
            threading.Event().wait()
        threading.Thread(target=interrupt, daemon=True).start()
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/a.csv"
        try:
            mx.io.CSVIter(data_csv=address, data_shape=1, batch_size=1)
        except KeyboardInterrupt:
            print("interrupted", flush=True)
        if os.fork() == 0:  # It would hang if the reader were still waiting.
            os._exit(0)
    """
    assert output_of(script, no_proxy="127.0.0.1") == "interrupted"


@pytest.fixture
def digits(tmp_path):
    images = np.random.randint(256, size=(11, 2, 3))
    (tmp_path / "images").write_bytes(idx_bytes(images))
    (tmp_path / "labels").write_bytes(idx_bytes(np.arange(11)))
    return {"image": str(tmp_path / "images"), "label": str(tmp_path / "labels"), "silent": True}


MNIST_EPOCHS = """
batches = mx.io.MNISTIter(**params)
result = []
for _ in range(2):
    result += [array.asnumpy() for batch in batches for array in batch.data + batch.label]
    batches.reset()
"""


@pytest.mark.parametrize(
    "params", [{}, {"flat": True}, *({"num_parts": 3, "part_index": part} for part in range(3))]
)
def test_mnist_gives_the_batches_of_mxnet(digits, reference, params):
    params = {**digits, "batch_size": 2, "shuffle": False, **params}
    for ours, theirs in zip(
        here(MNIST_EPOCHS, params=params), reference(MNIST_EPOCHS, params=params), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_mnist_shuffles_each_part_by_its_seed(digits):
    def order(**params):
        batches = list(mx.io.MNISTIter(**digits, batch_size=1, **params))
        assert all(batch.index[0] == batch.label[0].asscalar() for batch in batches)
        return [int(batch.index[0]) for batch in batches]

    assert order(seed=1) == order(seed=1) != order(seed=2)
    shares = [index for part in range(4) for index in order(num_parts=4, part_index=part)]
    assert shares != sorted(shares) == list(range(11))


def test_mnist_reads_archives_and_refuses_what_does_not_fit(digits, capfd):
    plain = epoch(mx.io.MNISTIter(**digits, batch_size=11))
    path = Path(digits["image"])
    content = path.read_bytes()
    path.write_bytes(gzip.compress(content[:20]) + gzip.compress(content[20:]))
    loud = digits | {"silent": False}
    assert epoch(mx.io.MNISTIter(**loud, batch_size=11, dtype="float16")) == plain
    assert capfd.readouterr().err.count("11 images") == 1
    with pytest.raises(mx.MXNetError, match="batch_size is 128, but there are only 11 images"):
        mx.io.MNISTIter(**digits)
    with pytest.raises(mx.MXNetError, match=r"labels: .*its rank is 1, not 3"):
        mx.io.MNISTIter(**digits | {"image": digits["label"]})
    path.write_bytes(gzip.compress(idx_bytes(np.zeros((12, 99, 99)))))
    with pytest.raises(mx.MXNetError, match=r"has 12 images, but .*labels has 11 labels"):
        mx.io.MNISTIter(**digits)
