from argparse import ArgumentParser, Namespace
from collections import Counter

from madstream.cli.arguments import FILE_HELP
from madstream.cli.files import PostReader
from madstream.cli.settings import SendSettings
from madstream.cli.terminal import report
from madstream.messages.event import Event
from madstream.messages.inputs.paths import EVERY
from madstream.messages.inputs.topic_format import TopicFormat
from madstream.stream.kafka.clients import send_events


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)


def main(settings: SendSettings, arguments: Namespace) -> int:
    form = TopicFormat(settings)
    whole = not (form.is_plain or settings.text_column or settings.id_column)
    reader = PostReader(settings.model_copy(update={"keep": (EVERY,)}), whole=whole)
    sent = Counter[bool]()
    read = reader.open if settings.input_format == "text" else reader.open_events
    with read(arguments.file) as batches:
        for event, failure in send_events(batches, settings, settings, whole=whole):
            if failure:
                reader.refuse(f"post {getattr(event, 'id', '')} was not sent", failure)
            else:
                sent[isinstance(event, Event)] += 1
    posts = f"{sent[True]:,} {'post' if sent[True] == 1 else 'posts'}"
    others = f" and {sent[False]:,} other {'event' if sent[False] == 1 else 'events'}"
    report(f"sent {posts}{others * bool(sent[False])} to {settings.input_topics[0]}")
    return reader.exit_status()
