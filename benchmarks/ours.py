"""madstream, through the commands that users run. Each command's start-up is timed with it."""

import json
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import psutil

from benchmarks.result import Result, peak_megabytes
from madstream.ops.processes import free_port
from madstream.ops.settings import StackSettings
from madstream.ops.stack import local_stack
from madstream.stream.clients import follow

MADSTREAM = [sys.executable, "-P", "-m", "madstream.cli"]


def score(file: Path, count: int) -> Result:
    started = time.perf_counter()
    command = [*MADSTREAM, "score", str(file), "--format", "lines"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        lines, peak = 0, 0.0
        for lines, _ in enumerate(process.stdout, 1):
            # Far enough from the end that the process is still there, held up by the pipe.
            if lines == max(1, count - 500):
                peak = peak_megabytes(process.pid)
    if process.returncode or lines != count:
        raise SystemExit(f"madstream score gave {lines} verdicts for {count} posts")
    return Result(time.perf_counter() - started, {"process": peak})


def kafka_to_kafka(file: Path, count: int, home: Path) -> Result:
    """From starting `madstream send` on a new stack until the broker has the last verdict."""
    settings = StackSettings(home=home, kafka_port=free_port(), triton_port=free_port())
    with (
        local_stack(settings, lambda message: print(message, file=sys.stderr)) as services,
        follow(settings.agent, settings.labeled_topic, last=None) as consumer,
    ):
        partitions = list(consumer.assignment())
        started = time.perf_counter()
        send = ["send", str(file), "--format", "lines", "--brokers", settings.brokers]
        subprocess.run([*MADSTREAM, *send], check=True)
        while sum(consumer.end_offsets(partitions).values()) < count:
            for service in services:
                service.check_alive()
            time.sleep(0.05)
        seconds = time.perf_counter() - started

        arrived = {json.loads(record.value)["id"] for record in islice(consumer, count)}
        if arrived != {str(number) for number in range(1, count + 1)}:
            raise SystemExit(f"only {len(arrived)} of {count} posts arrived")
        megabytes = {}
        for service in services:
            process = psutil.Process(service.process.pid)
            family = [process, *process.children(recursive=True)]
            megabytes[service.name] = sum(peak_megabytes(member.pid) for member in family)
        return Result(seconds, megabytes)
