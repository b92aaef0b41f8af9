from argparse import ArgumentParser, Namespace
from collections import Counter

from madstream.cli.arguments import add_json_argument
from madstream.cli.terminal import as_text, json_line, printable, report, warn, write_lines
from madstream.messages.dead_letter import DeadLetter
from madstream.messages.errors import STREAM_REASONS, MadstreamError
from madstream.stream.kafka.dead_letters import dead_topic
from madstream.stream.kafka.replay import replay
from madstream.stream.kafka.settings import DeadSettings

_EXCERPT_BYTES = 80
_FAILURES = {
    "expired": "its letter lacks the input, and its topic no longer holds that",
    "too_large": "it is past its topic's max.message.bytes",
}


def add_arguments(parser: ArgumentParser) -> None:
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
    add_json_argument(parser)


def main(settings: DeadSettings, arguments: Namespace) -> int:
    if arguments.action == "replay":
        if arguments.all:
            raise MadstreamError("--all is for `dead list`: a letter is replayed only once")
        return _replay(settings, arguments)
    line = _json if arguments.json else _summary
    with dead_topic(settings) as topic:
        for letter in topic.letters(arguments.reason):
            if not (replayed := topic.was_replayed(letter)) or arguments.all:
                write_lines([line(letter, replayed)])
    return 0


def _replay(settings: DeadSettings, arguments: Namespace) -> int:
    counts: Counter[str] = Counter()
    for letter, outcome in replay(settings, arguments.reason, arguments.again):
        counts[outcome] += 1
        if outcome in _FAILURES:
            warn(f"{letter.source.position} was not replayed: {_FAILURES[outcome]}")
    report(f"replayed {counts['sent']:,} {'letter' if counts['sent'] == 1 else 'letters'}")
    if counts["returned"]:
        report(f"left {counts['returned']:,} that failed again after a replay; --again sends those")
    return int(any(counts[outcome] for outcome in _FAILURES))


def _json(letter: DeadLetter, replayed: bool) -> bytes:
    return json_line(
        {
            "source": letter.source.model_dump(),
            "reason": letter.reason,
            "detail": letter.detail,
            "replayed": replayed,
            "returned": letter.returned,
            "truncated": letter.truncated,
            "key": as_text(letter.key),
            "value": as_text(letter.value),
            "headers": {name: as_text(value) for name, value in letter.headers},
        }
    )


def _summary(letter: DeadLetter, replayed: bool) -> bytes:
    note = "  (replayed)" if replayed else ""
    excerpt = as_text(letter.value[:_EXCERPT_BYTES])
    return printable(
        f"{letter.source.position}  {letter.reason}: {letter.detail}{note}  {excerpt}"
    ).encode()
