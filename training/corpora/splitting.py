"""Split examples, and keep the texts of one split out of another."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from madstream.models.text.preparation import Preparation, prepare
from madstream.training.corpora.corpus import Corpus, Example, Labels

# Fixed apart from any recipe's seed, so that every model is tested on the same posts.
SPLIT_SEED = 0
WORD = re.compile(r"\w+")
_BARE = Preparation(link="", handle="")


def split_by_class(examples: list[Example]) -> Corpus:
    """A fifth is test, and a tenth of the rest dev."""
    rest, test = hold_out(examples, 0.2)
    return Corpus(*hold_out(rest, 0.1), test)


def hold_out(examples: list[Example], share: float) -> tuple[list[Example], list[Example]]:
    """Split off a share of each class."""
    classes: dict[tuple[Labels, str | None], list[Example]] = defaultdict(list)
    for example in examples:
        classes[example.labels, example.kind].append(example)
    kept: list[Example] = []
    held: list[Example] = []
    for members in classes.values():
        random.Random(SPLIT_SEED).shuffle(members)
        cut = round(len(members) * share)
        held += members[:cut]
        kept += members[cut:]
    return kept, held


class Texts:
    """Holds a text whatever its case, punctuation, links and handles."""

    def __init__(self, examples: Iterable[Example]) -> None:
        # A bare link or handle leaves nothing to match by.
        self._fingerprints = {_fingerprint(example.text) for example in examples} - {""}

    def __contains__(self, text: str) -> bool:
        return _fingerprint(text) in self._fingerprints

    def others(self, examples: Iterable[Example]) -> list[Example]:
        return [example for example in examples if example.text not in self]


@lru_cache(maxsize=2**18)
def _fingerprint(text: str) -> str:
    return " ".join(WORD.findall(prepare(text, _BARE).text.lower()))
