"""The file argument of `score` and `send`."""

from collections.abc import Iterator
from contextlib import contextmanager

from madstream.cli.terminal import warn
from madstream.messages.chunks import chunks
from madstream.messages.event import Event
from madstream.messages.inputs.files import name_of, open_posts
from madstream.messages.inputs.rows import BadRow, Layout
from madstream.messages.inputs.settings import FileSettings


class PostReader:
    """Reads a file in batches, and reports each bad row as it passes."""

    def __init__(self, settings: FileSettings) -> None:
        self.refused = 0
        self._layout = Layout.of(settings)

    @contextmanager
    def open(self, path: str) -> Iterator[Iterator[list[Event]]]:
        with open_posts(path, self._layout) as (rows, paused):
            yield (self._posts(one, name_of(path)) for one in chunks(rows, _size, paused=paused))

    def _posts(self, rows: list[Event | BadRow], name: str) -> list[Event]:
        for row in rows:
            if isinstance(row, BadRow):
                self.refuse(f"{name}, {row.place}", str(row.problem))
        return [row for row in rows if isinstance(row, Event)]

    def refuse(self, where: str, cause: str) -> None:
        self.refused += 1
        warn(f"{where}: {cause}")

    def exit_status(self) -> int:
        if self.refused:
            warn(f"rows refused: {self.refused:,}")
        return int(self.refused > 0)


def _size(row: Event | BadRow) -> int:
    return len(row.text) + len(str(row.extra)) if isinstance(row, Event) else 0
