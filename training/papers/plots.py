"""Line plots, heat maps and bars, as PNG files. Every label is drawn as plain text."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import nan
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from madstream.training.fitting.parallel import publish

# The value of each series at each named place; None leaves a gap.
Series = Mapping[str, Mapping[str, float | None]]

_LONGEST_LABEL = 40


def lines(path: Path, series: Series, x: str, y: str) -> None:
    places, values = _matrix(series)
    with _figure(path, 8, 4.5) as figure:
        axes = figure.subplots()
        drawn = [
            axes.plot(row, "o-" if at < 10 else "s--", markersize=4)[0]
            for at, row in enumerate(values)
        ]
        axes.set_xticks(range(len(places)), _labels(places))
        axes.set(xlabel=x, ylabel=y)
        axes.grid(alpha=0.3)
        figure.legend(drawn, _labels([*series]), loc="outside right upper", fontsize="small")


def heat_map(path: Path, series: Series, x: str, y: str) -> None:
    places, values = _matrix(series)
    with _figure(path, 2.5 + len(places), 1.5 + 0.7 * len(series)) as figure:
        axes = figure.subplots()
        axes.imshow(values, cmap="Blues", aspect="auto")
        middle = (np.nanmin(values) + np.nanmax(values)) / 2
        for (row, column), value in np.ndenumerate(values):
            if not np.isnan(value):
                colour = "white" if value > middle else "black"
                axes.text(column, row, f"{value:.3f}", ha="center", va="center", color=colour)
        axes.set_xticks(range(len(places)), _labels(places), rotation=20, ha="right")
        axes.set_yticks(range(len(series)), _labels([*series]))
        axes.set(xlabel=x, ylabel=y)


def bars(path: Path, groups: Mapping[str, Mapping[str, float]], x: str) -> None:
    """Draw a panel for each group, with a bar for each of its names."""
    with _figure(path, 6, 2.6 * len(groups)) as figure:
        panels = figure.subplots(len(groups), sharex=True, squeeze=False)[:, 0]
        for axes, title, values in zip(panels, _labels([*groups]), groups.values(), strict=True):
            axes.barh(range(len(values)), [*values.values()])
            axes.set_yticks(range(len(values)), _labels([*values]))
            axes.invert_yaxis()
            axes.set_title(title)
        panels[-1].set_xlabel(x)


def _matrix(series: Series) -> tuple[list[str], np.typing.NDArray[np.float64]]:
    places = list(dict.fromkeys(place for row in series.values() for place in row))
    return places, np.array([[row.get(at, nan) for at in places] for row in series.values()], float)


def _labels(names: Sequence[str]) -> list[str]:
    shown = ("".join(c if c.isprintable() else "?" for c in name) for name in names)
    return [name if len(name) <= _LONGEST_LABEL else f"…{name[-_LONGEST_LABEL:]}" for name in shown]


@contextmanager
def _figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    # Between two dollar signs, a label would be read as a formula.
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((width, height), layout="constrained")
        yield figure
        publish(path, lambda draft: figure.savefig(draft, format="png", dpi=90))
