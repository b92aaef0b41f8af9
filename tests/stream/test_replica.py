"""How long an agent waits for one Triton."""

import asyncio

import pytest

from madstream.messages.text import MAX_CHARACTERS
from madstream.stream.triton.replica import Replica
from madstream.stream.triton.settings import TritonClientSettings


@pytest.mark.parametrize(("length", "seconds"), [(100, 120), (MAX_CHARACTERS, 370)])
def test_a_long_post_is_given_time_by_its_length(monkeypatch, length, seconds):
    allowed = []

    async def infer(_replica, _model, _texts, seconds):
        allowed.append(seconds)
        return []

    async def score():
        await Replica("127.0.0.1:1", TritonClientSettings(), lambda: None).score(["好" * length])

    monkeypatch.setattr(Replica, "infer", infer)
    asyncio.run(score())
    assert allowed == [seconds]
