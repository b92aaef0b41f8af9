"""Check real Triton's verdicts, time it through gRPC, and swap its version under load."""

import argparse
import asyncio
import multiprocessing
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import repeat
from pathlib import Path

import structlog

from benchmarks.background import alongside
from benchmarks.cuda.agreement import WITH_CPU, Agreement
from benchmarks.cuda.posts import generate_posts
from madstream.messages.event import Event
from madstream.messages.settings import LOOPBACK
from madstream.models import Moderator, Verdict
from madstream.models.cores import usable_cores
from madstream.ops.local.processes import free_port
from madstream.ops.local.triton_server import RestartingTriton
from madstream.ops.rollouts.fleet import fleet
from madstream.ops.rollouts.repository import Repository, seed_repository
from madstream.ops.rollouts.role_changes import RoleChanger, smoke_test
from madstream.ops.settings import TritonSettings
from madstream.stream.triton.client import TritonClient
from madstream.stream.triton.settings import TritonClientSettings

_BATCH, _IN_FLIGHT, _SAMPLE = 256, 8, 500  # the first two are an agent's defaults
_CORES_A_CLIENT = 4

structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))


def score(server: TritonClientSettings, texts: list[str]) -> list[Verdict]:
    """Send posts as an agent does. One that gets no verdict is left out."""

    async def run() -> list[Verdict]:
        client, room = TritonClient(server), asyncio.Semaphore(_IN_FLIGHT)
        watching = asyncio.create_task(client.watch())

        async def send(start: int) -> list[Verdict]:
            async with room:
                posts = [Event(text, text) for text in texts[start : start + _BATCH]]
                return [one for one in await client.score(posts) if isinstance(one, Verdict)]

        batches = await asyncio.gather(*map(send, range(0, len(texts), _BATCH)))
        watching.cancel()
        return [verdict for batch in batches for verdict in batch]

    return asyncio.run(run())


def _count(server: TritonClientSettings, texts: list[str]) -> int:
    return len(score(server, texts))


def rate(server: TritonClientSettings, warm_up: list[str], texts: list[str]) -> float:
    """Return the posts a second. One client alone would be the limit."""
    clients = max(1, usable_cores() // _CORES_A_CLIENT)
    with ProcessPoolExecutor(clients, multiprocessing.get_context("spawn")) as pool:
        sum(pool.map(partial(_count, server), repeat(warm_up, clients)))
        started = time.perf_counter()
        done = sum(pool.map(partial(_count, server), (texts[n::clients] for n in range(clients))))
        return done / (time.perf_counter() - started)


def swap(server: TritonClientSettings, repository: Repository, texts: list[str]) -> Counter[int]:
    """Promote a copy of the live version under load. Count verdicts by version, and losses as 0."""
    versions = Counter[int]()

    def load(done: threading.Event) -> None:
        is_last = False
        while not is_last:
            is_last, verdicts = done.is_set(), score(server, texts)
            versions.update(verdict.model.version for verdict in verdicts)
            versions[0] += len(texts) - len(verdicts)

    number = repository.publish(repository.folder(1), smoke_test)
    with alongside(load), fleet(server) as (servers, _):
        RoleChanger(repository, servers).promote(number, 1, "a copy", forced=True)
    return versions


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cuda.serving", description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu is a trial")
    parser.add_argument("--posts", type=int, default=200_000, help="to time (default: %(default)s)")
    parser.add_argument("--instances", type=int, help="as for `madstream triton`")
    arguments = parser.parse_args()
    texts = generate_posts(_SAMPLE + arguments.posts)
    sample, port = texts[:_SAMPLE], free_port()
    server = TritonClientSettings(triton=f"{LOOPBACK}:{port}")
    with tempfile.TemporaryDirectory() as folder:
        seed_repository(path := Path(folder, "repository"))
        own = {"device": arguments.device, "instances": arguments.instances}
        settings = TritonSettings(repo=path, triton_port=port, **own)
        with RestartingTriton(settings, Path(folder, "triton.log"), print) as triton:
            triton.wait_until_serving()
            with fleet(server) as (servers, _):  # an agent's client would wait for ever
                servers[0].wait_for_version(1)
            found = Agreement.between(score(server, sample), Moderator.load().score(sample))
            print(f"Against the CPU engine: {found}", flush=True)
            print(f"Through gRPC: {rate(server, sample, texts[_SAMPLE:]):,.0f} posts/s", flush=True)
            versions = swap(server, Repository(path), sample)
    print(f"In a swap: {versions[1]:,} old verdicts, {versions[2]:,} new, {versions[0]:,} lost")
    passed = found.meets(WITH_CPU) and versions[1] and versions[2] and not versions[0]
    print("passed" if passed else "FAILED")
    return int(not passed)


if __name__ == "__main__":
    raise SystemExit(main())
