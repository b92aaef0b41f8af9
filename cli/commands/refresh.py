from argparse import ArgumentParser, Namespace
from collections import deque
from functools import partial
from itertools import chain

from madstream.cli.arguments import add_corpus_arguments, add_label_arguments
from madstream.cli.files import PostReader
from madstream.cli.gate import evaluation_sets, print_checks
from madstream.cli.labels import labelled
from madstream.cli.settings import RefreshCommandSettings
from madstream.cli.terminal import report, warn
from madstream.messages.errors import MadstreamError
from madstream.messages.inputs.files import name_of
from madstream.ops import standing_reviews
from madstream.ops.refresh import MOST_TRAFFIC, recent_traffic, refresh
from madstream.ops.rollouts.repository import Repository
from madstream.stream.kafka.topics import ensure_lasting_topics
from madstream.training.corpora.corpus import Example

_FAULTS_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--reviews",
        metavar="FILE",
        help="JSON Lines of reviews, or a labelled table (default: the reviews topic)",
    )
    parser.add_argument(
        "--traffic",
        metavar="FILE",
        help="recent posts to rehearse on (default: the labeled topic, or none with --reviews)",
    )
    add_label_arguments(parser)
    add_corpus_arguments(parser)


def main(settings: RefreshCommandSettings, arguments: Namespace) -> int:
    repository, reader = Repository(settings.repository), PostReader(settings)
    evaluation = evaluation_sets(settings, arguments)
    file = arguments.reviews
    reviews = _from_file(reader, file, arguments) if file else _from_topic(settings)

    def traffic() -> list[str]:
        if not arguments.traffic:
            return [] if file else list(recent_traffic(settings))
        with reader.open(arguments.traffic) as batches:
            return list(deque((post.shown for post in chain.from_iterable(batches)), MOST_TRAFFIC))

    outcome = refresh(repository, reviews, traffic, evaluation, settings, report)
    if outcome.checks:
        print_checks(outcome.checks)
    if not all(check.passed for check in outcome.checks):
        raise MadstreamError(outcome.message)
    print(outcome.message)
    return reader.exit_status()


def _from_file(reader: PostReader, path: str, arguments: Namespace) -> list[Example]:
    name = name_of(path)
    read_labels = partial(labelled, reader, name, arguments)
    with reader.open(path) as batches:
        rows = chain.from_iterable(batches)
        return standing_reviews.from_rows(
            rows, name, arguments.label_column, read_labels, reader.refuse
        )


def _from_topic(settings: RefreshCommandSettings) -> list[Example]:
    """A bad message stays on its topic, so it must not fail every run to come."""
    faults: list[str] = []
    ensure_lasting_topics(settings, settings.lasting_topics)
    reviews = standing_reviews.from_topic(
        settings, lambda where, cause: faults.append(f"{where}: {cause}")
    )
    for fault in faults[-_FAULTS_SHOWN:]:
        warn(fault)
    if faults:
        warn(f"messages passed over that are not reviews: {len(faults):,}")
    return reviews
