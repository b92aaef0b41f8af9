"""Read the public corpora from a data folder."""

import ast
import csv
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path

from madstream.models.errors import MadstreamError
from madstream.training.corpus import (
    ABUSIVE,
    HATE,
    NORMAL,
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


def _hatexplain(folder: Path) -> Corpus:
    labels = {"normal": NORMAL, "offensive": OFFENSIVE, "hatespeech": HATE}

    def example(row: dict[str, str]) -> Example:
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


def _toxic_spans(folder: Path) -> Corpus:
    def example(row: dict[str, str]) -> Example:
        spans = _runs(json.loads(row["spans"]))
        # Every post was first rated toxic; with no span, the span annotators did not agree.
        return Example(row["text"], ABUSIVE if spans else UNKNOWN, spans)

    return Corpus(
        *(
            [example(row) for row in _rows(folder / f"tsd_{split}.csv")]
            for split in ("train", "trial", "test")
        )
    )


def _olid(folder: Path) -> Corpus:
    labels = {"NOT": NORMAL, "OFF": ABUSIVE}
    rows = _rows(folder / "olid-training-v1.0.tsv")
    train, dev = _hold_out([Example(row["tweet"], labels[row["subtask_a"]]) for row in rows], 0.1)
    answers = {row["id"]: row["a"] for row in _rows(folder / "labels-levela.csv", ["id", "a"])}
    rows = _rows(folder / "testset-levela.tsv")
    return Corpus(train, dev, [Example(row["tweet"], labels[answers[row["id"]]]) for row in rows])


def _davidson(folder: Path) -> Corpus:
    labels = {"0": HATE, "1": OFFENSIVE, "2": NORMAL}
    rows = _rows(folder / "labeled_data.csv")
    rest, test = _hold_out([Example(row["tweet"], labels[row["class"]]) for row in rows], 0.2)
    train, dev = _hold_out(rest, 0.1)
    return Corpus(train, dev, test)


READERS: dict[str, Callable[[Path], Corpus]] = {
    "hatexplain": _hatexplain,
    "toxic-spans": _toxic_spans,
    "olid": _olid,
    "davidson": _davidson,
}


def read_corpus(name: str, data: Path) -> Corpus:
    """Read the corpus in the folder `data/name`."""
    if name not in READERS:
        raise MadstreamError(f"there is no corpus named {name!r}: choose from {', '.join(READERS)}")
    try:
        return READERS[name](data / name)
    except FileNotFoundError as error:
        raise MadstreamError(
            f"{error.filename} is missing: point --data at the folder that holds {name}/"
        ) from None
    except (KeyError, ValueError, SyntaxError, csv.Error) as error:
        raise MadstreamError(
            f"{data / name} is not in its publisher's format ({error!r}): use the files unchanged"
        ) from None


def corpora_in(data: Path) -> list[str]:
    """Name the known corpora that have a folder in `data`."""
    return [name for name in READERS if (data / name).is_dir()]


def plain_test_splits(data: Path) -> dict[str, list[Example]]:
    """Return the first lines of each file of unlabelled, mostly harmless text."""
    splits = {}
    for path in sorted(data.glob("plain/*.txt")):
        with path.open(encoding="utf-8-sig") as file:
            lines = islice(file, _PLAIN_TEST_LINES)
            splits[f"plain/{path.stem}"] = [Example(line.rstrip("\n"), UNKNOWN) for line in lines]
    return splits


def held_out_texts(data: Path) -> Iterator[str]:
    """Yield every dev or test text in `data`, including those of corpora with no reader."""
    for name in corpora_in(data):
        corpus = read_corpus(name, data)
        yield from (example.text for example in corpus.dev + corpus.test)
    for examples in plain_test_splits(data).values():
        yield from (example.text for example in examples)
    for path in data.glob("hateval/test_text.txt"):
        yield from path.read_text("utf-8").split("\n")
    for path in data.glob("extra/*.csv"):
        yield from (row["text"] for row in _rows(path) if row.get("split") == "test")


def _rows(path: Path, columns: list[str] | None = None) -> list[dict[str, str]]:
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
