"""The settings of the agent, its topics and its policy."""

import json
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from madstream.messages.errors import MadstreamError
from madstream.messages.inputs.settings import InputTopicSettings
from madstream.messages.settings import Settings, Threshold, Topic, UserPath, option
from madstream.messages.verdict import Name
from madstream.stream.kafka.settings import DeadLetterSettings, RegistrySettings
from madstream.stream.runtime.settings import LoopSettings, StageSettings
from madstream.stream.triton.settings import TritonClientSettings


def split_terms(text: str) -> list[str]:
    return [term for term in text.split(",") if term.strip()]


def _list_terms(terms: object) -> object:
    """A variable holds a JSON array, or terms with commas between them."""
    if isinstance(terms, list | tuple | set | frozenset):
        return tuple(terms)
    if not isinstance(terms, str):
        raise ValueError("give a list of words and phrases")
    if not terms.lstrip().startswith("["):
        return split_terms(terms)
    try:
        return json.loads(terms)
    except ValueError:
        raise ValueError('write the terms as one,two or as ["one", "two"]') from None


def _check_term(term: str) -> str:
    if not term.strip():
        raise ValueError("a term is empty: remove it")
    if term.encode("utf-8", "ignore").decode() != term:
        raise ValueError("a term is not UTF-8: check the encoding")
    return " ".join(term.split())


TermList = Annotated[
    Sequence[Annotated[str, AfterValidator(_check_term)]],
    AfterValidator(tuple),
    BeforeValidator(_list_terms),
]
NameList = Annotated[Sequence[Name], AfterValidator(tuple), BeforeValidator(_list_terms)]


class FlagSettings(Settings):
    """Those that a policy's file, and each community in it, can give too."""

    abusive_threshold: Threshold | None = option(
        None, "flag at or above this probability of abuse (default: by the label)"
    )
    offensive_threshold: Threshold | None = option(
        None, "flag offensive posts at or above this score"
    )
    hate_threshold: Threshold | None = option(None, "flag hate at or above this score")
    insult_threshold: Threshold | None = option(None, "flag insults at or above this score")
    threat_threshold: Threshold | None = option(None, "flag threats at or above this score")
    profanity_threshold: Threshold | None = option(None, "flag profanity at or above this score")
    identity_attack_threshold: Threshold | None = option(
        None, "flag identity attacks at or above this score"
    )
    thresholds: dict[Name, Threshold] = option(
        {}, "the same for any label or category that a version names"
    )
    ignore_harms: NameList = option(
        (), "harms that are no reason to flag a post, such as spam or sexual"
    )
    allow_swearing: bool = option(False, "do not flag swearing that is aimed at nobody")
    always_flag: TermList = option((), "words and phrases that flag a post")
    never_flag: TermList = option((), "words and phrases that are no reason to flag a post")
    always_flag_file: UserPath | None = option(
        None, "file of more terms for --always-flag, one a line"
    )
    never_flag_file: UserPath | None = option(
        None, "file of more terms for --never-flag, one a line"
    )

    @property
    def threshold_by_name(self) -> dict[str, float]:
        """Those of labels and categories, however they were given."""
        own = (name for name in FlagSettings.model_fields if name.endswith("_threshold"))
        given = {name.removesuffix("_threshold"): getattr(self, name) for name in own}
        found = {name: at for name, at in given.items() if at is not None and name != "abusive"}
        if both := found.keys() & self.thresholds.keys():
            raise MadstreamError(f"{min(both)} has two thresholds: take it out of --thresholds")
        return found | self.thresholds


class PolicySettings(FlagSettings):
    policy: UserPath | None = option(None, "TOML file of rules, which is read again as it changes")


class DeletedTopicSettings(Settings):
    deleted_topic: Topic = option("posts.deleted", "topic of the platform's deletes")


class LabeledTopicSettings(Settings):
    labeled_topic: Topic = option("posts.labeled", "topic of every verdict")


class ShadowTopicSettings(Settings):
    shadow_topic: Topic = option("posts.shadow", "topic of a shadow's figures")


class ReviewTopicSettings(Settings):
    reviews_topic: Topic = option("posts.reviews", "topic of moderators' decisions")

    @property
    def erasures_topic(self) -> str:
        return f"{self.reviews_topic}.erasures"

    @property
    def lasting_topics(self) -> list[str]:
        """Those that must never expire."""
        return [self.reviews_topic, self.erasures_topic]


class TopicSettings(
    ShadowTopicSettings,
    DeadLetterSettings,
    DeletedTopicSettings,
    LabeledTopicSettings,
    InputTopicSettings,
):
    flagged_topic: Topic = option("posts.flagged", "topic of flagged posts")
    spans_topic: Topic = option("posts.spans", "topic of toxic spans")

    @property
    def output_topics(self) -> list[str]:
        verdicts = [self.labeled_topic, self.flagged_topic, self.spans_topic]
        return [*verdicts, self.dead_topic, self.deleted_topic]

    @model_validator(mode="after")
    def _keep_topics_apart(self) -> Self:
        topics = [*self.input_topics, *self.output_topics, self.shadow_topic]
        if len(set(topics)) < len(topics):
            raise ValueError("the input topics and each output topic need names of their own")
        return self


class PipelineSettings(PolicySettings, LoopSettings, TopicSettings, RegistrySettings):
    @property
    def topics(self) -> tuple[list[str], int, list[str]]:
        """The arguments of `ensure_topics`."""
        return self.input_topics, self.partitions, self.output_topics


class AgentSettings(PipelineSettings, TritonClientSettings, StageSettings):
    pass
