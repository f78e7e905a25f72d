import pickle

import numpy as np
import pytest

import mxnet as mx
from side_by_side import assert_agrees


@pytest.mark.parametrize(
    ("metric", "columns"),
    [
        ("'acc'", 4),
        ("'top_k_accuracy', top_k=2", 4),
        ("'ce'", 4),
        ("'nll_loss', eps=0.1", 4),
        ("'perplexity', None", 4),
        ("'perplexity', ignore_label=2", 4),
        ("'f1'", 2),
        ("'f1', average='micro'", 2),
        ("'mcc'", 2),
        ("'mcc', average='micro'", 2),
        ("'pcc'", 4),
        ("'pcc', has_global_stats=False", 4),
        ("'pearsonr'", 0),
        ("['torch', 'caffe']", 4),
        ("'mae'", 1),
        ("'mse'", 1),
        ("'rmse'", 1),
        ("'loss'", 4),
        ("['acc', 'ce']", 4),
        ("lambda label, pred: float(pred.max() - label.min())", 4),
        ("mx.metric.np(lambda label, pred: (float(pred.sum()), len(label)), 'own')", 4),
        ("mx.metric.TopKAccuracy(3, 'top').get_config()", 4),
    ],
)
def test_metric_agrees_with_mxnet(reference, metric, columns):
    source = f"""
        metric = mx.metric.create({metric})
        result = [metric.get()]
        for size in (15, 9, 12):
            labels = nd.array(random.randint({columns if columns > 1 else 4}, size=size))
            metric.update([labels], [uniform(size, *{[columns] if columns else []}, low=0)])
            result += [metric.get_name_value(), metric.get_global_name_value()]
            if size == 9:
                metric.reset_local()
        metric.reset()
        result.append(metric.get_global())
    """
    assert_agrees(reference, source)


def test_arrays_are_picked_by_name():
    metric = mx.metric.Accuracy(output_names=["b"], label_names=["y"])
    classes = {"a": mx.nd.array([0, 0]), "b": mx.nd.array([1, 0])}
    metric.update_dict({"y": mx.nd.array([1, 1])}, classes)
    assert metric.get() == ("accuracy", 0.5)


def test_a_mismatch_gives_both_sizes():
    with pytest.raises(ValueError, match="length 3 but the predictions 2"):
        mx.metric.Accuracy().update([mx.nd.ones(3)], [mx.nd.ones((2, 4))])


def test_a_composite_keeps_its_name_and_its_members_theirs():
    metric = mx.metric.CompositeEvalMetric([mx.metric.Accuracy(name="top"), "ce"], name="both")
    for one in (metric, mx.metric.create(metric.get_config()), pickle.loads(pickle.dumps(metric))):
        one.reset()
        assert (one.name, one.get()[0]) == ("both", ["top", "cross-entropy"])


def test_micro_correlation_is_that_of_all_the_data_since_a_reset():
    labels, preds = np.random.default_rng(0).normal(size=(2, 30)) + 1e6
    metric = mx.metric.create(mx.metric.PearsonCorrelation(average="micro").get_config())
    for part in (slice(0, 10), slice(10, 13), slice(13, 30)):
        metric.update(*(mx.nd.array(x[part], dtype="float64") for x in (labels, preds)))
        if part.start == 0:
            metric.reset_local()
    assert metric.get()[1] == pytest.approx(np.corrcoef(labels[10:], preds[10:])[0, 1])
    assert metric.get_global()[1] == pytest.approx(np.corrcoef(labels, preds)[0, 1])


@pytest.mark.parametrize(
    ("metric", "labels", "preds", "expected"),
    [
        (mx.metric.Perplexity(-1), [[0, -1]], [[[0.25, 0.75], [0.1, 0.9]]], 4),
        (mx.metric.Perplexity(None, axis=0), [0, 1, 1], [[0.5, 1, 1], [1, 0.5, 0.5]], 2),
        (mx.metric.Perplexity(None), [0], [[0, 1]], 1e10),
        (mx.metric.F1(), [[0], [1]], [[1, 0], [0, 1]], 1),
        (mx.metric.F1(), [0, 0], [[1, 0], [1, 0]], 0),
        (mx.metric.MCC(), [0, 0], [[1, 0], [1, 0]], 0),
        (mx.metric.PCC(), [0, 1, 1], [0, 1, 0], 0.5),
        (mx.metric.TopKAccuracy(2), [0, 1], [0, 2], 0.5),
    ],
)
def test_unusual_batches(metric, labels, preds, expected):
    metric.update([mx.nd.array(labels)], [mx.nd.array(preds)])
    assert metric.get()[1] == pytest.approx(expected)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="two classes"):
        mx.metric.F1().update([mx.nd.arange(3)], [mx.nd.eye(3)])
    with pytest.raises(ValueError, match="got -1"):
        mx.metric.PCC().update([mx.nd.array([-1, 1])], [mx.nd.eye(2)])
    with pytest.raises(ValueError, match="'mikro'"):
        mx.metric.MCC(average="mikro")
