"""The posts that an experiment learns from."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from madstream.messages.errors import MadstreamError
from madstream.training.corpora.corpus import ABUSIVE, Corpus, Example, class_of
from madstream.training.corpora.splitting import Texts
from madstream.training.papers.experiment import Experiment
from madstream.training.papers.methods.preprocessing import preprocess


@dataclass(frozen=True)
class Task:
    """An example has spans, and its class as `kind`, only where the experiment learns them."""

    train: list[Example]
    dev: list[Example]
    classes: list[str]


def task_of(experiment: Experiment, corpus: Corpus) -> Task:
    dev = _posed(Texts(corpus.test).others(corpus.dev), experiment)
    train = _posed(Texts(corpus.dev + corpus.test).others(corpus.train), experiment)
    if experiment.join_dev:
        train += dev
    classes = sorted({example.kind for example in train if example.kind})
    if not train or (experiment.task != "spans" and len(classes) < 2):
        needs = {"label": "two classes", "spans": "spans", "both": "two classes and spans"}
        raise MadstreamError(
            f"{experiment.corpus} has no training posts with {needs[experiment.task]} "
            f"(`classes: {experiment.classes}`): choose another corpus or task"
        )
    train = _sample(train, experiment)
    if experiment.preprocess:
        train, dev = ([replace(e, text=preprocess(e.text)) for e in each] for each in (train, dev))
    return Task(train, dev, classes)


def _posed(examples: Iterable[Example], experiment: Experiment) -> list[Example]:
    labels, spans = experiment.task != "spans", experiment.task != "label"
    posed = (
        replace(
            example,
            kind=class_of(example, experiment.classes) if labels else None,
            spans=example.spans if spans else None,
        )
        for example in examples
    )
    return [e for e in posed if (e.kind or not labels) and (e.spans is not None or not spans)]


def _sample(examples: Sequence[Example], experiment: Experiment) -> list[Example]:
    """With one seed, a smaller sample is part of a larger one."""
    shuffled = random.Random(experiment.seed).sample(examples, len(examples))
    if not (experiment.posts and experiment.positive_share):
        return shuffled[: experiment.posts]
    positives = round(experiment.posts * experiment.positive_share)
    sample = []
    for abusive, count in [(True, positives), (False, experiment.posts - positives)]:
        found = [example for example in shuffled if (example.labels <= ABUSIVE) == abusive]
        if len(found) < count:
            raise MadstreamError(
                f"{experiment.corpus} has {len(found):,} {'abusive' if abusive else 'other'} "
                f"training posts, and the sample takes {count:,}: lower `posts`"
            )
        sample += found[:count]
    return sample
