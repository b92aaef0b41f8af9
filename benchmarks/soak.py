"""Break a real pipeline again and again under load, and count what was lost and duplicated."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.audit import Audit, audit, waits
from benchmarks.faults import Faults
from benchmarks.load import Load
from benchmarks.platforms import PLATFORMS
from benchmarks.result import markdown
from benchmarks.rig import Rig
from madstream.stream.settings import AgentSettings

_POISON_SHARE = 0.0002


class Soak(NamedTuple):
    audit: Audit
    recoveries: dict[str, list[float]]  # the seconds after each fault, by its name
    longest_waits: dict[str, float]  # from a post to its verdict, during each kind of fault


def soak(
    folder: Path,
    posts: int,
    count: int,
    seed: int,
    session_seconds: float,
    brokers: int = 1,
    preset: str | None = None,
) -> Soak:
    """Give each fault an equal share of the posts. Every kind comes once before any repeats."""
    rng = random.Random(seed)
    recoveries, firsts = defaultdict(list), []
    with Rig(
        folder, tritons=2, brokers=brokers, session_seconds=session_seconds, preset=preset
    ) as rig:
        rig.start()
        faults = Faults(rig, rng)
        load = Load(rig.settings, seed, _POISON_SHARE)
        names: list[str] = []
        while len(names) < count:
            names += rng.sample(list(faults.by_name), len(faults.by_name))
        for number, name in enumerate(names[:count], 1):
            for agent in faults.agents:
                agent.wait_until_ready()
            firsts.append(load.ends.total())
            # A burst keeps batches in flight at the fault, and a steady flow goes on through it.
            flow = posts // count // 4
            load.send(posts * number // count - load.ends.total() - flow - rig.settings.partitions)
            with load.flowing(flow):
                time.sleep(rng.uniform(0, 0.3))
                faults.by_name[name]()
                ended = time.monotonic()
            load.send(rig.settings.partitions)  # so that each has something to commit
            rig.wait_for_commits(load.ends, faults.supervise)
            recoveries[name].append(time.monotonic() - ended)
            print(f"{number:3}  {recoveries[name][-1]:5.1f} s  {name}", file=sys.stderr)
        load.send(posts - load.ends.total())
        rig.wait_for_commits(load.ends, faults.supervise)
        longest: dict[str, float] = defaultdict(float)
        for (partition, offset), seconds in waits(rig.settings).items():
            name = names[bisect_right(firsts, offset * rig.settings.partitions + partition) - 1]
            longest[name] = max(longest[name], seconds)
        return Soak(audit(rig.settings, load.label_of), dict(recoveries), longest)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--posts", type=int, default=200_000)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--brokers", type=int, choices=[1, 3], default=1)
    parser.add_argument("--preset", choices=PLATFORMS, default="jetstream")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--session-seconds", type=float, default=AgentSettings().session_seconds)
    arguments = parser.parse_args()
    if not 0 < 100 * arguments.faults <= arguments.posts:
        parser.error("give at least one fault, and 100 posts for each")

    folder = Path(tempfile.mkdtemp(prefix="madstream-soak-"))
    print(f"logs are in {folder}, and stay there if the soak fails", file=sys.stderr)
    found, recoveries, longest = soak(
        folder,
        arguments.posts,
        arguments.faults,
        arguments.seed,
        arguments.session_seconds,
        arguments.brokers,
        arguments.preset,
    )
    rows = [
        [name, str(len(times)), f"{max(times):.1f}", f"{longest[name]:.1f}"]
        for name, times in sorted(recoveries.items())
    ]
    titles = ["Fault", "Times", "Longest recovery, s", "Longest wait of a post, s"]
    print(markdown([titles, *rows]), end="\n\n")
    for name, value in found._asdict().items():
        print(f"{name.replace('_', ' ')}: {value:,}")
    if found.passed:
        shutil.rmtree(folder)
    return int(not found.passed)


if __name__ == "__main__":
    sys.exit(main())
