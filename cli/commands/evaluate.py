import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain

from madstream.cli.files import PostReader
from madstream.cli.settings import EvaluateSettings
from madstream.cli.terminal import print_table, report
from madstream.messages.errors import MadstreamError
from madstream.messages.event import Post
from madstream.messages.inputs.files import name_of
from madstream.models.moderator import Moderator
from madstream.models.version import Metrics
from madstream.stream.policy import Policy
from madstream.training.corpora.labelled_posts import MEANINGS, LabelledPosts, read_labels
from madstream.training.evaluation.figures import Scored
from madstream.training.evaluation.metrics import Classification, Estimate
from madstream.training.evaluation.predictions import predict
from madstream.training.evaluation.report import Report, Section, section_of
from madstream.training.evaluation.robustness import DISGUISED, read_lexicon, score_disguised
from madstream.training.evaluation.splits import read_splits, score_corpora


def main(settings: EvaluateSettings, arguments: Namespace) -> int:
    _check(settings, arguments)
    policy = Policy(settings, lambda warning: report(f"madstream: {warning}"))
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
    if arguments.json or not sys.stdout.isatty():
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


def read_labelled_file(reader: PostReader, path: str, arguments: Namespace) -> LabelledPosts:
    with reader.open(path) as batches:
        return labelled(reader, name_of(path), arguments, chain.from_iterable(batches))


def labelled(
    reader: PostReader, name: str, arguments: Namespace, rows: Iterable[Post]
) -> LabelledPosts:
    named = {meaning: getattr(arguments, meaning) or () for meaning in MEANINGS}
    posts = read_labels(rows, name, arguments.label_column, named)
    for problem in posts.problems():
        report(f"madstream: {name}, {problem}")
    reader.refused += sum(map(len, posts.left_out.values()))
    return posts


def print_metrics(metrics: Metrics) -> None:
    print_table(
        [
            [corpus if at == 0 else "", name, f"{value:g}"]
            for corpus, figures in metrics.items()
            for at, (name, value) in enumerate(figures.items())
        ]
    )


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
