"""The thesis's preprocessing (5.4): placeholders, emoji as words, and hashtags as words."""

import html
import re
from functools import cache, lru_cache
from typing import Any

import emoji
import wordsegment

from madstream.models.text.preparation import Preparation, prepare

_PLACEHOLDERS = Preparation()
# Segmenting takes cubic time in a tag's length, and knows only these letters.
_HASHTAG = re.compile(r"#([A-Za-z0-9_]{1,60})(?!\w)")
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def preprocess(text: str) -> str:
    text = html.unescape(text)  # Davidson's emoji are entities
    if not text.isascii():
        text = emoji.replace_emoji(text, lambda _, about: re.sub("[:_]", " ", about.get("en", "")))
    text = _HASHTAG.sub(_in_words, prepare(text, _PLACEHOLDERS).text)
    return " ".join(text.split())


def _in_words(tag: re.Match[str]) -> str:
    return f" {' '.join(map(_segmented, _HUMP.findall(tag[1])))} "


@lru_cache(maxsize=65_536)
def _segmented(letters: str) -> str:
    return " ".join(_segmenter().segment(letters))


@cache
def _segmenter() -> Any:
    segmenter = wordsegment.Segmenter()
    segmenter.load()
    return segmenter
