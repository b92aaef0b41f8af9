import sys
from argparse import Namespace
from collections.abc import Iterable

from madstream.cli.files import PostReader
from madstream.cli.settings import ScoreSettings
from madstream.cli.terminal import json_line, report, verdict_line, write_lines
from madstream.messages.errors import MadstreamError
from madstream.messages.event import Post
from madstream.messages.outputs import LabeledPost
from madstream.models.moderator import Moderator
from madstream.stream.policy import Policy


def main(settings: ScoreSettings, arguments: Namespace) -> int:
    as_json = arguments.json or not sys.stdout.isatty()
    if arguments.text:
        posts = [Post(str(number), text) for number, text in enumerate(arguments.text, 1)]
        _score([posts], settings, as_json)
        return 0
    if arguments.file is None and sys.stdin.isatty():
        raise MadstreamError("nothing to score: give a FILE, --text TEXT, or - to type lines")
    reader = PostReader(settings)
    with reader.open(arguments.file or "-") as batches:
        _score(batches, settings, as_json)
    return reader.exit_status()


def _score(batches: Iterable[list[Post]], settings: ScoreSettings, as_json: bool) -> None:
    policy = Policy(settings, lambda warning: report(f"madstream: {warning}"))
    moderator = Moderator.load(settings.model, **settings.engine)
    for posts in batches:
        texts = [post.text for post in posts]
        labeled = map(LabeledPost.of, posts, map(policy.apply, texts, moderator.score(texts)))
        write_lines(
            json_line(post.model_dump()) if as_json else verdict_line(post) for post in labeled
        )
