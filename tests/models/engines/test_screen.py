"""The screen clears only what is plainly harmless, and every post still gets the whole verdict."""

import random
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from madstream.models import MadstreamError, Moderator
from madstream.models.engines.cpu import CpuEngine
from madstream.models.engines.screen import Screen
from madstream.models.version import SCREEN_FILES, Version
from madstream.training.corpora.corpus import NORMAL
from madstream.training.export.screening import safe_threshold
from madstream.training.synthesis.disguises import DISGUISES, disguise_words
from madstream.training.synthesis.templates import generate
from tests.support.processes import json_lines, madstream
from tests.support.texts import HARMLESS


@pytest.fixture(scope="module")
def whole():
    return Moderator.load(no_screen=True)


def test_it_spares_the_encoder_most_harmless_posts_and_no_abusive_one(monkeypatch):
    moderator, read = Moderator.load(), []
    run = CpuEngine.run
    monkeypatch.setattr(CpuEngine, "run", lambda self, ids: read.extend(ids) or run(self, ids))
    for verdict in moderator.score(HARMLESS):
        assert (verdict.label, verdict.target, verdict.spans) == ("normal", None, [])
        assert sum(verdict.scores.model_dump().values()) == pytest.approx(1, abs=1e-3)
        assert 0 < max(verdict.categories.model_dump().values()) < 0.2
    assert len(read) < len(HARMLESS) / 2
    read.clear()
    assert moderator.score(["you idiot"])[0].flagged
    assert len(read) == 1


def test_it_loses_under_a_hundredth_of_the_flags_and_changes_no_other(moderator, whole):
    rng = random.Random(7)
    abuse = [example for example in generate(2200, rng) if example.labels != NORMAL]
    disguised = [disguise_words(e, rng.choice(list(DISGUISES)), e.spans, rng) for e in abuse]
    texts = [example.text for example in abuse + disguised]
    pairs = [
        p for p in zip(whole.score(texts), moderator.score(texts), strict=True) if p[0].flagged
    ]
    assert len(pairs) > 800
    assert sum(not screened.flagged for _, screened in pairs) < len(pairs) / 100
    assert all(full == screened for full, screened in pairs if screened.flagged)


def test_no_screen_gives_the_encoders_own_scores(moderator, whole):
    (line,) = json_lines(madstream("score", "--no-screen", "--text", HARMLESS[0]))
    assert line["scores"] == whole.score(HARMLESS[:1])[0].scores.model_dump()
    assert line["scores"] != moderator.score(HARMLESS[:1])[0].scores.model_dump()


def test_padding_and_neighbours_change_no_guess(moderator):
    screen, rng = Screen(moderator.version), np.random.default_rng(0)
    windows = [rng.integers(1000, 9000, length).tolist() for length in range(3, 129, 5)]
    for numbers, guesses in screen.read(windows):
        for number, guess in zip(numbers, guesses, strict=True):
            (unpadded,) = screen._session.run(None, {"ids": np.array([windows[number]])})[0]
            assert guess == pytest.approx(unpadded, abs=1e-5)


@given(st.lists(st.integers(0, 900), max_size=4), st.sampled_from([0, 0.005, 0.05]), st.randoms())
def test_the_threshold_loses_no_more_than_is_allowed(sizes, most, rng):
    sets = [np.array([rng.random() for _ in range(min(size, 5))] * size)[:size] for size in sizes]
    threshold = safe_threshold(sets, most)
    assert sum((each < threshold).sum() for each in sets) <= most * sum(sizes)
    assert all((each < threshold).sum() <= most * len(each) for each in sets if len(each) >= 400)
    assert threshold == 0 or sum(sizes)


@pytest.mark.parametrize("name", SCREEN_FILES)
def test_a_version_is_not_opened_with_half_of_its_screen(moderator, tmp_path, name):
    copy = shutil.copytree(moderator.version.folder, tmp_path / "copy")
    (copy / name).write_bytes(b"")
    with pytest.raises(MadstreamError, match=f"{name} fails its checksum"):
        Version.open(copy)
