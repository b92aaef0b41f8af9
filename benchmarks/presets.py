"""Time the agent's own work on each preset's events: read, decide, and encode the outputs."""

import argparse
import asyncio
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.platforms import PLATFORMS, Document, Step, plain
from benchmarks.result import markdown
from benchmarks.streams import mixed
from madstream.messages.event import Event, Skipped
from madstream.messages.outputs import Source
from madstream.messages.verdict import Verdict
from madstream.models import Moderator
from madstream.stream.event_reader import EventReader
from madstream.stream.kafka.topics import OUTPUT_BYTES, TopicShape
from madstream.stream.policy import Policy
from madstream.stream.routing import Decided, NoPost, Router
from madstream.stream.runtime.records import Input
from madstream.stream.settings import AgentSettings

_POSTS, _BATCH, _RUNS = 2048, 256, 7


def microseconds(
    preset: str | None,
    make: Callable[..., Document],
    step: Step,
    texts: Sequence[str],
    moderator: Moderator,
) -> tuple[float, int]:
    """Return the least CPU time for an event, and its mean size in bytes."""
    settings, source = AgentSettings(preset=preset), Source(topic="posts", partition=0, offset=0)
    values = [json.dumps(make(step, n, text)).encode() for n, text in enumerate(texts)]
    inputs = [Input(source, None, value, []) for value in values]
    reader, policy = EventReader(settings), Policy()
    router = Router(settings, dict.fromkeys(settings.output_topics, TopicShape(1, OUTPUT_BYTES)))
    posts = [event for event in asyncio.run(reader.read(inputs)) if isinstance(event, Event)]
    verdicts: dict[str, Verdict] = {
        post.id: verdict for post, verdict in zip(posts, moderator.score_events(posts), strict=True)
    }

    async def run() -> float:
        started = time.process_time()
        for at in range(0, len(inputs), _BATCH):
            batch = inputs[at : at + _BATCH]
            router.route(
                Decided(one, event, policy.decide(event, verdicts[event.id]))
                if isinstance(event, Event)
                else NoPost(one, Skipped())
                for one, event in zip(batch, await reader.read(batch), strict=True)
            )
        return time.process_time() - started

    least = min(asyncio.run(run()) for _ in range(_RUNS))
    return 1e6 * least / len(inputs), sum(map(len, values)) // len(values)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.presets", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the corpora")
    texts, moderator = mixed(parser.parse_args().data)[:_POSTS], Moderator.load()
    usual, size = microseconds(None, plain, "create", texts, moderator)
    rows = [["plain", f"{size:,}", f"{usual:.0f}", "", ""]]
    for name, make in PLATFORMS.items():
        post, size = microseconds(name, make, "create", texts, moderator)
        skipped, _ = microseconds(name, make, "other", texts, moderator)
        rows.append([name, f"{size:,}", f"{post:.0f}", f"{post - usual:.0f}", f"{skipped:.0f}"])
    titles = ["Form", "Bytes a post", "µs a post", "More than plain", "µs a skipped event"]
    print(markdown([titles, *rows]))


if __name__ == "__main__":
    main()
