"""The tables of the thesis's chapter 3."""

from pathlib import Path

from madstream.models.errors import MadstreamError
from madstream.training.corpus import class_of
from madstream.training.experiments.choices import Choices, chosen
from madstream.training.experiments.recipe import Exploration, Group
from madstream.training.experiments.runs import Runs
from madstream.training.experiments.table import Figure, Table, attempt
from madstream.training.exploration.cleaning import Documents, documents_of
from madstream.training.exploration.contrast import FEWEST_POSTS, Contrast, contrast
from madstream.training.exploration.topics import MODELS, Topics, best, plot_coherence, topics_of
from madstream.training.stored import digest, remembered

_SEED = 0


def fill_exploration(recipe: Exploration, choices: Choices, runs: Runs, plot: Path) -> Table:
    if choices.corpora or choices.changes or choices.columns:
        raise MadstreamError(
            "--corpus, --set and --column do not apply to topics: use `madstream explore`"
        )
    table = Table(recipe.title, recipe.notes)
    if recipe.show == "contrast":
        _contrast(recipe, runs, table, plot)
        return table

    curves: dict[str, dict[int, Topics]] = {}
    for name in chosen(recipe.groups, choices.rows, "--row"):
        group = recipe.groups[name]
        documents = _documents(group, runs, choices.size.topic_posts)
        counts = range(1, recipe.most_topics + 1) if recipe.show == "coherence" else [group.topics]
        for model in MODELS:
            first, second = Figure(seeds=[_SEED]), Figure(seeds=[_SEED])
            with attempt(first, second):
                found = {
                    count: topics_of(documents, model, count, _SEED, runs.out, runs.may_run)
                    for count in counts
                }
                if recipe.show == "words":
                    _compare(found[group.topics], group.paper.get(model), first, second)
                else:
                    first.ours, second.ours = best(found), found[best(found)].coherence
                    first.paper = group.topics if model == "lda" else None
                    curves[f"{name}, {model}"] = found
            titles = ("words shared", "words") if recipe.show == "words" else ("topics", "c_v")
            table.rows[f"{name}, {model}"] = dict(zip(titles, (first, second), strict=True))
    for model in MODELS:
        if drawn := {name: found for name, found in curves.items() if name.endswith(model)}:
            table.plots.append(str(path := plot.with_stem(f"{plot.stem}-{model}")))
            plot_coherence(path, drawn)
    return table


def _documents(group: Group, runs: Runs, most: int | None) -> Documents:
    examples = (e for name in group.corpora for e in runs.corpus(name, False).whole())
    texts = [example.text for example in examples if class_of(example, "binary") == group.posts]
    if len(documents := documents_of(texts, most, _SEED)) < FEWEST_POSTS:
        raise MadstreamError(f"{group.corpora} has too few {group.posts} posts: choose others")
    return documents


def _compare(topics: Topics, paper: list[str] | None, shared: Figure, words: Figure) -> None:
    """Topics come in no order, so the words of all of them are compared together."""
    words.ours = " | ".join(map(" ".join, topics.words))
    if paper:
        words.paper, theirs = " | ".join(paper), set(" ".join(paper).split())
        shared.ours = len(theirs & {word for topic in topics.words for word in topic}) / len(theirs)


def _contrast(recipe: Exploration, runs: Runs, table: Table, plot: Path) -> None:
    if len(recipe.groups) < 2:
        raise MadstreamError("`show: contrast` tells groups apart: add a second one")
    groups = {name: _documents(group, runs, None) for name, group in recipe.groups.items()}
    path = runs.out / "topics" / f"contrast-{digest(groups)}.json"
    found = Contrast(*remembered(path, lambda: contrast(groups, _SEED), runs.may_run))
    for name, f1 in found.f1.items():
        table.rows[name] = {"macro-F1": Figure(f1, recipe.paper.get(name), seeds=[_SEED])}
    found.plot(plot)
    table.plots.append(str(plot))
