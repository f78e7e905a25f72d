"""Forms of ONNX's operators that its node tests leave out, against ONNX Runtime.

Each model has its parameters stored, and leaves the sizes of its input open.
"""

import itertools
import json
from dataclasses import dataclass, field

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import mxnet as mx
from onnx_backend import ImporterBackend
from onnx_runs import assert_alike

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def floats(*values):
    return np.array(values, np.float32)


def integers(low, high, *shape, dtype=np.int64):
    return RNG.integers(low, high, shape).astype(dtype)


@dataclass
class Form:
    op: str
    # The first input, in one or more shapes. An axis on which they differ is left open.
    data: list
    stored: list = field(default_factory=list)
    attributes: dict = field(default_factory=dict)
    outputs: int = 1
    # The operators that it must become, if it has a form that plans optimise.
    becomes: tuple = ()
    is_smooth: bool = False
    opset: int = 22

    def model(self, data):
        first = data[0]
        shape = [
            size if all(x.shape[axis] == size for x in data) else f"size{axis}"
            for axis, size in enumerate(first.shape)
        ]
        stored = {f"p{i}": x for i, x in enumerate(self.stored) if x is not None}
        inputs = ["x", *("" if x is None else f"p{i}" for i, x in enumerate(self.stored))]
        outputs = [f"y{i}" for i in range(self.outputs)]
        graph = helper.make_graph(
            [helper.make_node(self.op, inputs, outputs, **self.attributes)],
            "form",
            [
                helper.make_tensor_value_info(
                    "x", helper.np_dtype_to_tensor_dtype(first.dtype), shape
                )
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(np.asarray(x), name) for name, x in stored.items()],
        )
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


IMAGES = [normal(2, 4, 9, 8), normal(1, 4, 6, 11)]
SEQUENCES = [normal(5, 3, 4), normal(6, 3, 4)]


def convolutions():
    weight, bias = normal(4, 2, 3, 2), normal(4)
    usual = {"group": 2, "pads": [1, 2, 1, 2], "strides": [2, 3]}
    yield Form("Conv", IMAGES, [weight, bias], usual, becomes=("Convolution",))
    yield Form("ConvTranspose", IMAGES, [weight, bias], usual, becomes=("Deconvolution",))
    paddings = [{"auto_pad": x} for x in ("SAME_UPPER", "SAME_LOWER", "VALID")]
    for op, padding, strides in itertools.product(
        ("Conv", "ConvTranspose"), (*paddings, {"pads": [0, 2, 1, 0]}), ([1, 1], [3, 2])
    ):
        attributes = {"group": 2, "strides": strides, **padding}
        yield Form(op, IMAGES, [weight, bias], attributes, is_smooth=True)
    pixels = [integers(0, 256, n, 4, 5, 5, dtype=np.uint8) for n in (1, 2)]
    filters = integers(-50, 50, 3, 4, 3, 3, dtype=np.int8)
    scales = [
        np.float32(0.02),
        np.uint8(120),
        filters,
        floats(0.01, 0.02, 0.03),
        np.zeros(3, np.int8),
    ]
    results = [np.float32(0.3), np.uint8(99), integers(-999, 999, 3, dtype=np.int32)]
    yield Form("QLinearConv", pixels, scales + results, {"pads": [1, 0, 1, 1]})
    rows = [integers(0, 256, n, 6, dtype=np.uint8) for n in (4, 9)]
    scales[2] = integers(-50, 50, 6, 3, dtype=np.int8)
    yield Form("QLinearMatMul", rows, [*scales, np.float32(0.01), np.uint8(99)])


def poolings():
    usual = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    for op, ceil_mode in itertools.product(("MaxPool", "AveragePool"), (0, 1)):
        yield Form(op, IMAGES, [], usual | {"ceil_mode": ceil_mode}, becomes=("Pooling",))
    windows = [
        {"kernel_shape": [2, 3], "strides": [3, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1},
        {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [0, 1, 1, 0]},
        {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [2, 0, 1, 1], "ceil_mode": 1},
        {"kernel_shape": [2, 3], "strides": [2, 1], "dilations": [2, 2], "pads": [1, 0, 1, 2]},
        {"kernel_shape": [3, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"},
        {"kernel_shape": [2, 3], "strides": [1, 2], "auto_pad": "SAME_LOWER"},
    ]
    for window in windows:
        yield Form("MaxPool", IMAGES, [], window, outputs=2)
        yield Form("AveragePool", IMAGES, [], window, is_smooth=True)
        yield Form("AveragePool", IMAGES, [], window | {"count_include_pad": 1})
    yield Form("MaxPool", IMAGES, [], windows[1] | {"storage_order": 1}, outputs=2)
    yield Form("GlobalLpPool", IMAGES, [], {"p": 3}, opset=21)
    yield Form("ReduceMean", IMAGES, [[-1, -2]], becomes=("Pooling",))


def normalizations():
    statistics = [normal(4), normal(4), normal(4), floats(1, 2, 3, 4)]
    yield Form("BatchNormalization", IMAGES, statistics, becomes=("BatchNorm",))
    halves = [[x.astype(np.float16) for x in arrays] for arrays in (IMAGES, statistics)]
    yield Form("BatchNormalization", *halves)
    yield Form("GroupNormalization", IMAGES, statistics[:2], {"num_groups": 2}, is_smooth=True)
    yield Form("PRelu", IMAGES, [normal(4, 1, 1)], becomes=("Reshape", "LeakyReLU"))
    yield Form("Clip", IMAGES, [np.float32(0), np.float32(6)], becomes=("clip",))


def resizings():
    def resize(mode, transform, *, scales=None, sizes=None, becomes=(), **more):
        stored = [None, floats(1, 1, *scales)] if scales else [None, None, sizes]
        attributes = {"mode": mode, "coordinate_transformation_mode": transform, **more}
        attributes |= {} if scales else {"axes": [2, 3]}
        return Form("Resize", IMAGES, stored, attributes, becomes=becomes, is_smooth=True)

    bilinear = ("_contrib_BilinearResize2D",)
    yield resize(
        "nearest", "asymmetric", scales=(2, 2), nearest_mode="floor", becomes=("UpSampling",)
    )
    yield resize("nearest", "half_pixel", scales=(3, 3), becomes=("UpSampling",))
    yield resize(
        "nearest", "asymmetric", sizes=[7, 13], nearest_mode="floor", becomes=("_resample",)
    )
    yield resize("linear", "half_pixel", scales=(2, 3), becomes=bilinear)
    yield resize("linear", "align_corners", sizes=[5, 12], becomes=bilinear)
    yield resize("linear", "pytorch_half_pixel", sizes=[1, 12], becomes=bilinear)
    yield resize("linear", "half_pixel", sizes=[1, 12])
    transforms = ("half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric")
    for mode, transform in itertools.product(("nearest", "linear", "cubic"), transforms):
        yield resize(mode, transform, scales=(0.75, 1.625))
    yield resize("cubic", "half_pixel", sizes=[3, 4], antialias=1, exclude_outside=1)


def recurrences():
    lengths = np.array([5, 2, 3], np.int32)
    for op, gates, outputs in (("LSTM", 4, 3), ("GRU", 3, 2), ("RNN", 1, 2)):
        for direction, has_lengths in itertools.product(("reverse", "bidirectional"), (0, 1)):
            count = 1 + (direction == "bidirectional")
            stored = [normal(count, gates * 2, size) / 2 for size in (4, 2)]
            stored += [normal(count, gates * 4), lengths if has_lengths else None]
            stored += [normal(count, 3, 2) for _ in range(outputs - 1)]
            layer = {"hidden_size": 2, "direction": direction}
            fused = layer | ({"linear_before_reset": 1} if op == "GRU" else {})
            yield Form(op, SEQUENCES, stored, fused, outputs, is_smooth=True)
            names = {"LSTM": ["HardSigmoid", "Tanh", "Softsign"], "GRU": ["HardSigmoid", "Tanh"]}
            custom = {"activations": names.get(op, ["HardSigmoid"]) * count, "clip": 1.5}
            custom |= {"activation_alpha": [0.3] * count, "activation_beta": [0.4] * count}
            yield Form(op, SEQUENCES, stored, layer | custom, outputs)
    stored = [normal(1, 8, 4), normal(1, 8, 2), *[None] * 4, normal(1, 6)]
    for coupled in (0, 1):
        attributes = {"hidden_size": 2, "input_forget": coupled}
        yield Form("LSTM", SEQUENCES, stored, attributes, 3, is_smooth=True)


def samplings():
    images, grid = [normal(2, 3, 4, 5), normal(2, 3, 6, 3)], normal(2, 3, 4, 2)
    for mode, padding, aligns in itertools.product(
        ("nearest", "linear"), ("zeros", "border", "reflection"), (0, 1)
    ):
        attributes = {"mode": mode, "padding_mode": padding, "align_corners": aligns}
        yield Form("GridSample", images, [grid], attributes, is_smooth=True)
    yield Form("GridSample", images, [grid], {"mode": "cubic", "padding_mode": "reflection"})
    regions = [floats([0.5, 1, 7, 5], [-3, 2, 2.2, 12], [3, 3, 3.1, 3.1]), [1, 0, 1]]
    for mode, transform in itertools.product(("avg", "max"), ("half_pixel", "output_half_pixel")):
        attributes = {"mode": mode, "coordinate_transformation_mode": transform}
        attributes |= {"output_height": 2, "output_width": 3, "sampling_ratio": 2}
        yield Form("RoiAlign", images, regions, attributes | {"spatial_scale": 0.5}, opset=16)
    yield Form("RoiAlign", images, regions, {"output_height": 2, "output_width": 2}, opset=16)
    yield Form("MaxRoiPool", images, [floats([1, 0, 0, 2, 3])], {"pooled_shape": [2, 2]}, opset=21)
    for aligns in (0, 1):
        yield Form("AffineGrid", [normal(2, 2, 3)], [[2, 1, 3, 4]], {"align_corners": aligns})
    limits = [[5], floats(0.1), floats(-0.5)]
    yield Form("NonMaxSuppression", [normal(2, 30, 4)], [normal(2, 3, 30), *limits])
    yield Form("NonMaxSuppression", [normal(1, 5, 4)], [normal(1, 2, 5), *limits[:2], floats(9)])


def selections():
    matrices = [normal(4, 5), normal(6, 5)]
    for reduction in ("add", "mul", "max", "min"):
        attributes, is_smooth = {"reduction": reduction}, reduction in ("add", "mul")
        stored = [integers(-4, 4, 9, 3), normal(9, 3)]
        yield Form("ScatterElements", matrices, stored, attributes, is_smooth=is_smooth)
        yield Form("ScatterND", matrices, [integers(-2, 2, 7, 1), normal(7, 5)], attributes)
    yield Form("GatherElements", matrices, [integers(-5, 5, 3, 7)], {"axis": 1}, is_smooth=True)
    yield Form("ReduceMax", [normal(0, 3), normal(2, 3)], [[0]])
    yield Form("ReduceLogSumExp", [x * 100 for x in matrices], [[1]], {"keepdims": 0})
    yield Form("ArgMin", [integers(0, 3, n, 4).astype(np.float32) for n in (5, 9)])
    yield Form("TopK", matrices, [[0]], {"axis": 0}, outputs=2)
    yield Form("Unique", [integers(0, 2, n, 2) for n in (7, 9)], [], {"axis": 0, "sorted": 0}, 4)
    yield Form("NonZero", [integers(0, 2, n, 3, 2) for n in (1, 4)])
    losses = [integers(0, 5, 4), floats(1, 2, 3, 4, 5)]
    yield Form("SoftmaxCrossEntropyLoss", matrices[:1], losses, {"ignore_index": 2}, is_smooth=True)
    for op, dtype in itertools.product(
        ("BitwiseAnd", "BitwiseOr", "BitwiseXor"), (np.int8, np.int64)
    ):
        bounds = np.iinfo(dtype).min, np.iinfo(dtype).max
        yield Form(op, [integers(*bounds, 9, 4, dtype=dtype)], [integers(*bounds, 4, dtype=dtype)])
    signals = [normal(2, 6, 3, 2), normal(1, 7, 3, 2)]
    for inverse in (0, 1):
        yield Form("DFT", signals, [np.int64(8), np.int64(1)], {"inverse": inverse}, is_smooth=True)


FAMILIES = convolutions, poolings, normalizations, resizings, recurrences, samplings, selections
FORMS = [form for family in FAMILIES for form in family()]


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


def for_each(forms):
    return pytest.mark.parametrize("form", forms, ids=[form.op for form in forms])


@for_each(FORMS)
def test_results_are_those_of_onnx_runtime(form):
    session = session_of(form.model(form.data))
    tolerance = 2e-3 if form.data[0].dtype == np.float16 else 1e-5
    # With the sizes open, and then with each shape fixed.
    for data in (form.data, *([x] for x in form.data[: len(form.data) * (len(form.data) > 1)])):
        imported = ImporterBackend.prepare(form.model(data))
        for x in data:
            assert_alike(imported.run([x]), session.run(None, {"x": x}), tolerance)


@for_each([form for form in FORMS if form.becomes])
def test_usual_forms_become_the_operators_that_plans_optimise(form):
    nodes = json.loads(ImporterBackend.prepare(form.model(form.data)).symbol.tojson())["nodes"]
    names = [node.get("attrs", {}).get("operator", node["op"]) for node in nodes]
    assert tuple(name for name in names if name not in ("null", "_copy")) == form.becomes


@for_each([form for form in FORMS if form.is_smooth])
def test_gradients_are_the_slopes_of_onnx_runtime(form):
    model, x = form.model(form.data), form.data[0]
    gradient = mx.nd.zeros(x.shape)
    executor = ImporterBackend.prepare(model).bind([x], args_grad={"x": gradient})
    rng = np.random.default_rng(1)
    weights = [rng.normal(size=y.shape) for y in executor.forward(is_train=True)]
    executor.backward([mx.nd.array(np.asarray(each)) for each in weights])

    session, direction, step = session_of(model), rng.normal(size=x.shape), 1e-2

    def loss(shift):
        outputs = session.run(None, {"x": (x + shift * direction).astype(np.float32)})
        return sum((y * each).sum() for y, each in zip(outputs, weights, strict=True))

    slope = (loss(step) - loss(-step)) / (2 * step)
    assert (gradient.asnumpy() * direction).sum() == pytest.approx(slope, rel=5e-3, abs=1e-3)


@for_each([next(form for form in FORMS if form.op == op) for op in ("LSTM", "BatchNormalization")])
def test_training_reaches_every_weight(form):
    net = mx.onnx.import_to_gluon(form.model(form.data), mx.cpu())
    with mx.autograd.record():
        outputs = net(mx.nd.array(form.data[0]))
        loss = (outputs[0] if form.outputs > 1 else outputs).exp().sum()
    loss.backward()
    trained = [p for p in net.collect_params().values() if p.grad_req != "null"]
    # An LSTM's two matrices, two biases and two first states; BatchNorm's scale and bias.
    assert len(trained) == (6 if form.op == "LSTM" else 2)
    assert all(p.grad().abs().sum().asscalar() > 0 for p in trained)


def draws(op, data, **attributes):
    return ImporterBackend.run_model(Form(op, [data], [], attributes).model([data]), [data])[0]


def test_random_operators_follow_their_attributes():
    like = np.zeros((100, 100), np.float32)
    values = draws("RandomNormalLike", like, mean=3.0, scale=2.0, dtype=helper.TensorProto.DOUBLE)
    assert (values.shape, values.dtype) == (like.shape, np.float64)
    assert (values.mean(), values.std()) == pytest.approx((3, 2), abs=0.1)
    values = draws("RandomUniformLike", like, low=-1.0, high=5.0)
    assert (values.min(), values.mean(), values.max()) == pytest.approx((-1, 2, 5), abs=0.1)
    classes = draws("Multinomial", np.log(floats([1, 3], [9, 1])), sample_size=5000)
    assert classes.dtype == np.int32
    assert classes.mean(axis=1) == pytest.approx([0.75, 0.1], abs=0.03)


def test_a_seed_in_a_node_gets_a_warning():
    with pytest.warns(UserWarning, match=r"mx\.random\.seed decides"):
        draws("Bernoulli", floats(0.5), seed=1.0)


@pytest.mark.parametrize("op", ["GatherElements", "ScatterElements"])
def test_an_index_out_of_range_is_an_error(op):
    data = normal(2, 3)
    stored = [[[0, 3]], normal(1, 2)][: 1 + (op == "ScatterElements")]
    with pytest.raises(mx.MXNetError, match="3 is out of range"):
        ImporterBackend.run_model(Form(op, [data], stored, {"axis": 1}).model([data]), [data])


def test_pad_takes_stored_axes_of_int32():
    data = floats([1], [2])
    model = Form("Pad", [data], [[1, 2], None, np.array([-1], np.int32)]).model([data])
    assert ImporterBackend.run_model(model, [data])[0].tolist() == [[0, 1, 0, 0], [0, 2, 0, 0]]
