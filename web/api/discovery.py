"""The discovery document, from which Google's client libraries build their methods."""

from typing import Any

from pydantic.json_schema import models_json_schema

from madstream.web.api.google_batch import BATCH_PATH
from madstream.web.api.perspective import ANALYZE, AnalyzeCommentRequest, AnalyzeCommentResponse

DISCOVERY_PATH = "/$discovery/rest"
VERSION = "v1alpha1"

_PARAMETERS: dict[str, dict[str, Any]] = {
    "key": {"type": "string", "description": "A token with the right to score."},
    "alt": {"type": "string", "default": "json", "enum": ["json"]},
    "quotaUser": {"type": "string", "description": "Ignored."},
    "prettyPrint": {"type": "boolean", "description": "Ignored."},
    "fields": {"type": "string", "description": "Ignored: every field is sent."},
}


def discovery_document(root: str) -> dict[str, Any]:
    """`root` is the address that the client reached us at, to which it then sends its calls."""
    _, schemas = models_json_schema(
        [(AnalyzeCommentRequest, "validation"), (AnalyzeCommentResponse, "validation")],
        ref_template="{model}",
    )
    analyze = {
        "id": "commentanalyzer.comments.analyze",
        "description": "Scores one comment on the requested attributes.",
        "httpMethod": "POST",
        "path": ANALYZE.path[1:],
        "flatPath": ANALYZE.path[1:],
        "parameters": {},
        "parameterOrder": [],
        "request": {"$ref": AnalyzeCommentRequest.__name__},
        "response": {"$ref": AnalyzeCommentResponse.__name__},
    }
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": f"commentanalyzer:{VERSION}",
        "name": "commentanalyzer",
        "version": VERSION,
        "title": "madstream",
        "protocol": "rest",
        "rootUrl": f"{root}/",
        "baseUrl": f"{root}/",
        "servicePath": "",
        "basePath": "",
        "batchPath": BATCH_PATH[1:],
        "parameters": {name: one | {"location": "query"} for name, one in _PARAMETERS.items()},
        "schemas": {name: {"id": name} | _plain(one) for name, one in schemas["$defs"].items()},
        "resources": {"comments": {"methods": {"analyze": analyze}}},
    }


def _plain(schema: dict[str, Any] | bool) -> dict[str, Any]:
    """Discovery has an early draft of JSON Schema, with no unions and no boolean schemas."""
    if isinstance(schema, bool):
        return {"type": "any"}
    if "anyOf" in schema:
        return _plain(schema["anyOf"][0])
    plain: dict[str, Any] = {
        key: schema[key] for key in ("$ref", "type", "description") if key in schema
    }
    if "properties" in schema:
        plain["properties"] = {name: _plain(one) for name, one in schema["properties"].items()}
    return plain | {
        key: _plain(schema[key]) for key in ("items", "additionalProperties") if schema.get(key)
    }
