from argparse import ArgumentParser, Namespace

from madstream.messages.inputs.preset import BUNDLED
from madstream.messages.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=BUNDLED)


def main(_: Settings, arguments: Namespace) -> int:
    print(BUNDLED[arguments.name].read_text("utf-8"), end="")
    return 0
