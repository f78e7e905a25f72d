"""Vocabularies and word vectors."""

from . import embedding, utils, vocab
