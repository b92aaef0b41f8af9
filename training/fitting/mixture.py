"""Mix a recipe's corpora into lessons, and draw each epoch from them."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, filterfalse
from pathlib import Path
from typing import Protocol

import numpy as np

from madstream.messages.errors import MadstreamError
from madstream.training.corpora.collected import language_of_corpus
from madstream.training.corpora.corpus import (
    ABUSE_CATEGORIES,
    HARMS,
    JIGSAW_NAMES,
    NORMAL,
    Example,
    class_of,
)
from madstream.training.corpora.data_folder import corpora_in, read_corpus
from madstream.training.corpora.splitting import WORD, Texts
from madstream.training.fitting.teachers.detoxify import teacher_scores
from madstream.training.recipe import Recipe
from madstream.training.synthesis.augmentation import (
    clean_sentences,
    counterfactual,
    identity_balance,
    joined_posts,
    noisy,
    quoted,
)
from madstream.training.synthesis.lessons import (
    Lesson,
    TeacherView,
    blames_self_deprecation,
    firm_lesson,
    reconcile,
    with_harms,
)
from madstream.training.synthesis.templates import generate

_CALIBRATING_POSTS, _HARM_DEV_POSTS = 1000, 200  # of each corpus
_GENERATED_DEV_POSTS = 3000


class Lessons(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, at: int, /) -> Lesson: ...


class Mixture:
    """A recipe's training text, less every text that a dev or test split in `data` holds."""

    def __init__(self, recipe: Recipe, data: Path, teacher_cache: Path) -> None:
        self._recipe, self._teacher_cache = recipe, teacher_cache
        present = dict.fromkeys([*recipe.every_corpus(), *corpora_in(data)])
        self.corpora = {name: read_corpus(name, data) for name in present}
        self._held_out = Texts(e for each in self.corpora.values() for e in each.dev + each.test)
        self.examples = {
            name: self._held_out.others(self.corpora[name].train) for name in recipe.every_corpus()
        }
        judged = {
            kind for name in recipe.corpora for e in self.examples[name] for kind, _ in e.categories
        }
        judged |= {*ABUSE_CATEGORIES, *(HARMS if recipe.generated_posts else ())}
        if unjudged := set(recipe.heads.categories) - judged:
            raise MadstreamError(
                f"no corpus says which posts are {min(unjudged)}: name its column under "
                "`category_columns` in the corpus's TOML file"
            )
        self._listed = _word_lists(recipe, data)
        self.swear_words = frozenset().union(*self._listed.values()) - set(recipe.not_profanity)
        self.lessons = {name: self._lessons(name) for name in recipe.corpora}
        names = recipe.calibration | (
            recipe.distillation.calibration if recipe.distillation else {}
        )
        self.dev = {
            name: self._judged(name, _first(self.corpora[name].dev, _CALIBRATING_POSTS))
            for name in names
        }

    def every_lesson(self) -> list[Lesson]:
        return list(chain(*self.lessons.values()))

    def harm_lessons(self) -> list[Lesson]:
        """Return what calibrates the harms: dev posts, and templates that training never drew."""
        recipe = self._recipe
        if not recipe.harms:
            return []
        count = min(recipe.generated_posts, _GENERATED_DEV_POSTS)
        made_up = generate(count, random.Random(recipe.seed), recipe.languages, dev=True)
        return [*map(firm_lesson, made_up)] + [
            with_harms(firm_lesson(example), self._listed[language_of_corpus(name)])
            for name in recipe.corpora
            for example in _first(self.corpora[name].dev, _HARM_DEV_POSTS)
        ]

    def is_free(self, text: str) -> bool:
        return text not in self._held_out

    def epoch(
        self, recipe: Recipe, number: int, rude_words: frozenset[str], taught: Lessons = ()
    ) -> Iterator[Lesson]:
        """Yield the epoch's share of each source and its own made-up posts, with variations."""
        rng = random.Random(f"{recipe.seed} {number}")
        share = partial(_share, recipe, number)
        drawn = list(share(taught, recipe.distillation.passes if recipe.distillation else 0))
        for name, lessons in self.lessons.items():
            drawn += share(lessons, recipe.passes.get(name, recipe.default_passes or recipe.epochs))
        drawn = list(filterfalse(blames_self_deprecation, drawn))
        made_up = generate(recipe.generated_posts, rng, recipe.languages)
        drawn += (firm_lesson(example) for example in made_up if self.is_free(example.text))
        drawn = [self._with_taught_spans(lesson) for lesson in drawn]
        if recipe.balance_identities:
            drawn += list(identity_balance(drawn, rng))
        drawn += list(joined_posts(drawn, recipe.joined_posts, recipe.windowing.size, rng))
        for lesson in drawn:
            varied = (
                counterfactual(lesson, rng) if rng.random() < recipe.counterfactuals else lesson
            )
            varied = quoted(varied, rng) if rng.random() < recipe.quoted else varied
            yield noisy(varied, rude_words, rng) if rng.random() < recipe.noise else varied

    def _lessons(self, name: str) -> list[Lesson]:
        examples = _first(self.examples[name], self._recipe.most_posts.get(name))
        lessons = self._judged(name, examples)
        if self._recipe.clean_sentences:
            sentences = (each for example in examples for each in clean_sentences(example))
            lessons += [
                reconcile(each, self._recipe.corpora.index(name), self.swear_words, None)
                for each in sentences
                if self.is_free(each.text)
            ]
        listed = self._listed[language_of_corpus(name)]
        return [with_harms(lesson, listed) for lesson in lessons]

    def _judged(self, name: str, examples: Sequence[Example]) -> list[Lesson]:
        """Turn examples into lessons. One that people judged by category needs no teacher."""
        texts = [
            example.text for example in examples if JIGSAW_NAMES.keys() - dict(example.categories)
        ]
        views: Mapping[str, TeacherView] = {}
        language, presumed = language_of_corpus(name), self._recipe.presumed.get(name)
        if self._recipe.teacher and texts and language == "en" and presumed is None:
            scores = teacher_scores(self._recipe.teacher, texts, self._teacher_cache)
            views = dict(zip(texts, map(TeacherView.of, scores.tolist()), strict=True))
        corpus = self._recipe.corpora.index(name)
        swear_words = self._listed[language] & self.swear_words
        return [reconcile(e, corpus, swear_words, views.get(e.text), presumed) for e in examples]

    def _with_taught_spans(self, lesson: Lesson) -> Lesson:
        if lesson.given == NORMAL:
            taught = self._recipe.normal_spans and lesson.abusiveness is not None
            return replace(lesson, spans=() if taught else None)
        longest = self._recipe.longest_marks
        if longest and lesson.spans and not lesson.span_scores and _longest_run(lesson) > longest:
            return replace(lesson, spans=None)
        return lesson


def _word_lists(recipe: Recipe, data: Path) -> dict[str, frozenset[str]]:
    """Return the listed words of each corpus's language."""
    lists = {}
    for language in {*map(language_of_corpus, recipe.corpora)}:
        folder = recipe.profanity_by_language
        path = recipe.profanity if language == "en" else folder and folder / f"{language}.txt"
        listed = (data / path).read_text("utf-8-sig") if path else ""
        lists[language] = frozenset(listed.lower().splitlines())
    return lists


def _first(examples: list[Example], count: int | None) -> list[Example]:
    """Return the first posts of each class, in its share, as a split may be in order of class."""
    if count is None:
        return examples
    classes = [*map(class_of, examples)]
    sizes, seen, places = Counter(classes), Counter[str | None](), []
    for kind in classes:
        places.append(seen[kind] / sizes[kind])
        seen[kind] += 1
    return [examples[at] for at in np.sort(np.argsort(places, kind="stable")[:count])]


def _share(recipe: Recipe, epoch: int, lessons: Lessons, passes: float) -> Iterator[Lesson]:
    """Each epoch goes on round the lessons from where the last one stopped."""
    size = round(len(lessons) * passes / recipe.epochs)
    order = np.random.default_rng(recipe.seed).permutation(len(lessons))
    places = order.take(range(epoch * size, (epoch + 1) * size), mode="wrap") if size else order[:0]
    return map(lessons.__getitem__, places.tolist())


def _longest_run(lesson: Lesson) -> int:
    """Count the most marked words that stand side by side."""
    marked = {at for start, end in lesson.spans or () for at in range(start, end)}
    words = "".join("x" if word.start() in marked else " " for word in WORD.finditer(lesson.text))
    return max(map(len, words.split()), default=0)
