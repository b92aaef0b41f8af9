"""The latency of short posts while one sender keeps a partition or the API busy with huge ones."""

import argparse
import gc
import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import cycle
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np

from benchmarks import streams
from benchmarks.background import alongside
from benchmarks.ours import pipeline
from benchmarks.result import markdown
from benchmarks.traffic import Traffic
from madstream.messages.text import MAX_CHARACTERS

_RATE, _SECONDS, _TARGET_MS = 50, 30, 200
_BACKLOG_BYTES = 3 * 2**20


def _repeating(step: Callable[[], object], pause: float) -> AbstractContextManager[None]:
    def repeat(done: threading.Event) -> None:
        while not done.wait(pause):
            step()

    return alongside(repeat)


def _ask(url: str, texts: list[str]) -> float:
    """Return the milliseconds, which are endless for a refusal."""
    started = time.perf_counter()
    body = json.dumps({"texts": texts}, ensure_ascii=False).encode()
    try:
        urlopen(f"{url}/v1/moderate", body).close()
    except HTTPError:
        return float("inf")
    return 1000 * (time.perf_counter() - started)


def measure(
    traffic: Traffic, url: str, texts: Iterator[str], huge: str, by_api: bool
) -> list[float]:
    """Return the 99th percentiles on the other partitions and in the API."""
    sent: list[int] = []
    answers: list[float] = []

    def flood() -> None:
        if by_api:
            _ask(url, [huge] * (1_100_000 // len(huge.encode())))
        else:
            while sum(n not in traffic.arrived for n in sent) * len(huge.encode()) < _BACKLOG_BYTES:
                sent.append(traffic.send(huge, partition=0))

    with (
        traffic.watched(),
        _repeating(flood, 0.05),
        _repeating(lambda: answers.append(_ask(url, [next(texts)])), 0.05),
        traffic.flowing(texts, _RATE, partitions=[1, 2, 3]),
    ):
        time.sleep(_SECONDS)
    short = traffic.milliseconds(set(range(len(traffic.sent))) - set(sent))
    return [float(np.percentile(each, 99, method="higher")) for each in (short, answers)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fairness", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the corpora")
    others = streams.training_posts(parser.parse_args().data)
    prose = " ".join(others)[:MAX_CHARACTERS]
    floods = [
        ("100,000 emoji, on one partition", "🙂" * MAX_CHARACTERS, False),
        ("100,000 characters of prose, on one partition", prose, False),
        ("1,100 emoji, on one partition", "🙂" * 1100, False),
        ("API requests of eleven texts of 100,000 characters", prose, True),
    ]
    gc.disable()  # a pause here would count as the pipeline's
    with pipeline(others, web=True) as running:
        url, texts = running.settings.web_url, cycle(others)
        found = {
            name: measure(Traffic(running.settings.agent), url, texts, huge, by_api)
            for name, huge, by_api in floods
        }
    rows = [[name, *(f"{ms:,.0f}" for ms in each)] for name, each in found.items()]
    print(markdown([["Without pause", "p99 on other partitions, ms", "p99 of the API, ms"], *rows]))
    return int(max(map(max, found.values())) > _TARGET_MS)


if __name__ == "__main__":
    raise SystemExit(main())
