"""The `madstream` command: its parser, and how it ends."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from madstream.cli import settings
from madstream.cli.terminal import warn
from madstream.messages.errors import MadstreamError
from madstream.messages.settings import Settings
from madstream.models.cores import usable_cores
from madstream.ops.settings import EraseSettings, StackSettings, TritonSettings
from madstream.stream.kafka.settings import DeadSettings
from madstream.stream.settings import AgentSettings
from madstream.web.settings import WebSettings


class Command(NamedTuple):
    settings: type[Settings]
    summary: str


COMMANDS = {
    "up": Command(StackSettings, "start Kafka, Triton, an agent and the review page here"),
    "run": Command(AgentSettings, "run one agent against existing servers"),
    "triton": Command(TritonSettings, "run Triton alone"),
    "web": Command(WebSettings, "run the review page and the HTTP API alone"),
    "score": Command(settings.ScoreSettings, "score a file or a text, with no server"),
    "send": Command(settings.SendSettings, "put a file's posts on the input topic"),
    "tail": Command(settings.TailSettings, "follow a topic"),
    "dead": Command(DeadSettings, "list the dead letters, or replay them"),
    "erase": Command(EraseSettings, "have a post or an author forgotten"),
    "preset": Command(Settings, "print a bundled preset, to copy and change"),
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


def _parser(chosen: str) -> argparse.ArgumentParser:
    """Only the chosen command gets its arguments, since importing every one takes seconds."""
    parser = argparse.ArgumentParser(prog="madstream", description="Streaming moderation of posts.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (kind, summary) in COMMANDS.items():
        own = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            module = import_module(f"madstream.cli.commands.{name}")
            own.set_defaults(main=module.main)
            # A command that has actions returns the parser of each.
            for leaf in getattr(module, "add_arguments", lambda _: None)(own) or [own]:
                settings.add_settings(leaf, kind)
    return parser


def parse(words: Sequence[str]) -> tuple[Any, argparse.Namespace]:
    """Return a command's settings, and its other arguments."""
    arguments = _parser(words[0] if words else "").parse_args(words)
    every_kind = (command.settings for command in COMMANDS.values())
    kind = COMMANDS[arguments.command].settings
    return settings.read_settings(kind, arguments, every_kind), arguments


def _parse_own_arguments() -> tuple[Any, argparse.Namespace]:
    """Looking for garbage among the imported modules would take a fifth of a command's start."""
    gc.disable()
    try:
        return parse(sys.argv[1:])
    finally:
        gc.freeze()
        gc.enable()


def main(argv: Sequence[str] | None = None) -> int:
    # torch and numpy would start a thread for every core of the machine, whatever the quota.
    if (cores := usable_cores()) != os.cpu_count():
        os.environ.setdefault("OMP_NUM_THREADS", str(cores))
    try:
        chosen, arguments = _parse_own_arguments() if argv is None else parse(argv)
        return int(arguments.main(chosen, arguments))
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (MadstreamError, OSError) as error:
        warn(str(error))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
