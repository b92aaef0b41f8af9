"""A recipe: everything that decides what a training run makes."""

from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from madstream.models.errors import MadstreamError, describe
from madstream.models.preparation import Preparation
from madstream.models.version import Thresholds
from madstream.models.windows import Windowing

_BUNDLED = Path(__file__).parent / "recipes"


class Recipe(BaseModel):
    """The keys of a recipe file; docs/training.md explains each."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    encoder: str
    corpora: list[str] = Field(min_length=1)
    profanity: Path | None = None
    not_profanity: list[str] = []
    clean_sentences: bool = False
    joined_posts: int = Field(default=0, ge=0)

    alpha: float = Field(default=1.0, gt=0)
    beta: float = Field(default=1.0, ge=0)
    epochs: int = Field(default=3, ge=1)
    batch_size: int = Field(default=32, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0)
    warmup: float = Field(default=0.06, ge=0, le=1)
    weight_decay: float = Field(default=0.01, ge=0)
    seed: int = 0
    checkpoint_steps: int = Field(default=200, ge=1)

    preparation: Preparation = Preparation()
    windowing: Windowing = Windowing()
    thresholds: Thresholds = Thresholds()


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
