from math import log, nan

import pytest
import torch

from madstream.models.network import UNLABELLED, label_loss, token_loss
from madstream.training.fitting.adaptation import corrupt
from madstream.training.fitting.objective import distillation_loss


def test_the_post_loss_takes_firm_partial_and_soft_labels():
    logits = torch.tensor([[0.5, 0.3, 0.2]] * 4).log()
    allowed = torch.tensor([[0, 0, 1], [0, 1, 1], [1, 1, 1], [0, 1, 0]]).bool()
    losses = label_loss(logits, allowed, torch.tensor([nan, nan, nan, 0.25]))
    wanted = [-log(0.2), -log(0.5), 0, -0.25 * log(0.3) - 0.75 * log(0.5)]
    assert losses.tolist() == pytest.approx(wanted, abs=1e-6)


def test_the_token_loss_is_a_mean_over_each_posts_labelled_tokens():
    logits = torch.tensor([[[0.9, 0.1], [0.4, 0.6], [0.5, 0.5]]] * 2).log()
    losses = token_loss(logits, torch.tensor([[0, 1, UNLABELLED], [UNLABELLED] * 3]))
    assert losses.tolist() == pytest.approx([-(log(0.9) + log(0.6)) / 2, 0])


def test_masking_follows_the_papers_shares_and_spares_the_ends_and_the_padding():
    torch.manual_seed(0)
    ids, mask = torch.full((2000, 60), 7), torch.ones(2000, 60, dtype=torch.long)
    mask[:, 52:] = 0
    corrupted, chosen = corrupt(ids, mask, mask_id=3, size=30_000)
    assert chosen.any(0).nonzero().flatten().tolist() == list(range(1, 51))
    assert (corrupted[~chosen] == 7).all()
    assert chosen[:, 1:51].float().mean() == pytest.approx(0.15, abs=0.005)
    assert (corrupted[chosen] == 3).float().mean() == pytest.approx(0.8, abs=0.01)
    assert (corrupted[chosen] == 7).float().mean() == pytest.approx(0.1, abs=0.01)


def test_soft_token_targets_weigh_both_answers():
    losses = token_loss(torch.tensor([[[0.9, 0.1]]]).log(), torch.tensor([[0.25]]))
    assert losses.tolist() == pytest.approx([-0.75 * log(0.9) - 0.25 * log(0.1)])


def test_distillation_is_least_at_the_teachers_logits_and_ignores_untaught_posts():
    taught = torch.tensor([[2.0, -1.0, 0.5], [2.0, -1.0, 0.5], [nan] * 3])
    logits = torch.tensor([[3.0, 0.0, 1.5], [0.0, 0.0, 0.0], [1.0, 2.0, 3.0]], requires_grad=True)
    losses = distillation_loss(logits, taught, 2)
    losses.sum().backward()
    assert losses[1:].tolist() == pytest.approx([4 * log(3), 0])
    assert logits.grad[[0, 2]].abs().max() < 1e-6
    assert logits.grad[1, 0] < 0 < logits.grad[1, 1]
