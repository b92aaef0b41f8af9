"""The `madstream` command: its parser, and how it ends."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from madstream.cli import settings
from madstream.cli.arguments import (
    add_data_arguments,
    add_dead_arguments,
    add_evaluate_arguments,
    add_explore_arguments,
    add_model_actions,
    add_refresh_arguments,
    add_reproduce_arguments,
    count,
)
from madstream.cli.terminal import report
from madstream.messages.errors import MadstreamError
from madstream.models.cores import usable_cores
from madstream.models.settings import Settings
from madstream.ops.settings import StackSettings, TritonSettings
from madstream.stream.settings import AgentSettings, DeadSettings
from madstream.web.settings import WebSettings


class Command(NamedTuple):
    settings: type[Settings]
    summary: str


# The code of each is `main` in the module of its name, imported only when it runs.
COMMANDS = {
    "up": Command(StackSettings, "start Kafka, Triton, an agent and the review page here"),
    "run": Command(AgentSettings, "run one agent against existing servers"),
    "triton": Command(TritonSettings, "run Triton alone"),
    "web": Command(WebSettings, "run the review page and the HTTP API alone"),
    "score": Command(settings.ScoreSettings, "score a file or a text, with no server"),
    "send": Command(settings.SendSettings, "put a file's posts on the input topic"),
    "tail": Command(settings.TailSettings, "follow a topic"),
    "dead": Command(DeadSettings, "list the dead letters, or replay them"),
    "train": Command(settings.DataSettings, "train a model version from a recipe"),
    "evaluate": Command(
        settings.EvaluateSettings, "measure a model on a labelled file or the corpora"
    ),
    "model": Command(settings.RolloutSettings, "publish versions, and roll them out and back"),
    "refresh": Command(
        settings.RefreshCommandSettings, "fine-tune the live version on moderators' decisions"
    ),
    "data": Command(settings.OptionalDataSettings, "list the public corpora, or download them"),
    "explore": Command(settings.ExploreSettings, "find the topics of files or corpora"),
    "reproduce": Command(settings.OptionalDataSettings, "run a table of the papers, or your own"),
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="madstream", description="Streaming moderation of posts.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    sub = {
        name: subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for name, (_, summary) in COMMANDS.items()
    }
    sub["up"].add_argument(
        "--demo", action="store_true", help="send sample posts and show verdicts"
    )

    file_help = "CSV, TSV, JSON, .xlsx, Parquet or plain lines; - for standard input"
    source = sub["score"].add_mutually_exclusive_group()
    source.add_argument("file", nargs="?", metavar="FILE", help=file_help)
    source.add_argument("--text", action="append", help="score this text; may be repeated")
    sub["send"].add_argument("file", metavar="FILE", help=file_help)

    sub["tail"].add_argument("topic", nargs="?", metavar="TOPIC")
    start = sub["tail"].add_mutually_exclusive_group()
    start.add_argument(
        "--last",
        type=count,
        default=10,
        metavar="N",
        help="start N messages before the end of each partition (default: 10)",
    )
    start.add_argument("--from-beginning", action="store_true", help="start at the oldest message")
    sub["tail"].add_argument("--count", type=count, metavar="N", help="stop after N messages")

    add_dead_arguments(sub["dead"])

    sub["train"].add_argument("recipe", metavar="RECIPE", help="a YAML or JSON file, or `default`")
    sub["train"].add_argument(
        "--out", type=Path, metavar="DIR", help="folder of the run (default: runs/RECIPE)"
    )
    add_evaluate_arguments(sub["evaluate"])
    add_refresh_arguments(sub["refresh"])
    add_data_arguments(sub["data"])
    add_explore_arguments(sub["explore"])
    add_reproduce_arguments(sub["reproduce"])

    for name in ("score", "tail", "dead", "evaluate", "explore", "reproduce"):
        sub[name].add_argument("--json", action="store_true", help="write JSON on a terminal too")
    for name, command in COMMANDS.items():
        for leaf in add_model_actions(sub[name]) if name == "model" else [sub[name]]:
            settings.add_settings(leaf, command.settings)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    # torch and numpy would start a thread for every core of the machine, whatever the quota.
    if (cores := usable_cores()) != os.cpu_count():
        os.environ.setdefault("OMP_NUM_THREADS", str(cores))
    try:
        chosen = settings.read_settings(
            COMMANDS[arguments.command].settings,
            arguments,
            (command.settings for command in COMMANDS.values()),
        )
        return int(
            import_module(f"madstream.cli.commands.{arguments.command}").main(chosen, arguments)
        )
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (MadstreamError, OSError) as error:
        report(f"madstream: {error}")
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
