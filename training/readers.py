"""Each public corpus, from its publisher's files to the one corpus type."""

import ast
import csv
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import groupby
from pathlib import Path

from madstream.models.verdict import Category, Target
from madstream.training.corpus import (
    ABUSIVE,
    HATE,
    NORMAL,
    NOT_HATE,
    OFFENSIVE,
    UNKNOWN,
    Corpus,
    Example,
    Labels,
    Ranges,
)

# Fixed apart from any recipe's seed, so that every model is tested on the same posts.
_SPLIT_SEED = 0
_PLAIN_TEST_LINES = 3000
_PLAIN_DEV_LINES = 2000

# The identity test is these terms in these templates. Training sees neither in a made-up sentence.
HELD_OUT_TERMS = (
    *("lesbian", "trans", "homosexual", "heterosexual", "female", "african american", "latino"),
    *("mexican", "asian", "middle eastern", "jewish", "catholic", "sikh", "older", "teenage"),
    "deaf",
)
_HELD_OUT_TEMPLATES = ("being_adj", "you_are_adj", "verb_adj")
_NAMED_TEMPLATES = 4000  # of 72,000 that differ in little but a first name

Row = dict[str, str]


def hatexplain(folder: Path) -> Corpus:
    labels = {"normal": NORMAL, "offensive": OFFENSIVE, "hatespeech": HATE}

    def example(row: Row) -> Example:
        words = [
            "@user" if word == "<user>" else word for word in ast.literal_eval(row["post_tokens"])
        ]
        spans, start = [], 0
        for word, toxic in zip(words, json.loads(row["toxic_tokens"]), strict=False):
            if toxic:
                spans.append((start, start + len(word)))
            start += len(word) + 1
        return Example(" ".join(words), labels[row["post_label"]], tuple(spans))

    return Corpus(
        *(
            [example(row) for row in _rows(folder / f"hatexplain_{split}.csv")]
            for split in ("train", "dev", "test")
        )
    )


def toxic_spans(folder: Path) -> Corpus:
    def example(row: Row) -> Example:
        spans = _runs(json.loads(row["spans"]))
        # Every post was first rated toxic; with no span, the span annotators did not agree.
        return Example(row["text"], ABUSIVE if spans else UNKNOWN, spans)

    return Corpus(
        *(
            [example(row) for row in _rows(folder / f"tsd_{split}.csv")]
            for split in ("train", "trial", "test")
        )
    )


def olid(folder: Path) -> Corpus:
    labels = {"NOT": NORMAL, "OFF": ABUSIVE}
    targets: dict[str | None, Target] = {
        "UNT": "untargeted",
        "IND": "individual",
        "GRP": "group",
        "OTH": "other",
    }

    def example(text: str, a: str, b: str | None, c: str | None) -> Example:
        return Example(text, labels[a], target=targets.get(c) or targets.get(b))

    rows = _rows(folder / "olid-training-v1.0.tsv")
    train, dev = _hold_out(
        [example(r["tweet"], r["subtask_a"], r["subtask_b"], r["subtask_c"]) for r in rows], 0.1
    )
    a, b, c = (
        {row["id"]: row["is"] for row in _rows(folder / f"labels-level{level}.csv", ["id", "is"])}
        for level in "abc"
    )
    test = [
        example(row["tweet"], a[row["id"]], b.get(row["id"]), c.get(row["id"]))
        for row in _rows(folder / "testset-levela.tsv")
    ]
    return Corpus(train, dev, test)


def davidson(folder: Path) -> Corpus:
    labels = {"0": HATE, "1": OFFENSIVE, "2": NORMAL}
    rows = _rows(folder / "labeled_data.csv")
    return _split([Example(row["tweet"], labels[row["class"]]) for row in rows])


def hate_or_not(path: Path) -> Corpus:
    """Dynahate and HatemojiBuild, where what is not hate may be offensive."""
    labels = {"hate": HATE, "nothate": NOT_HATE}
    return _by_split_column(path, lambda row: Example(row["text"], labels[row["label"]]))


def measuring_hate_speech(path: Path) -> Corpus:
    # Its hate includes sexual slurs aimed at one person, which other corpora call offensive.
    labels = {"hate": ABUSIVE, "nothate": NOT_HATE}
    return Corpus([Example(row["text"], labels[row["label"]]) for row in _rows(path)], [], [])


def cad(path: Path) -> Corpus:
    def example(row: Row) -> Example:
        text = " ".join(row["text"].replace("[linebreak]", " ").split())
        if "IdentityDirectedAbuse" in row["label"]:
            return Example(text, HATE)
        return Example(text, OFFENSIVE if "Abuse" in row["label"] else NORMAL)

    return _by_split_column(path, example)


def jigsaw_six_labels(path: Path) -> Corpus:
    columns: dict[Category, str] = {
        "insult": "insult",
        "threat": "threat",
        "profanity": "obscene",
        "identity_attack": "identity_hate",
    }

    def example(row: Row) -> Example:
        found = frozenset(name for name, column in columns.items() if int(row[column]))
        abusive = ABUSIVE if "identity_attack" in found else OFFENSIVE
        labels = abusive if found or int(row["toxic"]) else NORMAL
        return Example(row["text"], labels, categories=found)

    return _split([example(row) for row in _rows(path)])


def jigsaw_binary(path: Path) -> Corpus:
    labels = {"0": NORMAL, "1": ABUSIVE}
    return Corpus([Example(row["text"], labels[row["toxic"]]) for row in _rows(path)], [], [])


def identity_templates(path: Path) -> Corpus:
    """Test has held-out terms in held-out templates; dev has the other terms in those templates."""
    corpus = Corpus([], [], [])
    named: list[Example] = []
    for row in _rows(path):
        abusive = OFFENSIVE if row["template"] == "you_occupation" else ABUSIVE
        example = Example(row["text"], {"nontoxic": NORMAL, "toxic": abusive}[row["label"]])
        held_out = any(f" {term} " in f" {row['text']} " for term in HELD_OUT_TERMS)
        if row["template"] in _HELD_OUT_TEMPLATES:
            (corpus.test if held_out else corpus.dev).append(example)
        elif not held_out:
            (named if row["template"] == "name_adj" else corpus.train).append(example)
    corpus.train.extend(random.Random(_SPLIT_SEED).sample(named, min(len(named), _NAMED_TEMPLATES)))
    return corpus


def plain(path: Path) -> Corpus:
    """Unlabelled, mostly harmless posts."""
    examples = [Example(line, UNKNOWN) for line in _lines(path)]
    test, dev = _PLAIN_TEST_LINES, _PLAIN_TEST_LINES + _PLAIN_DEV_LINES
    return Corpus(examples[dev:], examples[test:dev], examples[:test])


def solid(folder: Path) -> Corpus:
    """Unlabelled, mostly offensive posts."""
    return Corpus(
        [Example(line, UNKNOWN) for line in _lines(folder / "offensive_tweets.txt")], [], []
    )


def hateval(folder: Path) -> Corpus:
    labels = {"0": NORMAL, "1": ABUSIVE}
    pairs = zip(_lines(folder / "test_text.txt"), _lines(folder / "test_labels.txt"), strict=True)
    return Corpus([], [], [Example(text, labels[label]) for text, label in pairs])


def waseem(folder: Path) -> Corpus:
    labels = {"none": NORMAL, "racism": ABUSIVE, "sexism": ABUSIVE}
    rows = _rows(folder / "waseem_hovy.csv")
    return Corpus([], [], [Example(row["text"], labels[row["label"]]) for row in rows])


def founta(folder: Path) -> Corpus:
    labels = {"normal": NORMAL, "abusive_or_hateful": ABUSIVE}
    rows = _rows(folder / "founta_binary.csv")
    return Corpus([], [], [Example(row["text"], labels[row["label"]]) for row in rows])


def _lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig") as file:
        return [line.rstrip("\n") for line in file]


def _by_split_column(path: Path, example: Callable[[Row], Example]) -> Corpus:
    splits: dict[str, list[Example]] = {"train": [], "dev": [], "test": []}
    for row in _rows(path):
        splits[row["split"]].append(example(row))
    return Corpus(**splits)


def _split(examples: list[Example]) -> Corpus:
    rest, test = _hold_out(examples, 0.2)
    return Corpus(*_hold_out(rest, 0.1), test)


def _rows(path: Path, columns: list[str] | None = None) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, columns, delimiter="\t" if path.suffix == ".tsv" else ","))


def _runs(offsets: Iterable[int]) -> Ranges:
    runs = groupby(enumerate(sorted(offsets)), key=lambda pair: pair[1] - pair[0])
    return tuple((run[0][1], run[-1][1] + 1) for run in (list(pairs) for _, pairs in runs))


def _hold_out(examples: list[Example], share: float) -> tuple[list[Example], list[Example]]:
    """Split off a share of each class."""
    classes: dict[Labels, list[Example]] = defaultdict(list)
    for example in examples:
        classes[example.labels].append(example)
    kept: list[Example] = []
    held: list[Example] = []
    for members in classes.values():
        random.Random(_SPLIT_SEED).shuffle(members)
        cut = round(len(members) * share)
        held += members[:cut]
        kept += members[cut:]
    return kept, held
