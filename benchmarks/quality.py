"""Measure madstream and Detoxify on the same posts, and print the model card's tables."""

import random
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.cases import case_lines
from benchmarks.result import markdown
from benchmarks.scoring import score, scoring_parser
from madstream.messages.errors import MadstreamError, needs_extra
from madstream.models.moderator import Moderator
from madstream.training.corpora.corpus import ABUSE_CATEGORIES, Example
from madstream.training.corpora.data_folder import corpora_in
from madstream.training.evaluation.figures import Figures, measure
from madstream.training.evaluation.predictions import Prediction, Scorer, with_targets
from madstream.training.evaluation.robustness import DISGUISED, read_lexicon, score_disguised
from madstream.training.evaluation.splits import POOLED, read_splits, score_corpora
from madstream.training.synthesis.disguises import DISGUISES, POST_DISGUISES

DETOXIFY = "unitary/toxic-bert"
SAMPLED = {"founta": "Founta", "waseem": "Waseem and Hovy"}
SAMPLE_POSTS = 3000
# Detoxify was trained on the Jigsaw set, and has no spans and no label of hate.
OURS_ONLY = {"jigsaw-six-labels", "toxic-spans", "dynahate", *SAMPLED}


class Row(NamedTuple):
    test: str
    corpus: str
    figure: str

    def written(self, value: float) -> str:
        return f"{value:.1%}" if self.figure.endswith("_flagged") else f"{value:.3f}"


ROWS = [
    Row("OLID A", "olid", "flagged_f1"),
    Row("Davidson", "davidson", "flagged_f1"),
    Row("HateXplain", "hatexplain", "flagged_f1"),
    Row("HateXplain, hate against the rest", "hatexplain", "hate_f1"),
    Row("Dynahate, hate against the rest", "dynahate", "hate_f1"),
    Row("Toxic spans, character F1", "toxic-spans", "span_f1"),
    Row("OLID B", "olid", "targeted_f1"),
    Row("OLID C", "olid", "target_f1"),
    *(Row(f"ROC AUC, `{name}`", "jigsaw-six-labels", f"{name}_auc") for name in ABUSE_CATEGORIES),
    *(
        Row(f"{SAMPLED[name]}, {part}", name + suffix, "flagged_f1")
        for name in SAMPLED
        for part, suffix in (("whole", ""), (f"sample of {SAMPLE_POSTS:,}", "/sample"))
    ),
    Row("HatEval", "hateval", "flagged_f1"),
    Row("Casual tweets flagged", "plain/tweets-casual", "share_flagged"),
    Row("News tweets flagged", "plain/tweets-news", "share_flagged"),
    Row("Reddit comments flagged", "plain/reddit", "share_flagged"),
    Row("Harmless identity sentences flagged", "identity-templates", "harmless_flagged"),
    Row("Expected calibration error, OLID and Davidson", POOLED, "ece"),
]
DISGUISE_ROWS = [
    Row(kind, DISGUISED + kind, "share_flagged") for kind in (*DISGUISES, *POST_DISGUISES)
]


def madstream_score(moderator: Moderator, examples: Sequence[Example]) -> list[Prediction]:
    """The command shows no target for a post that it calls normal, so the moderator adds those."""
    verdicts = score(moderator.version.folder, (example.text for example in examples))
    return with_targets(moderator, examples, list(map(Prediction.of, verdicts)))


def detoxify(cache: Path, examples: Sequence[Example]) -> list[Prediction]:
    with needs_extra("Detoxify", "train"):
        from madstream.training.fitting.teachers.detoxify import teacher_scores

    cache.parent.mkdir(parents=True, exist_ok=True)
    texts = [example.text for example in examples]
    toxic = teacher_scores(DETOXIFY, texts, cache, most_tokens=512)[:, 0]
    return [Prediction(flagged=score >= 0.5, abuse=score) for score in toxic.tolist()]


def run(scorer: Scorer, splits: Mapping[str, Sequence[Example]], data: Path) -> dict[str, Figures]:
    sets = score_corpora(scorer, splits)
    shared = {name: scored for name, scored in sets.items() if name not in OURS_ONLY}
    sets |= score_disguised(scorer, shared, read_lexicon(data))
    return {name: measure(scored) for name, scored in sets.items()}


def table(
    ours: Mapping[str, Figures], theirs: Mapping[str, Figures], title: str, rows: list[Row]
) -> str:
    lines = [[title, "madstream (95% interval)", "Detoxify"]]
    for row in rows:
        our, their = (
            side[row.corpus].estimates.get(row.figure) if row.corpus in side else None
            for side in (ours, theirs)
        )
        cell = "not measured"
        if our:
            cell = f"{row.written(our.value)} ({row.written(our.low)}–{row.written(our.high)})"
        lines.append([row.test, cell, row.written(their.value) if their else ""])
    return markdown(lines)


def _sample(examples: list[Example], size: int | None) -> list[Example]:
    return random.Random(0).sample(examples, size) if size and size < len(examples) else examples


def main(argv: Sequence[str] | None = None) -> None:
    parser = scoring_parser("quality", __doc__)
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path("runs/detoxify.scores"),
        metavar="FILE",
        help="keeps Detoxify's scores between runs (default: %(default)s)",
    )
    parser.add_argument("--limit", type=int, metavar="N", help="sample N posts of each corpus")
    parser.add_argument("--no-peers", action="store_true", help="measure only madstream")
    arguments = parser.parse_args(argv)
    if arguments.limit is not None and arguments.limit < 1:
        parser.error("--limit must be 1 or more")
    data = arguments.data

    try:
        names = [name for name in corpora_in(data) if name in {row.corpus for row in ROWS}]
        splits = {
            name: _sample(examples, arguments.limit)
            for name, examples in read_splits(data, arguments.split, names).items()
        }
        splits |= {f"{n}/sample": _sample(splits[n], SAMPLE_POSTS) for n in SAMPLED if n in splits}
        scorers: dict[str, Scorer] = {
            "madstream": partial(madstream_score, Moderator.load(arguments.model))
        }
        if not arguments.no_peers:
            scorers["Detoxify"] = partial(detoxify, arguments.cache)
        ours = run(scorers["madstream"], splits, data)
        shared = {name: examples for name, examples in splits.items() if name not in OURS_ONLY}
        theirs = {} if arguments.no_peers else run(scorers["Detoxify"], shared, data)
    except MadstreamError as error:
        raise SystemExit(f"{parser.prog}: {error}") from None
    limit = f", at most {arguments.limit:,} posts of each" if arguments.limit else ""
    print(
        f"The {arguments.split} splits{limit}. Macro-F1 of `flagged` unless a row says otherwise.\n"
    )
    print(table(ours, theirs, "Test", ROWS), end="\n\n")
    print(table(ours, theirs, "Abuse still flagged in this disguise", DISGUISE_ROWS))
    print("\nRight verdicts on the model-written cases.\n")
    print(markdown(case_lines(scorers, arguments.split)))


if __name__ == "__main__":
    main()
