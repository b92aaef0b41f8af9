import json
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from tqdm import tqdm

from madstream.cli.arguments import (
    FILE_HELP,
    add_corpus_arguments,
    add_json_argument,
    add_label_arguments,
    positive,
)
from madstream.cli.files import PostReader
from madstream.cli.labels import labelled
from madstream.cli.policy_output import print_trial
from madstream.cli.settings import EvaluateSettings
from madstream.cli.terminal import print_table, report, warn
from madstream.messages.chunks import chunks
from madstream.messages.errors import MadstreamError
from madstream.messages.inputs.files import name_of
from madstream.models.moderator import Moderator
from madstream.ops.policy_trial import Goals, PolicyTrial
from madstream.stream.policy import Policy
from madstream.training.corpora.corpus import ABUSIVE, NORMAL, UNKNOWN, Example
from madstream.training.corpora.labelled_posts import MEANINGS, LabelledPosts, field_text
from madstream.training.evaluation.figures import Scored
from madstream.training.evaluation.metrics import Classification, Estimate
from madstream.training.evaluation.predictions import Prediction, predict
from madstream.training.evaluation.report import Report, Section, section_of
from madstream.training.evaluation.robustness import DISGUISED, read_lexicon, score_disguised
from madstream.training.evaluation.splits import read_splits, score_corpora


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help=f"posts, with labels unless only a policy is tried: {FILE_HELP}",
    )
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write the full report, with plots"
    )
    goals = parser.add_argument_group("find the --abusive-threshold for a file's posts")
    goals.add_argument("--precision", type=float, help="share of the queue that must be abusive")
    goals.add_argument(
        "--reviews-a-day", type=positive, metavar="N", help="most that may be queued"
    )
    goals.add_argument("--posts-a-day", type=positive, metavar="N", help="the platform's traffic")
    add_label_arguments(parser)
    add_corpus_arguments(parser)
    add_json_argument(parser)


def main(settings: EvaluateSettings, arguments: Namespace) -> int:
    _check(settings, arguments)
    policy = Policy(settings, warn)
    moderator = Moderator.load(settings.model, **settings.engine)
    reader = PostReader(settings)
    tried = None
    if arguments.file is not None:
        posts = _read_file(reader, arguments, may_lack_labels=bool(settings.policy))
        scored, tried = _score_file(posts, moderator, policy, arguments)
        sets = {name_of(arguments.file): scored}
    else:
        assert settings.data is not None
        scorer = partial(predict, moderator, decide=policy.apply)
        splits = read_splits(settings.data, arguments.split or "test", arguments.corpus)
        sets = score_corpora(scorer, splits)
        sets |= score_disguised(scorer, sets, read_lexicon(settings.data))

    sections = {name: section_of(scored) for name, scored in sets.items()}
    result = Report(moderator.version, sections, reader.refused)
    if arguments.report:
        arguments.report.write_text(result.as_html(), "utf-8", "backslashreplace")
        report(f"wrote {arguments.report}")
    if arguments.json:
        more = {"policy": tried} if tried else {}
        print(json.dumps({name: one | more for name, one in result.as_json().items()}, indent=2))
    else:
        _print_sections(sections)
        if tried:
            print()
            print_trial(tried)
        print("\nFor plots, identity terms and the worst errors, use --report FILE.html.")
    return reader.exit_status()


def _read_file(reader: PostReader, arguments: Namespace, may_lack_labels: bool) -> LabelledPosts:
    """What a policy does, and how many reviews it makes, can be told with no labels."""
    name, column = name_of(arguments.file), arguments.label_column
    with reader.open(arguments.file) as batches:
        events = list(chain.from_iterable(batches))
    needs_none = (may_lack_labels or arguments.reviews_a_day) and arguments.precision is None
    if needs_none and events and all(field_text(e.extra, column, name) is None for e in events):
        report(f"{name} has no column {column!r}, so its posts count as unlabelled")
        examples = [Example(event.shown, UNKNOWN) for event in events]
        return LabelledPosts([event.id for event in events], examples, events)
    return labelled(reader, name, arguments, events)


def _score_file(
    posts: LabelledPosts, moderator: Moderator, policy: Policy, arguments: Namespace
) -> tuple[Scored, dict[str, Any]]:
    goals = Goals(arguments.precision, arguments.reviews_a_day, arguments.posts_a_day)
    trial, predictions = PolicyTrial(policy, goals), list[Prediction]()
    with tqdm(total=len(posts.events), unit="post", leave=False, disable=None) as progress:
        for events in chunks(posts.events, lambda event: len(event.text)):
            decisions = map(trial.decide, events, moderator.score_events(events))
            predictions += map(Prediction.of, decisions)
            progress.update(len(events))
    known = (example.labels for example in posts.examples)
    truth = [True if one <= ABUSIVE else False if one == NORMAL else None for one in known]
    return Scored(posts.examples, predictions, posts.ids), trial.results(truth)


def _check(settings: EvaluateSettings, arguments: Namespace) -> None:
    """Refuse now what would otherwise fail, or be ignored, after minutes of scoring."""
    if arguments.file is None and settings.data is None:
        raise MadstreamError(
            "nothing to evaluate: give a labelled FILE, or the corpora with --data"
        )
    # `data` may come from the environment or a file of settings, and then FILE goes before it.
    if arguments.file is not None and (arguments.corpus or arguments.split or "data" in arguments):
        raise MadstreamError("--data, --corpus and --split choose corpora: drop them, or drop FILE")
    if arguments.file is None and any(getattr(arguments, meaning) for meaning in MEANINGS):
        raise MadstreamError(f"--{', --'.join(MEANINGS)} name a file's labels: give the FILE")
    if arguments.precision is not None and not 0 < arguments.precision <= 1:
        raise MadstreamError("--precision is a share: give a number above 0, up to 1")
    if arguments.reviews_a_day and not arguments.posts_a_day:
        raise MadstreamError("--reviews-a-day needs the platform's traffic: give --posts-a-day")
    if arguments.file is None and (arguments.precision or arguments.reviews_a_day):
        raise MadstreamError("--precision and --reviews-a-day are for your posts: give the FILE")
    if path := arguments.report:
        if path.suffix.lower() not in (".html", ".htm"):
            raise MadstreamError(f"--report writes HTML: name it {path.stem or 'report'}.html")
        if not path.parent.is_dir():
            raise MadstreamError(f"there is no folder {path.parent} for the report: create it")


def _print_sections(sections: Mapping[str, Section]) -> None:
    rows = [["", "posts", "figure", "value (95% interval)"]]
    for name, section in sections.items():
        lead = [name, f"{section.figures.posts:,}"]
        for figure, estimate in section.figures.estimates.items():
            rows.append([*lead, figure, _cell(estimate)])
            lead = ["", ""]
    print_table(rows)

    first, *others = (found for name, found in sections.items() if not name.startswith(DISGUISED))
    if not others:
        for name, classification in first.figures.classifications.items():
            print()
            _print_classes(name, classification)


def _print_classes(name: str, found: Classification) -> None:
    print_table(
        [[name, "precision", "recall", "F1"]]
        + [
            [label, *map(_cell, (c.precision, c.recall, c.f1))]
            for label, c in found.classes.items()
        ]
    )
    print()
    print_table(
        [["true \\ predicted", *next(iter(found.confusion.values()))]]
        + [[label, *(f"{n:,}" for n in row.values())] for label, row in found.confusion.items()]
    )


def _cell(found: Estimate | None) -> str:
    return f"{found.value:.3f} ({found.low:.3f}-{found.high:.3f})" if found else "-"
