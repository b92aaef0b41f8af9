"""The gate's evaluation data and its table, for `model promote` and `refresh`."""

from argparse import Namespace
from collections.abc import Sequence

from madstream.cli.files import PostReader
from madstream.cli.labels import read_labelled_file
from madstream.cli.settings import GateDataSettings
from madstream.cli.terminal import print_table
from madstream.messages.errors import MadstreamError
from madstream.training.corpora.corpus import Example
from madstream.training.evaluation.gate import Check
from madstream.training.evaluation.splits import read_splits


def evaluation_sets(settings: GateDataSettings, arguments: Namespace) -> dict[str, list[Example]]:
    if settings.data is None:
        return {}
    if settings.data.is_dir():
        return read_splits(settings.data, arguments.split or "test", arguments.corpus)
    if arguments.corpus or arguments.split:
        raise MadstreamError("--corpus and --split choose among corpora: give --data a folder")
    reader = PostReader(settings)
    posts = read_labelled_file(reader, str(settings.data), arguments)
    if reader.refused:
        raise MadstreamError(f"the gate needs all of {settings.data}: mend the rows named above")
    return {settings.data.name: posts.examples}


def print_checks(checks: Sequence[Check]) -> None:
    print_table(
        [["", "posts", "figure", "live", "candidate", "change", ""]]
        + [
            [
                check.name,
                f"{check.posts:,}",
                check.figure,
                f"{check.live:.3f}",
                f"{check.candidate:.3f}",
                f"{check.candidate - check.live:+.3f}",
                "ok" if check.passed else "FAILS",
            ]
            for check in checks
        ]
    )
