"""Trains a wide and deep classifier on a CSV table: a linear model beside a network."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

import mxnet as mx
from common import TrainingError, add_option, count, plain_errors, save_json
from mxnet import gluon
from recommender import census, metrics, options, synthetic, table, training


def parse_arguments() -> argparse.Namespace:
    parser = options.parser_with_shared_options(
        __doc__, "the census file adult.data or, with --label, any table", epochs=3, lr=0.05
    )
    add = partial(add_option, parser)
    add("--dim", count, 8, "columns of each embedding")
    add("--hidden", count, [64, 32], "units in each hidden layer", nargs="+")
    add("--delimiter", str, ",", "the character between cells", metavar="CHARACTER")
    add = partial(add_option, parser.add_argument_group("a table with a header"), metavar="COLUMN")
    add("--label", str, None, "the column to predict, which has two values")
    add("--positive", str, "1", "the one that means yes", metavar="VALUE")
    add("--numeric", str, None, "the columns of numbers; the rest are categories", nargs="+")
    add("--ignore", str, None, "columns to leave out", nargs="+")
    add("--cross", str, None, "a pair for the wide part; repeat for more", nargs=2, action="append")
    arguments = options.parse(parser, "label", "delimiter")

    if len(arguments.delimiter) != 1 or arguments.delimiter in '"\r\n ':
        parser.error(f"--delimiter is {arguments.delimiter!r}; expected a character such as ';'")
    for name in ("positive", "numeric", "ignore", "cross"):
        if arguments.label is None and getattr(arguments, name) != parser.get_default(name):
            parser.error(f"--{name} needs --label")
    crossed = (name for cross in arguments.cross or () for name in cross)
    used = {*(arguments.numeric or ()), *crossed}
    if unusable := used & {arguments.label, *(arguments.ignore or ())}:
        parser.error(f"{min(unusable)!r} is a feature, and also the label or ignored")
    return arguments


class WideAndDeep(gluon.HybridBlock):
    """Both tables have a row for each category, and a step updates only those of its batch."""

    def __init__(
        self, sizes: Sequence[int], deep_columns: int, arguments: argparse.Namespace
    ) -> None:
        """`sizes` counts each column's ids. Only the first `deep_columns` are embedded."""
        super().__init__()
        self._starts = np.cumsum([0, *sizes])
        self._deep_columns = deep_columns
        with self.name_scope():
            self.wide_weight = self.params.get(
                "wide_weight", shape=(sum(sizes), 1), init="zeros", grad_stype="row_sparse"
            )
            self.embedding = gluon.nn.Embedding(
                sum(sizes[:deep_columns]),
                arguments.dim,
                weight_initializer=mx.init.Uniform(0.05),
                sparse_grad=True,
            )
            self.deep = training.layers(arguments.hidden)
            self.deep.add(gluon.nn.Dense(1))

    def inputs(self, batch: training.Examples) -> list[Any]:
        rows = batch.ids + self._starts[:-1]
        parts = np.ones(rows.size), rows.ravel(), np.arange(0, rows.size + 1, rows.shape[1])
        shape = len(batch), int(self._starts[-1])
        one_hot = mx.nd.sparse.csr_matrix(parts, shape=shape, dtype="float32")
        ids = mx.nd.array(rows[:, : self._deep_columns], dtype="int64")
        return [one_hot, ids, *([mx.nd.array(batch.numbers)] if batch.numbers.size else [])]

    def hybrid_forward(
        self, F: Any, one_hot: Any, ids: Any, *numbers: Any, wide_weight: Any
    ) -> Any:
        features = F.concat(self.embedding(ids).flatten(), *numbers)
        return F.dot(one_hot, wide_weight) + self.deep(features)


def layout_of(arguments: argparse.Namespace) -> table.Layout:
    if arguments.label is None:
        return census.LAYOUT
    lists = (arguments.numeric, arguments.cross, arguments.ignore)
    return table.Layout(arguments.label, arguments.positive, *(names or () for names in lists))


def load(arguments: argparse.Namespace) -> tuple[table.Table, table.Table]:
    """Returns the examples for training, and those that are held out."""

    def read(path: str) -> table.Table:
        if arguments.label is None:
            return census.read(path, arguments.delimiter)
        return table.read(path, layout_of(arguments), arguments.delimiter)

    with synthetic.file_or_made_up(arguments.train, synthetic.census_lines, arguments.seed) as path:
        examples = read(path)
    if arguments.test is None:
        held_out = metrics.held_out_of(len(examples.labels))
        return examples[~held_out], examples[held_out]
    test = read(arguments.test)
    if unshared := set(test.categorical) ^ set(examples.categorical):
        raise TrainingError(f"only one of --train and --test has the column {min(unshared)!r}")
    return examples, test


def run(arguments: argparse.Namespace) -> None:
    prefix = options.output_prefix(arguments, "wide-and-deep")
    seen, unseen = load(arguments)
    encoding = table.Encoding.of(seen)
    mx.random.seed(arguments.seed)
    sizes = [1 + len(codes) for codes in encoding.vocabularies]
    network = WideAndDeep(sizes, len(seen.categorical), arguments)
    network.initialize(mx.init.Xavier())
    training.fit(network, network.inputs, encoding.apply(seen), encoding.apply(unseen), arguments)
    if prefix:
        columns = asdict(layout_of(arguments)) | {"categorical": seen.categorical}
        with mx.util.save_together():
            network.export(str(prefix))
            save_json(f"{prefix}-encoding.json", columns | asdict(encoding))
        print(f"saved {prefix}-*; gluon.SymbolBlock.imports reads the model")


def main() -> None:
    arguments = parse_arguments()
    with plain_errors(), arguments.contexts[0]:
        run(arguments)


if __name__ == "__main__":
    main()
