"""Make model-labelled posts from the templates in sentences/, for what the corpora lack."""

import random
import re
from collections.abc import Iterator
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel

from madstream.messages.review import Label
from madstream.training.corpora.corpus import ABUSE_CATEGORIES, Example, Target

_FOLDER = Path(__file__).parent / "sentences" / "en"
_SLOTS = _FOLDER / "slots.yaml"
_INNERMOST = re.compile(r"\{([^{}]*)\}")
_BEFORE_A_VOWEL = re.compile(r"\b([Aa]) (?=«?(?!eu|uk|uni|us[eu]|one)[aeiou])", re.IGNORECASE)


class Group(BaseModel, extra="forbid"):
    """Templates that share their labels. «» stands around the toxic words."""

    name: str
    label: Label
    target: Target | None = None
    categories: frozenset[Literal[ABUSE_CATEGORIES]] = frozenset()  # type: ignore[valid-type]
    weight: int = 1  # templates with many slots have more to show
    templates: list[str]


@cache
def slots() -> dict[str, list[str]]:
    return yaml.safe_load(_SLOTS.read_bytes())  # type: ignore[no-any-return]


@cache
def groups() -> list[Group]:
    paths = sorted(set(_FOLDER.rglob("*.yaml")) - {_SLOTS})
    return [Group(**group) for path in paths for group in yaml.safe_load(path.read_bytes())]


def identity_words() -> list[list[str]]:
    """Return the adjectives, the plurals and the singulars that name a protected group."""
    forms = (slots()[f"identity_{form}"] for form in ("adj", "plural", "singular"))
    return [sorted({word.lower() for word in words if "{" not in word}) for words in forms]


def generate(count: int, rng: random.Random) -> Iterator[Example]:
    """Yield posts, from each template by its weight; twice as often if it has a slot."""
    templates = [
        (group, template)
        for group in (groups() if count else ())
        for template in group.templates
        for _ in range(group.weight * (2 if re.search(r"\{\w+\}", template) else 1))
    ]
    for group, template in islice(cycle(rng.sample(templates, len(templates))), count):
        text, spans = "", []
        for number, part in enumerate(re.split("[«»]", _fill(template, rng))):
            if number % 2:
                spans.append((len(text), len(text) + len(part)))
            text += part
        categories = tuple((name, name in group.categories) for name in ABUSE_CATEGORIES)
        yield Example(text, frozenset({group.label}), tuple(spans), group.target, categories)


def _fill(template: str, rng: random.Random) -> str:
    def choose(match: re.Match[str]) -> str:
        return rng.choice(match[1].split("|") if "|" in match[1] else slots()[match[1]])

    changes = 1
    while changes:
        template, changes = _INNERMOST.subn(choose, template)
    text = _BEFORE_A_VOWEL.sub(r"\1n ", " ".join(template.split()))
    if text.rstrip("»")[-1:].isalnum() and "://" not in text:
        text += rng.choice(["", "", "", ".", ".", ".", "!", "!!", "..."])
    return "@USER " + text if rng.random() < 0.15 else text
