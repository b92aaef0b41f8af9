import json
from argparse import ArgumentParser, Namespace
from itertools import chain
from pathlib import Path
from typing import Any

from madstream.cli.arguments import add_json_argument, count, positive
from madstream.cli.files import PostReader
from madstream.cli.settings import ExploreSettings
from madstream.cli.terminal import print_table, printable, report, warn
from madstream.messages.errors import MadstreamError, needs_extra
from madstream.messages.inputs.files import name_of
from madstream.training.corpora.data_folder import read_corpus


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="posts, as for `score`; - for standard input")
    add("--corpus", action="append", default=[], metavar="NAME", help="in --data; may be repeated")
    add("--by", metavar="COLUMN", help="make a group of each value; for a corpus, only `label`")
    add("--topics", type=positive, default=6, metavar="N", help="try 1 to N topics (default: 6)")
    add(
        "--posts",
        type=positive,
        default=5000,
        metavar="N",
        help="sample so many of each group (default: 5000)",
    )
    add("--seed", type=count, default=0, metavar="N", help="(default: 0)")
    add("--out", type=Path, default="runs/explore", metavar="DIR", help="(default: runs/explore)")
    add_json_argument(parser)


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
        warn(f"left out {name}: {cause}")
    if arguments.json:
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
