"""A cell's figure, from the guesses of its models."""

from collections.abc import Sequence
from statistics import fmean

from madstream.messages.errors import MadstreamError
from madstream.training.corpora.corpus import Classes, Example, class_of
from madstream.training.corpora.splitting import Texts
from madstream.training.evaluation import metrics
from madstream.training.papers.experiment import (
    COST_METRICS,
    COUNT_METRICS,
    LABEL_METRICS,
    SPAN_METRICS,
    Cell,
    Experiment,
    Measure,
)
from madstream.training.papers.methods.guesses import Guess, average, decided, marked, vote
from madstream.training.papers.result_cache import Skipped
from madstream.training.papers.runs import Runs

Pairs = Sequence[tuple[Example, Guess]]


def figure_of(cell: Cell, runs: Runs) -> tuple[float | str, list[float]]:
    """Return the figure of the members' vote, or else their mean; and each member's own."""
    measure, first = cell.measure, cell.members[0]
    if measure.metric == "folder":
        return str(runs.encoder(first)), []
    if measure.metric == "tuned_folder":
        return runs.tuned_encoder(first), []
    if measure.metric in COST_METRICS:
        cost = runs.cost(first)
        if measure.metric not in cost:
            raise Skipped("there is no GPU")
        return cost[measure.metric], [cost[measure.metric]]

    name = measure.test or first.corpus
    corpus = runs.corpus(name, first.resplit)
    examples = corpus.whole() if measure.split == "whole" else getattr(corpus, measure.split)
    if not examples:
        raise MadstreamError(f"{name} has no {measure.split} split: set `resplit: true`")
    undecided = [_guesses(each, examples, runs) for each in cell.members]
    members = [
        _decided(guesses, each, measure, examples, runs)
        for each, guesses in zip(cell.members, undecided, strict=True)
    ]
    classes: Classes = "binary" if measure.binary else first.classes
    wanted = _measured(examples, first, measure, classes, runs)

    def figure(guesses: Sequence[Guess]) -> float:
        pairs = [pair for pair in zip(examples, guesses, strict=True) if pair[0] in wanted]
        if measure.metric in SPAN_METRICS:
            return _of_spans(measure.metric, pairs)
        if measure.metric in COUNT_METRICS:
            return _of_counts(measure, [guess.label for _, guess in pairs if guess.label])
        return _of_labels(measure.metric, classes, pairs)

    own = [figure(guesses) for guesses in members]
    if len(own) == 1:
        return own[0], own
    if measure.vote == "soft":
        means = [*map(average, zip(*undecided, strict=True))]
        return figure(_decided(means, first, measure, examples, runs)), own
    return figure([*map(vote, zip(*members, strict=True))]) if measure.vote else fmean(own), own


def _guesses(experiment: Experiment, examples: Sequence[Example], runs: Runs) -> list[Guess]:
    if experiment.method == "corpus":
        return [Guess({}, e.spans or (), class_of(e, experiment.classes)) for e in examples]
    return runs.guesses(experiment, [example.text for example in examples])


def _decided(
    guesses: list[Guess],
    experiment: Experiment,
    measure: Measure,
    examples: Sequence[Example],
    runs: Runs,
) -> list[Guess]:
    if experiment.method == "corpus":
        return guesses
    if unknown := {*measure.thresholds, *filter(None, [measure.tag])} - guesses[0].scores.keys():
        raise MadstreamError(f"no class {min(unknown)!r}: choose from {[*guesses[0].scores]}")
    positive = runs.abusive_classes(experiment.corpus, experiment.classes)

    def settled(guess: Guess, example: Example) -> Guess:
        guess = decided(guess, measure.thresholds)
        abuse = sum(score for name, score in guess.scores.items() if name in positive)
        if measure.metric in SPAN_METRICS and abuse >= measure.span_gate:
            guess = marked(guess, example.text, measure.span_threshold)
        if not measure.binary:
            return guess
        label = "abusive" if guess.label in positive else "normal"
        return Guess({"abusive": abuse, "normal": 1 - abuse}, guess.spans, label)

    return [*map(settled, guesses, examples)]


def _measured(
    examples: list[Example], experiment: Experiment, measure: Measure, classes: Classes, runs: Runs
) -> set[Example]:
    """Return the examples that the figure is of."""
    if measure.only:
        examples = [example for example in examples if class_of(example) == measure.only]
    if measure.metric in SPAN_METRICS:
        examples = [example for example in examples if example.spans is not None]
    if measure.metric in LABEL_METRICS:
        examples = [example for example in examples if class_of(example, classes)]
    if measure.test not in (None, experiment.corpus) and measure.metric not in COUNT_METRICS:
        taught = runs.corpus(experiment.corpus, experiment.resplit)
        examples = Texts(taught.train + taught.dev).others(examples)
        ours, theirs = ({class_of(e, classes) for e in each} for each in (taught.train, examples))
        if measure.metric in LABEL_METRICS and not theirs <= ours:
            raise MadstreamError(f"{measure.test} has other classes: set `binary: true`")
    if not examples:
        raise MadstreamError(
            f"no unseen post of {measure.test or experiment.corpus} can be measured by "
            f"{measure.metric}: choose another corpus"
        )
    return set(examples)


def _of_labels(metric: str, classes: Classes, pairs: Pairs) -> float:
    truth = [class_of(example, classes) for example, _ in pairs]
    if metric != "auc":
        return float(getattr(metrics, metric)(truth, [guess.label for _, guess in pairs]))
    if set(truth) != {"abusive", "normal"}:
        raise MadstreamError("auc needs abusive and normal posts, and `binary: true`")
    scores = [guess.scores["abusive"] for _, guess in pairs]
    return metrics.roc_auc([each == "abusive" for each in truth], scores).value


def _of_counts(measure: Measure, labels: list[str]) -> float:
    count = labels.count(measure.tag) if measure.tag else len(labels)
    return count if measure.metric == "posts" else 100 * count / max(len(labels), 1)


def _of_spans(metric: str, pairs: Pairs) -> float:
    if metric == "character_f1":
        return fmean(metrics.character_f1(e.spans or (), guess.spans) for e, guess in pairs)
    if metric == "token_f1":
        return fmean(metrics.token_f1(e.text, e.spans or (), guess.spans) for e, guess in pairs)
    found = [mark for e, guess in pairs for mark in metrics.word_marks(e.text, guess.spans)]
    if metric != "toxic_f1":
        return found.count(metric == "marked_words")
    truth = [mark for e, _ in pairs for mark in metrics.word_marks(e.text, e.spans or ())]
    return metrics.f1_by_class(truth, found).get(True, 1.0)
