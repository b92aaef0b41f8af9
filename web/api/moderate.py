"""`POST /v1/moderate`: texts in, verdicts out."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from madstream.messages.decision import Decision
from madstream.messages.errors import InvalidPost
from madstream.messages.event import Event
from madstream.messages.text import MAX_CHARACTERS
from madstream.web.api.endpoint import Endpoint
from madstream.web.api.scoring import MAX_TEXTS, Scorer, event_of
from madstream.web.replies import Refusal, parse

_Id = Annotated[
    str | int | None,
    Field(description="The post's id. A canary takes the post here if it would in the stream."),
]


class Text(BaseModel, strict=True, extra="forbid"):
    """A text with its post's id."""

    text: str
    id: _Id = None


class ModerateRequest(BaseModel, strict=True, extra="forbid"):
    """Give either `text` or `texts`."""

    text: str | None = Field(default=None, description=f"Up to {MAX_CHARACTERS:,} characters.")
    id: _Id = None
    texts: list[str | Text] | None = Field(default=None, description=f"Up to {MAX_TEXTS:,}.")

    @model_validator(mode="before")
    @classmethod
    def _count_first(cls, fields: Any) -> Any:
        texts = fields.get("texts") if isinstance(fields, dict) else None
        if isinstance(texts, list) and len(texts) > MAX_TEXTS:
            raise Refusal(413, f"there are {len(texts):,} texts; the limit is {MAX_TEXTS:,}")
        return fields

    @model_validator(mode="after")
    def _take_one_form(self) -> Self:
        if (self.text is None) == (self.texts is None) or (self.texts and self.id is not None):
            raise ValueError("give either `text`, with its `id` if you like, or `texts`")
        return self

    def entries(self) -> list[tuple[str, str | None]]:
        given = self.texts or [] if self.text is None else [Text(text=self.text, id=self.id)]
        return [
            (one, None) if isinstance(one, str) else (one.text, _as_string(one.id)) for one in given
        ]


def _as_string(identifier: str | int | None) -> str | None:
    return None if identifier is None else str(identifier)


class Moderated(Decision):
    """A text's verdict, with the policy's decision in `flagged`."""

    id: str | None = Field(description="As it was given.")


class Unscored(BaseModel):
    """A text on which the model fails. The others of its request are still scored."""

    id: str | None
    error: str = Field(description="`model_failed`.")


class ModerateResponse(BaseModel):
    """One entry for each text, in order."""

    verdicts: list[Moderated | Unscored]


async def moderate(scorer: Scorer, body: bytes) -> dict[str, Any]:
    entries = parse(ModerateRequest, body).entries()
    outcomes = await scorer.score([_post(place, *entry) for place, entry in enumerate(entries)])
    return {
        "verdicts": [
            {"id": identifier}
            | (outcome.model_dump() if isinstance(outcome, Decision) else {"error": outcome.reason})
            for (_, identifier), outcome in zip(entries, outcomes, strict=True)
        ]
    }


MODERATE = Endpoint(
    "moderate",
    "/v1/moderate",
    "Score one text or many.",
    ModerateRequest,
    ModerateResponse,
    {"texts": ["Lovely morning.", {"id": "42", "text": "you are an idiot"}]},
    moderate,
)


def _post(place: int, text: str, identifier: str | None) -> Event:
    try:
        return event_of(text, identifier)
    except InvalidPost as problem:
        raise Refusal(413, f"at index {place}, {problem}") from None
