"""Time the API of a whole local stack, and what its page costs while posts stream."""

import statistics
import sys
import time
from pathlib import Path

import psutil

from benchmarks.web.client import Client
from madstream.messages.chunks import chunks
from madstream.messages.event import Event
from madstream.ops.local.processes import free_port
from madstream.ops.local.stack import local_stack
from madstream.ops.settings import StackSettings
from madstream.stream.kafka.clients import send_events

_MOST_P99_MILLISECONDS = 20
_LEAST_POSTS_A_SECOND = 1000
_SINGLE_POSTS = 2000
_BATCH = 250
_SETTLE_SECONDS = 3


def measure(texts: list[str], home: Path) -> bool:
    ports = {name: free_port() for name in ("kafka_port", "triton_port", "web_port")}
    settings = StackSettings.model_validate({"home": home, **ports})
    with local_stack(settings, lambda message: print(message, file=sys.stderr)) as services:
        time.sleep(_SETTLE_SECONDS)
        client = Client(settings.web_port)
        single = [client.timed("/v1/moderate", {"text": text})[1] for text in texts[:_SINGLE_POSTS]]
        p99 = statistics.quantiles(single, n=100)[-1]
        print(f"one post: median {statistics.median(single):.1f} ms, p99 {p99:.1f} ms")

        started = time.perf_counter()
        verdicts = sum(
            len(client.timed("/v1/moderate", {"texts": texts[at : at + _BATCH]})[0]["verdicts"])
            for at in range(0, len(texts), _BATCH)
        )
        rate = verdicts / (time.perf_counter() - started)
        print(f"{verdicts:,} posts from one client in batches of {_BATCH}: {rate:,.0f} a second")

        page = psutil.Process(services[-1].process.pid)
        before, started = sum(page.cpu_times()[:2]), time.perf_counter()
        posts = (Event(str(number), text) for number, text in enumerate(texts))
        list(send_events(chunks(posts, lambda _: 0), settings.agent, settings))
        while client.timed("/review/overview")[0]["posts"] < len(texts):
            time.sleep(0.5)
        spent, seconds = sum(page.cpu_times()[:2]) - before, time.perf_counter() - started
        print(
            f"while {len(texts) / seconds:,.0f} posts a second streamed, the page took "
            f"{1e6 * spent / len(texts):.0f} µs a post, or {spent / seconds:.1%} of a core"
        )
    return p99 < _MOST_P99_MILLISECONDS and rate >= _LEAST_POSTS_A_SECOND
