"""`comments:analyze`, as Google's Perspective API has it.

Its clients match on the wording of errors, so those that it has too keep its words.
"""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from madstream.messages.errors import InvalidPost
from madstream.messages.text import utf16_length
from madstream.messages.verdict import UNDETERMINED, Findings
from madstream.web.api.endpoint import Endpoint
from madstream.web.api.scoring import Scorer, event_of
from madstream.web.replies import Refusal, parse

_ERROR_TYPE = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"
_PROBABILITY = "PROBABILITY"
_ATTRIBUTES = {"severe_toxic": "SEVERE_TOXICITY"}  # any other category is its name in capitals
_IGNORED = "Accepted and ignored."


class _Proto(BaseModel):
    """As in Protobuf's JSON, `client_token` is `clientToken`, and a null is an absent field."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="forbid"
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: Any) -> Any:
        is_object = isinstance(fields, dict)
        return {k: v for k, v in fields.items() if v is not None} if is_object else fields


class TextEntry(_Proto):
    text: str = ""
    type: str = Field(default="PLAIN_TEXT", description="Only `PLAIN_TEXT`.")


class AttributeParameters(_Proto):
    score_type: str = Field(default=_PROBABILITY, description="Only `PROBABILITY`.")
    score_threshold: float = Field(
        default=0, allow_inf_nan=False, description="Scores below it are left out."
    )


class AnalyzeCommentRequest(_Proto):
    comment: TextEntry = TextEntry()
    requested_attributes: dict[str, AttributeParameters | None] = Field(
        default={},
        description="`TOXICITY`, and the model's categories in capitals, such as `INSULT`.",
    )
    languages: Annotated[
        list[str],
        Field(max_length=100),
        BeforeValidator(lambda one: [one] if isinstance(one, str) else one),
    ] = Field(default=[], description="Without it, the language is detected.")
    span_annotations: bool = Field(default=False, description="Score the toxic words too.")
    drop_unsupported_attributes: bool = Field(
        default=False, description="Leave out what cannot be scored, in place of an error."
    )
    client_token: str = Field(default="", description="Comes back in the response.")
    do_not_store: bool = Field(default=False, description="No text is stored either way.")
    context: dict[str, Any] = Field(default={}, description=_IGNORED)
    session_id: str = Field(default="", description=_IGNORED)
    community_id: str = Field(default="", description=_IGNORED)


class Score(_Proto):
    value: float
    type: str = _PROBABILITY


class SpanScore(_Proto):
    begin: int = Field(description="In UTF-16 units.")
    end: int = Field(description="In UTF-16 units, exclusive.")
    score: Score


class AttributeScores(_Proto):
    span_scores: list[SpanScore]
    summary_score: Score


class AnalyzeCommentResponse(_Proto):
    attribute_scores: dict[str, AttributeScores] = Field(
        default={}, description="Absent if no attribute reaches its threshold."
    )
    languages: list[str]
    detected_languages: list[str] = Field(description="A BCP 47 code, or `und`.")
    client_token: str = ""


def api_key(query: Mapping[str, str], headers: Mapping[str, str]) -> str | None:
    return query.get("key") or headers.get("X-Goog-Api-Key")


async def analyze(scorer: Scorer, body: bytes) -> dict[str, Any]:
    try:
        request = parse(AnalyzeCommentRequest, body)
    except Refusal as refusal:
        raise _invalid(refusal.message) from None
    _check(request)
    try:
        post = event_of(request.comment.text)
    except InvalidPost as problem:
        raise _invalid(f"Comment text too long: {problem}.", "COMMENT_TOO_LONG") from None
    (verdict,) = await scorer.score([post])
    if isinstance(verdict, InvalidPost):
        raise Refusal(500, str(verdict))
    return {name: value for name, value in respond(request, verdict).model_dump().items() if value}


ANALYZE = Endpoint(
    "analyzeComment",
    "/v1alpha1/comments:analyze",
    "Score one comment for a client of the Perspective API.",
    AnalyzeCommentRequest,
    AnalyzeCommentResponse,
    {"comment": {"text": "you are an idiot"}, "requestedAttributes": {"INSULT": {}}},
    analyze,
    takes_key=True,
)


def _check(request: AnalyzeCommentRequest) -> None:
    if not request.comment.text:
        raise _invalid("Comment must be non-empty.", "COMMENT_EMPTY")
    if request.comment.type not in ("PLAIN_TEXT", "TEXT_TYPE_UNSPECIFIED"):
        raise _invalid("Currently, only 'PLAIN_TEXT' comments are supported")
    if not request.requested_attributes:
        raise _invalid("Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES")
    for name, parameters in request.requested_attributes.items():
        if parameters and parameters.score_type not in (_PROBABILITY, "SCORE_TYPE_UNSPECIFIED"):
            kind = parameters.score_type
            raise _invalid(f"Requested score type {kind} is not supported by attribute {name}")


def respond(request: AnalyzeCommentRequest, verdict: Findings) -> AnalyzeCommentResponse:
    """Raises Refusal for an attribute that this model, or this language, has no score for."""
    detected = [verdict.language]
    languages = request.languages or detected
    # A client that names English is answered whatever the text, as Perspective does.
    is_english = any(language.lower().split("-")[0] == "en" for language in languages)
    is_supported = is_english or verdict.supported or verdict.language == UNDETERMINED
    summaries = {"TOXICITY": verdict.abuse} | {
        _ATTRIBUTES.get(name, name.upper()): score
        for name, score in verdict.category_scores.items()
    }
    scores = {}
    for name, parameters in request.requested_attributes.items():
        if name in summaries and is_supported:
            threshold = parameters.score_threshold if parameters else 0
            if summaries[name] >= threshold:
                scores[name] = _scores(request, verdict, summaries[name], threshold)
        elif request.drop_unsupported_attributes:
            continue
        elif name not in summaries:
            known = ", ".join(summaries)
            raise _invalid(f"Unknown requested attribute: {name}. This model scores {known}.")
        else:
            given = "requestedLanguages" if request.languages else "detectedLanguages"
            raise _invalid(
                f"Attribute {name} does not support request languages: {', '.join(languages)}",
                "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
                languageNotSupportedByAttributeError={given: languages, "attribute": name},
            )
    return AnalyzeCommentResponse(
        attribute_scores=scores,
        languages=languages,
        detected_languages=detected,
        client_token=request.client_token,
    )


def _scores(
    request: AnalyzeCommentRequest, verdict: Findings, summary: float, threshold: float
) -> AttributeScores:
    """Clients read `spanScores[0]`, so the whole text is the span where there is no other.

    The model says how toxic a word is and not in which way, so a word gets at most the summary.
    """
    words = [
        SpanScore(begin=span.start_utf16, end=span.end_utf16, score=Score(value=value))
        for span in (verdict.spans if request.span_annotations else ())
        if (value := min(span.score, summary)) >= threshold
    ]
    units = utf16_length(request.comment.text)
    whole = SpanScore(begin=0, end=units, score=Score(value=summary))
    return AttributeScores(span_scores=words or [whole], summary_score=whole.score)


def _invalid(message: str, kind: str = "INVALID_REQUEST", **more: Any) -> Refusal:
    return Refusal(400, message, {"@type": _ERROR_TYPE, "errorType": kind, **more})
