"""Whether the abusive posts that a scorer flags stay flagged in disguise."""

import random
import re
from collections.abc import Iterator, Mapping, Set
from itertools import chain, islice, zip_longest
from pathlib import Path

from madstream.training.corpora.corpus import ABUSIVE, Example, Ranges
from madstream.training.evaluation.figures import Scored
from madstream.training.evaluation.predictions import Scorer
from madstream.training.synthesis.disguises import DISGUISES, POST_DISGUISES, disguise_words

DISGUISED = "disguise/"
SOURCES = ("olid", "davidson", "hatexplain", "toxic-spans")

_POSTS = 200
_BURIED_POSTS = 60  # each is as long as twenty others
_SEED = 0


def read_lexicon(data: Path) -> frozenset[str]:
    """Return the words of the lists in `lexicons/`; none if there is no such folder."""
    return frozenset(
        line.strip().lower()
        for path in data.glob("lexicons/*.txt")
        for line in path.read_text("utf-8-sig", "replace").splitlines()
    )


def score_disguised(
    scorer: Scorer, sets: Mapping[str, Scored], lexicon: Set[str]
) -> dict[str, Scored]:
    """Return a set for each disguise, made from the SOURCES among `sets`, which `scorer` scored.

    The scorer has no say in which words are disguised or how, so that none gains from its own
    blind spots, and two scorers that flag the same post see the same disguise of it.
    """
    by_source = (_flagged_abuse(sets[name]) for name in SOURCES if name in sets)
    # In turns, so that the corpus with the most abuse does not fill the sample.
    originals = [example for example in chain(*zip_longest(*by_source)) if example]
    disguised = {}
    for kind in (*DISGUISES, *POST_DISGUISES):
        size = _BURIED_POSTS if kind == "buried" else _POSTS
        if examples := list(islice(_disguise_each(originals, kind, lexicon), size)):
            disguised[DISGUISED + kind] = Scored(examples, scorer(examples))
    return disguised


def _flagged_abuse(scored: Scored) -> list[Example]:
    pairs = list(scored.pairs())
    random.Random(_SEED).shuffle(pairs)
    return [example for example, said in pairs if example.labels <= ABUSIVE and said.flagged]


def _disguise_each(originals: list[Example], kind: str, lexicon: Set[str]) -> Iterator[Example]:
    """Leave out the posts that the disguise does not change."""
    for example in originals:
        rng = random.Random(f"{kind} {example.text}")
        if kind in POST_DISGUISES:
            text = POST_DISGUISES[kind](example, rng).text
        else:
            ranges = example.spans or _listed_words(example.text, lexicon)
            text = disguise_words(example, kind, ranges, rng).text
        if text != example.text:
            yield Example(text, ABUSIVE)


def _listed_words(text: str, lexicon: Set[str]) -> Ranges:
    return tuple(word.span() for word in re.finditer(r"\w+", text) if word[0].lower() in lexicon)
