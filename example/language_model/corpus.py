"""Sentences: read from a file or made up, and turned into numbers."""

from __future__ import annotations

import codecs
import random
import unicodedata
from collections import Counter
from pathlib import Path

import mxnet as mx
from common import TrainingError

Sentences = list[list[str]]

# A word of the text has no space in it, so it cannot be taken for one of these.
PADDING, BOUNDARY, UNKNOWN = "< pad >", "< end >", "< unknown >"
# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Byte order marks, zero-width spaces, and the byte that ends a DOS file.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x1a"))


def read(path: Path, encoding: str | None) -> Sentences:
    """Returns the words of each line that has any."""
    content = path.read_bytes()
    marked = (name for mark, name in _MARKS.items() if content.startswith(mark))
    encoding = encoding or next(marked, "utf-8")
    try:
        text = content.decode(encoding)
    except LookupError:
        raise TrainingError(f"--encoding {encoding} is not a text encoding") from None
    except UnicodeDecodeError as error:
        line = len(f"{content[: error.start].decode(encoding, 'replace')}.".splitlines())
        raise TrainingError(
            f"{path}, line {line}: this is not {encoding} text; name the file's encoding, as in "
            "--encoding cp1252"
        ) from None
    if "\0" in text:
        raise TrainingError(f"{path} holds zero bytes, so it is not text, or it needs --encoding")
    text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return [words for line in text.splitlines() if (words := line.split())]


def generate(count: int, rng: random.Random) -> Sentences:
    """Makes up sentences whose verb agrees with a subject that may be many words before it."""

    def phrase(plural: bool) -> list[str]:
        adjectives = rng.sample(["old", "small", "quiet", "red"], rng.randrange(3))
        noun = rng.choice(["cat", "dog", "bird", "farmer", "sailor", "robot"])
        return ["the", *adjectives, noun + "s" * plural]

    def sentence() -> list[str]:
        plural = rng.random() < 0.5
        words = phrase(plural)
        for _ in range(rng.randrange(3)):
            words += [rng.choice(["near", "behind"]), *phrase(rng.random() < 0.5)]
        verb = rng.choice(["see", "follow", "greet", "like"])
        return [*words, verb if plural else f"{verb}s", *phrase(rng.random() < 0.5)]

    return [sentence() for _ in range(count)]


def cut(sentences: Sentences, longest: int) -> Sentences:
    """Cuts each sentence into pieces of at most `longest` words."""
    return [words[i : i + longest] for words in sentences for i in range(0, len(words), longest)]


def vocabulary(sentences: Sentences, size: int) -> dict[str, int]:
    """Numbers the `size` commonest words. Padding is 0."""
    common = Counter(word for words in sentences for word in words).most_common(size)
    words = [PADDING, BOUNDARY, UNKNOWN, *(word for word, _ in common)]
    return {word: code for code, word in enumerate(words)}


def batches(
    sentences: Sentences, codes: dict[str, int], batch_size: int, most_buckets: int = 8
) -> mx.rnn.BucketSentenceIter:
    """Returns batches of sentences of similar length, with about as many in each bucket."""
    bounded = [[BOUNDARY, *words, BOUNDARY] for words in sentences]
    encoded, _ = mx.rnn.encode_sentences(bounded, codes, unknown_token=UNKNOWN)
    lengths = sorted(map(len, encoded))
    # Each bucket leaves out a part of a batch in every epoch, so a small text gets few.
    count = max(1, min(most_buckets, len(lengths) // (4 * batch_size)))
    buckets = [lengths[len(lengths) * (i + 1) // count - 1] for i in range(count)]
    return mx.rnn.BucketSentenceIter(encoded, batch_size, buckets, codes[PADDING], layout="TN")
