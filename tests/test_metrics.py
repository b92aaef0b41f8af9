import math

import pytest
import torch

from madstream.models.network import UNLABELLED, Logits, mad_loss
from madstream.training.metrics import character_f1, macro_f1


def test_macro_f1_against_a_case_worked_on_paper():
    # a: 2 hits, 3 true, 2 predicted = 4/5. b: 1 hit, 1 true, 3 predicted = 1/2. c: no hit.
    assert macro_f1("aaabc", "aabbb") == pytest.approx((4 / 5 + 1 / 2 + 0) / 3)


@pytest.mark.parametrize(
    ("truth", "predicted", "expected"),
    [((), (), 1), (((0, 4),), (), 0), ((), ((0, 4),), 0), (((0, 4), (8, 10)), ((2, 6),), 0.4)],
)
def test_character_f1(truth, predicted, expected):
    assert character_f1(truth, predicted) == expected


@pytest.mark.parametrize(
    ("allowed", "probability"),
    [([False, True, False], 0.3), ([False, True, True], 0.8), ([True, True, True], 1.0)],
)
def test_the_loss_is_equation_6_5(allowed, probability):
    logits = Logits(
        post=torch.tensor([[0.2, 0.3, 0.5]]).log(),
        tokens=torch.tensor([[[0.5, 0.5], [0.9, 0.1], [0.4, 0.6]]]).log(),
    )
    allowed, toxic = torch.tensor([allowed]), torch.tensor([[UNLABELLED, 0, 1]])
    post_loss, token_loss = -math.log(probability), -(math.log(0.9) + math.log(0.6)) / 2
    loss = mad_loss(logits, allowed, toxic, alpha=3, beta=1)
    assert loss.item() == pytest.approx((3 * post_loss + token_loss) / 4, abs=1e-6)
    no_spans = torch.full_like(toxic, UNLABELLED)
    assert mad_loss(logits, allowed, no_spans, 1, 1).item() == pytest.approx(
        post_loss / 2, abs=1e-6
    )
