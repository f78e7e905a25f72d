"""Numbering tokens."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

__all__ = ["Vocabulary"]

UNKNOWN_INDEX = 0


class Vocabulary:
    """Numbers tokens: first the unknown token, then the reserved ones, then those of `counter`.

    The last come by falling count, and in their own order where counts tie. There are at most
    `most_freq_count` of them, each seen at least `min_freq` times.
    """

    def __init__(
        self,
        counter: Counter[Any] | None = None,
        most_freq_count: int | None = None,
        min_freq: int = 1,
        unknown_token: Any = "<unk>",
        reserved_tokens: Sequence[Any] | None = None,
    ) -> None:
        if min_freq <= 0:
            raise AssertionError(f"min_freq is {min_freq}; expected a positive count")
        if not isinstance(counter, Counter | None):
            raise AssertionError(f"counter is a {type(counter).__name__}; expected a Counter")
        special = [unknown_token, *(reserved_tokens or ())]
        if len(set(special)) != len(special):
            raise AssertionError(f"the unknown and reserved tokens must all differ, got {special}")
        self._unknown_token = unknown_token
        self._reserved_tokens = None if reserved_tokens is None else list(reserved_tokens)
        counts = counter or Counter()
        frequent = [token for token in counts if counts[token] >= min_freq and token not in special]
        frequent.sort(key=lambda token: (-counts[token], token))
        self._number(special + frequent[:most_freq_count])

    def _number(self, tokens: Iterable[Any]) -> None:
        self._idx_to_token = list(tokens)
        self._token_to_idx = {token: index for index, token in enumerate(self._idx_to_token)}

    def __len__(self) -> int:
        return len(self._idx_to_token)

    @property
    def token_to_idx(self) -> dict[Any, int]:
        """The index of each token."""
        return self._token_to_idx

    @property
    def idx_to_token(self) -> list[Any]:
        """The tokens, in order."""
        return self._idx_to_token

    @property
    def unknown_token(self) -> Any:
        """The token at index 0, which stands for all that have no index."""
        return self._unknown_token

    @property
    def reserved_tokens(self) -> list[Any] | None:
        """The tokens that have an index whatever their counts."""
        return self._reserved_tokens

    def to_indices(self, tokens: Any) -> Any:
        """The index of a token, or the indices of a list of them."""
        if isinstance(tokens, list):
            return [self._token_to_idx.get(token, UNKNOWN_INDEX) for token in tokens]
        return self._token_to_idx.get(tokens, UNKNOWN_INDEX)

    def to_tokens(self, indices: Any) -> Any:
        """The token at an index, or the tokens at a list of them."""
        if isinstance(indices, list):
            return [self.to_tokens(index) for index in indices]
        if not isinstance(indices, Integral) or not -len(self) <= int(indices) < len(self):
            raise ValueError(f"{indices!r} is not an index into {len(self)} tokens")
        return self._idx_to_token[int(indices)]
