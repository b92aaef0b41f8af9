"""Measure what the default policy sends to review: of plain posts, and of flagged abuse."""

import re
from collections.abc import Mapping, Sequence

from benchmarks.language_cases import cases_of
from benchmarks.languages import share
from benchmarks.result import markdown
from benchmarks.scoring import score_sets, scoring_parser
from benchmarks.streams import PLAIN
from madstream.stream.policy import Policy
from madstream.training.corpora.corpus import HATE
from madstream.training.evaluation.splits import read_splits


def main(argv: Sequence[str] | None = None) -> None:
    arguments = scoring_parser("actions", __doc__).parse_args(argv)
    names = [*PLAIN, "hatexplain", "davidson", "olid", "categories/en-wiki-threat"]
    splits, cases = read_splits(arguments.data, arguments.split, names), cases_of("en")
    abuse = {
        "Hate in HateXplain and Davidson": [
            e.text for name in ("hatexplain", "davidson") for e in splits[name] if e.labels == HATE
        ],
        "Threats in Wikipedia comments": [
            e.text
            for e in splits["categories/en-wiki-threat"]
            if ("violence", True) in e.categories
        ],
        "OLID's tweets aimed at a person": [
            e.text for e in splits["olid"] if e.target == "individual"
        ],
        "Model-written insults, threats and hate": [
            re.sub("[«»]", "", text)
            for kind in ("insult", "threat", "hate")
            for text in cases[kind]
        ],
    }
    texts = {name: [e.text for e in splits[name]] for name in PLAIN} | abuse
    verdicts, policy = score_sets(arguments.model, texts), Policy()
    actions = {n: [d.action for d in map(policy.apply, texts[n], verdicts[n])] for n in texts}
    found = {name: [action for action in actions[name] if action != "allow"] for name in abuse}
    found["**All of those**"] = [action for some in found.values() for action in some]
    plain = {name: actions[name] for name in PLAIN}
    tables: dict[str, Mapping[str, Sequence[str]]] = {"Posts": plain, "Flagged": found}
    for title, sets in tables.items():
        rows = [
            [name, f"{len(some):,}", *(share(a == one for a in some) for one in ("review", "mark"))]
            for name, some in sets.items()
        ]
        print(markdown([[title, "Number", "`review`", "`mark`"], *rows]), end="\n\n")


if __name__ == "__main__":
    main()
