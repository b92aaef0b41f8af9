"""The posts that speed is measured on. None comes twice, so that no cache can earn a figure."""

import random
from pathlib import Path

from madstream.training.corpora.corpus import ABUSIVE
from madstream.training.corpora.data_folder import read_corpus

PLAIN = ["plain/tweets-casual", "plain/tweets-news", "plain/reddit"]
_ABUSIVE = ["olid", "davidson", "hatexplain", "toxic-spans", "dynahate", "cad"]
_RAID_POSTS = 5000


def mixed(data: Path) -> list[str]:
    """The plain test splits, and one abusive post of a test split to every nine of those."""
    plain = _distinct([e.text for name in PLAIN for e in read_corpus(name, data).test])
    return _distinct(plain + _abusive(data)[: len(plain) // 9])


def raid(data: Path) -> list[str]:
    return _abusive(data)[-_RAID_POSTS:]


def training_posts(data: Path) -> list[str]:
    """Over 100,000 posts in the mixed stream's shares, and none of them in it."""
    plain = [e.text for name in PLAIN for e in read_corpus(name, data).train]
    abusive = [e.text for e in read_corpus("solid", data).train[: len(plain) // 9]]
    timed = {*mixed(data), *raid(data)}
    return [text for text in _distinct(plain + abusive) if text not in timed]


def _abusive(data: Path) -> list[str]:
    tests = (example for name in _ABUSIVE for example in read_corpus(name, data).test)
    return _distinct([example.text for example in tests if example.labels <= ABUSIVE])


def _distinct(texts: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(texts))
    random.Random(0).shuffle(distinct)
    return distinct
