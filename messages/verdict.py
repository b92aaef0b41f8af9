"""The verdict: what a model found in a text. It knows nothing of the platform."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    computed_field,
    model_validator,
)

MODEL_NAME = "mad"
HARMLESS = "normal"  # every version's first label; its others are kinds of abuse
UNDETERMINED = "und"  # as a language
# A post is of a category at or above this score, unless a policy gives that category a threshold.
LIKELY = 0.5

# Of a label, a category or a target. A version's manifest lists its own.
Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]


class Scores(BaseModel):
    """A probability for each name that the model version lists."""

    model_config = ConfigDict(extra="allow")

    __pydantic_extra__: dict[Name, float] = Field(init=False)

    @property
    def by_name(self) -> dict[str, float]:
        return self.__pydantic_extra__


class Span(BaseModel):
    """Whole words that make a post abusive, indexed in the text as it was sent."""

    start: int = Field(description="In code points.")
    end: int = Field(description="In code points, exclusive.")
    start_utf16: int = Field(description="In UTF-16 units, as JavaScript and Java index.")
    end_utf16: int = Field(description="In UTF-16 units, exclusive.")
    text: str
    score: float = Field(description="The highest probability of being toxic among its words.")


class ModelId(BaseModel):
    """The model version that made a verdict."""

    name: str
    version: int = Field(description="Its number in the model repository; 0 outside of one.")
    digest: str | None = Field(
        default=None,
        exclude_if=lambda digest: digest is None,
        description="The first 16 digits of the SHA-256 of its version.json, which lists the "
        "checksums of its weights. Absent from the messages of release 0.1.",
    )


class Findings(BaseModel):
    """The fields that a decision takes over from its verdict."""

    # A validation error may be logged, and logs hold no post text.
    model_config = ConfigDict(hide_input_in_errors=True)

    label: Name = Field(description="`normal`, or the likeliest kind of abuse.")
    scores: Scores = Field(description="Of each label. They add up to 1.")
    categories: Scores | None = Field(
        description="Of each category; several can apply. Null from a model without this head."
    )
    harms: list[Name] = Field(
        default=[],
        description="The likely categories among those that flag a post whatever its label.",
    )
    target: Name | None = Field(
        description="Null for a normal post, and from a model without this head."
    )
    language: str = Field(
        description="A BCP 47 code, or `und`. Release 0.1 wrote `other` for all but English."
    )
    supported: bool = Field(
        default_factory=lambda fields: fields.get("language") == "en",
        description="Whether this model version was trained and tested for the language.",
    )
    spans: list[Span] = Field(description="In order and apart. A normal post has none.")
    model: ModelId

    @model_validator(mode="after")
    def _score_both_sides(self) -> Self:
        if HARMLESS not in (scores := self.scores.by_name) or len(scores) < 2:
            raise ValueError(f"the scores lack `{HARMLESS}`, or any kind of abuse")
        return self

    @property
    def abuse(self) -> float:
        """The probability of any abuse."""
        return round(1 - self.scores.by_name[HARMLESS], 9)  # in floats, 1 - 0.9 < 0.1

    @property
    def is_harmful(self) -> bool:
        """Whether the model objects to the post: by its label, or for one of its harms."""
        return self.label != HARMLESS or bool(self.harms)

    @property
    def category_scores(self) -> dict[str, float]:
        return self.categories.by_name if self.categories else {}


class Verdict(Findings):
    """What the model says about one post."""

    threshold: float | None = Field(
        default=None, exclude=True, description="The `abuse` at which this model calls it abuse."
    )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def flagged(self) -> bool:
        """Whether it is abusive or has a harm. Only a `Decision` has a policy's say."""
        return self.is_harmful


def likeliest_abuse(scores: Mapping[str, float]) -> str:
    """Return a label; of equals, the first."""
    return max((name for name in scores if name != HARMLESS), key=scores.__getitem__)
