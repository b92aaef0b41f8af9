"""The file argument of `score` and `send`."""

import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from madstream.cli.settings import FileSettings
from madstream.cli.terminal import report
from madstream.models.errors import MadstreamError
from madstream.models.post import Post, chunks
from madstream.models.post_file import BadRow, Columns, read_posts


class PostReader:
    """Reads a file in batches, and reports each bad row as it passes."""

    def __init__(self, settings: FileSettings) -> None:
        self.refused = 0
        self._settings = settings

    @contextmanager
    def open(self, path: str) -> Iterator[Iterator[list[Post]]]:
        settings = self._settings
        is_stdin = path == "-"
        name = name_of(path)
        columns = Columns(
            text=settings.text_column or settings.text_path,
            id=settings.id_column or settings.id_path,
            required=frozenset(filter(None, [settings.text_column, settings.id_column])),
        )
        with open(
            sys.stdin.fileno() if is_stdin else path,
            encoding=settings.encoding,
            errors="surrogateescape",
            newline="",
            closefd=not is_stdin,
        ) as file:
            live = not file.seekable()

            def paused() -> bool:
                return live and not select.select([file], [], [], 0)[0]

            rows = read_posts(file, name, settings.format, columns, paused)
            try:
                yield (self._posts(chunk, name) for chunk in chunks(rows, _size, paused=paused))
            except UnicodeError:
                raise MadstreamError(
                    f"{name} is not {settings.encoding}: change --encoding"
                ) from None

    def _posts(self, rows: list[Post | BadRow], name: str) -> list[Post]:
        for row in rows:
            if isinstance(row, BadRow):
                self.refuse(f"{name}, line {row.line}", str(row.problem))
        return [row for row in rows if isinstance(row, Post)]

    def refuse(self, where: str, cause: str) -> None:
        self.refused += 1
        report(f"madstream: {where}: {cause}")

    def exit_status(self) -> int:
        if self.refused:
            report(f"madstream: rows refused: {self.refused:,}")
        return int(self.refused > 0)


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


def _size(row: Post | BadRow) -> int:
    return len(row.text) + len(str(row.extra)) if isinstance(row, Post) else 0
