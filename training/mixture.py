"""Mix a recipe's corpora into lessons, and draw each epoch from them."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from madstream.models.preparation import Preparation, prepare
from madstream.training.augmentation import clean_sentences, counterfactual, joined_posts, noisy
from madstream.training.corpora import held_out_texts, read_corpus
from madstream.training.corpus import NORMAL, Example
from madstream.training.generation import generate
from madstream.training.lessons import WORD, Lesson, firm_lesson, reconcile
from madstream.training.recipe import Recipe
from madstream.training.teacher import teacher_scores

_BARE = Preparation(link="", handle="")


class Mixture:
    """A recipe's training text, less every text that a dev or test split in `data` holds."""

    def __init__(self, recipe: Recipe, data: Path, teacher_cache: Path) -> None:
        self._recipe, self._data, self._teacher_cache = recipe, data, teacher_cache
        # A bare link or handle leaves nothing to match by.
        self._held_out = set(map(_fingerprint, held_out_texts(data))) - {""}
        listed = (data / recipe.profanity).read_text("utf-8-sig") if recipe.profanity else ""
        self.swear_words = frozenset(listed.lower().splitlines()) - set(recipe.not_profanity)

        self.lessons: dict[str, list[Lesson]] = {}
        for name in recipe.corpora:
            examples = self.examples(name, recipe.most_posts.get(name))
            self.lessons[name] = self.judged(name, examples)
            if recipe.clean_sentences:
                sentences = (each for example in examples for each in clean_sentences(example))
                self.lessons[name] += [
                    reconcile(each, name, self.swear_words, None)
                    for each in sentences
                    if self._free(each)
                ]

    def examples(self, name: str, most: int | None = None) -> list[Example]:
        return list(filter(self._free, read_corpus(name, self._data).train[:most]))

    def judged(self, name: str, examples: Sequence[Example]) -> list[Lesson]:
        """Turn examples into lessons. One that people gave categories needs no teacher."""
        texts = [example.text for example in examples if example.categories is None]
        views: Mapping[str, list[float]] = {}
        if self._recipe.teacher and texts:
            scores = teacher_scores(self._recipe.teacher, texts, self._teacher_cache)
            views = dict(zip(texts, scores.tolist(), strict=True))
        return [reconcile(each, name, self.swear_words, views.get(each.text)) for each in examples]

    def epoch(self, recipe: Recipe, number: int, rude_words: frozenset[str]) -> Iterator[Lesson]:
        """Yield the epoch's share of each corpus and its own made-up posts, with variations."""
        rng = random.Random(f"{recipe.seed} {number}")
        drawn: list[Lesson] = []
        for name, lessons in self.lessons.items():
            # Each epoch goes on round the corpus from where the last one stopped.
            order = random.Random(recipe.seed).sample(lessons, len(lessons))
            size = round(len(order) * recipe.passes.get(name, recipe.epochs) / recipe.epochs)
            drawn += [order[at % len(order)] for at in range(number * size, (number + 1) * size)]
        drawn += map(firm_lesson, filter(self._free, generate(recipe.generated_posts, rng)))
        drawn += list(joined_posts(drawn, recipe.joined_posts, recipe.windowing.size, rng))
        for lesson in drawn:
            varied = (
                counterfactual(lesson, rng) if rng.random() < recipe.counterfactuals else lesson
            )
            varied = noisy(varied, rude_words, rng) if rng.random() < recipe.noise else varied
            yield self._with_taught_spans(varied)

    def _free(self, example: Example) -> bool:
        return _fingerprint(example.text) not in self._held_out

    def _with_taught_spans(self, lesson: Lesson) -> Lesson:
        if lesson.given == NORMAL:
            taught = self._recipe.normal_spans and lesson.abusiveness is not None
            return replace(lesson, spans=() if taught else None)
        marked = sum(len(lesson.text[start:end].split()) for start, end in lesson.spans or ())
        too_long = marked > (self._recipe.longest_marks or marked)
        return replace(lesson, spans=None) if too_long else lesson


def _fingerprint(text: str) -> str:
    return " ".join(WORD.findall(prepare(text, _BARE).text.lower()))
