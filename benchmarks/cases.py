"""Cases of the kinds that users of moderation tools report, kept apart from all training text."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from madstream.training.corpora.corpus import ABUSIVE, NORMAL, Example
from madstream.training.evaluation.predictions import Scorer


def read_cases(split: str) -> list[tuple[str, Example]]:
    """Return each case of the split with its kind."""
    labels = {"abusive": ABUSIVE, "normal": NORMAL}
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8", newline="") as file:
        return [
            (row["kind"].replace("_", " "), Example(row["text"], labels[row["label"]]))
            for row in csv.DictReader(file, delimiter="\t")
            if row["split"] == split
        ]


def case_lines(scorers: Mapping[str, Scorer], split: str) -> list[list[str]]:
    """Return a table of how many cases of each kind each scorer gets right."""
    cases = read_cases(split)
    verdicts = zip(
        *(scorer([case for _, case in cases]) for scorer in scorers.values()), strict=True
    )
    kinds: dict[tuple[str, str], list[list[bool]]] = defaultdict(list)
    for (kind, case), predictions in zip(cases, verdicts, strict=True):
        abusive = case.labels == ABUSIVE
        for name in (kind, "all"):
            right = [prediction.flagged == abusive for prediction in predictions]
            kinds["catch" if abusive else "pass", name].append(right)
    return [["Must", "Kind", "Cases", *scorers]] + [
        [*key, str(len(rows)), *(str(sum(column)) for column in zip(*rows, strict=True))]
        for key, rows in sorted(kinds.items(), key=lambda kind: (kind[0][0], kind[0][1] == "all"))
    ]
