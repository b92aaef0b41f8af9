from argparse import ArgumentParser, Namespace
from contextlib import suppress
from itertools import islice
from typing import Any

from madstream.cli.arguments import add_json_argument, count
from madstream.cli.settings import TailSettings
from madstream.cli.terminal import as_text, json_line, verdict_line, write_lines
from madstream.messages.dead_letter import REASON_HEADER
from madstream.messages.jsontext import MAX_DEPTH, decode_json
from madstream.messages.outputs import LabeledPost
from madstream.stream.kafka.clients import follow


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("topic", nargs="?", metavar="TOPIC")
    start = parser.add_mutually_exclusive_group()
    last = "start N messages before the end of each partition (default: 10)"
    start.add_argument("--last", type=count, default=10, metavar="N", help=last)
    start.add_argument("--from-beginning", action="store_true", help="start at the oldest message")
    parser.add_argument("--count", type=count, metavar="N", help="stop after N messages")
    add_json_argument(parser)


def main(settings: TailSettings, arguments: Namespace) -> int:
    topic = arguments.topic or settings.labeled_topic
    last = None if arguments.from_beginning else arguments.last
    with suppress(KeyboardInterrupt), follow(settings, topic, last) as consumer:
        for record in islice(consumer, arguments.count):
            write_lines([_line(record, arguments.json)])
    return 0


def _line(record: Any, as_json: bool) -> bytes:
    """Show a JSON message as itself; wrap a dead letter or anything else, with key and headers."""
    headers = {name: as_text(value) for name, value in record.headers}
    if record.value is not None and REASON_HEADER not in headers:
        if not as_json:
            with suppress(ValueError):
                post = LabeledPost.model_validate_json(record.value)
                return verdict_line(post.id, post.text, post)
        with suppress(ValueError):
            # A labeled post holds its input's fields one level down, under `extra`.
            return json_line(decode_json(record.value.decode(), MAX_DEPTH + 1))
    return json_line(
        {"key": as_text(record.key), "value": as_text(record.value), "headers": headers}
    )
