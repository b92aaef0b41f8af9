"""The recipe of a table: a grid of experiments, or an exploration."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveInt

from madstream.training.recipe import parse_recipe

Keys = dict[str, Any]

_BUNDLED = Path(__file__).parents[2] / "recipes" / "papers"


class _Strict(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    pass


class Plot(_Strict):
    kind: Literal["lines", "heat map"]
    metric: str  # only the cells of this metric are drawn
    x: str
    y: str


class Grid(_Strict):
    """A cell has the keys of `base`, then of its row, then of its column."""

    title: str
    notes: list[str] = []
    corpora: list[str] = []  # for the rows and columns that have {corpus} in their names
    base: Keys = {}
    rows: dict[str, Keys] = Field(min_length=1)
    columns: dict[str, Keys] = Field(min_length=1)
    paper: dict[str, list[int | float | None]] = {}
    plot: Plot | None = None


class Group(_Strict):
    corpora: list[str] = Field(min_length=1)
    posts: Literal["abusive", "normal"]
    topics: PositiveInt = 2  # the paper's number
    paper: dict[str, list[str]] = {}  # for each topic model, the top words of each topic


class Exploration(_Strict):
    title: str
    notes: list[str] = []
    show: Literal["coherence", "words", "contrast"]
    most_topics: PositiveInt = 6
    groups: dict[str, Group] = Field(min_length=1)
    paper: dict[str, float] = {}  # each classifier's F1


def read_table_recipe(name: str) -> Grid | Exploration:
    """Read a YAML or JSON recipe from a path, or a bundled one by its name."""

    def validate(keys: Any) -> Grid | Exploration:
        explores = isinstance(keys, dict) and "groups" in keys
        return Exploration.model_validate(keys) if explores else Grid.model_validate(keys)

    return parse_recipe(name, _BUNDLED, validate)


def bundled_titles() -> dict[str, str]:
    return {p.stem: read_table_recipe(str(p)).title for p in sorted(_BUNDLED.glob("*.yaml"))}
