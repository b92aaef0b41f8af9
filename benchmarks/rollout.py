"""Roll a version out and back under load, with two agents, and print each step's latency."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.audit import records
from benchmarks.result import markdown
from benchmarks.rig import Rig
from benchmarks.traffic import Traffic
from madstream.models.version import bundled_repository
from madstream.ops.local.processes import MADSTREAM
from madstream.stream.settings import AgentSettings

_SETTLE_SECONDS = 6


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rollout", description=__doc__)
    parser.add_argument("file", type=Path, help="one post a line")
    parser.add_argument("--rate", type=float, default=200, help="posts a second")
    parser.add_argument("--version", type=Path, default=bundled_repository(), metavar="FOLDER")
    arguments = parser.parse_args()
    texts = arguments.file.read_text("utf-8-sig").splitlines()
    steps = {
        "`publish`": ["publish", str(arguments.version.absolute())],
        "`shadow`": ["shadow", "2", "--seconds", "0"],
        "`canary`": ["canary", "2", "--percent", "25"],
        "`promote`": ["promote", "2", "--force"],
        "`rollback`": ["rollback"],
    }
    with tempfile.TemporaryDirectory() as name, Rig(Path(name), tritons=1) as rig:
        rig.start()
        for agent in [rig.new_agent(), rig.new_agent()]:
            agent.wait_until_ready()
        environment = os.environ | rig.settings.environment(AgentSettings)
        environment["MADSTREAM_REPO"] = str(rig.repository)
        traffic, marks = Traffic(rig.settings), []
        with traffic.watched(), traffic.flowing(cycle(texts), arguments.rate):
            time.sleep(2 * _SETTLE_SECONDS)
            first = len(traffic.sent)
            time.sleep(3 * _SETTLE_SECONDS)
            marks.append(("Steady", 0.0, range(first, len(traffic.sent))))
            for step, words in steps.items():
                first, started = len(traffic.sent), time.perf_counter()
                subprocess.run([*MADSTREAM, "model", *words], env=environment, check=True)
                seconds = time.perf_counter() - started
                time.sleep(_SETTLE_SECONDS)
                marks.append((step, seconds, range(first, len(traffic.sent))))
        labeled = records(rig.settings, rig.settings.labeled_topic)
        versions = Counter(json.loads(record.value)["model"]["version"] for record in labeled)
        dead = sum(1 for _ in records(rig.settings, rig.settings.dead_topic))

    lines = [["Step", "Seconds", "p50, ms", "p99, ms"]]
    for step, seconds, numbers in marks:
        p50, p99 = np.percentile(traffic.milliseconds(numbers), [50, 99])
        lines.append([step, f"{seconds:.1f}" if seconds else "", f"{p50:.0f}", f"{p99:.0f}"])
    print(f"\n{markdown(lines)}")
    print(
        f"\n{len(traffic.sent):,} posts, {dead} dead letters; verdicts by version: {dict(versions)}"
    )


if __name__ == "__main__":
    main()
