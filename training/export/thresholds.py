"""Choose a version's thresholds, and each language's shift, on the dev splits."""

import random
from collections.abc import Mapping, Sequence
from math import log

import numpy as np

from madstream.messages.errors import MadstreamError
from madstream.models.moderator import Moderator
from madstream.models.version import Thresholds
from madstream.training.corpora.collected import language_of_corpus
from madstream.training.corpora.corpus import ABUSIVE, NORMAL, Example
from madstream.training.evaluation.figures import Scored, measure
from madstream.training.evaluation.metrics import macro_f1
from madstream.training.evaluation.predictions import predict
from madstream.training.recipe import Recipe
from madstream.training.synthesis.templates import generate

Dev = Mapping[str, Sequence[Example]]

_EVEN_ODDS = 0.5
_PULL = 0.03  # towards even odds, since F1 on a few hundred posts is flat and noisy
_PASSAGE = 0.7
_GENERATED_POSTS, _GENERATED_WEIGHT = 400, 0.5  # of each language
_POST = [step / 100 for step in range(5, 100)]
_SPAN = [step / 20 for step in range(4, 15)]
_BEST_WORD = [0.02, 0.05, 0.1, 0.2, 1.0]
_SPAN_CORPUS = "toxic-spans"  # HateXplain's rationales mark whole arguments


def choose_thresholds(moderator: Moderator, dev: Dev, recipe: Recipe) -> Thresholds:
    """The best F1 of posts that keeps within `most_flagged`, and then the best F1 of spans.

    Several languages share even odds as their threshold, and have `choose_shifts` instead.
    """
    post = _post_threshold(moderator, dev, recipe) if len(recipe.languages) == 1 else _EVEN_ODDS
    chosen = Thresholds(post=post, passage=max(post, _PASSAGE))
    if not (marked := dev.get(_SPAN_CORPUS)):
        return chosen
    for name, values in (("span", _SPAN), ("best_word", _BEST_WORD)):
        chosen = max(
            (chosen.model_copy(update={name: value}) for value in values),
            key=lambda thresholds: _span_f1(moderator.with_thresholds(thresholds), marked),
        )
    return chosen


def choose_shifts(moderator: Moderator, dev: Dev, recipe: Recipe) -> dict[str, float]:
    """Return what moves each language's best threshold to even odds."""
    shifts = {}
    for language in recipe.languages:
        own = {name: posts for name, posts in dev.items() if language_of_corpus(name) == language}
        count = _GENERATED_POSTS if recipe.generated_posts else 0
        made_up = list(generate(count, random.Random(recipe.seed), [language], dev=True))
        best = _post_threshold(moderator, own, recipe, made_up)
        shifts[language] = round(log((1 - best) / best), 2)
    return shifts


def _post_threshold(
    moderator: Moderator, dev: Dev, recipe: Recipe, made_up: Sequence[Example] = ()
) -> float:
    def scores(examples: Sequence[Example]) -> list[float]:
        return [verdict.abuse for verdict in moderator.score(e.text for e in examples)]

    allowed = _POST
    for name in sorted(recipe.most_flagged.keys() & dev.keys()):
        most = recipe.most_flagged[name]
        harmless = np.array(scores([e for e in dev[name] if not e.labels <= ABUSIVE]))
        allowed = [at for at in allowed if (harmless >= at).sum() <= most * len(harmless)]
        if not allowed:
            raise MadstreamError(f"every threshold flags over {most} of {name}: raise most_flagged")
    sets = [
        (weight, dev[name])
        for name, weight in (recipe.calibration or dict.fromkeys(dev, 1.0)).items()
        if name in dev and (name in recipe.presumed or any(e.labels == NORMAL for e in dev[name]))
    ]
    judged = [
        (weight, [e.labels <= ABUSIVE for e in examples], scores(examples))
        for weight, examples in [*sets, (_GENERATED_WEIGHT, made_up)]
        if examples
    ]
    return max(
        sorted(allowed, key=lambda at: abs(at - _EVEN_ODDS)),  # of equals, the nearest
        key=lambda at: (
            sum(
                weight * macro_f1(truth, [s >= at for s in found])
                for weight, truth, found in judged
            )
            - _PULL * abs(at - _EVEN_ODDS)
        ),
    )


def _span_f1(moderator: Moderator, examples: Sequence[Example]) -> float:
    return measure(Scored(examples, predict(moderator, examples))).estimates["span_f1"].value
