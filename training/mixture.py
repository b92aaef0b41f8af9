"""Mix a recipe's corpora into one training set."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from madstream.models.preparation import Preparation, prepare
from madstream.training.corpora import held_out_texts, read_corpus
from madstream.training.corpus import ABUSIVE, NORMAL, OFFENSIVE, Example
from madstream.training.recipe import Recipe

_WORD = re.compile(r"\w+")
_SENTENCE = re.compile(r"[^\s.!?][^\n.!?]{20,}[.!?]+")
# English runs at about this many characters a token, so a joined post about fills a window.
_CHARACTERS_A_TOKEN = 3.8


def training_examples(recipe: Recipe, data: Path) -> list[Example]:
    """Return the training splits, less every text that a dev or test split in `data` holds."""
    examples = [example for name in recipe.corpora for example in read_corpus(name, data).train]
    if recipe.clean_sentences:
        examples += [sentence for example in examples for sentence in _clean_sentences(example)]
    held_out = set(map(_fingerprint, held_out_texts(data)))
    examples = [example for example in examples if _fingerprint(example.text) not in held_out]
    profanity = (data / recipe.profanity).read_text("utf-8-sig") if recipe.profanity else ""
    swear_words = set(profanity.lower().splitlines()) - set(recipe.not_profanity)
    examples = [_settle_normal(example, swear_words) for example in examples]
    return examples + list(_joined_posts(examples, recipe))


def _fingerprint(text: str) -> str:
    return " ".join(_WORD.findall(prepare(text, Preparation(link="", handle="")).text.lower()))


def _settle_normal(example: Example, swear_words: set[str]) -> Example:
    """Corpora disagree on whether swearing is normal. A post that is surely normal has no spans."""
    if example.labels != NORMAL:
        return example
    if swear_words.isdisjoint(_WORD.findall(example.text.lower())):
        return replace(example, spans=())
    return replace(example, labels=NORMAL | OFFENSIVE, spans=None)


def _clean_sentences(example: Example) -> Iterator[Example]:
    """Yield an abusive post's unmarked sentences, lest its style alone be learnt as abusive."""
    if example.labels == ABUSIVE and example.spans:
        for sentence in _SENTENCE.finditer(example.text):
            if all(
                end <= sentence.start() or sentence.end() <= start for start, end in example.spans
            ):
                yield Example(sentence[0], NORMAL)


def _joined_posts(examples: list[Example], recipe: Recipe) -> Iterator[Example]:
    """Yield window-long runs of normal posts; a short abusive post is buried in half of them."""
    rng = random.Random(recipe.seed)
    length = recipe.windowing.size * _CHARACTERS_A_TOKEN
    short = [example for example in examples if len(example.text) < length / 3]
    normal = [example for example in short if example.labels == NORMAL]
    abusive = [example for example in short if example.labels <= ABUSIVE]
    for _ in range(recipe.joined_posts if normal and abusive else 0):
        core = rng.choice(rng.choice([normal, abusive]))
        before = after = ""
        while len(before + core.text + after + (more := rng.choice(normal).text)) < length:
            before, after = rng.choice([(f"{more} {before}", after), (before, f"{after} {more}")])
        spans = core.spans and tuple((a + len(before), b + len(before)) for a, b in core.spans)
        yield Example(before + core.text + after, core.labels, spans)
