import pytest

import mxnet as mx
from side_by_side import assert_agrees


@pytest.mark.parametrize(
    ("metric", "columns"),
    [
        ("'acc'", 4),
        ("'top_k_accuracy', top_k=2", 4),
        ("'ce'", 4),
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
        for size in (5, 9, 2):
            labels = nd.array(random.randint(4, size=size))
            metric.update([labels], [uniform(size, {columns}, low=0)])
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
