"""The arguments that are not settings, of the commands that have many."""

import argparse
from pathlib import Path

from madstream.models.errors import STREAM_REASONS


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
    sub["publish"].add_argument("folder", type=Path, metavar="FOLDER")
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
