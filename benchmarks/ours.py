"""madstream, through the interfaces that users call."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.result import Result, peak_megabytes
from benchmarks.traffic import Traffic
from madstream.ops.local.processes import MADSTREAM, Watched, free_port
from madstream.ops.local.stack import local_stack
from madstream.ops.settings import StackSettings

_WARM_UP_POSTS = 30_000  # until Java has compiled the broker's code


def score(texts: Sequence[str]) -> Result:
    """The whole command, with its start."""
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
        file.flush()
        started = time.perf_counter()
        with subprocess.Popen([*MADSTREAM, "score", file.name], stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            lines, peak = 0, 0.0
            for lines, _ in enumerate(process.stdout, 1):
                # Far enough from the end that the process is still there, held up by the pipe.
                if lines == max(1, len(texts) - 500):
                    peak = peak_megabytes(process.pid)
    if process.returncode or lines != len(texts):
        raise SystemExit(f"madstream score gave {lines} verdicts for {len(texts)} posts")
    return Result(len(texts), time.perf_counter() - started, {"process": peak})


def moderator(texts: Sequence[str]) -> Result:
    """One call, in a process of its own. As with the peers, loading is not timed."""
    from madstream.models import Moderator

    loaded = Moderator.load()
    started = time.perf_counter()
    verdicts = loaded.score(texts)
    return Result(len(verdicts), time.perf_counter() - started, {"process": peak_megabytes()})


@dataclass(frozen=True)
class Pipeline:
    """A running `madstream up`, with default settings."""

    settings: StackSettings
    services: Sequence[Watched]

    def drain(self, texts: Sequence[str]) -> Result:
        """From producing the first post until every verdict has been read from the broker."""
        traffic, before = Traffic(self.settings.agent), self._cpu_seconds()
        with traffic.watched():
            for text in texts:
                traffic.send(text)
        seconds = max(traffic.arrived.values()) - traffic.sent[0]
        cpu = {name: after - before[name] for name, after in self._cpu_seconds().items()}
        memory = {name: sum(peak_megabytes(p.pid) for p in f) for name, f in self._families()}
        return Result(len(texts), seconds, memory, cpu)

    def _cpu_seconds(self) -> dict[str, float]:
        return {name: sum(sum(p.cpu_times()[:2]) for p in f) for name, f in self._families()}

    def _families(self) -> Iterator[tuple[str, list[psutil.Process]]]:
        for service in self.services:
            process = psutil.Process(service.process.pid)
            yield service.name, [process, *process.children(recursive=True)]


@contextmanager
def pipeline(other_texts: Sequence[str], web: bool = False) -> Iterator[Pipeline]:
    """Start the stack, and warm it up on posts that are not timed."""
    with tempfile.TemporaryDirectory() as home:
        settings = StackSettings(
            home=Path(home),
            kafka_port=free_port(),
            triton_port=free_port(),
            web_port=free_port(),
            no_web=not web,
        )
        with local_stack(settings, lambda message: print(message, file=sys.stderr)) as services:
            running = Pipeline(settings, services)
            running.drain(other_texts[-_WARM_UP_POSTS:])
            yield running
