"""Start one agent behind a long backlog, and follow its memory until it has caught up."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.audit import Audit, audit
from benchmarks.load import Load
from benchmarks.result import peak_megabytes
from benchmarks.rig import Rig

_MOST_MEGABYTES = 300
_STEPS = 10


def backlog(folder: Path, posts: int) -> tuple[Audit, float]:
    """Print the agent's memory at each tenth of the way, and return the audit and its peak."""
    step = posts // _STEPS
    with Rig(folder, tritons=1) as rig:
        rig.start()
        load = Load(rig.settings)
        for _ in range(_STEPS):
            load.send(step)
        agent = rig.new_agent().service
        print("| Posts committed | The agent's memory, MB |\n| --- | --- |")
        for mark in range(step, load.ends.total() + 1, step):
            while (committed := sum(rig.commits().values())) < mark:
                agent.check_alive()
                time.sleep(1)
            resident = psutil.Process(agent.process.pid).memory_info().rss / 2**20
            print(f"| {committed:,} | {resident:.0f} |", flush=True)
        return audit(rig.settings, load.label_of), peak_megabytes(agent.process.pid)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.backlog", description=__doc__)
    parser.add_argument("--posts", type=int, default=1_000_000)
    if (posts := parser.parse_args().posts) < _STEPS:
        parser.error(f"give at least {_STEPS} posts")
    with tempfile.TemporaryDirectory() as folder:
        found, peak = backlog(Path(folder), posts)
    print(f"\npeak: {peak:.0f} MB, of {_MOST_MEGABYTES} allowed\n{found}")
    return int(peak >= _MOST_MEGABYTES or not found.passed)


if __name__ == "__main__":
    sys.exit(main())
