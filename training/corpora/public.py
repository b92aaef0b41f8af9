"""Each public corpus, from its publisher's files to the one corpus type."""

import ast
import csv
import json
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from madstream.training.corpora.corpus import (
    ABUSIVE,
    HATE,
    JIGSAW_NAMES,
    NORMAL,
    NOT_HATE,
    OFFENSIVE,
    UNKNOWN,
    Corpus,
    Example,
    Target,
    ranges_of,
)
from madstream.training.corpora.splitting import SPLIT_SEED, hold_out, split_by_class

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

_SOLID_SCORES = "task_a_distant.tsv"
_FBERT_SCORE = 0.5
_NO_OR_YES = {"0": NORMAL, "1": ABUSIVE}

Row = dict[str, str]


def hatexplain(folder: Path) -> Corpus:
    """The thesis's files, or else the authors' own in their official split."""
    paths = [folder / f"hatexplain_{split}.csv" for split in ("train", "dev", "test")]
    if not paths[0].exists() and (folder / "dataset.json").exists():
        return _hatexplain_by_vote(folder)

    def example(row: Row) -> Example:
        words, marks = ast.literal_eval(row["post_tokens"]), json.loads(row["toxic_tokens"])
        return _marked_words(words, marks, row["post_label"])

    return Corpus(*([example(row) for row in _rows(path)] for path in paths))


def _hatexplain_by_vote(folder: Path) -> Corpus:
    """A label needs most of the annotators, and a word half of the rationales (Sarkar, 6.4)."""
    posts, splits = (
        json.loads((folder / name).read_bytes())
        for name in ("dataset.json", "post_id_divisions.json")
    )

    def decided(ids: list[str]) -> Iterator[Example]:
        for post in map(posts.__getitem__, ids):
            votes = Counter(annotator["label"] for annotator in post["annotators"])
            ((label, count),) = votes.most_common(1)
            if 2 * count > votes.total():
                rationales = [] if label == "normal" else post["rationales"]
                marks = [2 * sum(m) >= len(m) for m in zip_longest(*rationales, fillvalue=0)]
                yield _marked_words(post["post_tokens"], marks, label)

    return Corpus(*(list(decided(splits[split])) for split in ("train", "val", "test")))


def _marked_words(words: Iterable[str], marks: Iterable[int], label: str) -> Example:
    labels = {"normal": NORMAL, "offensive": OFFENSIVE, "hatespeech": HATE}
    words = ["@user" if word == "<user>" else word for word in words]
    spans, start = [], 0
    for word, toxic in zip(words, marks, strict=False):
        if toxic:
            spans.append((start, start + len(word)))
        start += len(word) + 1
    return Example(" ".join(words), labels[label], tuple(spans))


def toxic_spans(folder: Path) -> Corpus:
    def example(row: Row) -> Example:
        spans = ranges_of(json.loads(row["spans"]))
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
    train, dev = hold_out(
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
    return split_by_class([Example(row["tweet"], labels[row["class"]]) for row in rows])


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
    def example(row: Row) -> Example:
        found = {name: bool(int(row[column])) for name, column in JIGSAW_NAMES.items()}
        abusive = ABUSIVE if found["identity_attack"] else OFFENSIVE
        labels = abusive if any(found.values()) or int(row["toxic"]) else NORMAL
        return Example(row["text"], labels, categories=tuple(found.items()))

    return split_by_class([example(row) for row in _rows(path)])


def jigsaw_binary(path: Path) -> Corpus:
    return Corpus([Example(row["text"], _NO_OR_YES[row["toxic"]]) for row in _rows(path)], [], [])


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
    corpus.train.extend(random.Random(SPLIT_SEED).sample(named, min(len(named), _NAMED_TEMPLATES)))
    return corpus


def plain(path: Path) -> Corpus:
    """Unlabelled, mostly harmless posts."""
    examples = [Example(line, UNKNOWN) for line in _lines(path)]
    test, dev = _PLAIN_TEST_LINES, _PLAIN_TEST_LINES + _PLAIN_DEV_LINES
    return Corpus(examples[dev:], examples[test:dev], examples[:test])


def solid(folder: Path) -> Corpus:
    """Unlabelled, mostly offensive posts: a file of them, or else those that fBERT took."""
    path = folder / "offensive_tweets.txt"
    if not path.exists() and (folder / _SOLID_SCORES).exists():
        return solid_above(_FBERT_SCORE, folder)
    return Corpus([Example(line, UNKNOWN) for line in _lines(path)], [], [])


def solid_above(score: float, folder: Path) -> Corpus:
    """The tweets of SOLID's level A whose models' mean confidence in offence is above `score`."""
    with (folder / _SOLID_SCORES).open(encoding="utf-8-sig", newline="\n") as file:
        rows = (line.split("\t") for line in file if line[:1].isdigit())  # not the header
        texts = ["\t".join(text) for _, *text, mean, _ in rows if float(mean) > score]
    return Corpus([Example(text, UNKNOWN) for text in texts], [], [])


def hateval(folder: Path) -> Corpus:
    pairs = zip(_lines(folder / "test_text.txt"), _lines(folder / "test_labels.txt"), strict=True)
    return Corpus([], [], [Example(text, _NO_OR_YES[label]) for text, label in pairs])


def hateval_full(folder: Path) -> Corpus:
    train, dev = (
        [Example(row["text"], _NO_OR_YES[row["HS"]]) for row in _rows(folder / f"{split}_en.tsv")]
        for split in ("train", "dev")
    )
    return Corpus(train, dev, hateval(folder).test)


def waseem(folder: Path) -> Corpus:
    labels = {"none": NORMAL, "racism": ABUSIVE, "sexism": ABUSIVE}
    rows = _rows(folder / "waseem_hovy.csv")
    return Corpus([], [], [Example(r["text"], labels[r["label"]], kind=r["label"]) for r in rows])


def founta(folder: Path) -> Corpus:
    """A copy in two classes, or else the authors' file, which has four and no header."""
    labels = {"normal": NORMAL, "abusive_or_hateful": ABUSIVE}
    labels |= {"spam": NORMAL, "abusive": OFFENSIVE, "hateful": HATE}
    path, originals = folder / "founta_binary.csv", sorted(folder.glob("hatespeech_text_label*"))
    if originals and not path.exists():
        rows = _rows(originals[0], ["text", "label", "votes"], "\t")
    else:
        rows = _rows(path)
    return Corpus([], [], [Example(r["text"], labels[r["label"]], kind=r["label"]) for r in rows])


def _lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig") as file:
        return [line.rstrip("\n") for line in file]


def _by_split_column(path: Path, example: Callable[[Row], Example]) -> Corpus:
    splits: dict[str, list[Example]] = {"train": [], "dev": [], "test": []}
    for row in _rows(path):
        splits[row["split"]].append(example(row))
    return Corpus(**splits)


def _rows(path: Path, columns: list[str] | None = None, separator: str = "") -> list[Row]:
    separator = separator or ("\t" if path.suffix == ".tsv" else ",")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, columns, delimiter=separator))
