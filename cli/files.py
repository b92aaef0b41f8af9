"""The file argument of `score` and `send`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from madstream.cli.terminal import report, warn
from madstream.messages.chunks import chunks
from madstream.messages.event import AnyEvent, Delete, Event, Skipped
from madstream.messages.inputs.files import name_of, open_posts
from madstream.messages.inputs.rows import BadRow, Layout
from madstream.messages.inputs.settings import FileSettings


class PostReader:
    """Reads a file in batches, and reports each bad row as it passes."""

    def __init__(self, settings: FileSettings, *, whole: bool = False) -> None:
        self.refused = 0
        self._layout = Layout.of(settings, whole=whole)
        self._passed_over = Counter[type]()

    @contextmanager
    def open(self, path: str) -> Iterator[Iterator[list[Event]]]:
        """Give only the posts."""
        with self.open_events(path) as batches:
            yield map(self._posts, batches)

    @contextmanager
    def open_events(self, path: str) -> Iterator[Iterator[list[AnyEvent]]]:
        with open_posts(path, self._layout) as (rows, paused):
            yield (self._events(one, name_of(path)) for one in chunks(rows, _size, paused=paused))

    def _events(self, rows: list[AnyEvent | BadRow], name: str) -> list[AnyEvent]:
        for row in rows:
            if isinstance(row, BadRow):
                self.refuse(f"{name}, {row.place}", str(row.problem))
        return [row for row in rows if not isinstance(row, BadRow)]

    def _posts(self, events: list[AnyEvent]) -> list[Event]:
        self._passed_over.update(type(one) for one in events if not isinstance(one, Event))
        return [event for event in events if isinstance(event, Event)]

    def refuse(self, where: str, cause: str) -> None:
        self.refused += 1
        warn(f"{where}: {cause}")

    def exit_status(self) -> int:
        if counts := self._passed_over:
            report(f"skipped deletes: {counts[Delete]:,}; other events: {counts[Skipped]:,}")
        if self.refused:
            warn(f"rows refused: {self.refused:,}")
        return int(self.refused > 0)


def _size(row: AnyEvent | BadRow) -> int:
    return 0 if isinstance(row, BadRow) else len(getattr(row, "text", "")) + len(str(row.extra))
