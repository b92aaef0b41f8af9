"""Run the `madstream` command as a user does."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from madstream.cli.main import parse
from madstream.ops.local.processes import MADSTREAM, free_port

ROOT = Path(__file__).parents[2]


def madstream(*arguments, command=MADSTREAM, **options):
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    return subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, timeout=500, check=False, **options
    )


def shell(script, environment, folder):
    """Run commands of the docs, each of which must succeed."""
    path = f"{Path(sys.executable).parent}:{environment['PATH']}"
    result = madstream(script, command=["sh", "-ec"], env=environment | {"PATH": path}, cwd=folder)
    assert result.returncode == 0, (script, result.stdout.decode(), result.stderr.decode())
    return result


def json_lines(result):
    assert result.returncode == 0, result.stderr.decode()
    return [json.loads(line) for line in result.stdout.splitlines()]


def error_line(result):
    assert result.returncode == 1, result.stderr.decode()
    (line,) = result.stderr.decode().splitlines()
    return line


def needs_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed; .ci/run installs it")


def wait_for(condition, seconds=90):
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, "timed out"
        time.sleep(min(0.1 + waited / 10, 0.5))  # asking takes the cores from what it waits for
    return value


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Background:
    """A command whose output goes to a file."""

    def __init__(self, log, *arguments, command=MADSTREAM, **options):
        self.log = log
        with log.open("wb") as output:
            self.process = psutil.Popen(
                [*command, *map(str, arguments)],
                stdout=output,
                stderr=output,
                cwd=log.parent,
                **options,
            )

    @property
    def output(self):
        return self.log.read_text("utf-8", "replace")

    def wait_for_output(self, text, seconds=90):
        wait_for(lambda: text in self.output or self.process.poll() is not None, seconds)
        assert text in self.output, self.output
        return self

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Stack(Background):
    """`madstream up` on free ports. It has the review page only with `web`."""

    def __init__(self, folder, *arguments, web=False, **options):
        self.home = folder / "home"
        kafka_port, triton_port = free_port(), free_port()
        self.brokers, self.triton = f"127.0.0.1:{kafka_port}", f"127.0.0.1:{triton_port}"
        ports = ["--kafka-port", kafka_port, "--triton-port", triton_port]
        self.web_port = free_port()
        ports += ["--web-port", self.web_port] if web else ["--no-web"]
        super().__init__(
            folder / "up.log", "up", "--home", self.home, *ports, *arguments, **options
        )

    def __enter__(self):
        try:
            return self.wait_for_output("\nready ", seconds=280)
        except BaseException:
            self.stop()
            raise


def settings_of(*argv):
    return parse(list(map(str, argv)))[0]
