"""Vocabularies with a vector for each token, read from files."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from ... import _files, registry
from ... import ndarray as nd
from ...base import data_dir
from ...gluon.utils import check_sha1
from ...ndarray import NDArray
from ._published import FASTTEXT_FILES, GLOVE_FILES
from ._vector_files import read_vectors
from .vocab import UNKNOWN_INDEX, Vocabulary

__all__ = [
    "CompositeEmbedding",
    "CustomEmbedding",
    "FastText",
    "GloVe",
    "create",
    "get_pretrained_file_names",
    "register",
]

_Class = TypeVar("_Class", bound=type)
_Path = str | os.PathLike[str]
_Init = Callable[..., NDArray]

_DEFAULT_ROOT = os.path.join(data_dir(), "embeddings")
_registered: dict[str, Any] = {}


def register(embedding_cls: _Class) -> _Class:
    """A decorator that lets `create` find a class of embeddings by its name."""
    registry._enter(_registered, "embedding", embedding_cls.__name__, embedding_cls)
    return embedding_cls


def _find(name: str) -> Any:
    if name.lower() not in _registered:
        raise KeyError(registry._unknown_name(_registered, "embedding", name))
    return _registered[name.lower()]


def create(embedding_name: str, **kwargs: Any) -> Any:
    """Creates the embedding registered as `embedding_name`, such as 'glove' or 'fasttext'."""
    return _find(embedding_name)(**kwargs)


def get_pretrained_file_names(embedding_name: str | None = None) -> Any:
    """The names of one embedding's published files, or a dict of such lists for all."""
    if embedding_name is None:
        return {name: get_pretrained_file_names(name) for name in _registered}
    return list(_find(embedding_name).pretrained_file_name_sha1)


class _TokenEmbedding(Vocabulary):
    """The base of embeddings. A token that has no vector gets the unknown token's."""

    # A file's checksum is None where any file of that name will do.
    pretrained_file_name_sha1: ClassVar[Mapping[str, str | None]] = {}

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._idx_to_vec: Any = None

    @classmethod
    def _get_pretrained_file(cls, embedding_root: _Path, pretrained_file_name: str) -> str:
        kind = cls.__name__.lower()
        if pretrained_file_name not in cls.pretrained_file_name_sha1:
            raise KeyError(
                f"{pretrained_file_name!r} is not in get_pretrained_file_names({kind!r})"
            )
        path = _files.join(os.path.expanduser(embedding_root), kind, pretrained_file_name)
        name = _files.shown(path)
        if not _files.is_file(path):
            raise FileNotFoundError(f"vectors are not downloaded; put the published file at {name}")
        sha1 = cls.pretrained_file_name_sha1[pretrained_file_name]
        if sha1 is not None and not check_sha1(path, sha1):
            raise ValueError(f"{name} does not have the SHA-1 checksum {sha1}")
        return path

    def _load_embedding(
        self,
        pretrained_file_path: _Path,
        elem_delim: str,
        init_unknown_vec: _Init,
        encoding: str = "utf8",
    ) -> None:
        vectors = read_vectors(pretrained_file_path, elem_delim, encoding)
        unknown = vectors.get(self.unknown_token)
        if unknown is None:
            unknown = init_unknown_vec(shape=len(next(iter(vectors.values())))).asnumpy()
        self._number(dict.fromkeys([*self.idx_to_token, *vectors]))
        self._idx_to_vec = nd.array(np.stack([vectors.get(t, unknown) for t in self.idx_to_token]))

    def _build_embedding_for_vocabulary(self, vocabulary: Vocabulary | None) -> None:
        if vocabulary is not None:
            self._look_up_all(vocabulary, [self])

    def _look_up_all(self, vocabulary: Vocabulary, embeddings: Sequence[_TokenEmbedding]) -> None:
        if not isinstance(vocabulary, Vocabulary):
            raise AssertionError(f"vocabulary is a {type(vocabulary).__name__}, not a Vocabulary")
        known = vocabulary.idx_to_token[1:]
        parts = [each.get_vecs_by_tokens([each.unknown_token, *known]) for each in embeddings]
        self._idx_to_vec = nd.concat(*parts, dim=1)
        self._unknown_token = vocabulary.unknown_token
        self._reserved_tokens = vocabulary.reserved_tokens and list(vocabulary.reserved_tokens)
        self._number(vocabulary.idx_to_token)

    @property
    def vec_len(self) -> int:
        """The length of each vector."""
        return self._idx_to_vec.shape[1]

    @property
    def idx_to_vec(self) -> NDArray:
        """The vectors, a row for each token."""
        return self._idx_to_vec

    def get_vecs_by_tokens(self, tokens: Any, lower_case_backup: bool = False) -> NDArray:
        """A token's vector, or a row for each of a list of tokens.

        With `lower_case_backup`, one that is unknown is tried again in lower case.
        """
        if not isinstance(tokens, list):
            return self.get_vecs_by_tokens([tokens], lower_case_backup)[0]
        if lower_case_backup:
            tokens = [token if token in self.token_to_idx else token.lower() for token in tokens]
        rows = nd.array(self.to_indices(tokens), self._idx_to_vec.context, np.int64)
        return nd.take(self._idx_to_vec, rows)

    def update_token_vectors(self, tokens: Any, new_vectors: NDArray) -> None:
        """Replaces a token's vector, or those of a list of tokens. All must have an index."""
        tokens = tokens if isinstance(tokens, list) else [tokens]
        expected = (len(tokens), self.vec_len)
        if not isinstance(new_vectors, NDArray) or expected not in (
            new_vectors.shape,
            (1, *new_vectors.shape),
        ):
            raise AssertionError(f"new_vectors must be an NDArray of shape {expected}")
        if unknown := [token for token in tokens if token not in self.token_to_idx]:
            raise ValueError(
                f"{unknown} have no index; to change the vector of all such tokens, "
                f"name {self.idx_to_token[UNKNOWN_INDEX]!r}"
            )
        for index, vector in zip(
            self.to_indices(tokens), new_vectors.reshape(expected), strict=True
        ):
            self._idx_to_vec[index] = vector


class CustomEmbedding(_TokenEmbedding):
    """Vectors from a text file, each line of which has a token and numbers, split by `elem_delim`.

    Unless the file has the unknown token, its vector is `init_unknown_vec(shape=length)`. With
    `vocabulary`, tokens are numbered as they are there. `kwargs` go to `Vocabulary`.
    """

    def __init__(
        self,
        pretrained_file_path: _Path,
        elem_delim: str = " ",
        encoding: str = "utf8",
        init_unknown_vec: _Init = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._load_embedding(pretrained_file_path, elem_delim, init_unknown_vec, encoding)
        self._build_embedding_for_vocabulary(vocabulary)


@register
class GloVe(CustomEmbedding):
    """GloVe's published vectors, from `embedding_root`/glove/`pretrained_file_name`."""

    pretrained_file_name_sha1 = dict.fromkeys(GLOVE_FILES)

    def __init__(
        self,
        pretrained_file_name: str = "glove.840B.300d.txt",
        embedding_root: _Path = _DEFAULT_ROOT,
        init_unknown_vec: _Init = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        path = self._get_pretrained_file(embedding_root, pretrained_file_name)
        super().__init__(path, " ", "utf8", init_unknown_vec, vocabulary, **kwargs)


@register
class FastText(CustomEmbedding):
    """fastText's published vectors, from `embedding_root`/fasttext/`pretrained_file_name`."""

    pretrained_file_name_sha1 = dict.fromkeys(FASTTEXT_FILES)

    def __init__(
        self,
        pretrained_file_name: str = "wiki.simple.vec",
        embedding_root: _Path = _DEFAULT_ROOT,
        init_unknown_vec: _Init = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        path = self._get_pretrained_file(embedding_root, pretrained_file_name)
        super().__init__(path, " ", "utf8", init_unknown_vec, vocabulary, **kwargs)


class CompositeEmbedding(_TokenEmbedding):
    """For each token of `vocabulary`, its vectors from each of `token_embeddings`, end to end."""

    def __init__(self, vocabulary: Vocabulary, token_embeddings: Any) -> None:
        super().__init__()
        embeddings = token_embeddings if isinstance(token_embeddings, list) else [token_embeddings]
        for embedding in embeddings:
            if not isinstance(embedding, _TokenEmbedding):
                raise AssertionError(f"a {type(embedding).__name__} is not an embedding")
        self._look_up_all(vocabulary, embeddings)
