"""Where the posts are, in a message or a file."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator

from madstream.messages.settings import Settings, Topics, option

Format = Literal["auto", "csv", "tsv", "jsonl", "lines", "xlsx", "parquet"]
Quoting = Literal["auto", "quoted", "none"]

_USUAL_ID_PATH = "id"


class PathSettings(Settings):
    text_path: str = option("text", "dotted path to the text in a message")
    id_path: str = option(_USUAL_ID_PATH, "dotted path to the id in a message")

    @property
    def names_the_id(self) -> bool:
        return self.id_path != _USUAL_ID_PATH


class InputSettings(PathSettings):
    input_topic: Topics = option("posts", "topics of the posts to score, comma-separated")
    input_format: Literal["json", "text", "avro", "protobuf"] = option(
        "json", "how a message holds its post"
    )
    partitions: int = option(4, "partitions of a new input topic", ge=1)

    @property
    def input_topics(self) -> list[str]:
        return self.input_topic.split(",")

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
    text_column: str | None = option(
        None, "the file's column or field with the text (default: --text-path)"
    )
    id_column: str | None = option(
        None, "the file's column or field with the id (default: --id-path)"
    )
    encoding: Annotated[str, AfterValidator(_check_encoding)] = option(
        "utf-8", "the file's encoding", validate_default=True
    )
