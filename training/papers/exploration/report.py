"""Explore groups of posts: the topics of each, and the words that tell them apart."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from madstream.messages.errors import MadstreamError
from madstream.messages.event import Event
from madstream.training.corpora.corpus import Corpus, class_of
from madstream.training.corpora.labelled_posts import field_text
from madstream.training.papers.exploration.cleaning import documents_of
from madstream.training.papers.exploration.contrast import FEWEST_POSTS, contrast
from madstream.training.papers.exploration.topics import MODELS, best, plot_coherence, topics_of
from madstream.training.papers.result_cache import write_json

_MOST_GROUPS = 20

Groups = dict[str, list[str]]


def file_groups(name: str, posts: Iterable[Event], column: str | None) -> Groups:
    if column is None:
        return {name: [post.text for post in posts]}
    groups: dict[str | None, list[str]] = defaultdict(list)
    for post in posts:
        value = field_text(post.extra, column, name)
        groups[value and value.casefold()].append(post.text)
    if groups.keys() == {None}:
        raise MadstreamError(f"{name} has no column {column!r}: change --by")
    groups[""] += groups.pop(None, [])
    return {f"{name} {value or '(empty)'}": texts for value, texts in groups.items() if texts}


def corpus_groups(name: str, corpus: Corpus, column: str | None) -> Groups:
    """By `label`, a corpus falls into its abusive and its normal posts, as in the thesis."""
    if column not in (None, "label"):
        raise MadstreamError(f"the corpus {name} has no column {column!r}: use --by label")
    groups: Groups = defaultdict(list)
    for example in corpus.whole():
        kind = class_of(example, "binary") or "unlabelled"
        groups[f"{name} {kind}" if column else name].append(example.text)
    return groups


def explore(
    groups: Mapping[str, Sequence[str]], most_topics: int, most_posts: int, seed: int, out: Path
) -> dict[str, Any]:
    """Return the report, which `out` receives with its plots."""
    if len(groups) > _MOST_GROUPS:
        raise MadstreamError(
            f"that makes {len(groups):,} groups, of at most {_MOST_GROUPS}: "
            "give fewer files, or --by a column with fewer values"
        )
    usable, curves, left_out = {}, {}, {}
    for name, texts in groups.items():
        documents = documents_of(texts, most_posts, seed)
        if len(documents) < FEWEST_POSTS:
            left_out[name] = f"{len(documents)} posts have words, and it takes {FEWEST_POSTS}"
            continue
        counts = range(1, most_topics + 1)
        try:
            curves[name] = {
                model: {count: topics_of(documents, model, count, seed, out) for count in counts}
                for model in MODELS
            }
            usable[name] = documents
        except MadstreamError as error:
            left_out[name] = str(error)
    if not usable:
        causes = "; ".join(f"{name}: {cause}" for name, cause in left_out.items())
        raise MadstreamError(f"there is too little to explore ({causes or 'no posts'})")

    report: dict[str, Any] = {"groups": {}, "left_out": left_out, "contrast": None, "plots": []}
    for name, models in curves.items():
        report["groups"][name] = {"posts": len(usable[name])} | {
            model: {"best": best(found), "topics": {n: t._asdict() for n, t in found.items()}}
            for model, found in models.items()
        }
    for model in MODELS:
        report["plots"].append(str(path := out / f"coherence-{model}.png"))
        plot_coherence(path, {name: models[model] for name, models in curves.items()})
    if len(usable) > 1:
        differences = contrast(usable, seed)
        report["contrast"] = differences._asdict()
        report["plots"].append(str(path := out / "features.png"))
        differences.plot(path)
    write_json(out / "report.json", report, indent=2)
    return report
