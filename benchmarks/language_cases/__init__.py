"""Model-written, model-labelled cases in each language, written apart from the templates."""

from collections import defaultdict
from pathlib import Path

FOLDER = Path(__file__).parent
LANGUAGES = ("en", "es", "pt", "fr", "de", "it", "ru", "tr", "ar", "hi", "zh", "ko")


def lines_of(name: str) -> list[str]:
    return list(filter(None, (FOLDER / name).read_text("utf-8").splitlines()))


def cases_of(name: str) -> dict[str, list[str]]:
    """Return a table's texts by its first column. «» stands around an insult's toxic words."""
    cases = defaultdict(list)
    for line in lines_of(f"{name}.tsv")[1:]:
        kind, text = line.split("\t")
        cases[kind].append(text)
    return dict(cases)
