"""The loop serves a stage other than the agent, which gives it two functions."""

import sys

from tests.support.processes import Background

SHOUTING = """
import asyncio, os
from madstream.stream.runtime.logs import configure_logs
from madstream.stream.runtime.loop import Stage
from madstream.stream.runtime.records import Output
from madstream.stream.runtime.settings import StageSettings
from madstream.stream.runtime.stage import run_stage

source, sink = os.environ["MADSTREAM_INPUT_TOPIC"], os.environ["MADSTREAM_LABELED_TOPIC"]

async def shout(inputs):
    if any(one.value.decode() == os.environ["FATAL"] for one in inputs):
        raise ArithmeticError
    return [(one, one.value.upper()) for one in inputs]

def route(results, shapes):
    return [Output.of(one, sink, shapes, one.key, value, []) for one, value in results]

configure_logs()
asyncio.run(run_stage(Stage("shouter", [source], [sink], shout, route), StageSettings.read()))
"""


def test_a_stage_that_fails_loses_nothing_and_the_next_goes_on_in_order(pipeline):
    def stage(fatal):
        variables = {"FATAL": fatal, "MADSTREAM_SESSION_SECONDS": "2", "MADSTREAM_BATCH_SIZE": "10"}
        command = [sys.executable, "-P", "-c", SHOUTING]
        return Background(
            pipeline.folder / "log", command=command, env=pipeline.environment | variables
        )

    values = [b"word %d" % number for number in range(500)]
    pipeline.send(values, partition=0)
    with stage("word 400") as failing:
        assert failing.process.wait(90) == 1
        assert "shouter failed" in failing.output
    assert sum(pipeline.committed().values()) <= 400
    with stage("none") as working:
        pipeline.drain()
        assert working.stop() == 0
    assert [*dict.fromkeys(one.value for one in pipeline.read("labeled"))] == [
        v.upper() for v in values
    ]
