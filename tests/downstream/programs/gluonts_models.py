"""GluonTS's estimators at small sizes, and what the tests do with them on either side."""

import logging
from functools import partial
from pathlib import Path

import numpy as np
from gluonts import mx as models
from gluonts.dataset.common import ListDataset
from gluonts.env import env
from gluonts.model.predictor import Predictor
from gluonts.mx import distribution
from gluonts.mx.trainer.callback import Callback

import mxnet as mx

env._push(use_tqdm=False)
logging.disable(logging.WARNING)

HORIZON = 4
DAILY = {"freq": "D", "prediction_length": HORIZON, "context_length": 8, "batch_size": 8}
RECURRENT = {**DAILY, "num_cells": 8, "use_feat_static_cat": True, "cardinality": [3]}


class Centre(distribution.StudentT):
    def sample(self, num_samples=None, dtype=np.float32):
        return self.mu if num_samples is None else self.F.stack(*[self.mu] * num_samples)


class CentreOutput(distribution.StudentTOutput):
    """Draws nothing, so that a model which feeds on its own samples is deterministic."""

    distr_cls = Centre


ESTIMATORS = {
    "deepar": partial(models.DeepAREstimator, **RECURRENT),
    "feedforward": partial(
        models.SimpleFeedForwardEstimator, HORIZON, context_length=8, batch_size=8
    ),
    "transformer": partial(
        models.TransformerEstimator, **DAILY, model_dim=8, num_heads=2, embedding_dimension=2
    ),
    "deepstate": partial(
        models.DeepStateEstimator, "D", HORIZON, [3], past_length=8, num_cells=8, batch_size=8
    ),
    "mqcnn": partial(
        models.MQCNNEstimator, **DAILY, channels_seq=[6, 6, 6], decoder_mlp_dim_seq=[6]
    ),
    "nbeats": partial(models.NBEATSEstimator, **DAILY, num_stacks=3, widths=[16]),
    "nbeats-interpretable": partial(
        models.NBEATSEstimator,
        **DAILY,
        num_stacks=3,
        stack_types=["T", "S", "G"],
        widths=[16],
        expansion_coefficient_lengths=[3],
    ),
    "mqrnn": partial(models.MQRNNEstimator, **DAILY),
    "tft": partial(models.TemporalFusionTransformerEstimator, **DAILY, hidden_dim=8, num_heads=2),
    "wavenet": partial(
        models.WaveNetEstimator,
        "D",
        HORIZON,
        num_bins=16,
        n_residue=4,
        n_skip=4,
        train_window_length=16,
        batch_size=8,
    ),
    "deepfactor": partial(models.DeepFactorEstimator, **DAILY, cardinality=[3]),
    "gaussian-process": partial(models.GaussianProcessEstimator, **DAILY, cardinality=3),
    "canonical-rnn": partial(models.CanonicalRNNEstimator, "D", 8, HORIZON, cardinality=[3]),
    "deepvar": partial(models.DeepVAREstimator, **DAILY, target_dim=6, num_cells=8, rank=2),
    "gpvar": partial(models.GPVAREstimator, **DAILY, target_dim=6, num_cells=8),
    "lstnet": partial(
        models.LSTNetEstimator, HORIZON, 16, num_series=6, skip_size=2, ar_window=4, channels=4
    ),
    "renewal": partial(models.DeepRenewalProcessEstimator, HORIZON, 8, num_cells=8, num_layers=1),
}
_HAVE_DROPOUT = (
    "deepar",
    "transformer",
    "deepstate",
    "tft",
    "deepvar",
    "gpvar",
    "lstnet",
    "renewal",
)
_MULTIVARIATE = ("deepvar", "gpvar", "lstnet")

# What DeepAR can predict, other than Student's t.
OUTPUTS = {
    "gaussian": distribution.GaussianOutput,
    "laplace": distribution.LaplaceOutput,
    "gamma": distribution.GammaOutput,
    "poisson": distribution.PoissonOutput,
    "negative-binomial": distribution.NegativeBinomialOutput,
    "pareto": distribution.GenParetoOutput,
    "piecewise-linear": partial(distribution.PiecewiseLinearOutput, 4),
    "spline": partial(distribution.ISQFOutput, 3, [0.1, 0.5, 0.9]),
    "binned": lambda: distribution.BinnedOutput(mx.nd.arange(0, 16)),
    "mixture": lambda: distribution.MixtureDistributionOutput(
        [distribution.GaussianOutput(), distribution.LaplaceOutput()]
    ),
    "centre": CentreOutput,
}


def series(model, length=60):
    """Six series of three kinds, with a weekly season, a trend and noise."""
    random, days = np.random.RandomState(0), np.arange(length)
    entries = []
    for index in range(6):
        season = (1 + index % 3) * np.sin(2 * np.pi * (days + index) / 7)
        target = 6 + index + season + days / 50 + random.normal(0, 0.3, length)
        entries.append({"start": "2021-01-04", "target": target, "feat_static_cat": [index % 3]})
    if model in _MULTIVARIATE:
        joined = {"start": "2021-01-04", "target": [entry["target"] for entry in entries]}
        return ListDataset([joined], freq="D", one_dim_target=False)
    return ListDataset(entries, freq="D")


def set_weights(network):
    """The two sides' initializers draw different numbers, and NumPy draws the same."""
    random = np.random.RandomState(1)
    for name, parameter in network.collect_params().items():
        if parameter.grad_req != "null":
            limit = np.sqrt(1 / np.prod(parameter.shape[1:])) if "weight" in name else 0.1
            centre = 1 if name.endswith("gamma") else 0
            parameter.set_data(centre + random.uniform(-limit, limit, parameter.shape))


class Record(Callback):
    """Starts training from known weights, and keeps the first gradients and each epoch's loss."""

    def __init__(self):
        self.gradients, self.losses = {}, []

    def on_network_initializing_end(self, training_network):
        set_weights(training_network)

    def on_train_batch_end(self, training_network):
        self.gradients = self.gradients or {
            name: parameter.grad().asnumpy()
            for name, parameter in training_network.collect_params().items()
            if parameter.grad_req != "null"
        }
        return True

    def on_train_epoch_end(self, epoch_loss, **_):
        self.losses.append(float(epoch_loss))
        return True


def train(model, hybridize=True, dropout=False, batches=1, rate=1e-3):
    """Three epochs of `model`, which names an estimator and, after a colon, what it predicts."""
    model, _, output = model.partition(":")
    options = {"distr_output": OUTPUTS[output]()} if output else {}
    record = Record()
    trainer = models.Trainer(
        epochs=3, num_batches_per_epoch=batches, learning_rate=rate, hybridize=hybridize
    )
    trainer.callbacks.callbacks.append(record)
    if model in _HAVE_DROPOUT and not dropout:
        options["dropout_rate"] = 0.0
    return ESTIMATORS[model](trainer=trainer, **options).train(series(model)), record


def forecast(predictor, model, samples=None):
    """An array of series by samples or quantiles by days."""
    forecasts = predictor.predict(series(model), num_samples=samples)
    return np.stack([f.samples if hasattr(f, "samples") else f.forecast_array for f in forecasts])


def save(predictor, model, form, folder):
    if form == "symbol":
        predictor = predictor.as_symbol_block_predictor(dataset=series(model))
    Path(folder).mkdir()
    predictor.serialize(Path(folder))


def load(folder):
    return Predictor.deserialize(Path(folder), ctx=mx.cpu())
