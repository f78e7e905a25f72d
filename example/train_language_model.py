"""Trains an LSTM to predict the next word, with a graph for each length of sentence."""

from __future__ import annotations

import argparse
import random
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import mxnet as mx
from common import (
    TrainingError,
    add_gpus,
    add_option,
    bounded,
    check_loss,
    count,
    plain_errors,
    rate,
    save_json,
    seed,
)
from language_model import corpus

GENERATED_SENTENCES = 4000
HELD_OUT = 10  # One sentence in this many is for validation.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = partial(add_option, parser)
    share = bounded(float, 0, 0.99, "a number from 0 to 0.99")
    add("--text", Path, None, "a sentence on each line (default: made-up text)", metavar="FILE")
    add("--encoding", str, None, "that of the text (default: UTF-8, or as a byte order mark says)")
    add("--vocabulary", count, 10000, "how many of the commonest words are told apart")
    add("--max-length", count, 60, "longer lines are cut into pieces of this many words")
    add("--layers", count, 2, "stacked LSTM layers")
    add("--hidden", count, 128, "units in each layer, and in the embedding")
    add("--dropout", share, 0.1, "the share of each layer's outputs that training drops")
    add("--epochs", count, 5, "passes over the text")
    add("--batch-size", count, 32, "sentences in a step")
    add("--lr", rate, 0.003, "Adam's rate")
    add("--seed", seed, 0, "fixes the weights, the split and the order")
    add("--output", Path, "output", "where the checkpoints go", metavar="FOLDER")
    add_gpus(parser, several=True)
    arguments = parser.parse_args()
    if arguments.encoding is not None and arguments.text is None:
        parser.error("--encoding needs --text")
    return arguments


def load_sentences(arguments: argparse.Namespace) -> tuple[corpus.Sentences, corpus.Sentences]:
    """Returns the sentences for training, and those for validation."""
    rng = random.Random(arguments.seed)
    if arguments.text is None:
        sentences = corpus.generate(GENERATED_SENTENCES, rng)
    else:
        sentences = corpus.read(arguments.text.expanduser(), arguments.encoding)
    sentences = corpus.cut(sentences, arguments.max_length)
    if len(sentences) < 2 * arguments.batch_size:
        raise TrainingError(
            f"{arguments.text or 'the text'} has {len(sentences)} sentences, but --batch-size "
            f"{arguments.batch_size} needs {2 * arguments.batch_size}: a batch to train on and one "
            "to validate"
        )
    rng.shuffle(sentences)
    held_out = max(len(sentences) // HELD_OUT, arguments.batch_size)
    return sentences[held_out:], sentences[:held_out]


def network(
    cell: mx.rnn.FusedRNNCell, length: int, words: int, arguments: argparse.Namespace
) -> mx.sym.Symbol:
    """Returns the graph for sentences of one length. Its batches have time as their first axis."""
    embedded = mx.sym.Embedding(
        mx.sym.var("data"), input_dim=words, output_dim=arguments.hidden, name="embedding"
    )
    outputs, _ = cell.unroll(length, embedded, layout="TNC", merge_outputs=True)
    outputs = mx.sym.Dropout(outputs.reshape((-1, arguments.hidden)), p=arguments.dropout)
    scores = mx.sym.FullyConnected(outputs, num_hidden=words, name="scores")
    labels = mx.sym.var("softmax_label").reshape((-1,))
    return mx.sym.SoftmaxOutput(scores, labels, use_ignore=True, ignore_label=0, name="softmax")


def train_epoch(module: Any, batches: mx.rnn.BucketSentenceIter, title: str) -> float:
    """Returns the perplexity on the training sentences."""
    perplexity = mx.metric.Perplexity(ignore_label=0)
    batches.reset()
    with tqdm(batches, title, len(batches.idx), unit="batch", leave=False, disable=None) as steps:
        for batch in steps:
            module.forward_backward(batch)
            module.update()
            module.update_metric(perplexity, batch.label)
            check_loss(perplexity.get()[1])
            steps.set_postfix_str(f"perplexity {perplexity.get()[1]:.2f}", refresh=False)
    return perplexity.get()[1]


def run(arguments: argparse.Namespace) -> None:
    training, validation = load_sentences(arguments)
    codes = corpus.vocabulary(training, arguments.vocabulary)
    output: Path = arguments.output.expanduser()
    output.mkdir(parents=True, exist_ok=True)

    for generator in (random, np.random, mx.random):
        generator.seed(arguments.seed)
    train_batches = corpus.batches(training, codes, arguments.batch_size)
    validation_batches = corpus.batches(validation, codes, arguments.batch_size)
    cell = mx.rnn.FusedRNNCell(arguments.hidden, arguments.layers, dropout=arguments.dropout)
    module = mx.mod.BucketingModule(
        lambda length: (network(cell, length, len(codes), arguments), ["data"], ["softmax_label"]),
        train_batches.default_bucket_key,
        context=arguments.contexts,
    )
    module.bind(train_batches.provide_data, train_batches.provide_label)
    module.init_params(mx.init.Xavier())
    module.init_optimizer(optimizer="adam", optimizer_params={"learning_rate": arguments.lr})

    print(
        f"training on {len(training)} sentences, with a vocabulary of {len(codes)} and buckets of "
        f"{', '.join(map(str, train_batches.buckets))}",
        flush=True,
    )
    prefix = output / "language-model"
    for epoch in range(1, arguments.epochs + 1):
        title, start = f"epoch {epoch}/{arguments.epochs}", time.perf_counter()
        seen = train_epoch(module, train_batches, title)
        unseen = module.score(validation_batches, mx.metric.Perplexity(ignore_label=0))[0][1]
        check_loss(unseen)
        with mx.util.save_together():
            mx.rnn.save_rnn_checkpoint(cell, prefix, epoch, module.symbol, *module.get_params())
            save_json(f"{prefix}-words.json", list(codes))
        print(
            f"{title}: perplexity {seen:.2f} in training, {unseen:.2f} in validation, "
            f"{time.perf_counter() - start:.1f} s",
            flush=True,
        )
    print(f"saved {prefix}-*; mx.rnn.load_rnn_checkpoint reads the model")


def main() -> None:
    arguments = parse_arguments()
    with plain_errors():
        run(arguments)


if __name__ == "__main__":
    main()
