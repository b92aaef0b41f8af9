import numpy as np
import pytest

from madstream.training.evaluation import metrics
from madstream.training.evaluation.metrics import character_f1, macro_f1


def test_macro_f1_against_a_case_worked_on_paper():
    # a: 2 hits, 3 true, 2 predicted = 4/5. b: 1 hit, 1 true, 3 predicted = 1/2. c: no hit.
    assert macro_f1("aaabc", "aabbb") == pytest.approx((4 / 5 + 1 / 2 + 0) / 3)


@pytest.mark.parametrize(
    ("truth", "predicted", "expected"),
    [((), (), 1), (((0, 4),), (), 0), ((), ((0, 4),), 0), (((0, 4), (8, 10)), ((2, 6),), 0.4)],
)
def test_character_f1(truth, predicted, expected):
    assert character_f1(truth, predicted) == expected


def test_each_class_against_the_same_case():
    found = metrics.classification("aaabc", "aabbb", "abc")
    a, b, c = found.classes.values()
    assert (a.posts, a.precision.value, a.recall.value, a.f1.value) == (3, 1, 0.6667, 0.8)
    assert (b.precision.value, b.recall.value, b.f1.value) == (0.3333, 1, 0.5)
    assert (c.precision, c.recall.value, c.f1.value) == (None, 0, 0)
    assert found.macro_f1.value == 0.4333
    assert found.confusion["a"] == {"a": 2, "b": 1, "c": 0}


def test_a_prediction_outside_the_classes_is_a_miss_and_no_class():
    found = metrics.classification("aabb", "axbb", "ab")
    assert found.macro_f1.value == 0.8333
    assert found.confusion["a"] == {"a": 1, "b": 0, "x": 1}


def test_the_bootstrap_is_seeded_and_agrees_with_resampling_posts():
    rng = np.random.default_rng(1)
    truth = rng.choice(["a", "b"], 300, p=[0.8, 0.2])
    predicted = np.where(rng.random(300) < 0.7, truth, rng.choice(["a", "b"], 300))
    draws = [
        macro_f1(truth[posts].tolist(), predicted[posts].tolist())
        for posts in rng.integers(300, size=(1000, 300))
    ]
    found = metrics.classification(truth, predicted, "ab").macro_f1
    assert [found.low, found.high] == pytest.approx(np.percentile(draws, [2.5, 97.5]), abs=0.01)
    assert found == metrics.classification(truth, predicted, "ab").macro_f1


def test_the_interval_of_a_mean_of_a_million_is_the_normal_one():
    found = metrics.mean(np.arange(1_000_000) % 2)
    assert (found.value, found.low, found.high) == pytest.approx((0.5, 0.499, 0.501), abs=2e-4)


@pytest.mark.parametrize(
    ("hits", "total", "expected"),
    [(0, 5, (0, 0, 0.4345)), (5, 10, (0.5, 0.2366, 0.7634)), (20, 20, (1, 0.8389, 1))],
)
def test_a_share_has_wilsons_interval(hits, total, expected):
    assert metrics.share(hits, total) == metrics.Estimate(*expected)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([0.1, 0.4, 0.35, 0.8], 0.75), ([0.1, 0.5, 0.5, 0.8], 0.875), ([0.3] * 4, 0.5)],
)
def test_roc_auc_is_the_share_of_pairs_in_order(scores, expected):
    assert metrics.roc_auc([0, 0, 1, 1], scores).value == expected


def test_calibration_against_a_case_worked_on_paper():
    # First bin: mean 0.04, 1 of 3 positive. Last, which includes 1: mean 0.95, 1 of 2.
    truth, scores = [0, 1, 0, 1, 0], [0.0, 0.04, 0.08, 0.9, 1.0]
    assert metrics.calibration(truth, scores) == [
        metrics.CalibrationBin(3, 0.04, 0.3333),
        metrics.CalibrationBin(2, 0.95, 0.5),
    ]
    assert metrics.expected_calibration_error(truth, scores).value == (0.88 + 0.9) / 5


def test_precision_falls_where_abuse_is_rare():
    truth, scores = [1] * 10 + [0] * 10, [0.5] * 9 + [0.2] + [0.5] + [0.2] * 9
    curve = {point.threshold: point for point in metrics.threshold_curve(truth, scores)}
    # Of 1,000 posts, 18 of the 20 abusive are flagged, and 98 of the 980 others.
    assert curve[0.5] == metrics.OperatingPoint(0.5, 0.9, 0.9, 0.1, round(18 / 116, 4))
    assert curve[0.2] == metrics.OperatingPoint(0.2, 0.5, 1, 1, 0.02)
    assert curve[0.55] == metrics.OperatingPoint(0.55, None, 0, 0, None)
