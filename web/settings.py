"""The settings of the review page and the HTTP API."""

import ipaddress
import re
from copy import copy
from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
from pydantic import AfterValidator, SecretStr, model_validator

from madstream.messages.settings import (
    LOOPBACK,
    SEVERAL,
    Seconds,
    Settings,
    Threshold,
    Topic,
    UserPath,
    option,
)
from madstream.stream.kafka.settings import BrokerSettings, DeadLetterSettings
from madstream.stream.settings import (
    DeletedTopicSettings,
    LabeledTopicSettings,
    PipelineSettings,
    PolicySettings,
    ReviewTopicSettings,
)
from madstream.stream.triton.settings import TritonClientSettings

WEB_PORT = 8080
# The log's line once the port is open.
WEB_READY = "serving the review page and the API"

_TOKEN = re.compile(r"(?:(?P<name>[^:,]{1,100}):)?(?P<token>[A-Za-z0-9._~+/=-]{16,})")


def read_tokens(tokens: SecretStr | None) -> dict[str, str | None]:
    """Return each token with its holder's name, if it has one."""
    entries = tokens.get_secret_value().split(",") if tokens else []
    found = [match for entry in entries if (match := _TOKEN.fullmatch(entry.strip()))]
    if len(found) < len(entries):
        raise ValueError(
            "write each as TOKEN or NAME:TOKEN, where a token has at least 16 letters and digits, "
            "as from `openssl rand -hex 16`"
        )
    return {match["token"]: match["name"] for match in found}


def _check_tokens(tokens: SecretStr | None) -> SecretStr | None:
    read_tokens(tokens)
    return tokens


def _check_names(names: str) -> str:
    if not re.fullmatch(r"[\w.-]+(,[\w.-]+)*", names := names.replace(" ", "").lower(), re.ASCII):
        raise ValueError("give host names with no scheme or port, such as mod.example.org")
    return names


def ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = ip_address(host)
    return address.is_loopback if address else host == "localhost"


def default_store(home: Path, flagged_topic: str) -> Path:
    return home / "web" / f"{flagged_topic}.sqlite"


def _as_the_agents(name: str) -> Any:
    return copy(PipelineSettings.model_fields[name])


Tokens = Annotated[SecretStr | None, AfterValidator(_check_tokens), SEVERAL]


class PageSettings(Settings):
    """What `up` and `web` share."""

    web_host: str = option(LOOPBACK, "address of the page and API", min_length=1)
    web_port: int = option(WEB_PORT, "their port", ge=1, le=65535)
    web_names: Annotated[Annotated[str, AfterValidator(_check_names)] | None, SEVERAL] = option(
        None, "host names by which clients reach them, comma-separated"
    )
    web_cert_file: UserPath | None = option(None, "PEM certificate with which to serve HTTPS")
    web_key_file: UserPath | None = option(None, "its PEM key")
    score_tokens: Tokens = option(None, "tokens that may score texts")
    review_tokens: Tokens = option(
        None, "tokens that may read and review posts, each TOKEN or NAME:TOKEN"
    )
    web_store: UserPath | None = option(
        None, "the page's SQLite file (default: in the data folder)"
    )
    retention_days: float = option(30, "how long the page keeps a post", gt=0, le=36_500)
    sample_from: Threshold = option(
        0.3, "probability of abuse from which an unflagged post may be sampled"
    )
    sample_percent: float = option(10, "share of those posts that joins the queue", ge=0, le=100)
    api_backlog: int = option(
        1_000_000, "characters being scored, past which the API gives 429", ge=1
    )
    api_timeout_seconds: Seconds = option(
        30, "longest wait for Triton, after which the API gives 503"
    )

    @property
    def has_tokens(self) -> bool:
        return bool(self.score_tokens or self.review_tokens)

    @property
    def web_url(self) -> str:
        host = f"[{self.web_host}]" if ":" in self.web_host else self.web_host
        return f"{'https' if self.web_cert_file else 'http'}://{host}:{self.web_port}"

    @model_validator(mode="after")
    def _guard_the_posts(self) -> Self:
        if (self.web_names or not is_loopback(self.web_host)) and not self.has_tokens:
            raise ValueError(
                "with --web-names, or a --web-host other than loopback, other machines can reach "
                "the page: set --review-tokens, --score-tokens or both"
            )
        if bool(self.web_cert_file) != bool(self.web_key_file):
            raise ValueError("--web-cert-file and --web-key-file go together: set both")
        return self


class WebSettings(
    PolicySettings,
    ReviewTopicSettings,
    DeadLetterSettings,
    DeletedTopicSettings,
    LabeledTopicSettings,
    TritonClientSettings,
    BrokerSettings,
    PageSettings,
):
    input_topic: Annotated[str, SEVERAL] = _as_the_agents("input_topic")
    flagged_topic: Topic = _as_the_agents("flagged_topic")

    @property
    def followed_topics(self) -> list[str]:
        return [self.flagged_topic, self.labeled_topic, self.dead_topic, *self.deciding_topics]

    @property
    def deciding_topics(self) -> list[str]:
        """Those that say which posts to keep, and so are read first."""
        return [self.reviews_topic, self.erasures_topic, self.deleted_topic]

    @property
    def store(self) -> Path:
        home = platformdirs.user_data_path("madstream")
        return self.web_store or default_store(home, self.flagged_topic)

    @model_validator(mode="after")
    def _keep_topics_apart(self) -> Self:
        topics = [*self.input_topic.split(","), *self.followed_topics]
        if len(set(topics)) < len(topics):
            raise ValueError("the reviews topic and each other topic need names of their own")
        return self
