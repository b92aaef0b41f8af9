"""Choose a version's thresholds on the dev splits."""

from collections.abc import Mapping, Sequence

import numpy as np

from madstream.messages.errors import MadstreamError
from madstream.models.moderator import Moderator
from madstream.models.version import Thresholds
from madstream.training.corpora.corpus import ABUSIVE, NORMAL, Example
from madstream.training.evaluation.figures import Scored, measure
from madstream.training.evaluation.metrics import macro_f1
from madstream.training.evaluation.predictions import predict
from madstream.training.recipe import Recipe

_POST = [step / 100 for step in range(5, 100)]
_SPAN = [step / 20 for step in range(4, 15)]
_BEST_WORD = [0.02, 0.05, 0.1, 0.2, 1.0]
_SPAN_CORPUS = "toxic-spans"  # HateXplain's rationales mark whole arguments


def choose_thresholds(
    moderator: Moderator, dev: Mapping[str, Sequence[Example]], recipe: Recipe
) -> Thresholds:
    """The best F1 of posts that keeps within `most_flagged`, and then the best F1 of spans."""
    chosen = Thresholds(post=_post_threshold(moderator, dev, recipe))
    if not (marked := dev.get(_SPAN_CORPUS)):
        return chosen
    for name, values in (("span", _SPAN), ("best_word", _BEST_WORD)):
        chosen = max(
            (chosen.model_copy(update={name: value}) for value in values),
            key=lambda thresholds: _span_f1(moderator.with_thresholds(thresholds), marked),
        )
    return chosen


def _post_threshold(
    moderator: Moderator, dev: Mapping[str, Sequence[Example]], recipe: Recipe
) -> float:
    def scores(examples: Sequence[Example]) -> list[float]:
        return [verdict.abuse for verdict in moderator.score(e.text for e in examples)]

    allowed = _POST
    for name, most in recipe.most_flagged.items():
        harmless = np.array(scores([e for e in dev[name] if not e.labels <= ABUSIVE]))
        allowed = [at for at in allowed if (harmless >= at).sum() <= most * len(harmless)]
        if not allowed:
            raise MadstreamError(f"every threshold flags over {most} of {name}: raise most_flagged")
    judged = [
        (weight, [e.labels != NORMAL for e in dev[name]], scores(dev[name]))
        for name, weight in (recipe.calibration or dict.fromkeys(dev, 1.0)).items()
        if any(e.labels == NORMAL for e in dev[name])
    ]
    return max(
        sorted(allowed, key=lambda at: abs(at - 0.5)),  # of equals, the nearest to even odds
        key=lambda at: sum(
            weight * macro_f1(truth, [s >= at for s in found]) for weight, truth, found in judged
        ),
    )


def _span_f1(moderator: Moderator, examples: Sequence[Example]) -> float:
    return measure(Scored(examples, predict(moderator, examples))).estimates["span_f1"].value
