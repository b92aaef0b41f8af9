"""Latency from produce to consume against load, and behind a post at the length limit."""

import argparse
import gc
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks import streams
from benchmarks.ours import Pipeline, pipeline
from benchmarks.result import markdown
from benchmarks.traffic import Traffic
from madstream.messages.text import MAX_CHARACTERS

_LOW_RATE = 50
_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)  # of the capacity
_SECONDS, _LOW_SECONDS, _SETTLE_SECONDS = 10, 40, 1
_HUGE_POSTS, _HUGE_SECONDS = 8, 3


def at_rate(running: Pipeline, texts: Iterator[str], rate: float, seconds: float) -> list[float]:
    """Return the median and the 99th percentile, in milliseconds."""
    traffic = Traffic(running.settings.agent)
    with traffic.watched(), traffic.flowing(texts, rate):
        time.sleep(_SETTLE_SECONDS)
        first = len(traffic.sent)
        time.sleep(seconds)
    return _percentiles(traffic, range(first, len(traffic.sent)))


def behind_huge(running: Pipeline, texts: Iterator[str], others: Sequence[str]) -> list[list[str]]:
    """Send huge posts among short ones, and time those that come while one is under way."""
    traffic, huge, prose = Traffic(running.settings.agent), [], " ".join(others)
    with traffic.watched(), traffic.flowing(texts, _LOW_RATE):
        for start in range(0, _HUGE_POSTS * MAX_CHARACTERS, MAX_CHARACTERS):
            huge.append(traffic.send(prose[start : start + MAX_CHARACTERS]))
            time.sleep(_HUGE_SECONDS)
            while huge[-1] not in traffic.arrived:  # so that only one is under way
                time.sleep(0.1)
    groups = {"The huge post": huge, "On its partition": [], "On another partition": []}
    for one in huge:
        for number in range(one + 1, len(traffic.sent)):
            if traffic.sent[number] < traffic.arrived[one] and number not in huge:
                is_behind = traffic.partitions[number] == traffic.partitions[one]
                groups["On its partition" if is_behind else "On another partition"].append(number)
    return [
        [name, str(len(numbers)), *(f"{ms:,.0f}" for ms in _percentiles(traffic, numbers))]
        for name, numbers in groups.items()
    ]


def _percentiles(traffic: Traffic, numbers: Sequence[int]) -> list[float]:
    return list(np.percentile(traffic.milliseconds(numbers), [50, 99]))


def plot(points: Mapping[float, Sequence[float]]) -> str:
    """Draw p50 and p99 against the rate, on a logarithmic scale from 1 ms to 1 s."""
    widest = 500 * math.ceil(max(points) / 500)

    def x(rate: float) -> float:
        return round(60 + 480 * rate / widest, 1)

    def y(ms: float) -> float:
        return round(260 - 80 * math.log10(ms), 1)

    parts = ['<rect width="600" height="310" fill="#fff"/>']
    for ms in (1, 10, 100, 1000):
        parts.append(f'<path d="M60 {y(ms)}H540" stroke="#ddd"/>')
        parts.append(f'<text x="54" y="{y(ms) + 4}" text-anchor="end">{ms:,} ms</text>')
    for tick in range(0, widest + 1, 500):
        parts.append(f'<text x="{x(tick)}" y="278" text-anchor="middle">{tick:,}</text>')
    parts.append('<text x="300" y="300" text-anchor="middle">Posts a second</text>')
    for at, (name, colour) in enumerate([("p50", "#1f6fb2"), ("p99", "#b3401f")]):
        places = [(x(rate), y(each[at])) for rate, each in points.items()]
        line = " ".join(f"{a},{b}" for a, b in places)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += (f'<circle cx="{a}" cy="{b}" r="3" fill="{colour}"/>' for a, b in places)
        right, height = places[-1]
        parts.append(f'<text x="{right + 8}" y="{height + 4}" fill="{colour}">{name}</text>')
    frame = 'viewBox="0 0 600 310" width="600" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.latency", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the corpora")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg")
    arguments = parser.parse_args()
    others = streams.training_posts(arguments.data)
    texts = iter(others)
    gc.disable()  # a pause here would count as the pipeline's
    with pipeline(others) as running:
        capacity = running.drain(streams.mixed(arguments.data)).rate
        points = {float(_LOW_RATE): at_rate(running, texts, _LOW_RATE, _LOW_SECONDS)}
        for rate in (share * capacity for share in _SHARES):
            points[rate] = at_rate(running, texts, rate, _SECONDS)
        huge = behind_huge(running, texts, others)
    rows = [
        [f"{rate:,.0f}", f"{rate / capacity:.0%}", *(f"{ms:.1f}" for ms in each)]
        for rate, each in points.items()
    ]
    print(markdown([["Posts/s", "Of capacity", "p50, ms", "p99, ms"], *rows]), end="\n\n")
    print(markdown([["", "Posts", "p50, ms", "p99, ms"], *huge]))
    if arguments.plot:
        arguments.plot.write_text(plot(points), "utf-8")


if __name__ == "__main__":
    main()
