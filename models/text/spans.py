"""Decode token probabilities into spans of the original text."""

from collections.abc import Iterable, Iterator

import regex

from madstream.messages.text import utf16_length
from madstream.messages.verdict import Span
from madstream.models.text.preparation import PreparedText

# Letters and digits with the marks that mask or join them (f*ck, a$$, you're), or one symbol.
# A script with no spaces goes by characters, so that its words are the tokenizer's.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"[^\W{_UNSPACED}]+"
_WORD = regex.compile(
    rf"{_LETTERS}(?:(?:['’!]|[*$@]+){_LETTERS})*(?:\*{{2,}}|\$+)?|\p{{So}}|\w\p{{M}}*"
)
_BETWEEN_NEIGHBOURS = regex.compile(r"[^\S\r\n]*|-")

Scored = tuple[int, int, float]


def decode_spans(text: str, prepared: PreparedText, tokens: Iterable[Scored]) -> list[Span]:
    """Grow toxic tokens, ordered ranges of the prepared text, to words, and merge neighbours."""
    ranges: list[Scored] = []
    last_word_end = 0
    for word_start, word_end, score in scored_words(prepared.text, tokens):
        start, end = prepared.original_range(word_start, word_end)
        if ranges and _BETWEEN_NEIGHBOURS.fullmatch(prepared.text, last_word_end, word_start):
            start = ranges[-1][0]
        ranges.append((start, end, score))
        last_word_end = word_end
    return spans_of(text, ranges)


def spans_of(text: str, ranges: Iterable[Scored]) -> list[Span]:
    """Make spans of ranges in order. Those that overlap become one, as the words of ½ do."""
    merged: list[Scored] = []
    for start, end, score in ranges:
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end), max(merged[-1][2], score))
        else:
            merged.append((start, end, score))
    spans = []
    position = units = 0
    for start, end, score in merged:
        start_utf16 = units + utf16_length(text[position:start])
        position, units = end, start_utf16 + utf16_length(text[start:end])
        spans.append(
            Span(
                start=start,
                end=end,
                start_utf16=start_utf16,
                end_utf16=units,
                text=text[start:end],
                score=score,
            )
        )
    return spans


def scored_words(text: str, tokens: Iterable[Scored]) -> Iterator[Scored]:
    """Yield each word that a token touches, with the best score of those that do."""
    remaining = list(tokens)[::-1]
    for word in _WORD.finditer(text):
        start, end = word.span()
        while remaining and remaining[-1][1] <= start:
            remaining.pop()
        if not remaining:
            return
        scores = []
        for token_start, _, score in reversed(remaining):
            if token_start >= end:
                break
            scores.append(score)
        if scores:
            yield start, end, max(scores)
