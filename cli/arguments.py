"""The arguments that are not settings, of the commands that have many."""

import argparse
from pathlib import Path

from madstream.messages.errors import STREAM_REASONS


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("give a whole number, 0 or more")
    return int(text)


def add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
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


def add_dead_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["list", "replay"])
    parser.add_argument(
        "--reason",
        action="append",
        choices=STREAM_REASONS,
        metavar="REASON",
        help=f"only letters of this reason; may be repeated ({', '.join(STREAM_REASONS)})",
    )
    parser.add_argument("--all", action="store_true", help="list the replayed letters too")
    parser.add_argument(
        "--again", action="store_true", help="also replay the letters that came of a replay"
    )


def add_refresh_arguments(parser: argparse.ArgumentParser) -> None:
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


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "fetch"], default="list")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="what to fetch (default: all that can be)"
    )
    parser.add_argument(
        "--mirror", metavar="URL", help="fetch from a server that is laid out as the data folder"
    )


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def add_explore_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="posts, as for `score`; - for standard input")
    add("--corpus", action="append", default=[], metavar="NAME", help="in --data; may be repeated")
    add("--by", metavar="COLUMN", help="make a group of each value; for a corpus, only `label`")
    add("--topics", type=_positive, default=6, metavar="N", help="try 1 to N topics (default: 6)")
    add(
        "--posts",
        type=_positive,
        default=5000,
        metavar="N",
        help="sample so many of each group (default: 5000)",
    )
    add("--seed", type=count, default=0, metavar="N", help="(default: 0)")
    add("--out", type=Path, default="runs/explore", metavar="DIR", help="(default: runs/explore)")


def add_reproduce_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a name from --list, or a YAML or JSON recipe")
    add("--list", action="store_true", help="name the tables")
    add("--size", choices=["tiny", "small", "paper"], default="tiny", help="(default: tiny)")
    for flag, metavar, meaning in [
        ("--encoder", "[ROLE=]NAME", "use this encoder for a role (default: bert)"),
        ("--corpus", "NAME", "use this corpus or file instead of the table's"),
        ("--set", "KEY=VALUE", "change a key of every cell, as in posts=1000"),
        ("--row", "NAME", "run only this row"),
        ("--column", "NAME", "run only this column"),
    ]:
        add(flag, action="append", default=[], metavar=metavar, help=f"{meaning}; may be repeated")
    add("--seeds", type=_positive, metavar="N", help="train with seeds 0 to N - 1")
    add("--finished", action="store_true", help="show the cells that are finished, and run none")
    add("--out", type=Path, default="runs/papers", metavar="DIR", help="(default: runs/papers)")


def _percent(text: str) -> float:
    try:
        if 0 < (percent := float(text.removesuffix("%"))) <= 100:
            return percent
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("give a number above 0, and at most 100")


_MODEL_ACTIONS = {
    "init": "make a model repository that holds the bundled model",
    "list": "show the versions, their roles and metrics, and the history",
    "publish": "check a version folder, and add it under the next number",
    "shadow": "score a sample of the traffic with a version too, and compare",
    "report": "show how the shadow compares with the live version so far",
    "canary": "give a version a share of the posts",
    "promote": "make a version live, if it passes the gate",
    "rollback": "end the canary, or else return to the previous version",
    "unload": "take a version out of Triton's memory, which ends its trial",
    "prune": "delete versions that have no role",
}


def add_model_actions(parser: argparse.ArgumentParser) -> list[argparse.ArgumentParser]:
    """Return the parser of each action."""
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    sub = {
        name: actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for name, summary in _MODEL_ACTIONS.items()
    }
    sub["publish"].add_argument(
        "folder", metavar="FOLDER", help="a version folder, or `bundled` for this release's model"
    )
    for name in ("shadow", "canary", "promote", "unload"):
        sub[name].add_argument("version", type=count, metavar="VERSION")
    sub["report"].add_argument("version", type=count, nargs="?", metavar="VERSION")
    for name in ("shadow", "canary"):
        sub[name].add_argument(
            "--percent", type=_percent, default=10, metavar="N", help="of the posts (default: 10)"
        )
    sub["shadow"].add_argument(
        "--seconds", type=count, default=10, metavar="N", help="wait to report (default: 10)"
    )
    for name in ("shadow", "canary", "promote"):
        sub[name].add_argument("--offline", action="store_true", help="ask no Triton")
    for name in ("list", "shadow", "report"):
        sub[name].add_argument("--json", action="store_true", help="write JSON")
    sub["promote"].add_argument(
        "--force", action="store_true", help="override the gate; the history records it"
    )
    add_label_arguments(sub["promote"])
    add_corpus_arguments(sub["promote"])
    which = sub["prune"].add_mutually_exclusive_group()
    which.add_argument("versions", type=count, nargs="*", default=[], metavar="VERSION")
    which.add_argument(
        "--keep", type=count, default=2, metavar="N", help="spare the newest N (default: 2)"
    )
    return list(sub.values())
