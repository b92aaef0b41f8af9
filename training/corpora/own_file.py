"""A user's own file as a corpus, alone or with a TOML file that names its columns."""

import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, ValidationError

from madstream.messages.errors import MadstreamError, describe
from madstream.messages.event import Event
from madstream.messages.inputs.files import FORMATS, open_posts
from madstream.messages.inputs.rows import BadRow, Layout
from madstream.messages.inputs.settings import FileSettings
from madstream.messages.inputs.toml import read_toml
from madstream.messages.verdict import Name
from madstream.training.corpora.corpus import (
    ABUSIVE,
    NORMAL,
    UNKNOWN,
    Corpus,
    Example,
    Labels,
    Ranges,
    ranges_of,
)
from madstream.training.corpora.labelled_posts import MEANINGS, field_text, read_labels, yes_or_no
from madstream.training.corpora.splitting import split_by_class

SUFFIXES = (*FORMATS, ".gz", ".txt", ".toml")

_SPLITS = {"train": "train", "training": "train", "test": "test"}
_SPLITS |= dict.fromkeys(("dev", "val", "valid", "validation", "trial"), "dev")


class Description(FileSettings, coerce_numbers_to_str=True):
    """The keys of the TOML file. A column that is named must be there, and "" names none."""

    file: Path
    label_column: str = "label"
    spans_column: str = "spans"
    split_column: str = "split"
    category_columns: dict[Name, str] = Field(default={})
    normal: tuple[str, ...] = ()
    abusive: tuple[str, ...] = ()
    offensive: tuple[str, ...] = ()
    hate: tuple[str, ...] = ()


def read_own_corpus(path: Path) -> Corpus:
    """Any bad row is an error: a model that silently missed some would be hard to explain."""
    if not path.is_file():
        raise MadstreamError(f"there is no file {path}, here or in --data: check its name")
    about = _description(path) if path.suffix.lower() == ".toml" else Description(file=path)
    try:
        return _Table(about, _posts(about)).corpus()
    except MadstreamError as error:
        hint = " (for a corpus, such flags are keys of a TOML file that is given in its place)"
        raise MadstreamError(f"{error}{hint if ' --' in str(error) else ''}") from None


def _description(path: Path) -> Description:
    try:
        about = Description.model_validate(read_toml(path))
    except ValidationError as error:
        raise MadstreamError(f"{path}: {describe(error)}") from None
    return about.model_copy(update={"file": path.parent / about.file.expanduser()})


def _posts(about: Description) -> list[Event]:
    with open_posts(str(about.file), Layout.of(about)) as (found, _):
        rows = list(found)
    if bad := [row for row in rows if isinstance(row, BadRow)]:
        raise MadstreamError(f"{about.file}, {bad[0].place}: {bad[0].problem}")
    if not rows:
        raise MadstreamError(f"{about.file} has no posts: give a file with one a row")
    return [row for row in rows if isinstance(row, Event)]


@dataclass(frozen=True)
class _Table:
    about: Description
    posts: list[Event]

    def corpus(self) -> Corpus:
        marks = self._optional("spans_column")
        spans = [
            self._spans(marks[at] if marks else "", post) for at, post in enumerate(self.posts)
        ]
        rows = zip(
            self.posts, self._labels(spans, bool(marks)), spans, self._categories(), strict=True
        )
        examples = [Example(post.text, labels, at, None, kinds) for post, labels, at, kinds in rows]
        if splits := self._optional("split_column"):
            return self._split(examples, splits)
        is_bare = all(e.labels == UNKNOWN and not e.categories for e in examples)
        return Corpus(examples, [], []) if is_bare else split_by_class(examples)

    def _labels(self, spans: list[Ranges | None], has_spans: bool) -> list[Labels]:
        """With no column of labels, a post is abusive if it has a span."""
        about, name = self.about, str(self.about.file)
        # A table with other columns and no labels more likely has them under another name.
        is_unexplained = not (has_spans or about.category_columns) and any(
            p.extra for p in self.posts
        )
        if not (self._optional("label_column") or (about.label_column and is_unexplained)):
            return [UNKNOWN if each is None else ABUSIVE if each else NORMAL for each in spans]
        meanings = {meaning: getattr(about, meaning) for meaning in MEANINGS}
        found = read_labels(self.posts, name, about.label_column, meanings)
        if problems := found.problems():
            raise MadstreamError(f"{name}, {problems[0]}")
        return [example.labels for example in found.examples]

    def _categories(self) -> list[tuple[tuple[str, bool], ...]]:
        """An empty cell leaves its post unjudged."""
        judged: list[tuple[tuple[str, bool], ...]] = [()] * len(self.posts)
        for name, title in self.about.category_columns.items():
            for at, cell in enumerate(self._column(title, "category_columns") or ()):
                if (applies := yes_or_no(cell)) is not None:
                    judged[at] += ((name, applies),)
                elif cell:
                    raise self._fault(self.posts[at], f"make its {title} yes, no or empty")
        return judged

    def _split(self, examples: list[Example], splits: list[str]) -> Corpus:
        corpus = Corpus([], [], [])
        for post, example, split in zip(self.posts, examples, splits, strict=True):
            if split.lower() not in _SPLITS:
                raise self._fault(post, "make its split train, dev or test")
            getattr(corpus, _SPLITS[split.lower()]).append(example)
        return corpus

    def _spans(self, cell: str, post: Event) -> Ranges | None:
        try:
            return _read_spans(cell, post.text) if cell else None
        except (KeyError, TypeError, ValueError):
            cure = "write them as [[start, end], ...], in code points"
            raise self._fault(post, f"its spans are not places in its text: {cure}") from None

    def _optional(self, key: str) -> list[str] | None:
        """A column may be missing only if it goes by its default name."""
        title, is_named = getattr(self.about, key), key in self.about.model_fields_set
        return self._column(title, key if is_named else None) if title else None

    def _column(self, title: str, named_by: str | None) -> list[str] | None:
        cells = [field_text(post.extra, title, str(self.about.file)) for post in self.posts]
        if any(cell is not None for cell in cells):
            return [cell or "" for cell in cells]
        if named_by:
            raise MadstreamError(f"{self.about.file} has no column {title!r}: change `{named_by}`")
        return None

    def _fault(self, post: Event, cure: str) -> MadstreamError:
        return MadstreamError(f"{self.about.file}, post {post.id}: {cure}")


def _read_spans(cell: str, text: str) -> Ranges:
    """Read a list of offsets, of [start, end] or of the messages' spans."""
    offsets: set[int] = set()
    for mark in json.loads(cell):
        if isinstance(mark, dict):
            start, end = mark["start"], mark["end"]
        else:
            start, end = (mark, mark + 1) if isinstance(mark, int) else mark
        if not 0 <= start < end <= len(text):
            raise ValueError
        offsets.update(range(start, end))
    return ranges_of(offsets)
