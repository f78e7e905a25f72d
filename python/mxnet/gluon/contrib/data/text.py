"""Public data sets for language models."""

from __future__ import annotations

import io
import os
from collections import Counter
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from .... import _files
from .... import ndarray as nd
from ....base import data_dir
from ....contrib.text.vocab import Vocabulary
from ..._fetching.archives import unpack
from ..._fetching.download import _get_repo_file_url, check_sha1, download
from ...data.dataset import _DownloadedDataset

__all__ = ["WikiText2", "WikiText103"]

_END_OF_LINE = "<eos>"
_FILES = {
    "train": "wiki.train.tokens",
    "validation": "wiki.valid.tokens",
    "test": "wiki.test.tokens",
}
_ROOT_2 = os.path.join(data_dir(), "datasets", "wikitext-2")
_ROOT_103 = os.path.join(data_dir(), "datasets", "wikitext-103")


def _lines(path: str) -> Iterator[list[str]]:
    with io.TextIOWrapper(_files.open_file(path), encoding="utf-8") as file:
        yield from filter(None, map(str.split, file))


class _WikiText(_DownloadedDataset):
    _namespace: ClassVar[str]
    _sha1: ClassVar[dict[str, str]]

    def __init__(
        self, root: str | os.PathLike[str], segment: str, vocab: Vocabulary | None, seq_len: int
    ) -> None:
        if segment not in _FILES:
            raise KeyError(f"segment must be one of {list(_FILES)}, got {segment!r}")
        if seq_len < 1:
            raise ValueError(f"seq_len must be at least 1, got {seq_len}")
        self._segment = segment
        self._vocab = vocab
        self._seq_len = seq_len
        super().__init__(root, None)

    @property
    def vocabulary(self) -> Vocabulary | None:
        """The table of words and their indices."""
        return self._vocab

    @property
    def frequencies(self) -> Counter[str]:
        """How often each word occurs in the segment."""
        return self._counter

    def _find_or_download(self) -> str:
        path, sha1 = _files.join(self._root, _FILES[self._segment]), self._sha1[self._segment]
        if not _files.exists(path) or not check_sha1(path, sha1):
            # The archive is kept, since it holds the other segments too.
            name = f"{self._namespace}-v1.zip"
            url = _get_repo_file_url(f"gluon/dataset/{self._namespace}", name)
            archive = download(url, _files.join(self._root, name), sha1_hash=self._sha1["archive"])
            unpack(archive, path, sha1)
        return path

    def _get_data(self) -> None:
        path = self._find_or_download()
        self._counter = Counter(word for line in _lines(path) for word in line)
        if self._vocab is None:
            self._vocab = Vocabulary(self._counter, reserved_tokens=[_END_OF_LINE])
        lines = (self._vocab.to_indices([*line, _END_OF_LINE]) for line in _lines(path))
        text = np.fromiter((index for line in lines for index in line), np.int32)
        used = max(len(text) - 1, 0) // self._seq_len * self._seq_len
        self._data, self._label = (
            nd.array(text[start : start + used].reshape(-1, self._seq_len), dtype=np.int32)
            for start in (0, 1)
        )


class WikiText2(_WikiText):
    """Two million words of Wikipedia (Merity et al., 2016), under the licence CC BY-SA.

    `segment` is 'train', 'validation' or 'test'. A sample is the indices of `seq_len` words in
    `vocab`, by default the segment's own, and those of the word after each. '<eos>' ends each
    line. A file that is not in `root` is downloaded, from $MXNET_GLUON_REPO if that is set.
    """

    _namespace = "wikitext-2"
    _sha1: ClassVar[dict[str, str]] = {
        "archive": "3c914d17d80b1459be871a5039ac23e752a53cbe",
        "train": "863f29c46ef9d167fff4940ec821195882fe29d1",
        "validation": "0418625c8b4da6e4b5c7a0b9e78d4ae8f7ee5422",
        "test": "c7b8ce0aa086fb34dab808c5c49224211eb2b172",
    }

    def __init__(
        self,
        root: str | os.PathLike[str] = _ROOT_2,
        segment: str = "train",
        vocab: Vocabulary | None = None,
        seq_len: int = 35,
    ) -> None:
        super().__init__(root, segment, vocab, seq_len)


class WikiText103(_WikiText):
    """103 million words of Wikipedia, in the form of `WikiText2`."""

    _namespace = "wikitext-103"
    _sha1: ClassVar[dict[str, str]] = {
        "archive": "0aec09a7537b58d4bb65362fee27650eeaba625a",
        "train": "b7497e2dfe77e72cfef5e3dbc61b7b53712ac211",
        "validation": "c326ac59dc587676d58c422eb8a03e119582f92b",
        "test": "8a5befc548865cec54ed4273cf87dbbad60d1e47",
    }

    def __init__(
        self,
        root: str | os.PathLike[str] = _ROOT_103,
        segment: str = "train",
        vocab: Vocabulary | None = None,
        seq_len: int = 35,
    ) -> None:
        super().__init__(root, segment, vocab, seq_len)
