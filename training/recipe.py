"""A recipe: everything that decides what a training run makes."""

from pathlib import Path
from typing import Self

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from madstream.models.errors import MadstreamError, describe
from madstream.models.preparation import Preparation
from madstream.models.version import Thresholds
from madstream.models.windows import Windowing

_BUNDLED = Path(__file__).parent / "recipes"


class Schedule(BaseModel):
    """How long and how fast one stage learns."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    epochs: int = Field(default=3, ge=1)
    batch_size: int = Field(default=32, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0)
    head_rate: float | None = Field(default=None, gt=0)
    warmup: float = Field(default=0.06, ge=0, le=1)
    weight_decay: float = Field(default=0.01, ge=0)
    seed: int = 0
    checkpoint_steps: int = Field(default=200, ge=1)


# Weights can be averaged only among runs that share their start, their heads and their lessons.
_VARIABLE = {
    *Schedule.model_fields,
    *("passes", "generated_posts", "joined_posts", "counterfactuals", "noise", "alpha", "beta"),
}


class Adaptation(Schedule):
    """The masked-language stage."""

    corpora: list[str] = Field(min_length=1)


class Recipe(Schedule):
    """The keys of a recipe file; docs/training.md explains each."""

    encoder: str
    new_words: int = Field(default=0, ge=0)
    adaptation: Adaptation | None = None

    corpora: list[str] = Field(min_length=1)
    most_posts: dict[str, PositiveInt] = {}
    passes: dict[str, PositiveFloat] = {}
    teacher: str | None = None
    profanity: Path | None = None
    not_profanity: list[str] = []
    longest_marks: int | None = Field(default=None, ge=1)
    normal_spans: bool = True

    clean_sentences: bool = False
    generated_posts: int = Field(default=0, ge=0)
    joined_posts: int = Field(default=0, ge=0)
    counterfactuals: float = Field(default=0, ge=0, le=1)
    noise: float = Field(default=0, ge=0, le=1)

    details: bool = False
    corpus_heads: bool = False
    exits: tuple[PositiveInt, ...] = ()
    alpha: float = Field(default=1.0, gt=0)
    beta: float = Field(default=1.0, ge=0)
    dropout: float | None = Field(default=None, ge=0, lt=1)

    average_with: list[dict[str, object]] = []

    calibration: dict[str, PositiveFloat] = {}
    most_flagged: dict[str, PositiveFloat] = {}
    preparation: Preparation = Preparation()
    windowing: Windowing = Windowing()
    thresholds: Thresholds | None = Thresholds()

    @model_validator(mode="after")
    def _name_only_its_corpora(self) -> Self:
        for key in ("most_posts", "passes", "calibration", "most_flagged"):
            if strangers := getattr(self, key).keys() - set(self.corpora):
                raise ValueError(f"{key} names {', '.join(sorted(strangers))}: add to corpora")
        for changes in self.average_with:
            if fixed := changes.keys() - _VARIABLE:
                raise ValueError(f"average_with cannot change {', '.join(sorted(fixed))}")
            self._changed(changes)
        return self

    def runs(self) -> list["Recipe"]:
        """Return the recipe of each run whose weights are averaged, this one first."""
        return [self, *map(self._changed, self.average_with)]

    def _changed(self, changes: dict[str, object]) -> "Recipe":
        return Recipe.model_validate(self.model_dump(exclude={"average_with"}) | changes)


def read_recipe(name: str) -> Recipe:
    """Read a YAML or JSON recipe from a path, or a bundled one by its name."""
    bundled = {path.stem: path for path in _BUNDLED.glob("*.yaml")}
    path = Path(name) if Path(name).is_file() else bundled.get(name)
    if path is None:
        raise MadstreamError(f"no recipe {name!r}: give a file, or one of {', '.join(bundled)}")
    try:
        return Recipe.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError as error:
        raise MadstreamError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        raise MadstreamError(f"{path}: {describe(error)}") from None
