"""A user's own file as a corpus, alone or with a TOML file that names its columns."""

import json
import tomllib
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from madstream.messages.errors import MadstreamError, describe
from madstream.messages.event import Post
from madstream.messages.inputs.files import FORMATS, open_posts
from madstream.messages.inputs.rows import BadRow, Format, Layout, Quoting
from madstream.training.corpora.corpus import (
    ABUSIVE,
    NORMAL,
    UNKNOWN,
    Corpus,
    Example,
    Ranges,
    ranges_of,
)
from madstream.training.corpora.labelled_posts import MEANINGS, field_text, read_labels
from madstream.training.corpora.public import split_by_class

SUFFIXES = (*FORMATS, ".gz", ".txt", ".toml")

_SPLITS = {"train": "train", "training": "train", "test": "test"}
_SPLITS |= dict.fromkeys(("dev", "val", "valid", "validation", "trial"), "dev")


class Description(BaseModel):
    """The keys of the TOML file. A column that is named must be there, and "" names none."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    file: Path
    format: Format = "auto"
    encoding: str = "utf-8"
    quoting: Quoting = "auto"
    text_column: str | None = None
    label_column: str = "label"
    spans_column: str = "spans"
    split_column: str = "split"
    normal: list[str] = []
    abusive: list[str] = []
    offensive: list[str] = []
    hate: list[str] = []


def read_own_corpus(path: Path) -> Corpus:
    """Any bad row is an error: a model that silently missed some would be hard to explain."""
    if not path.is_file():
        raise MadstreamError(f"there is no file {path}, here or in --data: check its name")
    about = _description(path) if path.suffix.lower() == ".toml" else Description(file=path)
    try:
        return _corpus(about, _posts(about))
    except MadstreamError as error:
        hint = " (for a corpus, such flags are keys of a TOML file that is given in its place)"
        raise MadstreamError(f"{error}{hint if ' --' in str(error) else ''}") from None


def _description(path: Path) -> Description:
    try:
        keys = tomllib.loads(path.read_text("utf-8-sig"))
        about = Description.model_validate({k.replace("-", "_"): v for k, v in keys.items()})
    except ValidationError as error:
        raise MadstreamError(f"{path}: {describe(error)}") from None
    except ValueError as error:
        raise MadstreamError(f"{path} is not valid TOML: {error}") from None
    return about.model_copy(update={"file": path.parent / about.file.expanduser()})


def _posts(about: Description) -> list[Post]:
    named = about.text_column
    encoding = "utf-8-sig" if about.encoding.lower() in ("utf-8", "utf8") else about.encoding
    layout = Layout(about.format, encoding, about.quoting, named or "text", has_columns=bool(named))
    try:
        with open_posts(str(about.file), layout) as (found, _):
            rows = list(found)
    except LookupError:
        raise MadstreamError(f"{about.file} is not {about.encoding}: change --encoding") from None
    if bad := [row for row in rows if isinstance(row, BadRow)]:
        raise MadstreamError(f"{about.file}, {bad[0].place}: {bad[0].problem}")
    if not rows:
        raise MadstreamError(f"{about.file} has no posts: give a file with one a row")
    return [row for row in rows if isinstance(row, Post)]


def _corpus(about: Description, posts: list[Post]) -> Corpus:
    name = str(about.file)

    def column(key: str) -> list[str] | None:
        title = getattr(about, key)
        cells = [field_text(post.extra, title, name) if title else None for post in posts]
        if any(cell is not None for cell in cells):
            return [cell or "" for cell in cells]
        if title and key in about.model_fields_set:
            raise MadstreamError(f"{name} has no column {title!r}: change `{key}`")
        return None

    marks, splits = column("spans_column"), column("split_column")
    spans = [_spans(marks[at], post, name) if marks else None for at, post in enumerate(posts)]
    # A table with other columns and no labels more likely has them under another name.
    expects_labels = about.label_column and not marks and any(post.extra for post in posts)
    if column("label_column") or expects_labels:
        meanings = {meaning: getattr(about, meaning) for meaning in MEANINGS}
        found = read_labels(posts, name, about.label_column, meanings)
        if problems := found.problems():
            raise MadstreamError(f"{name}, {problems[0]}")
        examples = [replace(e, spans=each) for e, each in zip(found.examples, spans, strict=True)]
    else:
        examples = [
            Example(post.text, UNKNOWN if each is None else ABUSIVE if each else NORMAL, each)
            for post, each in zip(posts, spans, strict=True)
        ]

    if splits is None:
        unlabelled = all(example.labels == UNKNOWN for example in examples)
        return Corpus(examples, [], []) if unlabelled else split_by_class(examples)
    corpus = Corpus([], [], [])
    for post, example, split in zip(posts, examples, splits, strict=True):
        if split.lower() not in _SPLITS:
            raise MadstreamError(f"{name}, post {post.id}: make its split train, dev or test")
        getattr(corpus, _SPLITS[split.lower()]).append(example)
    return corpus


def _spans(cell: str, post: Post, name: str) -> Ranges | None:
    """Read a list of offsets, of [start, end] or of the messages' spans. None if it is empty."""
    if not cell:
        return None
    offsets: set[int] = set()
    try:
        for mark in json.loads(cell):
            if isinstance(mark, dict):
                start, end = mark["start"], mark["end"]
            else:
                start, end = (mark, mark + 1) if isinstance(mark, int) else mark
            if not 0 <= start < end <= len(post.text):
                raise ValueError
            offsets.update(range(start, end))
    except (KeyError, TypeError, ValueError):
        raise MadstreamError(
            f"{name}, post {post.id}: its spans are not places in its text: "
            "write them as [[start, end], ...], in code points"
        ) from None
    return ranges_of(offsets)
