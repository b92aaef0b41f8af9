"""The corpora of other languages and other harms, which share one format of JSON lines."""

import hashlib
import json
from itertools import pairwise
from pathlib import Path
from typing import Any

from madstream.training.corpora.corpus import (
    ABUSIVE,
    HATE,
    NORMAL,
    NOT_HATE,
    OFFENSIVE,
    UNKNOWN,
    Corpus,
    Example,
    Labels,
)

FOLDERS = ("languages/", "categories/")

# Where `abusive` is false, these say only that the post is no hate.
_HATE_ONLY = {"pt-tupy", "de-gahd", "fr-ftr", "hi-thar", "en-edos", "en-gabhate"}
_HATE_ONLY |= {"en-foxnews-context"}
_INSULTS_AS_HATE = {"it-haspeede-fb"}
# An empty list of labels denies only the harms that its corpus judged.
_JUDGED = {
    **dict.fromkeys(("en-edos", "en-gabhate", "en-wiki-threat"), ("violence",)),
    **dict.fromkeys(("en-sdcnl", "en-cssrs", "en-suicidal-intention"), ("self_harm",)),
    **dict.fromkeys(("en-smishing", "en-janitr"), ("spam",)),
    **dict.fromkeys(("en-aegis-sample", "en-beavertails"), ("sexual", "self_harm", "violence")),
}
_HARM_NAMES = {"self-harm": "self_harm", "scam": "spam"}
# The checksum of a copy of en-smishing in which each text's labels stand on the row before it.
_LABELS_A_ROW_EARLY = "e43623d69d49b1dd"


def collected(path: Path) -> Corpus:
    splits: dict[str, list[Example]] = {"train": [], "dev": [], "test": []}
    content = path.read_bytes()
    rows = [json.loads(line) for line in content.splitlines() if line.strip()]
    if hashlib.sha256(content).hexdigest().startswith(_LABELS_A_ROW_EARLY):
        rows = [row | {"labels": before["labels"]} for before, row in pairwise(rows)]
    for row in rows:
        labels, harms = _labels(path.stem, row), _harms(path.stem, row)
        splits[row["split"]].append(Example(row["text"], labels, categories=harms))
    return Corpus(**splits)


def language_of_corpus(name: str) -> str:
    return Path(name).name.partition("-")[0] if name.startswith(FOLDERS) else "en"


def _labels(name: str, row: dict[str, Any]) -> Labels:
    if row.get("abusive") is None:
        return UNKNOWN
    if not row["abusive"]:
        return NOT_HATE if name in _HATE_ONLY else NORMAL
    if row["hate"] is None or name in _INSULTS_AS_HATE:
        return ABUSIVE
    return HATE if row["hate"] else OFFENSIVE


def _harms(name: str, row: dict[str, Any]) -> tuple[tuple[str, bool], ...]:
    found = {_HARM_NAMES.get(label, label) for label in row.get("labels", ())}
    if name == "en-edos" and not row["abusive"]:
        return ()  # only its sexist rows were judged
    return tuple((harm, harm in found) for harm in _JUDGED.get(name, ()))
