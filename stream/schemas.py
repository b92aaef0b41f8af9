"""Write the JSON Schemas of the output messages: `python -m madstream.stream.schemas FOLDER`."""

import json
import sys
from pathlib import Path

from madstream.stream.messages import LabeledPost, Message, PostSpans

_MESSAGES: dict[str, type[Message]] = {
    "labeled-post.json": LabeledPost,
    "post-spans.json": PostSpans,
}


def schemas() -> dict[str, str]:
    """Return the text of each schema file by its name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        name: json.dumps(dialect | message.model_json_schema(mode="serialization"), indent=2) + "\n"
        for name, message in _MESSAGES.items()
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        Path(sys.argv[1], name).write_text(text, "utf-8")
