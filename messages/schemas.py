"""Write the JSON Schemas of the messages: `python -m madstream.messages.schemas FOLDER`."""

import json
import sys
from pathlib import Path

from pydantic.json_schema import JsonSchemaMode

from madstream.messages.outputs import DeletedPost, LabeledPost, Message, PostSpans
from madstream.messages.review import Review

# What madstream writes has every field; what it reads may leave some out.
_MESSAGES: dict[str, tuple[type[Message], JsonSchemaMode]] = {
    "labeled-post.json": (LabeledPost, "serialization"),
    "post-spans.json": (PostSpans, "serialization"),
    "deleted-post.json": (DeletedPost, "serialization"),
    "review.json": (Review, "validation"),
}


def schemas() -> dict[str, str]:
    """Return the text of each schema file by its name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        name: json.dumps(dialect | message.model_json_schema(mode=mode), indent=2) + "\n"
        for name, (message, mode) in _MESSAGES.items()
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        Path(sys.argv[1], name).write_text(text, "utf-8")
