"""A file of labelled posts, for `evaluate`, `refresh` and the gate."""

from argparse import Namespace
from collections.abc import Iterable
from itertools import chain

from madstream.cli.files import PostReader
from madstream.cli.terminal import warn
from madstream.messages.event import Event
from madstream.messages.inputs.files import name_of
from madstream.training.corpora.labelled_posts import MEANINGS, LabelledPosts, read_labels


def read_labelled_file(reader: PostReader, path: str, arguments: Namespace) -> LabelledPosts:
    with reader.open(path) as batches:
        return labelled(reader, name_of(path), arguments, chain.from_iterable(batches))


def labelled(
    reader: PostReader, name: str, arguments: Namespace, rows: Iterable[Event]
) -> LabelledPosts:
    named = {meaning: getattr(arguments, meaning) or () for meaning in MEANINGS}
    posts = read_labels(rows, name, arguments.label_column, named)
    for problem in posts.problems():
        warn(f"{name}, {problem}")
    reader.refused += sum(map(len, posts.left_out.values()))
    return posts
