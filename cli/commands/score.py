import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from madstream.cli.arguments import FILE_HELP, add_json_argument
from madstream.cli.files import PostReader
from madstream.cli.settings import ScoreSettings
from madstream.cli.terminal import json_line, verdict_line, warn, write_lines
from madstream.messages.errors import MadstreamError
from madstream.messages.event import Event, bare_post
from madstream.messages.inputs.preset import preset_of
from madstream.messages.outputs import labeled_post
from madstream.messages.verdict import Verdict
from madstream.models.moderator import Moderator
from madstream.stream.policy import Policy


def add_arguments(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("file", nargs="?", metavar="FILE", help=FILE_HELP)
    source.add_argument("--text", action="append", help="score this text; may be repeated")
    add_json_argument(parser)


def main(settings: ScoreSettings, arguments: Namespace) -> int:
    if arguments.text:
        markup = preset_of(settings).markup or "plain"
        posts = [bare_post(str(n), text, markup) for n, text in enumerate(arguments.text, 1)]
        _score([posts], settings, arguments.json)
        return 0
    if arguments.file is None and sys.stdin.isatty():
        raise MadstreamError("nothing to score: give a FILE, --text TEXT, or - to type lines")
    reader = PostReader(settings)
    with reader.open(arguments.file or "-") as batches:
        _score(batches, settings, arguments.json)
    return reader.exit_status()


def _score(batches: Iterable[list[Event]], settings: ScoreSettings, as_json: bool) -> None:
    def line(event: Event, verdict: Verdict) -> bytes:
        if as_json:
            return json_line(labeled_post(event, policy.decide(event, verdict)))
        decision = policy.apply(event.shown, verdict, event.community)
        return verdict_line(event.id, event.shown, decision)

    policy = Policy(settings, warn)
    moderator = Moderator.load(settings.model, **settings.engine)
    for events in batches:
        write_lines(map(line, events, moderator.score_events(events)))
