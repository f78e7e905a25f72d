"""Loading weights by DeepSpeed's descriptions, and merging and splitting slices."""

import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

from checkpoint_files import bits
from mxnet import checkpoint, nd
from mxnet.checkpoint import CheckpointError

HEADS, WIDTH = 4, 8
QKV = "layers.0.attention.query_key_value"

pytestmark = pytest.mark.usefixtures("in_new_folder")


def layer(version, rank=0, size=1):
    """What one rank has of a transformer layer, put together from the heads and units it owns."""
    random = np.random.RandomState(0)

    def normal(*shape):
        return random.normal(size=shape).astype(np.float32)

    def own(count):
        return slice(rank * count // size, (rank + 1) * count // size)

    qkv = normal(3, HEADS, WIDTH // HEADS, WIDTH + 1)[:, own(HEADS)]
    qkv = qkv.transpose({0: (0, 1, 2, 3), 1: (1, 2, 0, 3), 2: (1, 0, 2, 3)}[version])
    qkv = qkv.reshape(-1, WIDTH + 1)
    arrays = {
        "word_embeddings.weight": normal(12, WIDTH)[own(12)],
        "position_embeddings.weight": normal(5, WIDTH),
        "layers.0.input_layernorm.weight": normal(WIDTH),
        f"{QKV}.weight": qkv[:, :-1],
        f"{QKV}.bias": qkv[:, -1],
        "layers.0.attention.dense.weight": normal(WIDTH, WIDTH)[:, own(WIDTH)],
        "layers.0.attention.dense.bias": normal(WIDTH),
        "layers.0.mlp.dense_h_to_4h.weight": normal(32, WIDTH)[own(32)],
        "layers.0.mlp.dense_h_to_4h.bias": normal(32)[own(32)],
        "layers.0.mlp.dense_4h_to_h.weight": normal(WIDTH, 32)[:, own(32)],
        "layers.0.mlp.dense_4h_to_h.bias": normal(WIDTH),
    }
    return {name: nd.array(values) for name, values in arrays.items()}


def describe(*files, **keys):
    """Saves each dict of arrays or lists, and returns a description that lists them."""
    names = [f"{number}.params" for number in range(len(files))]
    for name, arrays in zip(names, files, strict=True):
        nd.save(name, {key: nd.array(values) for key, values in arrays.items()})
    return {"type": "Megatron", "version": 1.0, "checkpoints": names, **keys}


def lists(description, **options):
    weights = checkpoint.load(description, **options)
    return {name: array.asnumpy().tolist() for name, array in weights.items()}


@pytest.mark.parametrize("version", [0, 1, 2])
@pytest.mark.parametrize("stored", [1, 2, 4])
def test_more_files_than_ranks_are_merged_and_fewer_are_split(version, stored):
    description = describe(*(layer(version, r, stored) for r in range(stored)), version=version)
    for rank, size in [(0, 1), (0, 2), (1, 2), (1, 4), (2, 4)]:
        loaded = checkpoint.load(description, mp_rank=rank, mp_size=size)
        assert bits(loaded) == bits(layer(version, rank, size))


def test_merged_layers_compute_what_the_ranks_computed_together():
    def mlp(weights, x):
        up, down = "layers.0.mlp.dense_h_to_4h", "layers.0.mlp.dense_4h_to_h"
        hidden = nd.relu(nd.dot(x, weights[f"{up}.weight"].T) + weights[f"{up}.bias"])
        return nd.dot(hidden, weights[f"{down}.weight"].T).asnumpy()

    ranks, x = [layer(1, rank, 2) for rank in range(2)], nd.random.normal(shape=(3, WIDTH))
    merged = checkpoint.load(describe(*ranks))
    assert_allclose(mlp(merged, x), sum(mlp(rank, x) for rank in ranks), atol=1e-4)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3)], ids=["by rank", "by part"])
def test_bloom_with_several_files_for_each_rank(order):
    def bloom(rank, size, part):
        named = {
            name.replace("layers.0.attention", "h.0.self_attention"): array
            for name, array in layer(2, rank, size).items()
        }
        return {name: array for name, array in named.items() if part in name}

    files = [bloom(rank, 2, part) for rank in range(2) for part in ("attention", "mlp")]
    description = describe(*(files[i] for i in order), bloom(0, 1, "embeddings"), type="BLOOM-7b")
    *tp, non_tp = description["checkpoints"]
    description |= {"checkpoints": {"non_tp": [non_tp], "tp": tp}, "tp_size": 2.0}
    for rank, size in [(0, 1), (1, 2), (3, 4)]:
        expected = bloom(rank, size, "attention") | bloom(rank, size, "mlp")
        loaded = checkpoint.load(description, mp_rank=rank, mp_size=size)
        assert bits(loaded) == bits(expected | bloom(0, 1, "embeddings"))


def test_a_rank_reads_only_its_own_files(tmp_path):
    description = describe(*(layer(1, rank, 4) for rank in range(4)), parallelization="tp")
    (tmp_path / "1.params").unlink()
    assert bits(checkpoint.load(description, mp_rank=1, mp_size=2)) == bits(layer(1, 1, 2))
    with pytest.raises(CheckpointError, match=r"1\.params: .*No such file"):
        checkpoint.load(description)


@pytest.mark.parametrize("kind", ["Megatron", "bloom", "ds_model"])
def test_a_pipelines_files_are_loaded_one_after_another(kind):
    first, last = {"tied": [1], "a": [2]}, {"b": [3], "tied": [1]}
    assert lists(describe(first, last, type=kind)) == first | last
    with pytest.raises(CheckpointError, match=r"'tied' differs between \S+0.params and \S+1.par"):
        checkpoint.load(describe(first, last | {"tied": [0]}, type=kind))


def test_directory_path_and_dict_agree_wherever_the_program_runs(tmp_path, monkeypatch):
    description, expected = describe(layer(1, 0, 2), layer(1, 1, 2)), bits(layer(1))
    (tmp_path / "below").mkdir()
    (tmp_path / "ds_inference_config.json").write_text(json.dumps(description), "utf-8-sig")
    (tmp_path / "below/checkpoint.json").write_text(json.dumps(description | {"base_dir": ".."}))
    assert bits(checkpoint.load(description)) == expected
    monkeypatch.chdir("/")
    absolute = [tmp_path / name for name in description["checkpoints"]]
    for source in (
        tmp_path,
        tmp_path / "ds_inference_config.json",
        tmp_path / "below",
        description | {"base_dir": tmp_path},
        description | {"checkpoints": absolute, "base_dir": None},
    ):
        assert bits(checkpoint.load(source)) == expected


def test_axes_state_how_other_weights_are_sliced():
    whole = {"a.b": [9], "ln_f_beta": [1], "lm_head_weight": [7]}
    files = [
        {"gate": [1, 2, 5, 6], "a.w": [[1], [3]], **whole},
        {"gate": [3, 4, 7, 8], "a.w": [[2], [4]], **whole},
    ]
    axes = {"a.*": 1, "a.b": None, "gate": {"axis": 0, "fused": 2}, "lm_head*": None}
    description = describe(*files, axes=axes)
    assert lists(description) == files[0] | {"gate": [*range(1, 9)], "a.w": [[1, 2], [3, 4]]}
    assert lists(description | {"axes": axes | {"a.w": 0}}, mp_rank=1, mp_size=4)["gate"] == [2, 6]
    assert lists(describe(*files), mp_rank=1, mp_size=2) == files[1]  # That needs no axes.


def test_dtype_casts_floats_only():
    steps = nd.array([2**40], dtype="int64")
    description = describe({"w": [1.5], "steps": steps})
    for dtype, name in [("torch.bfloat16", "bfloat16"), ("fp16", "float16"), (np.float64,) * 2]:
        expected = {"w": nd.array([1.5]).astype(name), "steps": steps}
        assert bits(checkpoint.load(description | {"dtype": dtype})) == bits(expected)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("module/a module/b optimizer/a iteration", "a b"),
        ("model:a model:arg:b", "a b"),
        ("module.a module.b.c", "a b.c"),
        ("module/model.a", "model.a"),
        ("model.a head.a", "model.a head.a"),
        ("arg:model.a aux:b", "model.a b"),
        ("models.a checkpoint_version", "models.a"),
    ],
)
def test_the_names_of_weights(names, expected):
    assert list(checkpoint.load(describe(dict.fromkeys(names.split(), (1,))))) == expected.split()


def test_npz_files_load_too():
    np.savez("w.npz", **{"model/w": np.arange(2.0)})
    assert lists(describe(checkpoints=["w.npz"])) == {"w": [0, 1]}


ONE = {"w": [1, 2]}
UP = "mlp.dense_h_to_4h.bias"


@pytest.mark.parametrize(
    ("files", "keys", "message"),
    [
        ([ONE], {"paralelization": "tp"}, "'paralelization'; did you mean 'parallelization'"),
        ([ONE], {"type": "gpt"}, "type is 'gpt'"),
        ([ONE], {"type": None}, "type is None"),
        ([ONE], {"version": "1.0"}, "version is '1.0'"),
        ([ONE], {"version": True}, "version is True"),
        ([ONE], {"version": 2.0, "type": "bloom"}, "version is 2.0; expected the number 1.0"),
        ([ONE], {"parallelization": "dp"}, "parallelization is 'dp'"),
        ([ONE], {"dtype": "int8"}, "dtype is 'int8'"),
        ([ONE], {"base_dir": 3}, "base_dir has 3"),
        *[([ONE], {"mp_size": size}, f"mp_size is {size}") for size in (0, 1.5, np.nan, np.inf)],
        ([ONE], {"mp_size": 1, "tp_size": 2}, "mp_size is 1, but tp_size is 2"),
        ([ONE] * 3, {"tp_size": 2}, "tp_size is 2, which does not divide the 3 files"),
        ([ONE] * 4, {"mp_size": 2, "type": "bloom"}, "need the parallelization 'tp'"),
        ([], {}, "lists no files"),
        ([ONE], {"checkpoints": "0.params"}, "expected a list of paths"),
        ([ONE], {"checkpoints": ["0.params", "./0.params"]}, r"0\.params twice"),
        ([ONE], {"checkpoints": {"tp": ["0.params"], "pp": []}}, "unknown key 'pp'"),
        ([ONE], {"checkpoints": {"tp": ["0.params"]}, "parallelization": "pp"}, "is 'pp', but"),
        ([ONE], {"checkpoints": {"tp": ["0.params"], "non_tp": ["0.params"]}}, "'w' is in both"),
        ([ONE], {"axes": {"w": -1}}, r"axes\['w'\] is -1"),
        ([ONE], {"axes": {"w": {"dim": 0}}}, "unknown key 'dim'"),
        ([ONE], {"axes": {"v": 0}}, "no weight matches 'v'"),
        ([ONE] * 2, {}, "the axis along which 'w' is sliced is unknown"),
        ([ONE] * 2, {"axes": {"w": 1}}, "so no axis 1"),
        ([ONE] * 2, {"axes": {"w": {"axis": 0, "fused": 3}}}, "does not divide into 3"),
        ([{"w": nd.eye(2).tostype("csr")}] * 2, {"axes": {"w": 0}}, "only dense weights"),
        ([{UP: [1, 2]}] * 2, {}, "is usually sliced, but is the same in"),
        ([{UP: [1, 2]}, {UP: [3]}], {}, r"float32 \(2,\) in \S+, but float32 \(1,\) in"),
        ([{UP: [1]}, {"ln_f.bias": [1]}], {"parallelization": "tp"}, "a slice in 2 of the 2 files"),
        ([{"ln_f.bias": [1]}, {"ln_f.bias": [2]}], {}, "'ln_f.bias' differs between"),
        ([{"module/a": [1], "model/b": [1]}], {}, "under both 'module' and 'model'"),
        ([{"module.a": [1], "model.b": [1]}], {}, "under both 'module' and 'model'"),
        ([{"arg:a": [1], "aux:a": [1]}], {}, "two arrays for 'a'"),
        ([{"checkpoint_version": [0], **ONE}], {}, r"checkpoint_version \[0.0\], but"),
        ([{"piece:0:1:w": [1]}], {}, "holds pieces of weights"),
    ],
)
def test_what_is_wrong_is_named(files, keys, message):
    with pytest.raises(CheckpointError, match=message):
        checkpoint.load(describe(*files, **keys))


@pytest.mark.parametrize("key", ["type", "checkpoints", "version"])
def test_a_required_key_is_named(key):
    description = describe(ONE)
    del description[key]
    with pytest.raises(CheckpointError, match=f"lacks the key '{key}'"):
        checkpoint.load(description)


def test_counts_must_divide():
    description = describe(layer(1, 0, 2), layer(1, 1, 2))
    with pytest.raises(CheckpointError, match="cannot share 2 slices among 3 ranks"):
        checkpoint.load(description, mp_size=3)
    with pytest.raises(CheckpointError, match=r"'word_embeddings\.weight' .* divide into 4"):
        checkpoint.load(description, mp_size=8)
    with pytest.raises(ValueError, match="mp_rank is 2 and mp_size 2"):
        checkpoint.load(description, mp_rank=2, mp_size=2)


def test_sources_that_are_no_description(tmp_path):
    for text, message in [
        ('{"type": 1,}', "is not valid JSON.* line 1"),
        ('{"type": 1, "type": 2}', "the key 'type' is given twice"),
        ("[]", "it is a list"),
    ]:
        (tmp_path / "bad.json").write_text(text)
        with pytest.raises(CheckpointError, match=rf"bad\.json.*{message}"):
            checkpoint.load("bad.json")
    with pytest.raises(ValueError, match="only a directory has tags"):
        checkpoint.load(describe(ONE), tag="a")
    with pytest.raises(CheckpointError, match=r"holds arrays, which mx\.nd\.load reads"):
        checkpoint.load("0.params")
    with pytest.raises(CheckpointError, match=r"absent\.json does not exist"):
        checkpoint.load("absent.json")


def zipped_pickle():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}, 2))
    return file.getvalue()


@pytest.mark.parametrize("contents", [pickle.dumps({}, 2), zipped_pickle()], ids=["old", "zip"])
def test_pytorchs_files_are_refused_with_advice(tmp_path, contents):
    (tmp_path / "model.pt").write_bytes(contents)
    for source in ("model.pt", tmp_path, describe(checkpoints=["model.pt"])):
        with pytest.raises(CheckpointError, match=r"PyTorch's files .*numpy\.savez"):
            checkpoint.load(source)
