"""The tables of the thesis's chapter 3."""

from collections import defaultdict
from pathlib import Path

from madstream.messages.errors import MadstreamError
from madstream.training.corpora.corpus import class_of
from madstream.training.papers.exploration.cleaning import Documents, documents_of
from madstream.training.papers.exploration.contrast import FEWEST_POSTS, Contrast, contrast
from madstream.training.papers.exploration.topics import (
    MODELS,
    Topics,
    best,
    plot_coherence,
    topics_of,
)
from madstream.training.papers.result_cache import digest, remembered
from madstream.training.papers.runs import Runs
from madstream.training.papers.tables.choices import Choices, chosen
from madstream.training.papers.tables.recipe import Exploration, Group
from madstream.training.papers.tables.table import Figure, Table, attempt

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

    curves: dict[str, dict[str, dict[int, Topics]]] = defaultdict(dict)
    for name in chosen(recipe.groups, choices.rows, "--row"):
        group = recipe.groups[name]
        documents = _documents(group, runs, choices.size.topic_posts)
        counts = range(1, recipe.most_topics + 1) if recipe.show == "coherence" else [group.topics]
        row = table.rows[name] = {}
        for model in MODELS:
            titles = ["topics", "c_v"] if recipe.show == "coherence" else ["words shared"]
            figures = [Figure(seeds=[_SEED]) for _ in titles]
            row |= {f"{model} {title}": each for title, each in zip(titles, figures, strict=True)}
            if recipe.show == "coherence" and model == "lda":
                figures[0].paper = group.topics
            with attempt(*figures):
                found = {
                    count: topics_of(documents, model, count, _SEED, runs.out, runs.may_run)
                    for count in counts
                }
                topics = found[best(found)]
                if recipe.show == "coherence":
                    figures[0].ours, figures[1].ours = best(found), topics.coherence
                    curves[model][name] = found
                    continue
                table.words[f"{name}, {model}"] = [*map(" ".join, topics.words)]
                if paper := group.paper.get(model):
                    table.words[f"{name}, {model} in the paper"] = paper
                    figures[0].ours = _shared(topics, paper)
    for kind, drawn in curves.items():
        table.plots.append(str(path := plot.with_stem(f"{plot.stem}-{kind}")))
        plot_coherence(path, drawn)
    return table


def _documents(group: Group, runs: Runs, most: int | None) -> Documents:
    examples = (e for name in group.corpora for e in runs.corpus(name, False).whole())
    texts = [example.text for example in examples if class_of(example, "binary") == group.posts]
    if len(documents := documents_of(texts, most, _SEED)) < FEWEST_POSTS:
        raise MadstreamError(f"{group.corpora} has too few {group.posts} posts: choose others")
    return documents


def _shared(topics: Topics, paper: list[str]) -> float:
    """Topics come in no order, so the words of all of them are compared together."""
    theirs = set(" ".join(paper).split())
    return len(theirs & {word for topic in topics.words for word in topic}) / len(theirs)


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
