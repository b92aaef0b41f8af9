"""Refresh the bundled model with some of Waseem and Hovy's rows as reviews, and measure it."""

import argparse
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.result import markdown
from benchmarks.streams import PLAIN
from madstream.models import Moderator
from madstream.ops.local.processes import MADSTREAM
from madstream.ops.rollouts.repository import Repository, seed_repository
from madstream.training.corpora.corpus import NORMAL
from madstream.training.corpora.data_folder import read_corpus
from madstream.training.evaluation.splits import evaluate, read_splits

_TRAFFIC_A_SOURCE = 1500


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.refresh", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the corpora")
    parser.add_argument("--reviews", type=int, default=1000, metavar="N")
    parser.add_argument("--seed", type=int, default=0, help="of the draw of the reviews")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--judged", type=int, metavar="N", help="judge by N other rows, not all")
    parser.add_argument(
        "--traffic", action="store_true", help="rehearse on plain posts and unreviewed rows"
    )
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    rows = read_corpus("waseem", arguments.data).test
    rng.shuffle(rows)
    reviews, others = rows[: arguments.reviews], rows[arguments.reviews :]
    reviewed = {row.text for row in reviews}
    sets = {"waseem": [row for row in others if row.text not in reviewed][: arguments.judged]}
    sets |= read_splits(arguments.data, arguments.split, ["olid", "davidson", *PLAIN])

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        seed_repository(scratch / "repo")
        with (scratch / "reviews.jsonl").open("w") as file:
            for row in reviews:
                label = "normal" if row.labels == NORMAL else "hate"
                print(json.dumps({"text": row.text, "label": label}), file=file)
        command = [*MADSTREAM, "refresh", "--repo", "repo", "--reviews", "reviews.jsonl"]
        if arguments.traffic:
            sources = [others, *(read_corpus(each, arguments.data).train for each in PLAIN)]
            with (scratch / "traffic.jsonl").open("w") as file:
                for row in (row for each in sources for row in each[-_TRAFFIC_A_SOURCE:]):
                    print(json.dumps({"text": row.text}), file=file)
            command += ["--traffic", "traffic.jsonl"]
        started = time.perf_counter()
        subprocess.run(command, cwd=scratch, check=True)
        print(f"\nThe refresh took {time.perf_counter() - started:.0f} seconds.\n")
        folders = map(Repository(scratch / "repo").folder, (1, 2))
        before, after = (evaluate(Moderator.load(folder), sets) for folder in folders)

    lines = [["Set", "Posts", "Figure", "Before", "After", "Change"]]
    for name, examples in sets.items():
        figure = "share_flagged" if name in PLAIN else "flagged_f1"
        old, new = before[name][figure], after[name][figure]
        cells = f"{old:.3f}", f"{new:.3f}", f"{new - old:+.3f}"
        lines.append([name, f"{len(examples):,}", figure, *cells])
    print(markdown(lines))


if __name__ == "__main__":
    main()
