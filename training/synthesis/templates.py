"""Make model-labelled posts from the templates in sentences/, for what the corpora lack."""

import random
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, cycle, islice, pairwise
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel

from madstream.messages.review import Label
from madstream.training.corpora.corpus import ABUSE_CATEGORIES, HARMS, Example, Target

_FOLDER = Path(__file__).parent / "sentences"  # with a folder for each language and script
_SLOTS = "*slots.yaml"
# No template says how severe its abuse is.
_CATEGORIES = tuple(name for name in ABUSE_CATEGORIES + HARMS if name != "severe_toxic")
_TEMPLATES_A_DEV_ONE = 14
_FULL_STOPS = {"zh": "。", "hi": "।"}
_INNERMOST = re.compile(r"\{([^{}]*)\}")
_BEFORE_A_VOWEL = re.compile(r"\b([Aa]) (?=«?(?!eu|uk|uni|us[eu]|one)[aeiou])", re.IGNORECASE)


class Group(BaseModel, extra="forbid"):
    """Templates that share their labels. «» stands around the toxic words."""

    name: str
    label: Label
    target: Target | None = None
    categories: frozenset[Literal[_CATEGORIES]] = frozenset()  # type: ignore[valid-type]
    weight: int = 1  # templates with many slots have more to show
    templates: list[str]


@cache
def slots(folder: str = "en") -> dict[str, list[str]]:
    files = map(_read, sorted((_FOLDER / folder).rglob(_SLOTS)))
    return {name: values for file in files for name, values in file.items()}


@cache
def groups(folder: str = "en") -> list[Group]:
    paths = sorted(path for path in (_FOLDER / folder).rglob("*.yaml") if not path.match(_SLOTS))
    return [Group(**group) for path in paths for group in _read(path)]


def _read(path: Path) -> Any:
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


def folders_of(languages: Sequence[str]) -> list[str]:
    return sorted(path.name for path in _FOLDER.iterdir() if path.name.split("-")[0] in languages)


def identity_words() -> list[list[str]]:
    """Return the adjectives, the plurals and the singulars that name a protected group."""
    forms = (slots()[f"identity_{form}"] for form in ("adj", "plural", "singular"))
    return [sorted({word.lower() for word in words if "{" not in word}) for words in forms]


def generate(
    count: int, rng: random.Random, languages: Sequence[str] = ("en",), *, dev: bool = False
) -> Iterator[Example]:
    """Yield posts. A language's share goes by the square root of its number of templates.

    A few templates are kept for `dev`, so that calibration meets sentences that training did not.
    """
    if not (count and (folders := folders_of(languages))):
        return
    weights = [sum(len(group.templates) for group in groups(folder)) ** 0.5 for folder in folders]
    ends = [round(count * end / sum(weights)) for end in accumulate(weights, initial=0)]
    for folder, (start, end) in zip(folders, pairwise(ends), strict=True):
        yield from _generate(folder, end - start, rng, dev)


def _generate(folder: str, count: int, rng: random.Random, dev: bool) -> Iterator[Example]:
    """Yield posts, from each template by its weight; twice as often if it has a slot."""
    templates = [
        (group, template)
        for group in groups(folder)
        for template in group.templates
        if (zlib.crc32(template.encode()) % _TEMPLATES_A_DEV_ONE == 0) == dev
        for _ in range(group.weight * (2 if re.search(r"\{\w+\}", template) else 1))
    ]
    for group, template in islice(cycle(rng.sample(templates, len(templates))), count):
        text, spans = "", []
        for number, part in enumerate(re.split("[«»]", _fill(template, folder, rng))):
            if number % 2:
                spans.append((len(text), len(text) + len(part)))
            text += part
        categories = tuple((name, name in group.categories) for name in _CATEGORIES)
        yield Example(text, frozenset({group.label}), tuple(spans), group.target, categories)


def _fill(template: str, folder: str, rng: random.Random) -> str:
    def choose(match: re.Match[str]) -> str:
        return rng.choice(match[1].split("|") if "|" in match[1] else slots(folder)[match[1]])

    changes = 1
    while changes:
        template, changes = _INNERMOST.subn(choose, template)
    text = " ".join(template.split())
    if folder == "en":
        text = _BEFORE_A_VOWEL.sub(r"\1n ", text)
    if text.rstrip("»")[-1:].isalnum() and "://" not in text:
        stop = _FULL_STOPS.get(folder, ".")
        text += rng.choice(["", "", "", stop, stop, stop, "!", "!!", "..."])
    return "@USER " + text if rng.random() < 0.15 else text
