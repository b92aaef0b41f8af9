import json
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from madstream.cli.arguments import add_corpus_arguments, add_json_argument, add_label_arguments
from madstream.cli.files import PostReader
from madstream.cli.labels import read_labelled_file
from madstream.cli.settings import EvaluateSettings
from madstream.cli.terminal import print_table, report, warn
from madstream.messages.errors import MadstreamError
from madstream.messages.inputs.files import name_of
from madstream.models.moderator import Moderator
from madstream.stream.policy import Policy
from madstream.training.corpora.labelled_posts import MEANINGS
from madstream.training.evaluation.figures import Scored
from madstream.training.evaluation.metrics import Classification, Estimate
from madstream.training.evaluation.predictions import predict
from madstream.training.evaluation.report import Report, Section, section_of
from madstream.training.evaluation.robustness import DISGUISED, read_lexicon, score_disguised
from madstream.training.evaluation.splits import read_splits, score_corpora


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="labelled CSV, TSV or JSON Lines; - for standard input",
    )
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write the full report, with plots"
    )
    add_label_arguments(parser)
    add_corpus_arguments(parser)
    add_json_argument(parser)


def main(settings: EvaluateSettings, arguments: Namespace) -> int:
    _check(settings, arguments)
    policy = Policy(settings, warn)
    moderator = Moderator.load(settings.model, **settings.engine)
    scorer = partial(predict, moderator, decide=policy.apply)
    reader = PostReader(settings)
    if arguments.file is not None:
        posts = read_labelled_file(reader, arguments.file, arguments)
        sets = {name_of(arguments.file): Scored(posts.examples, scorer(posts.examples), posts.ids)}
    else:
        assert settings.data is not None
        splits = read_splits(settings.data, arguments.split or "test", arguments.corpus)
        sets = score_corpora(scorer, splits)
        sets |= score_disguised(scorer, sets, read_lexicon(settings.data))

    sections = {name: section_of(scored) for name, scored in sets.items()}
    result = Report(moderator.version, sections, reader.refused)
    if arguments.report:
        arguments.report.write_text(result.as_html(), "utf-8", "backslashreplace")
        report(f"wrote {arguments.report}")
    if arguments.json:
        print(json.dumps(result.as_json(), indent=2))
    else:
        _print_sections(sections)
    return reader.exit_status()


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
    print("\nFor plots, identity terms and the worst errors, use --report FILE.html.")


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
