"""Reduce posts to the lemmas of their content words (3.3.3)."""

import random
from collections.abc import Sequence
from functools import cache

import spacy
from spacy.language import Language

from madstream.models.text.preparation import Preparation, prepare

Documents = list[list[str]]

_BARE = Preparation(link=" ", handle=" ")
_PLACEHOLDER = "url"  # as OLID and SOLID write a link
_SHORTEST_WORD = 3


def documents_of(texts: Sequence[str], most: int | None = None, seed: int = 0) -> Documents:
    """Clean a sample of at most `most` texts, and leave out those of which nothing remains."""
    if most and len(texts) > most:
        texts = random.Random(seed).sample(texts, most)
    english = _english()
    stop_words = english.Defaults.stop_words | {_PLACEHOLDER}
    documents = (
        [
            token.lemma_.lower()
            for token in parsed
            if token.is_alpha
            and len(token) >= _SHORTEST_WORD
            and stop_words.isdisjoint((token.text, token.lemma_))
        ]
        for parsed in english.pipe(prepare(text, _BARE).text.lower() for text in texts)
    )
    return [document for document in documents if document]


@cache
def _english() -> Language:
    # The look-up table installs with pip, which spaCy's trained pipelines do not.
    english = spacy.blank("en")
    english.add_pipe("lemmatizer", config={"mode": "lookup"})
    english.initialize()
    return english
