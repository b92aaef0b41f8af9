"""The papers' measures and decisions, against cases worked out on paper."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from madstream.training.corpora.corpus import offsets_of, ranges_of
from madstream.training.evaluation import metrics
from madstream.training.papers.methods.guesses import Guess, average, decided, marked, vote


def test_the_two_means_of_f1_and_accuracy():
    # a: 3 hits of 4 true and 4 predicted, so 3/4. b: 1 of 1 and 2, so 2/3. c: none, so 0.
    truth, predicted = "aaaabc", "aaabba"
    assert metrics.macro_f1(truth, predicted) == pytest.approx((3 / 4 + 2 / 3) / 3)
    assert metrics.weighted_f1(truth, predicted) == pytest.approx((4 * 3 / 4 + 2 / 3) / 6)
    assert metrics.accuracy(truth, predicted) == pytest.approx(4 / 6)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_the_weighted_f1_is_scikit_learns(pairs):
    truth, predicted = zip(*pairs, strict=True)
    theirs = f1_score(truth, predicted, average="weighted", zero_division=0)
    assert metrics.weighted_f1(truth, predicted) == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("truth", "predicted", "expected"),
    [
        ((), (), 1),
        (((4, 7),), ((5, 6),), 1),  # a word counts whole
        (((4, 7),), (), (0 + 6 / 7) / 2),  # the harmless words still score
        (((4, 7),), ((4, 11),), (2 / 3 + 4 / 5) / 2),
    ],
)
def test_the_thesiss_token_score(truth, predicted, expected):
    assert metrics.token_f1("you big bad egg", truth, predicted) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scores", "label"),
    [((0.6, 0.25, 0.15), "individual"), ((0.55, 0.35, 0.1), "group"), ((0.4, 0.35, 0.25), "other")],
)
def test_lowered_thresholds_favour_the_rare_targets(scores, label):
    guess = Guess(dict(zip(["individual", "group", "other"], scores, strict=True)))
    assert decided(guess, {"other": 0.2, "group": 0.3}).label == label
    assert decided(guess, {}).label == "individual"


def test_a_majority_beats_one_confident_member_and_confidence_breaks_a_tie():
    members = [
        decided(Guess({"a": a, "b": 1 - a}, spans), {})
        for a, spans in [(0.55, ((0, 4),)), (0.55, ((2, 6),)), (0.0, ((5, 9),))]
    ]
    assert (vote(members).label, vote(members).spans) == ("a", ((2, 4), (5, 6)))
    assert vote(members[1:]).label == "b"


def test_a_soft_vote_lets_a_confident_member_win_and_averages_each_word():
    members = [
        Guess({"a": 0.55, "b": 0.45}, words=[(4, 7, 0.6), (8, 11, 0.6)]),
        Guess({"a": 0.55, "b": 0.45}, words=[(4, 7, 0.6), (8, 11, 0.3)]),
        Guess({"a": 0.0, "b": 1.0}, words=[(8, 11, 0.9)]),
    ]
    mean = average(members)  # "big" has 0.4, and "bad" 0.6
    assert decided(mean, {}).label == "b"
    assert marked(mean, "you big bad egg", 0.5).spans == ((8, 11),)
    assert marked(mean, "you big bad egg", 0.3).spans == ((4, 11),)


@given(st.sets(st.integers(0, 40)))
def test_offsets_and_ranges_are_the_same_spans(offsets):
    ranges = ranges_of(offsets)
    assert offsets_of(ranges) == offsets
    assert not {end for _, end in ranges} & offsets
