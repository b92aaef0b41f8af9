"""The arguments that several commands share."""

import argparse
import sys
from functools import partial

FILE_HELP = "CSV, TSV, JSON, .xlsx, Parquet or plain lines; - for standard input"


def count(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"give a whole number, {least} or more")
    return int(text)


positive = partial(count, least=1)


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    """Where the output is no terminal, it is on anyway."""
    meaning = "write JSON on a terminal too"
    parser.add_argument(
        "--json", action="store_true", default=not sys.stdout.isatty(), help=meaning
    )


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    labels = parser.add_argument_group(
        "labels of a file",
        "normal/offensive/hate, 0/1, true/false, yes/no, toxic/not and the like are known. "
        "Name any others, repeating a flag for each value.",
    )
    labels.add_argument(
        "--label-column", default="label", metavar="NAME", help="column or field (default: label)"
    )
    for name, meaning in [
        ("normal", "harmless"),
        ("abusive", "abuse of any kind"),
        ("offensive", "abuse other than hate"),
        ("hate", "hate"),
    ]:
        labels.add_argument(
            f"--{name}", action="append", metavar="VALUE", help=f"this value means {meaning}"
        )


def add_corpus_arguments(parser: argparse.ArgumentParser) -> None:
    corpora = parser.add_argument_group("corpora, where --data is their folder")
    corpora.add_argument(
        "--corpus", action="append", metavar="NAME", help="may be repeated (default: all in --data)"
    )
    corpora.add_argument("--split", choices=["dev", "test"], help="(default: test)")
