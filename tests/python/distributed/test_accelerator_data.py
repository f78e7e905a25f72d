"""Prepared loaders, gathering, and the small things that ranks do together."""

import collections
import itertools
import random

import numpy as np
import pytest

import mxnet as mx
from mxnet import distributed as dist
from mxnet import nd
from mxnet.accelerate import Accelerator, _loaders, set_seed, skip_first_batches
from mxnet.gluon.data import ArrayDataset, DataLoader
from ranks import on_ranks


def numbers(count):
    return ArrayDataset(np.arange(count))


def listed(loader):
    return [batch.asnumpy().tolist() for batch in loader]


def everyones(loader):
    length = len(loader)
    batches = listed(loader)
    assert len(batches) == length
    return dist.all_gather_object(batches)


@on_ranks(2)
def test_batches_are_dealt_in_turn_and_the_last_round_is_filled():
    def shares(count, last_batch="keep", **options):
        loader = DataLoader(numbers(count), 2, last_batch=last_batch)
        return everyones(Accelerator(**options).prepare(loader))

    assert shares(8) == [[[0, 1], [4, 5]], [[2, 3], [6, 7]]]
    assert shares(5) == [[[0, 1], [4, 0]], [[2, 3], [1, 2]]]
    assert shares(1) == [[[0, 0]], [[0, 0]]]
    assert shares(0) == [[], []]
    assert shares(7, "discard") == [[[0, 1]], [[2, 3]]]
    assert shares(5, even_batches=False) == [[[0, 1], [4]], [[2, 3]]]
    assert shares(3, split_batches=True) == [[[0], [2]], [[1], [0]]]
    assert shares(3, split_batches=True, even_batches=False) == [[[0], [2]], [[1]]]
    with pytest.raises(ValueError, match="batches of 3 into 2 parts"):
        Accelerator(split_batches=True).prepare(DataLoader(numbers(9), 3))

    loader = Accelerator().prepare(DataLoader(numbers(6), 2, last_batch="rollover"))
    assert (loader.batch_size, loader.total_batch_size) == (2, 4)
    assert everyones(loader) == [[[0, 1]], [[2, 3]]]
    assert everyones(loader) == [[[4, 5], [2, 3]], [[0, 1], [4, 5]]]


@on_ranks(3)
def test_metrics_see_each_sample_once():
    def sources(count, size):
        groups = [list(range(count))[at : at + size] for at in range(0, count, size)]
        yield DataLoader(numbers(count), size)
        yield DataLoader(numbers(count), batch_sampler=groups)
        yield iter([nd.array(group) for group in groups])

    for count, size, split in itertools.product([1, 4, 9, 11, 18], [3, 6], [False, True]):
        for source in sources(count, size):
            accelerator, seen = Accelerator(split_batches=split), []
            for batch in accelerator.prepare(source):
                seen += accelerator.gather_for_metrics(batch).asnumpy().tolist()
            assert seen == list(range(count)), (count, size, split, source)


@on_ranks(2)
def test_ten_samples_in_batches_of_four_give_eight_and_two():
    accelerator = Accelerator()

    def sizes(count, last_batch):
        loader = accelerator.prepare(DataLoader(numbers(count), 4, last_batch=last_batch))
        return [len(accelerator.gather_for_metrics(batch)) for batch in loader]

    assert sizes(10, "keep") == [8, 2]
    assert sizes(10, "discard") == [8]
    assert sizes(16, "keep") == [8, 8]

    for batch in accelerator.prepare(DataLoader(numbers(10), 4)):
        values = batch.asnumpy()
        got = accelerator.gather_for_metrics(
            {"pair": (batch, [-batch]), "names": [f"n{x}" for x in values], "numpy": values}
        )
        assert len(accelerator.gather(batch)) == 8
    assert got["names"] == ["n8", "n9"]
    assert got["numpy"].tolist() == got["pair"][0].asnumpy().tolist() == [8, 9]
    assert got["pair"][1][0].asnumpy().tolist() == [-8, -9]
    assert len(accelerator.gather_for_metrics(batch)) == 8  # The pass is over.


class Unseeded:
    def __iter__(self):
        return iter(np.random.default_rng().permutation(12).tolist())

    def __len__(self):
        return 12


class Shuffled:
    def __iter__(self):
        order = random.sample(range(12), 12)
        for at in range(0, 12, 2):
            yield nd.array(np.random.permutation(order[at : at + 2]))

    def __len__(self):
        return 6


@on_ranks(3)
def test_ranks_with_different_seeds_share_one_order():
    set_seed(5, device_specific=True)
    data = numbers(12)
    for source in [
        DataLoader(data, 2, shuffle=True),
        DataLoader(data, 2, shuffle=True, num_workers=1),
        DataLoader(data, 2, sampler=Unseeded(), num_workers=2, thread_pool=True),
        Shuffled(),
    ]:
        loader = Accelerator().prepare(source)
        first, second = (np.ravel(everyones(loader)).tolist() for _ in range(2))
        assert sorted(first) == sorted(second) == list(range(12))
        assert first != second
        draws = (random.random(), np.random.rand(), nd.random.uniform().asscalar())
        assert len(set(np.ravel(dist.all_gather_object(draws)))) == 9


def test_one_process_gets_the_batches_of_the_plain_loader(monkeypatch):
    monkeypatch.setattr(_loaders, "_INDICES_AT_ONCE", 4)
    loader = DataLoader(numbers(11), 3, shuffle=True)
    plain = [listed(loader), listed(loader)]
    np.random.seed(0)
    prepared = Accelerator().prepare(loader)
    assert [listed(prepared), listed(prepared)] == plain

    endless = Accelerator().prepare(DataLoader(numbers(2), 3, sampler=itertools.cycle([0, 1])))
    assert listed(itertools.islice(endless, 4)) == [[0, 1, 0], [1, 0, 1]] * 2


def test_other_objects_pass_through_prepare():
    accelerator = Accelerator()
    others = ("text", 3, None, [1, 2], {"a": 1}, nd.ones(2), numbers(3), mx.metric.Accuracy())
    assert all(a is b for a, b in zip(accelerator.prepare(*others), others, strict=True))
    assert listed(accelerator.prepare_data_loader([nd.ones(1)])) == [[1]]
    loader = accelerator.prepare(DataLoader(numbers(2), 2))
    assert accelerator.prepare(loader) is loader
    with pytest.raises(TypeError, match="part_index"):
        accelerator.prepare(mx.io.NDArrayIter(np.ones(4), batch_size=2))
    with pytest.warns(UserWarning, match="auto_reload"):
        accelerator.prepare(DataLoader(numbers(2), 2, auto_reload=True))


def test_batches_are_placed_on_the_device():
    batches = [{"x": nd.ones(2, mx.cpu(1)), "names": ["a", "b"]}]
    for placement, context in [(True, mx.cpu()), (False, mx.cpu(1))]:
        (batch,) = Accelerator(cpu=True, device_placement=placement).prepare(iter(batches))
        assert (batch["x"].context, batch["names"]) == (context, ["a", "b"])


class Watched:
    def __init__(self):
        self.read = []

    def __len__(self):
        return 12

    def __getitem__(self, index):
        self.read.append(index)
        return index


@on_ranks(2)
def test_skipped_batches_are_not_loaded():
    accelerator, data = Accelerator(), Watched()
    loader = accelerator.prepare(DataLoader(data, 2))
    shorter = accelerator.skip_first_batches(loader, 2)
    for _ in range(2):
        assert everyones(shorter) == [[[8, 9]], [[10, 11]]]
    assert data.read == [[8, 9], [10, 11]][dist.rank()] * 2
    assert len(everyones(loader)[0]) == 3
    assert everyones(skip_first_batches(loader, 7)) == [[], []]

    iterable = accelerator.prepare_data_loader([nd.array([n]) for n in range(6)])
    assert everyones(skip_first_batches(iterable, 1)) == [[[2], [4]], [[3], [5]]]
    with pytest.raises(ValueError, match="0 or more, got -1"):
        skip_first_batches(loader, -1)
    with pytest.raises(TypeError, match="prepare"):
        skip_first_batches(DataLoader(data, 2), 1)


Pair = collections.namedtuple("Pair", "first second")


@on_ranks(3)
def test_gathering_reducing_and_padding():
    accelerator, rank = Accelerator(), dist.rank()
    own = nd.array([[rank, 1]], dtype="int32")
    got = accelerator.gather(Pair(own, {"twice": 2 * own}))
    assert got.first.asnumpy().tolist() == [[0, 1], [1, 1], [2, 1]]
    assert got.second["twice"].asnumpy().tolist() == [[0, 2], [2, 2], [4, 2]]
    with pytest.raises(TypeError, match="gather_for_metrics takes any object"):
        accelerator.gather([1, 2])

    assert accelerator.gather_for_metrics(["x"] * rank) == ["x"] * 3
    assert accelerator.gather_for_metrics({"count": rank}) == {"count": [0, 1, 2]}
    ragged = accelerator.gather_for_metrics(nd.array(np.full((rank, 1), rank)))
    assert ragged.asnumpy().tolist() == [[1], [2], [2]]
    with pytest.raises(ValueError, match="pad_across_processes"):
        accelerator.gather_for_metrics(nd.ones((1, rank + 1)))
    with pytest.raises(ValueError, match="'NDArray' on rank 0, but 'list' on rank 1"):
        accelerator.gather_for_metrics([1] if rank else own)

    assert accelerator.reduce(own).asnumpy().tolist() == [[3, 3]]
    assert accelerator.reduce([own], "mean", scale=0.5)[0].asnumpy().tolist() == [[0.5, 0.5]]
    assert accelerator.reduce(own, "max").asnumpy().tolist() == [[2, 1]]
    assert own.asnumpy().tolist() == [[rank, 1]]
    with pytest.raises(ValueError, match="reduction is 'none'"):
        accelerator.reduce(own, "none")

    rows, labels = nd.ones((1, rank + 1)), nd.ones(1)
    padded, same = accelerator.pad_across_processes((rows, labels), 1, -1, pad_first=True)
    assert accelerator.gather(padded).asnumpy().tolist() == [[-1, -1, 1], [-1, 1, 1], [1, 1, 1]]
    assert same is labels


@on_ranks(3)
def test_splitting_work():
    accelerator = Accelerator()

    def shares(inputs, **options):
        with accelerator.split_between_processes(inputs, **options) as own:
            return dist.all_gather_object(
                own.asnumpy().tolist() if hasattr(own, "asnumpy") else own
            )

    assert shares(list("abcd")) == [["a", "b"], ["c"], ["d"]]
    assert shares(tuple("abcd"), apply_padding=True) == [("a", "b"), ("c", "d"), ("d", "d")]
    assert shares(nd.arange(2)) == [[0], [1], []]
    assert shares(nd.arange(2), apply_padding=True) == [[0], [1], [1]]
    assert shares({"a": [1, 2, 3]}) == [{"a": [1]}, {"a": [2]}, {"a": [3]}]
    with pytest.raises(ValueError, match="one length"):
        shares({"a": [1], "b": []})


@on_ranks(3)
def test_a_trigger_reaches_every_rank_once():
    accelerator = Accelerator()
    assert not accelerator.check_trigger()
    if accelerator.is_last_process:
        accelerator.set_trigger()
    assert accelerator.check_trigger()
    assert not accelerator.check_trigger()


@on_ranks(3)
def test_the_main_process_goes_first_and_speaks_alone(tmp_path):
    accelerator = Accelerator(cpu=True)
    rank = accelerator.process_index
    assert (accelerator.num_processes, accelerator.device) == (3, mx.cpu())
    assert rank == accelerator.local_process_index == dist.rank()
    assert accelerator.is_main_process == accelerator.is_local_main_process == (rank == 0)

    with accelerator.main_process_first(), (tmp_path / "log").open("a") as log:
        print(rank, file=log)
        accelerator.print("main", file=log)
    accelerator.wait_for_everyone()
    first, second, *rest = (tmp_path / "log").read_text().split()
    assert (first, second, sorted(rest)) == ("0", "main", ["1", "2"])
