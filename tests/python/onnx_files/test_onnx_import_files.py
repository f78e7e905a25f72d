"""The importer's entry points, the files that it reads, and what it says of those it cannot."""

import numpy as np
import onnx
import pytest

import mxnet as mx
from child import output_of
from onnx_texts import as_arrays, assert_gives, check, expected_of, floats, model_of

DENSE = "g (float[batch, 4] x) => (float[batch, 3] y) { p = MatMul(x, w) y = Softmax(p) }"


def dense(opset=18):
    return model_of(DENSE, opset, w=floats(4, 3))


def check_file(path):
    net = mx.onnx.import_to_gluon(path, mx.cpu())
    assert_gives(net(*as_arrays([floats(2, 4)])), expected_of(dense(), floats(2, 4)))


def test_mxnets_module_paths(tmp_path):
    from mxnet.contrib.onnx.onnx2mx.import_model import get_model_metadata, import_model
    from mxnet.contrib.onnx.onnx2mx.import_onnx import GraphProto

    assert mx.contrib.onnx.import_model is import_model is mx.onnx.import_model
    model = dense()
    model.graph.input.append(onnx.helper.make_tensor_value_info("w", 1, (4, 3)))
    onnx.save(model, tmp_path / "model.onnx")
    expected = {"input_tensor_data": [("x", (0, 4))], "output_tensor_data": [("y", (0, 3))]}
    assert get_model_metadata(str(tmp_path / "model.onnx")) == expected
    assert GraphProto().get_graph_metadata(model.graph) == expected
    assert list(GraphProto().from_onnx(model.graph, 13)[1]) == ["w"]
    assert GraphProto().graph_to_gluon(model.graph, mx.cpu(), 13)(mx.nd.ones((5, 4))).shape == (
        5,
        3,
    )


def test_the_package_is_only_needed_by_a_call():
    source = """
    import sys
    sys.modules["onnx"] = None
    import mxnet as mx
    try:
        mx.contrib.onnx.import_model("model.onnx")
    except ImportError as error:
        print(error)
    """
    assert "mxweave[onnx]" in output_of(source)


def test_old_opsets_are_converted():
    text = """g (float[n, 2, 3] x) => (float[1, n, 2, 3] y) {
        s = Softmax(x)  y = Unsqueeze<axes = [0]>(s)
    }"""
    check(model_of(text, 9), [floats(4, 2, 3)])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (dense(1000), "opset 1000, and the installed onnx package ends at"),
        (model_of("g (float[2] x) => (float[2] y) { y = Odd(x) }", 9), "opset 9; expected 13"),
    ],
)
def test_opsets_out_of_reach(model, message):
    with pytest.raises(mx.onnx.UnsupportedModelError, match=message):
        mx.onnx.import_model(model)


def test_one_error_lists_all_that_is_unsupported():
    model = model_of("""g (float[n] x, bool b, string[2] words) => (y) {
        s = Squeeze(x)
        c = Cast<to = 12>(x)
        first = own.Odd(x)
        second = own.Odd(first)
        third = own.Wrapper(second)
        y = If(b)<then_branch = p () => (r) { r = own.Then(third) },
                  else_branch = q () => (t) { t = StringNormalizer(words) }>
    }
    <domain: "own", opset_import: ["own" : 1]>
    Wrapper (a) => (b) { b = own.Inner(a) }""")
    with pytest.raises(mx.onnx.UnsupportedModelError) as caught:
        mx.onnx.import_model(model)
    assert [line.strip() for line in str(caught.value).splitlines()[1:]] == [
        "Cast on tensors of uint32 (at 'c')",
        "Squeeze without axes, on a tensor whose sizes might all be 1 (at 's')",
        "StringNormalizer (at 't')",
        "an input of strings (at 'words')",
        "own.Inner (at 'b')",
        "own.Odd (at 'first' and 1 more)",
        "own.Then (at 'r')",
    ]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Neg(z) }", "Neg at 'y': nothing before it defines 'z'"),
        ("z = Neg(x) }", "nothing before it defines 'y'"),
        ("y = Add(x) }", "Add at 'y': .*input size 1"),
        ("y = Concat(x, x) }", "Concat at 'y': .*axis"),
        ("y = Transpose<perm = [0, 5]>(x) }", "Transpose at 'y': .*perm"),
        ("y = If(x) }", "If at 'y': .*branch"),
        ('y = own.F(x) } <domain: "own"> F (a) => (b) { b = own.F(a) }', "calls itself"),
    ],
)
def test_a_wrong_graph_is_named_with_its_node(nodes, message):
    with pytest.raises(mx.MXNetError, match=f"is not a valid model: .*{message}"):
        mx.onnx.import_model(model_of("g (float[2, 3] x) => (y) { " + nodes))


def test_no_cut_of_a_file_passes_for_a_model(tmp_path):
    model = dense()
    del model.opset_import[1:]
    contents, path = model.SerializeToString(), tmp_path / "cut.onnx"
    for damaged in (*(contents[:length] for length in range(len(contents))), b"<html></html>"):
        path.write_bytes(damaged)
        with pytest.raises(mx.MXNetError, match=r"cut\.onnx"):
            mx.onnx.import_model(path)


def test_a_changed_byte_gives_a_model_or_a_clear_error(tmp_path):
    contents, path = dense().SerializeToString(), tmp_path / "changed.onnx"
    random, errors = np.random.RandomState(0), []
    for place in range(len(contents)):
        path.write_bytes(contents[:place] + random.bytes(1) + contents[place + 1 :])
        try:
            mx.onnx.import_model(path)
        except mx.MXNetError as error:
            errors.append(str(error))
    assert errors
    assert all("changed.onnx" in error for error in errors)


@pytest.fixture
def external(tmp_path):
    path = tmp_path / "folder" / "model.onnx"
    path.parent.mkdir()
    onnx.save(dense(), path, save_as_external_data=True, location="weights", size_threshold=0)
    return path


def test_external_data_even_through_a_caches_links(external, tmp_path):
    check_file(external)
    (tmp_path / "snapshot").mkdir()
    for name in ("model.onnx", "weights"):
        (tmp_path / "snapshot" / name).symlink_to(external.with_name(name))
    check_file(tmp_path / "snapshot" / "model.onnx")


@pytest.mark.parametrize("location", ["../outside", "{folder}/outside", "link"])
def test_external_data_stays_in_the_models_folder(external, tmp_path, location):
    external.with_name("weights").rename(tmp_path / "outside")
    external.with_name("link").symlink_to(tmp_path / "outside")
    model = onnx.load(external, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location.format(folder=tmp_path)
    external.write_bytes(model.SerializeToString())
    with pytest.raises(mx.MXNetError, match=r"tensor 'w'.*outside the model's folder"):
        mx.onnx.import_model(external)


def test_short_or_missing_external_data(external):
    external.with_name("weights").write_bytes(bytes(10))
    with pytest.raises(mx.MXNetError, match="48 bytes at offset 0 of weights, which has 10"):
        mx.onnx.import_model(external)
    external.with_name("weights").unlink()
    with pytest.raises(mx.MXNetError, match="no file 'weights'"):
        mx.onnx.import_model(external)
    assert mx.onnx.get_model_metadata(external)["input_tensor_data"] == [("x", (0, 4))]


def test_a_sparse_initializer():
    model = model_of("g (float[2, 2] x) => (y) { y = Add(x, w) }")
    parts = (np.float32([5, 7]), "w"), (np.int64([[0, 1], [1, 1]]), "at")
    tensors = [onnx.numpy_helper.from_array(*part) for part in parts]
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*tensors, (2, 2)))
    assert mx.onnx.import_model(model)[1]["w"].asnumpy().tolist() == [[0, 5], [0, 7]]
