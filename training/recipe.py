"""A recipe: everything that decides what a training run makes."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import (
    BaseModel,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from madstream.messages.errors import MadstreamError, describe
from madstream.messages.verdict import Name
from madstream.models.heads import Heads
from madstream.models.text.preparation import Preparation
from madstream.models.text.windows import Windowing
from madstream.models.version import Thresholds
from madstream.training.corpora.corpus import ABUSE_CATEGORIES, LABELS, TARGETS

Parsed = TypeVar("Parsed")

_BUNDLED = Path(__file__).parent / "recipes"
# These change no step of training, so a checkpoint outlives a change to them.
_AFTER_TRAINING = {"calibration", "most_flagged", "thresholds", "checkpoint_steps"}
_AFTER_TRAINING |= {"screen", "most_lost", "other_languages", "word_bits"}
# A teacher learns from the same lessons as its student.
_SHARED = {"corpora", "most_posts", "teacher", "profanity", "not_profanity", "clean_sentences"}
_SHARED |= {"longest_marks", "normal_spans", "details", "categories", "corpus_heads", "windowing"}
_SHARED |= {"languages", "harms", "presumed", "profanity_by_language"}


class Schedule(BaseModel, frozen=True, extra="forbid"):
    """How long and how fast one stage learns."""

    epochs: int = Field(default=3, ge=1)
    batch_size: int = Field(default=32, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0)
    head_rate: float | None = Field(default=None, gt=0)
    embedding_rate: float | None = Field(default=None, gt=0)
    warmup: float = Field(default=0.06, ge=0, le=1)
    weight_decay: float = Field(default=0.01, ge=0)
    seed: int = 0
    checkpoint_steps: int = Field(default=200, ge=1)

    def identity(self) -> str:
        """Return the keys that decide the weights, which a checkpoint must share."""
        keys = self.model_dump(mode="json", exclude=_AFTER_TRAINING, exclude_defaults=True)
        return json.dumps(keys, sort_keys=True)


class Stopping(BaseModel, frozen=True, extra="forbid"):
    """When to measure the loss on the dev split, and when to give up on a better one."""

    steps: PositiveInt = 100
    patience: PositiveInt = 10
    posts: PositiveInt = 1000


class Adaptation(Schedule):
    """The masked-language stage."""

    corpora: list[str] = Field(min_length=1)


class Screening(Schedule):
    """The last stage, which distils the finished model into its screen."""

    posts: dict[str, PositiveInt] = {}
    generated_posts: int = Field(default=0, ge=0)
    joined_posts: int = Field(default=0, ge=0)
    most_lost: float = Field(default=0.005, ge=0, lt=1)


class Distillation(BaseModel, frozen=True, extra="forbid"):
    """A larger MAD model, and the texts on which it teaches."""

    mad_teacher: dict[str, object]
    copies: dict[str, NonNegativeInt] = Field(min_length=1)
    generated_posts: NonNegativeInt = 0
    passes: PositiveFloat = 1
    temperature: PositiveFloat = 1
    calibration: dict[str, PositiveFloat] = {}


class Recipe(Schedule):
    """The keys of a recipe file; docs/guides/training.md explains each."""

    encoder: str
    languages: tuple[str, ...] = Field(default=("en",), min_length=1)
    other_languages: str | None = None
    kept_words: PositiveInt | None = None
    new_words: int = Field(default=0, ge=0)
    word_bits: Literal[4, 8] = 8
    adaptation: Adaptation | None = None
    distillation: Distillation | None = None
    screen: Screening | None = None

    corpora: list[str] = Field(min_length=1)
    most_posts: dict[str, PositiveInt] = {}
    passes: dict[str, NonNegativeFloat] = {}
    default_passes: PositiveFloat | None = None
    teacher: str | None = None
    presumed: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}
    profanity: Path | None = None
    profanity_by_language: Path | None = None
    not_profanity: list[str] = []
    longest_marks: int | None = Field(default=None, ge=1)
    normal_spans: bool = True

    clean_sentences: bool = False
    generated_posts: int = Field(default=0, ge=0)
    joined_posts: int = Field(default=0, ge=0)
    balance_identities: bool = False
    counterfactuals: float = Field(default=0, ge=0, le=1)
    quoted: float = Field(default=0, ge=0, le=1)
    noise: float = Field(default=0, ge=0, le=1)

    details: bool = False
    categories: tuple[Name, ...] | None = None
    harms: tuple[Name, ...] = ()
    corpus_heads: bool = False
    alpha: float = Field(default=1.0, gt=0)
    beta: float = Field(default=1.0, ge=0)
    dropout: float | None = Field(default=None, ge=0, lt=1)
    early_stopping: Stopping | None = None

    calibration: dict[str, PositiveFloat] = {}
    most_flagged: dict[str, PositiveFloat] = {}
    preparation: Preparation = Preparation()
    windowing: Windowing = Windowing()
    thresholds: Thresholds | None = Thresholds()

    @model_validator(mode="after")
    def _name_only_its_corpora(self) -> Self:
        for key in ("most_posts", "passes", "presumed", "calibration", "most_flagged"):
            _require_listed(key, getattr(self, key), "corpora", self.corpora)
        if self.screen:
            if not self.screen.posts:
                raise ValueError("screen needs `posts`: say how many to take of which corpora")
            _require_listed("screen", self.screen.posts, "corpora", self.corpora)
        if self.distillation:
            if fixed := self.distillation.mad_teacher.keys() & (_SHARED | {"distillation"}):
                raise ValueError(f"mad_teacher cannot set {', '.join(sorted(fixed))}")
            _require_listed("calibration", self.distillation.calibration, "corpora", self.corpora)
            self.of_teacher()
        _ = self.heads  # which refuses a name that is taken
        return self

    @property
    def heads(self) -> Heads:
        usual = ABUSE_CATEGORIES if self.details else ()
        categories = usual if self.categories is None else self.categories
        return Heads(
            labels=LABELS,
            categories=categories + tuple(h for h in self.harms if h not in categories),
            targets=TARGETS if self.details else (),
            harms=self.harms,
        )

    def of_teacher(self) -> "Recipe":
        """Return the recipe of the distillation's teacher."""
        own = self.distillation.mad_teacher if self.distillation else {}
        return Recipe.model_validate(self.model_dump(include=_SHARED) | own)

    def every_corpus(self) -> list[str]:
        """Name the corpora that any stage trains on."""
        names = [*self.corpora, *(self.adaptation.corpora if self.adaptation else ())]
        if self.distillation:
            names += [*self.distillation.copies, *self.of_teacher().every_corpus()]
        return list(dict.fromkeys(names))


def _require_listed(key: str, names: Iterable[str], other: str, listed: Iterable[str]) -> None:
    if strangers := set(names) - set(listed):
        raise ValueError(f"{key} names {', '.join(sorted(strangers))}: add to {other}")


def read_recipe(name: str) -> Recipe:
    """Read a YAML or JSON recipe from a path, or a bundled one by its name."""
    return parse_recipe(name, _BUNDLED, Recipe.model_validate)


def parse_recipe(name: str, folder: Path, validate: Callable[[Any], Parsed]) -> Parsed:
    bundled = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    path = Path(name) if Path(name).is_file() else bundled.get(name)
    if path is None:
        raise MadstreamError(f"no recipe {name!r}: give a file, or one of {', '.join(bundled)}")
    try:
        return validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError as error:
        raise MadstreamError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        raise MadstreamError(f"{path}: {describe(error)}") from None
