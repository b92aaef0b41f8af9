"""Start-up times, the time of a character in posts of any length, and the encoder's rate."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import streams
from benchmarks.result import markdown
from madstream.messages.text import MAX_CHARACTERS
from madstream.models import Moderator
from madstream.models.engines.cpu import CpuEngine
from madstream.models.version import ENCODER, Version
from madstream.ops.local.processes import MADSTREAM, free_port

_CHARACTERS = 4 * MAX_CHARACTERS
_LENGTHS = (100, 1000, 10_000, MAX_CHARACTERS)


def median_seconds(run: Callable[[], object], times: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        run()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(times))


def up_to_ready() -> float:
    """With a new home, and Kafka's jars in the cache."""
    ports = [f"--{name}-port={free_port()}" for name in ("kafka", "triton", "web")]
    with tempfile.TemporaryDirectory() as home:
        started = time.perf_counter()
        command = [*MADSTREAM, "up", "--home", home, *ports]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            line, seconds = process.stdout.readline(), time.perf_counter() - started
            process.terminate()
    if not line.startswith(b"ready"):
        raise SystemExit("madstream up did not get ready")
    return seconds


def microseconds_a_character(texts: Sequence[str], no_screen: bool) -> list[str]:
    """Cut the same text into posts of each length."""
    prose, cells = " ".join(texts)[:_CHARACTERS], []
    moderator = Moderator.load(no_screen=no_screen)
    moderator.score(texts[-1000:])
    for length in _LENGTHS:
        posts = [prose[start : start + length] for start in range(0, len(prose), length)]
        cells.append(f"{1e6 * median_seconds(partial(moderator.score, posts), 1) / len(prose):.1f}")
    return cells


def encoder_rate(version: Version) -> float:
    """Return the billions of int8 multiply-adds a second that one core does in the encoder."""
    config = json.loads((version.folder / ENCODER).read_text("utf-8"))
    width, inner = config["hidden_size"], config["intermediate_size"]
    a_token: int = config["num_hidden_layers"] * (4 * width * width + 2 * width * inner)
    ids = np.random.default_rng(0).integers(1000, 20_000, (16, 24))
    return a_token * ids.size / median_seconds(partial(CpuEngine(version).run, ids), 50) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.single", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the corpora")
    data = parser.parse_args().data
    score = partial(subprocess.check_output, [*MADSTREAM, "score", "--text", "you are an idiot"])
    print(f"madstream score --text: {median_seconds(score, 5):.2f} s")
    print(f"madstream up to ready: {up_to_ready():.1f} s")
    moderator = Moderator.load()
    print(f"The encoder: {encoder_rate(moderator.version):.0f} billion multiply-adds a second\n")

    mixed = streams.mixed(data)
    verdicts = moderator.score(mixed)
    harmless = [text for text, one in zip(mixed, verdicts, strict=True) if not one.flagged]
    rows = [
        ["Unflagged posts, joined", *microseconds_a_character(harmless, False)],
        ["The mixed stream, joined", *microseconds_a_character(mixed, False)],
        ["A raid, joined", *microseconds_a_character(streams.raid(data), False)],
        ["The mixed stream, with `--no-screen`", *microseconds_a_character(mixed, True)],
    ]
    print(markdown([["µs a character", *(f"{length:,}" for length in _LENGTHS)], *rows]))


if __name__ == "__main__":
    main()
