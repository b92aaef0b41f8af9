"""What the model says about one post."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

Label = Literal["normal", "offensive", "hate"]
LABELS: tuple[Label, ...] = get_args(Label)
Category = Literal["insult", "threat", "profanity", "identity_attack"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
Target = Literal["untargeted", "individual", "group", "other"]
TARGETS: tuple[Target, ...] = get_args(Target)
Language = Literal["en", "other"]
MODEL_NAME = "mad"


class Scores(BaseModel):
    """The probability of each label."""

    normal: float
    offensive: float
    hate: float


class Categories(BaseModel):
    """The probability of each kind of abuse; a post can be of several kinds."""

    insult: float
    threat: float
    profanity: float
    identity_attack: float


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


class Verdict(BaseModel):
    """What the model says about one post."""

    # A validation error may be logged, and logs hold no post text.
    model_config = ConfigDict(hide_input_in_errors=True)

    label: Label
    flagged: bool = Field(
        description="The policy's decision; by default, whether the label is other than normal."
    )
    scores: Scores
    categories: Categories | None = Field(description="Null from a model without this head.")
    target: Target | None = Field(
        description="Null for a normal post, and from a model without this head."
    )
    language: Language = Field(description="`other` where the text is clearly not English.")
    spans: list[Span] = Field(description="In order and apart. A normal post has none.")
    model: ModelId


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
