"""Waiting for a version, against the folder that Triton polls. Triton's answers are scripted."""

from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from tritonclient.utils import InferenceServerException

from madstream.messages.errors import MadstreamError
from madstream.models import wire
from madstream.models.version import CONFIG, Version
from madstream.ops.local.served_models import ServedModels, read_config
from madstream.ops.rollouts import fleet
from madstream.ops.rollouts.repository import Repository, seed_repository
from tests.support.versions import TINY


class Triton:
    """Its clock is the number of times that it was asked for its configuration."""

    def __init__(self, folder, verdict):
        seed_repository(folder / "repo")
        repository = Repository(folder / "repo")
        repository.publish(TINY, Version.open)
        repository.change(lambda now: (now.with_loading(2, True), []))
        self.models = ServedModels(repository, folder / "served", None)
        self._config, self._verdict = folder / "served/mad" / CONFIG, verdict
        self.crashes = 0
        self.asked, self.scored_at, self.ready_at, self.events = 0, [], 0, {}

    def get_model_config(self, *_, **__):
        self.asked += 1
        self.events.get(self.asked, lambda: None)()
        self.models.follow()
        return SimpleNamespace(config=read_config(self._config.read_text(), self._config))

    def is_model_ready(self, *_, **__):
        return self.asked >= self.ready_at

    def infer(self, *_, **__):
        self.scored_at.append(self.asked)
        if len(self.scored_at) <= self.crashes:
            raise InferenceServerException("Stub process 'mad-2_0_0' is not healthy.")
        return SimpleNamespace(as_numpy=lambda _: np.array([[self._verdict]], object))

    def wait_for(self, version):
        fleet.Server("127.0.0.1:1", self, 100).wait_for_version(version)


@pytest.fixture
def triton(tmp_path, moderator, monkeypatch):
    clock = SimpleNamespace(monotonic=count().__next__, sleep=lambda _: None)
    monkeypatch.setattr(fleet, "time", clock)
    return Triton(tmp_path, wire.encode_verdict(moderator.score(["hello"])[0]))


def test_a_version_that_lost_a_process_is_scored_only_after_its_rest(triton):
    triton.models.rest(2, 3600)
    triton.events[40] = lambda: triton.models.rest(2, 0)
    triton.wait_for(2)
    assert triton.scored_at == [40, 41]


def test_a_crash_that_triton_has_not_yet_noticed_is_forgiven_once(triton):
    triton.crashes = 1
    triton.wait_for(2)
    assert len(triton.scored_at) == 3
    triton.crashes = 5
    with pytest.raises(MadstreamError, match="cannot score a post"):
        triton.wait_for(2)


def test_one_missed_answer_during_a_slow_load_is_no_failure(triton):
    def time_out():
        raise InferenceServerException("Deadline Exceeded")

    triton.events[30], triton.ready_at = time_out, 40
    triton.wait_for(2)
    assert triton.scored_at == [40, 41]


def test_a_triton_that_never_hears_of_the_version_follows_another_repository(triton):
    triton.ready_at = 1000
    with pytest.raises(MadstreamError, match="does not follow this repository"):
        triton.wait_for(3)
