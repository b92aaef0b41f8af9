"""Score texts as a user does: through `madstream score`, at default settings."""

import argparse
import json
import os
import subprocess
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import TypeVar

from madstream.messages.errors import MadstreamError
from madstream.messages.settings import variable
from madstream.messages.verdict import Verdict
from madstream.ops.local.processes import MADSTREAM

Key = TypeVar("Key")


def score(model: Path | None, texts: Iterable[str]) -> list[Verdict]:
    posts = [json.dumps({"text": text}) + "\n" for text in texts]
    result = subprocess.run(
        [*MADSTREAM, "score", "--format", "jsonl", *(["--model", str(model)] if model else [])],
        input="".join(posts).encode(),
        stdout=subprocess.PIPE,
        env={k: v for k, v in os.environ.items() if not k.startswith(variable(""))},
        check=False,
    )
    lines = result.stdout.splitlines()
    if result.returncode or len(lines) != len(posts):
        raise MadstreamError(f"madstream score gave {len(lines)} verdicts for {len(posts)} posts")
    return [Verdict.model_validate(json.loads(line)) for line in lines]


def score_sets(model: Path | None, sets: Mapping[Key, list[str]]) -> dict[Key, list[Verdict]]:
    """Score several sets in one run of the command."""
    verdicts = iter(score(model, (text for texts in sets.values() for text in texts)))
    return {key: list(islice(verdicts, len(texts))) for key, texts in sets.items()}


def scoring_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    """Return the arguments of a benchmark that scores a split of the corpora."""
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{name}", description=description)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the corpora")
    parser.add_argument("--model", type=Path, metavar="DIR", help="(default: the bundled model)")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    return parser
