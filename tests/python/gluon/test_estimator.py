import os

import numpy as np
import pytest

import mxnet as mx
from mxnet import gluon
from mxnet.gluon.contrib import estimator as est
from side_by_side import assert_agrees, run_here

SETUP = """
        import os
        from mxnet.gluon.contrib import estimator as est
        x = uniform(10, 3)
        loader = gluon.data.DataLoader(gluon.data.ArrayDataset(x, x[:, 0] > 0), 4)

        def make(context=mx.cpu(), **options):
            net = nn.Dense(2, in_units=3, prefix="net_")
            net.initialize(mx.init.Constant(0.1), context)
            net.hybridize()
            sgd = {"learning_rate": 0.5, "momentum": 0.9}
            trainer = gluon.Trainer(net.collect_params(), "sgd", sgd)
            loss = gluon.loss.SoftmaxCELoss()
            return est.Estimator(net, loss, trainer=trainer, context=context, **options)

        def state(estimator):
            metrics = [one.get() for one in estimator.train_metrics + estimator.val_metrics]
            return metrics, estimator.net.weight.list_data()[0].asnumpy()
"""


@pytest.fixture
def setting():
    return run_here(SETUP + "        result = make, loader")


@pytest.mark.parametrize(
    ("options", "call"),
    [
        ("", "fit(loader, loader, epochs=2, event_handlers=[spy])"),
        ("", "fit(loader, batches=4, event_handlers=spy)"),
        ("", "evaluate(loader, event_handlers=[spy])"),
        ("context=[mx.cpu(0), mx.cpu(1)]", "fit(loader, loader, 1, [spy])"),
        ("train_metrics=mx.metric.create(['acc', 'loss'])", "fit(loader, loader, 1, [spy])"),
        ("val_metrics=[mx.metric.Loss('mean')]", "fit(loader, loader, 1, [spy])"),
        ("", "fit(loader, None, 3, [spy, est.ValidationHandler(loader, e.evaluate, 2, 4)])"),
        ("", "fit(loader, loader, 9, [spy, est.EarlyStoppingHandler(e.val_metrics[0], 0, 1)])"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_events_metrics_and_weights_are_those_of_mxnet(reference, options, call):
    source = f"""{SETUP}
        result = []

        def note(event):
            return lambda self, e, **details: result.append((event, sorted(details), state(e)))

        kinds = (
            est.TrainBegin, est.TrainEnd, est.EpochBegin, est.EpochEnd, est.BatchBegin, est.BatchEnd
        )
        events = [f"{{a}}_{{b}}" for a in ("train", "epoch", "batch") for b in ("begin", "end")]
        spy = type("Spy", kinds, {{event: note(event) for event in events}})()
        e = make({options})
        e.{call}
    """
    assert_agrees(reference, source)


@pytest.mark.parametrize(
    ("options", "unit"),
    [
        ("max_checkpoints=2, save_best=True, monitor=e.train_metrics[1], mode='min'", "epochs"),
        ("epoch_period=2", "epochs"),
        ("epoch_period=None, batch_period=2", "batches"),
    ],
)
def test_checkpoints_are_written_and_resumed_as_in_mxnet(reference, options, unit):
    source = f"""{SETUP}
        import tempfile
        result = []
        with tempfile.TemporaryDirectory() as folder:
            for length in (5, 8):
                e = make()
                saver = est.CheckpointHandler(folder, resume_from_checkpoint=length > 5, {options})
                e.fit(loader, {unit}=length, event_handlers=[saver])
                result.append((sorted(os.listdir(folder)), e.net.weight.data().asnumpy()))
    """
    assert_agrees(reference, source)


def test_a_resumed_run_skips_a_half_written_checkpoint_and_ends_as_a_whole_one(setting, tmp_path):
    make, loader = setting

    def train(epochs, **options):
        estimator = make()
        estimator.fit(loader, None, epochs, [est.CheckpointHandler(tmp_path, **options)])
        return estimator.net.weight.data().asnumpy()

    whole = train(3)
    with pytest.raises(ValueError, match="epoch2batch9 has reached epoch 3"):
        train(3, resume_from_checkpoint=True)
    with pytest.raises(AssertionError, match="batch_period=None"):
        train(4, resume_from_checkpoint=True, batch_period=1)
    os.remove(tmp_path / "model-epoch2batch9.states")
    np.testing.assert_array_equal(train(3, resume_from_checkpoint=True), whole)


@pytest.mark.parametrize(
    ("monitor", "options", "values", "last_epoch"),
    [
        (mx.metric.Accuracy(), {}, [1, 2, 2, 3], 2),
        (mx.metric.Loss("mean"), {"patience": 2}, [3, 2, 2, 1, 1, 1, 0], 5),
        (mx.metric.RMSE(), {"min_delta": 0.5, "patience": 2}, [3, 2, 1.7, 1.4, 1.3, 1.2, 0], 5),
        (mx.metric.Loss(), {"mode": "max", "baseline": 2, "patience": 2}, [1, 1.5, 3], 1),
    ],
)
def test_early_stopping_knows_which_way_is_better(monitor, options, values, last_epoch):
    handler = est.EarlyStoppingHandler(monitor, **options)
    answers = []
    for value in values:
        monitor.get = lambda value=value: (monitor.name, value)
        answers.append(handler.epoch_end(None))
    assert answers.index(True) == last_epoch


def test_progress_is_logged(capsys, setting):
    make, loader = setting
    estimator = make()
    estimator.fit(loader, loader, 2, [est.LoggingHandler(2, estimator.train_metrics)])
    log = capsys.readouterr().out
    assert "[Epoch 1][Batch 2][Samples 20]" in log
    assert log.count("[Batch") == 4
    assert log.count("validation accuracy") == 2
    assert f"training accuracy: {estimator.train_metrics[0].get()[1]:.4f}" in log.splitlines()[-1]


def test_a_stopping_handler_keeps_its_own_limit(setting):
    make, loader = setting
    estimator = make()
    estimator.fit(loader, epochs=5, event_handlers=[est.StoppingHandler(max_batch=4)])
    assert estimator.trainer.optimizer.num_update == 4


def test_only_empty_parameters_are_initialized():
    net = gluon.nn.Dense(2, in_units=1)
    net.bias.initialize(mx.init.Constant(3))
    with pytest.warns(UserWarning, match="SGD"):
        estimator = est.Estimator(net, gluon.loss.L2Loss(), initializer=mx.init.One())
    assert net(mx.nd.ones((1, 1))).asnumpy().tolist() == [[4, 4]]
    assert [one.name for one in estimator.val_metrics] == ["validation l2loss"]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda make, data: make(train_metrics="acc"), "EvalMetric.*'acc'"),
        (lambda make, data: make(val_loss=abs), "val_loss must be a Loss"),
        (lambda make, data: make(batch_processor=1), "fit_batch"),
        (lambda make, data: make().fit(data), "epochs=None"),
        (lambda make, data: make().fit(data, epochs=1, batches=1), "either"),
        (lambda make, data: make().fit(data, epochs=-1), "positive"),
        (lambda make, data: make().fit(list(data), epochs=1), "must be a DataLoader"),
        (lambda make, data: make().fit(gluon.data.DataLoader([], 1), batches=1), "no batch"),
        (lambda make, data: make().evaluate(data, 0, [print]), "EventHandler"),
        (lambda make, data: make().evaluate(data, 0, est.MetricHandler(mx.metric.MAE())), "'mae'"),
        (lambda make, data: est.LoggingHandler(0), "log_interval"),
        (lambda make, data: est.EarlyStoppingHandler("accuracy"), "monitor"),
    ],
)
def test_misuse_is_named(setting, misuse, message):
    with pytest.raises(ValueError, match=message):
        misuse(*setting)
