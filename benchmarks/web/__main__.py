"""Time the review page's views over a large store, or the API and the page's cost under `up`."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.web import api, views


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.web", description=__doc__)
    parser.add_argument("part", choices=["views", "api"])
    parser.add_argument("file", type=Path, help="one post a line; for views, mostly abusive ones")
    parser.add_argument("--posts", type=int, default=1_000_000, help="flagged posts, for views")
    parser.add_argument("--store", type=Path, help="keep the store here, and reuse it if it exists")
    arguments = parser.parse_args()
    texts = [line for line in arguments.file.read_text("utf-8-sig").split("\n") if line.strip()]
    with tempfile.TemporaryDirectory() as name:
        if arguments.part == "api":
            return int(not api.measure(texts, Path(name)))
        store = (arguments.store or Path(name, "store.sqlite")).absolute()
        if not store.exists():
            views.fill(store, texts, arguments.posts)
        return int(not views.measure(store, Path(name)))


if __name__ == "__main__":
    sys.exit(main())
