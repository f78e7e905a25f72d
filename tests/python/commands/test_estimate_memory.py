"""`mxweave estimate-memory`."""

import json

import pytest

import mxnet as mx
from command_line import status_of
from mxnet._memory.pool import Pool
from peak_memory import peaks_of

MIB = 2**20


@pytest.fixture
def command(capsys):
    def run(*words):
        status = status_of("estimate-memory", *words)
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def estimate(command):
    def run(*words):
        status, output, errors = command(*words, "--json")
        assert (status, errors) == (0, "")
        return json.loads(output)

    return run


@pytest.fixture
def saved(tmp_path):
    def save(symbol):
        symbol.save(tmp_path / "net-symbol.json")
        return tmp_path / "net-symbol.json"

    return save


def perceptron(width=100):
    hidden = mx.sym.relu(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=width))
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(hidden, num_hidden=10), name="softmax")


def test_sizes_are_those_of_the_parameters(estimate, saved):
    found = estimate(saved(perceptron()), "--input", "20")
    assert found["parameters"] == 2100 + 1010
    sizes = {name: (each["largest_layer"], each["total"]) for name, each in found["dtypes"].items()}
    assert sizes == {
        "float32": (8400, 12440),
        "float16": (4200, 6220),
        "int8": (2100, 3110),
        "int4": (1050, 1555),
    }
    assert found["dtypes"]["int8"]["training"] is None


def test_a_network_of_the_zoo(command):
    status, output, _ = command("resnet18_v1", "--dtypes", "float32", "int4", "--zero-stages", 0)
    assert status == 0
    assert "11,699,112 parameters; data (1, 3, 224, 224)" in output
    rows = [line.split() for line in output.splitlines()]
    assert ["int4", "1.12", "MiB", "5.58", "MiB", "-"] in rows


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_state_falls_with_each_stage(estimate, saved, dtype):
    found = estimate(saved(perceptron()), "--input", "20", "--dtypes", dtype, "--ranks", 5)
    stages = found["dtypes"][dtype]["training"].values()
    state = [each["weights"] + each["gradients"] + each["optimizer"] for each in stages]
    assert state == [size * 3110 // 5 for size in (16 * 5, 4 * 5 + 12, 2 * 5 + 14, 14)]


@pytest.mark.parametrize(
    ("words", "copies"),
    [(["sgd"], 0), (["sgd", "--optimizer-params", "momentum=0.9"], 1), (["ftml"], 3)],
)
def test_optimizers_differ_in_state(estimate, saved, words, copies):
    found = estimate(saved(perceptron()), "--input", "20", "--optimizer", *words)
    assert found["dtypes"]["float32"]["training"]["0"]["optimizer"] == copies * 12440


def test_stage_2_counts_each_value_between_its_units_once(estimate, saved):
    rows = mx.sym.var("data")
    for _ in range(4):  # Each layer is too large to share a unit.
        first, second = mx.sym.split(mx.sym.FullyConnected(rows, num_hidden=600), 2)
        rows = first + second
    found = estimate(saved(rows), "--input", 300, "--batch-size", 16, "--dtypes", "float32")
    stages = found["dtypes"]["float32"]["training"]
    # The batch, and each layer's result: saved by one plan, or handed from one to the next.
    assert stages["0"]["activations"] == stages["2"]["activations"] == 5 * 16 * 300 * 4


def test_the_pool_keeps_blocks_for_requests_of_their_size():
    pool = Pool()
    pool.borrow([1000, 1000])
    pool.borrow([1020])
    assert pool.peak == 2020
    pool.borrow([4000])
    assert pool.peak == 6020
    with mx.config.override(MXNET_CPU_POOL_MB=0):
        assert pool.peak == 4000


def test_several_inputs_and_a_batch_axis_that_is_not_first(estimate, saved):
    words = mx.sym.Embedding(mx.sym.var("tokens"), input_dim=50, output_dim=8)
    path = saved(mx.sym.broadcast_mul(words, mx.sym.var("mask")))
    found = estimate(path, "--input", "tokens=35,N", "--input", "mask=35xNx1", "--batch-size", 4)
    assert found["inputs"] == {"tokens": [35, 4], "mask": [35, 4, 1]}
    assert found["dtypes"]["float16"]["training"]["0"]["weights"] == 800


def test_the_dtype_that_a_model_was_saved_in_makes_no_difference(estimate, saved):
    def in_dtype(dtype):
        weight = mx.sym.var("weight", dtype=dtype)
        data = mx.sym.cast(mx.sym.var("data"), dtype)
        scores = mx.sym.FullyConnected(data, weight, num_hidden=5, no_bias=True)
        return estimate(saved(scores), "--input", "4")["dtypes"]

    found = in_dtype("float16")
    assert found == in_dtype("float32")
    assert [found[name]["inference"]["weights"] for name in ("float32", "float16")] == [80, 40]


def test_a_shape_that_the_file_declares(estimate, saved):
    path = saved(mx.sym.FullyConnected(mx.sym.var("data", shape=(7, 5)), num_hidden=2))
    assert estimate(path, "--batch-size", 3)["inputs"] == {"data": [3, 5]}


def test_a_guessed_shape_is_owned_up_to(command, saved):
    def convolution(side):
        return saved(mx.sym.Convolution(mx.sym.var("data"), kernel=(side, side), num_filter=2))

    status, output, errors = command(convolution(3))
    assert status == 0
    assert "data (1, 3, 224, 224)" in output
    assert "assuming ImageNet's pictures" in errors
    status, _, errors = command(convolution(300))
    assert status == 1
    assert "ImageNet's pictures do not fit; give --input" in errors


def test_a_model_larger_than_any_memory(estimate, saved):
    found = estimate(saved(perceptron(10**6)), "--input", 10**6, "--dtypes", "float32")
    assert found["dtypes"]["float32"]["training"]["0"]["peak"] > 16 * 10**12


def test_control_flow_leaves_only_the_sizes(command, saved):
    data = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=4)
    rows, _ = mx.sym.contrib.foreach(lambda row, states: (row * 2, states), data, [])
    status, output, errors = command(saved(rows), "--input", "3", "--dtypes", "float32")
    assert status == 0
    assert ["float32", "64", "B", "64", "B", "-"] in map(str.split, output.splitlines())
    assert "no estimate for training in float32: the memory of '_foreach" in errors


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["resnet51"], 1, "there is no model 'resnet51'"),
        (["absent-symbol.json"], 1, "absent-symbol.json"),
        ([None], 1, "give --input for the inputs"),
        ([None, "--input", "image=3"], 1, "there is no input 'image'"),
        ([None, "--input", "3,0"], 2, "got '0'; expected a whole number"),
        ([None, "--input", "3", "--input", "4"], 2, "names an input twice"),
        ([None, "--input", "3", "--optimizer", "best"], 2, "--optimizer best"),
        ([None, "--input", "3", "--optimizer-params", "speed=1"], 2, "speed"),
        ([None, "--input", "2000000000,2000000000,2000000000"], 1, "more than 2^63 elements"),
    ],
)
def test_bad_input(command, saved, words, status, message):
    result = command(words[0] or saved(perceptron()), *words[1:])
    assert result[0] == status
    assert message in result[2]


def test_a_model_is_named_as_for_the_other_commands(estimate, saved, tmp_path):
    saved(perceptron())
    for name in (tmp_path, tmp_path / "net"):
        assert estimate(name, "--input", "20", "--dtypes", "int8")["parameters"] == 3110


def test_the_estimate_is_near_the_measured_peak(estimate, saved):
    images = mx.sym.var("data")
    for _ in range(6):
        images = mx.sym.Convolution(images, kernel=(1, 1), num_filter=16)
        images = mx.sym.relu(mx.sym.BatchNorm(images))
    path = saved(mx.sym.Pooling(images, global_pool=True, pool_type="avg"))
    (peak,) = peaks_of(f"""
        net = mx.gluon.SymbolBlock(mx.sym.load({str(path)!r}), mx.sym.var("data"))
        net.initialize()
        trainer = mx.gluon.Trainer(net.collect_params(), "adam")
        images = mx.nd.ones((16, 3, 128, 128))
        for _ in range(2):
            with mx.autograd.record():
                loss = net(images)
            loss.backward()
            trainer.step(16)
            mx.nd.waitall()
        note_peak()
    """)
    found = estimate(path, "--input", "3,128,128", "--batch-size", 16, "--dtypes", "float32")
    assert found["dtypes"]["float32"]["training"]["0"]["peak"] / MIB == pytest.approx(
        peak, rel=0.15
    )
