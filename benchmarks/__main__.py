"""Time Detoxify and madstream one after another on the same posts, and print a table."""

import argparse
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from benchmarks import ours, peers
from benchmarks.result import Result

T = TypeVar("T")


def alone(function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("file", type=Path, help="one post a line")
    parser.add_argument("--limit", type=int, metavar="N", help="use only the first N posts")
    parser.add_argument("--no-peers", action="store_true", help="time only madstream")
    arguments = parser.parse_args()
    lines = arguments.file.read_text("utf-8-sig").split("\n")
    texts = [line for line in lines if line.strip()][: arguments.limit]
    if len(texts) < 1000:
        parser.error("give at least 1,000 posts, or start-up is all that is timed")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"

    results: dict[str, Result] = {}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        file = scratch / "posts.txt"
        file.write_text("".join(text + "\n" for text in texts), "utf-8")
        if not arguments.no_peers:
            alone(peers.export_int8, scratch)
            results["(a) Detoxify, as documented"] = alone(peers.as_documented, texts)
            results["(b) Detoxify, tuned"] = alone(peers.tuned, texts, scratch)
        results["(c) `madstream score`"] = ours.score(file, len(texts))
        results["(d) Kafka to Kafka"] = ours.kafka_to_kafka(file, len(texts), scratch / "home")

    print(f"\n{len(texts):,} posts on {len(os.sched_getaffinity(0))} cores\n")
    compared = {name[:3]: result for name, result in results.items() if "Detoxify" in name}
    columns = ["", "Posts/s", *(f"× {name}" for name in compared), "Peak memory, MB"]
    rows = [columns, ["---"] * len(columns)]
    for name, (seconds, megabytes) in results.items():
        ratios = [f"{peer.seconds / seconds:.1f}" for peer in compared.values()]
        memory = ", ".join(
            f"{part} {size:,.0f}".removeprefix("process ") for part, size in megabytes.items()
        )
        rows.append([name, f"{len(texts) / seconds:,.1f}", *ratios, memory])
    for row in rows:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
