"""Turning sentences into numbers, and into batches of similar length."""

from __future__ import annotations

import bisect
import itertools
import random
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from ..io import DataBatch, DataDesc, DataIter


def encode_sentences(
    sentences: Iterable[Iterable[Hashable]],
    vocab: dict[Any, int] | None = None,
    invalid_label: int = -1,
    invalid_key: Hashable = "\n",
    start_label: int = 0,
    unknown_token: Hashable | None = None,
) -> tuple[list[list[int]], dict[Any, int]]:
    """Returns the sentences with a number for each word, and the vocabulary that gives them.

    Without `vocab`, words are numbered from `start_label` as they come, and `invalid_key`, the
    padding, has `invalid_label`. A word that a given `vocab` lacks is an error, unless it can count
    as `unknown_token`, which is added if need be.
    """
    grows = vocab is None
    codes = {invalid_key: invalid_label} if vocab is None else vocab
    taken = {invalid_label, *codes.values()}
    free = (code for code in itertools.count(start_label) if code not in taken)

    def encode(word: Hashable) -> int:
        if word not in codes and not grows:
            if unknown_token is None:
                raise AssertionError(f"{word!r} is not in vocab, and there is no unknown_token")
            word = unknown_token
        if word not in codes:
            codes[word] = next(free)
        return codes[word]

    return [[encode(word) for word in sentence] for sentence in sentences], codes


class BucketSentenceIter(DataIter):
    """Shuffled batches for a language model: the label of each word is the next one.

    A sentence is padded with `invalid_label` to the shortest of the `buckets` that holds it, and
    a batch comes from one bucket, whose length is its `bucket_key`. By default, each length with a
    batch's worth of sentences is a bucket. Sentences that are too long are left out, and so are
    those that do not fill a batch. `layout` is 'NT' or 'TN'.
    """

    def __init__(
        self,
        sentences: Sequence[Sequence[int]],
        batch_size: int,
        buckets: Iterable[int] | None = None,
        invalid_label: int = -1,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        layout: str = "NT",
    ) -> None:
        super().__init__(batch_size)
        if layout not in ("NT", "TN"):
            raise ValueError(f"layout must be 'NT' or 'TN', got {layout!r}")
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, got {batch_size}")
        self.data_name, self.label_name = data_name, label_name
        self.invalid_label, self.dtype = invalid_label, dtype
        self.layout, self.major_axis = layout, layout.index("N")

        counts = Counter(map(len, sentences))
        common = (length for length, count in counts.items() if length and count >= batch_size)
        lengths = sorted(set(() if buckets is None else buckets) or common)
        groups: list[list[Sequence[int]]] = [[] for _ in range(len(lengths) + 1)]
        for sentence in sentences:
            groups[bisect.bisect_left(lengths, len(sentence))].append(sentence)
        if too_long := groups.pop():
            print(f"WARNING: left out {len(too_long)} sentences that are too long for every bucket")
        used = {length: group for length, group in zip(lengths, groups, strict=True) if group}
        if not used:
            raise ValueError(f"none of the {len(sentences)} sentences fits the buckets {lengths}")

        self.buckets = list(used)
        self.data = [self._padded(group, length) for length, group in used.items()]
        self.default_bucket_key = self.buckets[-1]
        self.provide_data = self._describe(data_name, self.default_bucket_key)
        self.provide_label = self._describe(label_name, self.default_bucket_key)
        # The bucket and the first row of each batch.
        self.idx = [
            (bucket, batch * batch_size)
            for bucket, rows in enumerate(self.data)
            for batch in range(len(rows) // batch_size)
        ]
        self.reset()

    def _padded(self, sentences: list[Sequence[int]], length: int) -> np.ndarray:
        rows = np.full((len(sentences), length), self.invalid_label, self.dtype)
        for row, sentence in zip(rows, sentences, strict=True):
            row[: len(sentence)] = sentence
        return rows

    def _describe(self, name: str, length: int) -> list[DataDesc]:
        shape = (self.batch_size, length) if self.layout == "NT" else (length, self.batch_size)
        return [DataDesc(name, shape, layout=self.layout)]

    def reset(self) -> None:
        """Shuffles the sentences within each bucket, and the order of the batches."""
        self.curr_idx = 0
        random.shuffle(self.idx)
        for rows in self.data:
            np.random.shuffle(rows)

    def next(self) -> DataBatch:
        """Returns the next batch, or raises StopIteration."""
        if self.curr_idx == len(self.idx):
            raise StopIteration
        bucket, first = self.idx[self.curr_idx]
        self.curr_idx += 1
        words = self.data[bucket][first : first + self.batch_size]
        labels = np.full_like(words, self.invalid_label)
        labels[:, :-1] = words[:, 1:]
        data, label = (
            nd.array(x.T if self.major_axis else x, dtype=self.dtype) for x in (words, labels)
        )
        length = self.buckets[bucket]
        return DataBatch(
            [data],
            [label],
            pad=0,
            bucket_key=length,
            provide_data=self._describe(self.data_name, length),
            provide_label=self._describe(self.label_name, length),
        )
