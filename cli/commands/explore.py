import json
import sys
from argparse import Namespace
from itertools import chain
from pathlib import Path
from typing import Any

from madstream.cli.files import PostReader
from madstream.cli.settings import ExploreSettings
from madstream.cli.terminal import print_table, printable, report
from madstream.messages.errors import MadstreamError, needs_extra
from madstream.messages.inputs.files import name_of
from madstream.training.corpora.data_folder import read_corpus


def main(settings: ExploreSettings, arguments: Namespace) -> int:
    if not (arguments.files or arguments.corpus):
        raise MadstreamError("nothing to explore: give a FILE, or --corpus NAME with --data")
    with needs_extra("exploring", "papers"):
        from madstream.training.papers.exploration.report import corpus_groups, explore, file_groups

    reader = PostReader(settings)
    groups: dict[str, list[str]] = {}
    for path in arguments.files:
        with reader.open(path) as batches:
            groups |= file_groups(name_of(path), chain.from_iterable(batches), arguments.by)
    for name in arguments.corpus:
        groups |= corpus_groups(name, read_corpus(name, settings.data or Path()), arguments.by)
    found = explore(groups, arguments.topics, arguments.posts, arguments.seed, arguments.out)

    for name, cause in found["left_out"].items():
        report(f"madstream: left out {name}: {cause}")
    if arguments.json or not sys.stdout.isatty():
        print(json.dumps(found, indent=2))
    else:
        _print(found)
    report(f"wrote report.json and the plots in {arguments.out}")
    return reader.exit_status()


def _print(found: dict[str, Any]) -> None:
    for name, group in found["groups"].items():
        print(f"\n{printable(name)}: {group['posts']:,} posts")
        rows = []
        for model in ("lda", "doc2topic"):
            topics = group[model]["topics"][group[model]["best"]]
            lead = [model, f"c_v {topics['coherence']:.3f}"]
            for words in topics["words"]:
                rows.append([*lead, " ".join(words)])
                lead = ["", ""]
        print_table(rows)
    if contrast := found["contrast"]:
        print("\nTelling the groups apart")
        print_table([[name, f"macro-F1 {f1:.3f}"] for name, f1 in contrast["f1"].items()])
        print_table([[name, " ".join(words)] for name, words in contrast["features"].items()])
