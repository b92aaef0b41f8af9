"""A finished table: our figures beside the paper's."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from madstream.messages.errors import MadstreamError
from madstream.training.papers.result_cache import Skipped


@dataclass
class Figure:
    ours: float | str | None = None
    paper: float | None = None
    encoders: list[str] = field(default_factory=list)
    seeds: list[int] = field(default_factory=list)
    members: list[float] = field(default_factory=list)  # each model's own figure
    missing: str | None = None  # why there is none of ours
    failed: bool = False  # and whether that is a fault


@dataclass
class Table:
    title: str
    notes: list[str]
    rows: dict[str, dict[str, Figure]] = field(default_factory=dict)
    words: dict[str, list[str]] = field(default_factory=dict)  # a line for each topic
    plots: list[str] = field(default_factory=list)

    def figures(self) -> list[Figure]:
        return [figure for row in self.rows.values() for figure in row.values()]


@contextmanager
def attempt(*figures: Figure) -> Iterator[None]:
    """Let the table go on without these figures if their data or weights cannot be had."""
    try:
        yield
    except MadstreamError as error:
        for figure in figures:
            figure.missing, figure.failed = str(error), not isinstance(error, Skipped)
