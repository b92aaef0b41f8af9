import sys
from argparse import Namespace
from contextlib import suppress
from itertools import islice
from typing import Any

from madstream.cli.settings import TailSettings
from madstream.cli.terminal import as_text, json_line, verdict_line, write_lines
from madstream.messages.jsontext import MAX_DEPTH, decode_json
from madstream.messages.outputs import DEAD_HEADER_PREFIX, LabeledPost
from madstream.stream.kafka.clients import follow


def main(settings: TailSettings, arguments: Namespace) -> int:
    as_json = arguments.json or not sys.stdout.isatty()
    topic = arguments.topic or settings.labeled_topic
    last = None if arguments.from_beginning else arguments.last
    with suppress(KeyboardInterrupt), follow(settings, topic, last) as consumer:
        for record in islice(consumer, arguments.count):
            write_lines([_line(record, as_json)])
    return 0


def _line(record: Any, as_json: bool) -> bytes:
    """Show a JSON message as itself; wrap a dead letter or anything else, with key and headers."""
    headers = {name: as_text(value) for name, value in record.headers}
    if record.value is not None and DEAD_HEADER_PREFIX + "reason" not in headers:
        if not as_json:
            with suppress(ValueError):
                return verdict_line(LabeledPost.model_validate_json(record.value))
        with suppress(ValueError):
            # A labeled post holds its input's fields one level down, under `extra`.
            return json_line(decode_json(record.value.decode(), MAX_DEPTH + 1))
    return json_line(
        {"key": as_text(record.key), "value": as_text(record.value), "headers": headers}
    )
