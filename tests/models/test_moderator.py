import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from madstream.messages.text import MAX_CHARACTERS
from madstream.models import InvalidPost
from madstream.models.engines.interface import PADDING, batch_by_length
from madstream.models.version import bundled_version, digest_of
from madstream.training.corpora.corpus import ABUSE_CATEGORIES, HARMS
from tests.support.texts import (
    HARMLESS,
    INSULTS,
    any_text,
    assert_spans_index,
    harmless_words,
    mixed_posts,
)

# The most that a post's batch may change any of its scores, as docs/reference/model.md states.
BATCH_TOLERANCE = 1e-4


def test_insults_are_flagged_with_spans_and_harmless_posts_are_not(moderator):
    assert all(verdict.flagged and verdict.spans for verdict in moderator.score(INSULTS))
    for verdict in moderator.score([*HARMLESS, "", " \n", "\u200b"]):
        assert (verdict.label, verdict.flagged, verdict.spans) == ("normal", False, [])
    assert moderator.score([]) == []


def test_the_whole_verdict(moderator):
    (verdict,) = moderator.score(["🙂 you are an idiot"])
    assert verdict.model_dump() == {
        "label": "offensive",
        "flagged": True,
        "scores": pytest.approx({"normal": 0, "offensive": 1, "hate": 0}, abs=0.25),
        "categories": pytest.approx(
            dict.fromkeys(ABUSE_CATEGORIES + HARMS, 0) | {"insult": 1, "profanity": 0.5}, abs=0.49
        ),
        "harms": [],
        "target": "individual",
        "language": "en",
        "supported": True,
        "spans": [
            {
                "start": 13,
                "end": 18,
                "start_utf16": 14,
                "end_utf16": 19,
                "text": "idiot",
                "score": pytest.approx(1, abs=0.1),
            }
        ],
        "model": {"name": "mad", "version": 1, "digest": digest_of(bundled_version())},
    }


@given(any_text, any_text)
def test_spans_index_any_unicode_text(moderator, before, after):
    text = f"{before} you fucking idiot {after}"
    (verdict,) = moderator.score([text])
    assert_spans_index(text, verdict.spans)
    assert verdict.flagged or not verdict.spans
    assert sum(verdict.scores.model_dump().values()) == pytest.approx(1, abs=1e-3)


@settings(max_examples=40)
@given(any_text | st.sampled_from(mixed_posts(50)), st.lists(any_text, max_size=8), st.randoms())
def test_a_verdict_does_not_depend_on_its_batch(moderator, text, others, rng):
    # The same words in another order have the same length, and so truly share its batch.
    words = text.split(" ")
    others += [" ".join(rng.sample(words, len(words))) for _ in range(rng.randint(1, 20))]
    rng.shuffle(others)
    place = rng.randint(0, len(others))
    (alone,) = moderator.score([text])
    batched = moderator.score([*others[:place], text, *others[place:]])[place]

    def split(verdict):
        scores = [*verdict.scores.model_dump().values(), *(span.score for span in verdict.spans)]
        return (verdict.label, [(span.start, span.end) for span in verdict.spans]), scores

    assert split(batched)[0] == split(alone)[0]
    assert split(batched)[1] == pytest.approx(split(alone)[1], abs=BATCH_TOLERANCE * 1.01)


@given(st.lists(st.integers(1, 12)), st.integers(1, 40), st.integers(1, 8))
def test_batches_hold_each_window_once_within_the_budget(lengths, budget, step):
    windows = [(key, [key] * length) for key, length in enumerate(lengths)]
    batches = list(batch_by_length(windows, budget, lambda length: length + -length % step))
    assert all(ids.size <= budget or len(ids) == 1 for _, ids in batches)
    assert sorted(
        pair for keys, ids in batches for pair in zip(keys, ids.tolist(), strict=True)
    ) == [(key, ids + [PADDING] * (-len(ids) % step)) for key, ids in windows]


def test_an_insult_at_the_end_of_5000_words_is_found_at_its_offsets(moderator):
    body = "🙂 " + harmless_words(5000)
    text = body + " You are an idiot."
    clean, found = moderator.score([body, text])
    assert not clean.flagged
    (span,) = found.spans
    assert (span.text, span.start, span.start_utf16) == ("idiot", len(text) - 6, len(text) - 5)


def test_an_insult_is_found_wherever_the_windows_are_cut(moderator):
    words = harmless_words(300).split()
    texts = [" ".join([*words[:at], "you stupid idiot.", *words[at:]]) for at in range(70, 130)]
    for text, verdict in zip(texts, moderator.score(texts), strict=True):
        (span,) = verdict.spans
        assert span.end == text.index("idiot") + 5


def test_bad_input_is_refused(moderator):
    for bad, reason in [("a" * (MAX_CHARACTERS + 1), "text_too_long"), (None, "text_not_string")]:
        with pytest.raises(InvalidPost) as caught:
            moderator.score(["fine", bad])
        assert caught.value.reason == reason
    with pytest.raises(TypeError, match=r"\[text\]"):
        moderator.score("one text")


def test_threads_can_share_a_moderator(moderator):
    groups = [mixed_posts(40, seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(moderator.score, groups)) == list(map(moderator.score, groups))


def test_scoring_leaves_no_trace_of_telemetry(tmp_path):
    # Left to itself, ONNX Runtime writes a device id under the home folder and reports it.
    code = "from madstream.models import Moderator; Moderator.load().score(['hi'])"
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    subprocess.run([sys.executable, "-P", "-c", code], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
