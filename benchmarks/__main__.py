"""Time Detoxify and madstream one after another on the same posts, and print a table."""

import argparse
import multiprocessing
import os
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from benchmarks import streams
from benchmarks.result import Result, markdown

T = TypeVar("T")

# Of a shuffled stream, for a peer that would take minutes over all of it.
_POSTS_FOR_A, _POSTS_FOR_B = 960, 5000


def alone(function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def table(results: Mapping[str, Result]) -> str:
    compared = {name[:3]: result for name, result in results.items() if "Detoxify" in name}
    rows = [
        ["", "Posts/s", *(f"× {name}" for name in compared), "Peak memory, MB", "CPU µs a post"]
    ]
    for name, result in results.items():
        memory = (
            f"{part} {mb:,.0f}".removeprefix("process ") for part, mb in result.megabytes.items()
        )
        cpu = (f"{part} {1e6 * s / result.posts:,.0f}" for part, s in result.cpu_seconds.items())
        ratios = [f"{result.rate / peer.rate:.1f}" for peer in compared.values()]
        rows.append([name, f"{result.rate:,.1f}", *ratios, ", ".join(memory), ", ".join(cpu)])
    return markdown(rows)


def main() -> None:
    from benchmarks import ours, peers

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the corpora")
    parser.add_argument("--no-peers", action="store_true", help="time only madstream")
    parser.add_argument("--large", action="store_true", help="time ten times the posts instead")
    arguments = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    timed = {
        "The mixed stream": streams.mixed(arguments.data),
        "A raid": streams.raid(arguments.data),
    }
    others = streams.training_posts(arguments.data)
    if arguments.large:
        timed, others = {"Training posts": others}, timed["The mixed stream"]

    results: dict[str, dict[str, Result]] = {name: {} for name in timed}
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.no_peers:
            alone(peers.export_int8, Path(scratch))
        for name, texts in timed.items():
            found = results[name]
            if not arguments.no_peers:
                found["(a) Detoxify, as documented"] = alone(
                    peers.as_documented, texts[:_POSTS_FOR_A]
                )
                found["(b) Detoxify, tuned"] = alone(
                    peers.tuned, texts[:_POSTS_FOR_B], Path(scratch)
                )
            found["(c) `Moderator.score`"] = alone(ours.moderator, texts)
            found["(d) `madstream score`"] = ours.score(texts)
    with ours.pipeline(others) as running:
        for name, texts in timed.items():
            results[name]["(e) Kafka to Kafka"] = running.drain(texts)
    for name, texts in timed.items():
        print(f"\n{name}: {len(texts):,} posts on {len(os.sched_getaffinity(0))} cores\n")
        print(table(results[name]))


if __name__ == "__main__":
    main()
