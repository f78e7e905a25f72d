"""Less common layers, and a ready-made training loop."""

from . import cnn, data, estimator, nn, rnn
