"""The posts to score: a file's, or generated ones."""

import random
from pathlib import Path

from benchmarks.cases import read_cases
from madstream.training.corpora.corpus import ABUSIVE


def read_posts(file: Path) -> list[str]:
    """Return a file's lines, shuffled and without repeats."""
    lines = file.read_text("utf-8-sig").split("\n")
    texts = list(dict.fromkeys(line for line in lines if line.strip()))
    random.Random(0).shuffle(texts)
    return texts


def generate_posts(count: int) -> list[str]:
    """Return different posts of one to three cases each. Every tenth has an abusive one."""
    cases = [case for split in ("dev", "test") for _, case in read_cases(split)]
    abusive = [case.text for case in cases if case.labels == ABUSIVE]
    normal = [case.text for case in cases if case.labels != ABUSIVE]
    rng = random.Random(0)
    return [
        " ".join(
            [
                rng.choice(normal if number % 10 else abusive),
                *rng.sample(normal, rng.randint(0, 2)),
                str(number),
            ]
        )
        for number in range(count)
    ]
