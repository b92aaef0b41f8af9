"""The file argument of `score` and `send`."""

from collections.abc import Iterator
from contextlib import contextmanager

from madstream.cli.settings import FileSettings
from madstream.cli.terminal import report
from madstream.messages.event import Post, chunks
from madstream.messages.inputs.files import name_of, open_posts
from madstream.messages.inputs.rows import BadRow, Layout


class PostReader:
    """Reads a file in batches, and reports each bad row as it passes."""

    def __init__(self, settings: FileSettings) -> None:
        self.refused = 0
        self._settings = settings

    @contextmanager
    def open(self, path: str) -> Iterator[Iterator[list[Post]]]:
        settings = self._settings
        named_id = settings.id_column
        layout = Layout(
            format=settings.format,
            encoding=settings.encoding,
            quoting=settings.quoting,
            text=settings.text_column or settings.text_path,
            id=named_id or settings.id_path,
            has_columns=bool(settings.text_column or named_id),
            needs_id=settings.names_the_id if named_id is None else bool(named_id),
        )
        with open_posts(path, layout) as (rows, paused):
            yield (self._posts(one, name_of(path)) for one in chunks(rows, _size, paused=paused))

    def _posts(self, rows: list[Post | BadRow], name: str) -> list[Post]:
        for row in rows:
            if isinstance(row, BadRow):
                self.refuse(f"{name}, {row.place}", str(row.problem))
        return [row for row in rows if isinstance(row, Post)]

    def refuse(self, where: str, cause: str) -> None:
        self.refused += 1
        report(f"madstream: {where}: {cause}")

    def exit_status(self) -> int:
        if self.refused:
            report(f"madstream: rows refused: {self.refused:,}")
        return int(self.refused > 0)


def _size(row: Post | BadRow) -> int:
    return len(row.text) + len(str(row.extra)) if isinstance(row, Post) else 0
