"""Where the posts are, in a message or a file."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator

from madstream.messages.readable import Markup
from madstream.messages.settings import Names, Paths, Settings, Topics, option

Format = Literal["auto", "csv", "tsv", "jsonl", "lines", "xlsx", "parquet"]
Quoting = Literal["auto", "quoted", "none"]


class FieldSettings(Settings):
    """Those that a preset can give. None leaves one to the preset."""

    text_path: Paths = option(None, "dotted path to a text in a message (default: text)")
    id_path: Paths = option(None, "path to the id, or to a part of it (default: id)")
    author_path: Paths = option(None, "path to the author (default: author)")
    thread_path: Paths = option(None, "path to the thread (default: thread)")
    reply_to_path: Paths = option(None, "path to the author who is addressed (default: reply_to)")
    community_path: Paths = option(None, "path to the community (default: community)")
    time_path: Paths = option(None, "path to the event's time (default: none)")
    markup: Markup | None = option(None, "how the texts are written (default: plain)")
    plain_path: Paths = option(None, "a --text-path whose text has no markup")


class KeepSettings(Settings):
    """For the commands that write posts. Others that read a file see all of its fields."""

    keep: Paths = option(
        None, "path to copy into `extra`, or * for all (default: none on a stream, * in score)"
    )


class PathSettings(FieldSettings):
    preset: str | None = option(
        None, "how to read a platform's events: jetstream, mastodon, reddit, debezium, or a file"
    )


class InputTopicSettings(Settings):
    input_topic: Topics = option("posts", "topics of the posts to score, comma-separated")

    @property
    def input_topics(self) -> list[str]:
        return self.input_topic.split(",")


class InputSettings(InputTopicSettings, KeepSettings, PathSettings):
    input_format: Literal["json", "text", "avro", "protobuf"] = option(
        "json", "how a message holds its post"
    )
    partitions: int = option(4, "partitions of a new input topic", ge=1)

    @property
    def needs_registry(self) -> bool:
        return self.input_format in ("avro", "protobuf")


def _check_encoding(name: str) -> str:
    try:
        codec = codecs.lookup(name).name
    except LookupError:
        raise ValueError("Python knows no such encoding") from None
    return "utf-8-sig" if codec == "utf-8" else codec


class FileSettings(PathSettings):
    format: Format = option("auto", "the file's format")
    quoting: Quoting = option("auto", "whether a table's quotes enclose cells")
    text_column: Names = option(
        None, "the file's column or field with a text (default: --text-path)"
    )
    id_column: Names = option(None, "the file's column or field with the id (default: --id-path)")
    encoding: Annotated[str, AfterValidator(_check_encoding)] = option(
        "utf-8", "the file's encoding", validate_default=True
    )
