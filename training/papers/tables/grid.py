"""Lay a recipe's rows and columns out as cells, and fill them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from madstream.messages.errors import MadstreamError
from madstream.training.corpora.corpus import class_of
from madstream.training.papers import plots
from madstream.training.papers.experiment import NEURAL, Cell
from madstream.training.papers.result_cache import Skipped
from madstream.training.papers.runs import Runs
from madstream.training.papers.tables.choices import Choices, chosen
from madstream.training.papers.tables.measuring import figure_of
from madstream.training.papers.tables.recipe import Grid, Keys, Plot
from madstream.training.papers.tables.table import Figure, Table, attempt

ClassesOf = Callable[[str], Iterable[str]]


class Place(NamedTuple):
    row: str
    column: str
    figure: Figure
    cell: Cell | None  # None where the size leaves it out


def fill_grid(recipe: Grid, choices: Choices, runs: Runs, plot: Path) -> Table:
    def classes_of(name: str) -> list[str]:
        return sorted(filter(None, {*map(class_of, runs.corpus(name, False).whole())}))

    table = Table(recipe.title, recipe.notes)
    # A mistake in the last cell is refused before the first one trains.
    places = list(lay_out(recipe, choices, classes_of))
    for row, column, figure, cell in places:
        table.rows.setdefault(row, {})[column] = figure
        if cell:
            with attempt(figure):
                figure.ours, figure.members = figure_of(cell, runs)
                networks = [m for m in cell.members[: len(figure.members)] if m.method in NEURAL]
                figure.encoders = [*dict.fromkeys(m.encoder for m in cell.members if m.encoder)]
                figure.seeds = sorted({member.seed for member in networks})
    if recipe.plot and _draw(recipe.plot, places, plot):
        table.plots.append(str(plot))
    return table


def lay_out(recipe: Grid, choices: Choices, classes_of: ClassesOf) -> Iterator[Place]:
    corpora, replaced = choices.corpora or recipe.corpora, {}
    if choices.corpora and not recipe.corpora:
        if len(corpora) > 1:
            raise MadstreamError("this table is of one corpus: give --corpus once")
        replaced = {"corpus": corpora[0]}
    rows = _expanded(recipe.rows, corpora, classes_of)
    columns = _expanded(recipe.columns, corpora, classes_of)
    published = _expanded(recipe.columns, recipe.corpora, classes_of)
    for row in chosen(rows, choices.rows, "--row"):
        paper = dict(zip(published, recipe.paper.get(row, ()), strict=False))
        for column in chosen(columns, choices.columns, "--column"):
            keys = recipe.base | rows[row] | columns[column]
            figure = Figure(paper=paper.get(column) if keys | replaced == keys else None)
            cell = None
            try:
                cell = choices.cell(keys | replaced)
            except Skipped as reason:
                figure.missing = str(reason)
            except MadstreamError as error:
                raise MadstreamError(f"row {row!r}, column {column!r}: {error}") from None
            yield Place(row, column, figure, cell)


def _expanded(
    lines: dict[str, Keys], corpora: Sequence[str], classes_of: ClassesOf
) -> dict[str, Keys]:
    """Repeat a line for each corpus if its name has {corpus}, and for each class if {class}."""
    expanded = {}
    for name, keys in lines.items():
        for corpus in corpora if "{corpus}" in name else [""]:
            for kind in classes_of(corpus) if "{class}" in name else [""]:
                blanks = {"{corpus}": corpus, "{class}": kind}
                expanded[name.replace("{class}", kind).replace("{corpus}", corpus)] = {
                    key: blanks.get(value, value) if isinstance(value, str) else value
                    for key, value in keys.items()
                }
    return expanded


def _draw(plot: Plot, places: Iterable[Place], path: Path) -> bool:
    series: dict[str, dict[str, float | None]] = {}
    for row, column, figure, cell in places:
        if cell and cell.measure.metric == plot.metric and isinstance(figure.ours, int | float):
            series.setdefault(row, {})[column] = figure.ours
    if series:
        (plots.lines if plot.kind == "lines" else plots.heat_map)(path, series, plot.x, plot.y)
    return bool(series)
