from argparse import ArgumentParser, Namespace

from madstream.cli.arguments import FILE_HELP
from madstream.cli.files import PostReader
from madstream.cli.settings import SendSettings
from madstream.cli.terminal import report
from madstream.stream.kafka.clients import send_posts


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)


def main(settings: SendSettings, arguments: Namespace) -> int:
    reader = PostReader(settings)
    sent = 0
    with reader.open(arguments.file) as batches:
        for post, failure in send_posts(batches, settings, settings):
            if failure:
                reader.refuse(f"post {post.id} was not sent", failure)
            else:
                sent += 1
    report(f"sent {sent:,} {'post' if sent == 1 else 'posts'} to {settings.input_topics[0]}")
    return reader.exit_status()
