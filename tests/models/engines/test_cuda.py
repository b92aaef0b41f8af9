"""The CUDA engine's code, on the CPU."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModel

from benchmarks.cuda import agreement
from madstream.models import MadstreamError, Moderator
from madstream.models.engines.cuda import TorchEngine
from madstream.models.engines.interface import batch_by_length
from madstream.models.network import MadNetwork
from madstream.models.text.windows import Windowing
from madstream.models.version import Thresholds, Version, bundled_repository
from tests.support.encoders import write_encoder
from tests.support.texts import INSULTS, mixed_posts

pytestmark = pytest.mark.slow

CAPTURED = ["bert", "roberta", "xlm-roberta", "distilbert"]


@pytest.fixture(scope="module")
def in_torch(moderator):
    """With no screen, so that the engine reads every post."""
    return Moderator(moderator.version, lambda one: TorchEngine(one, "cpu"))


def tiny_network(folder, family):
    encoder = AutoModel.from_pretrained(write_encoder(folder, family))
    return MadNetwork(encoder, Version.open(bundled_repository()).manifest.heads)


def test_it_agrees_with_the_cpu_engine_in_any_batch(in_torch):
    checks = agreement.check(in_torch, Moderator.load(no_screen=True), mixed_posts(60))
    assert [line for line, passed in checks if not passed] == []


def test_other_labels_and_nan_do_not_pass_for_agreement(moderator):
    verdicts = moderator.score(INSULTS)
    lenient = moderator.with_thresholds(Thresholds(post=0.99999)).score(INSULTS)
    broken = moderator.score(INSULTS)
    broken[1].scores.hate = float("nan")
    for others in lenient, broken:
        assert not agreement.Agreement.between(verdicts, others).meets(agreement.WITH_CPU)


@pytest.mark.parametrize("family", [*CAPTURED, "modernbert"])
def test_padding_changes_no_probability(moderator, tmp_path, family):
    network = tiny_network(tmp_path, family)
    engine = TorchEngine(moderator.version, "cpu", network)
    rng = np.random.default_rng(0)
    windows = [rng.integers(2, 40, length).tolist() for length in (3, 9, 16, 17, 30, 113, 128)]
    batches = list(batch_by_length(zip(windows, windows, strict=True), 1000, engine.width))
    assert [ids.shape for _, ids in batches] == [(3, 16), (2, 32), (2, 128)]
    for keys, ids in batches:
        for window, labels, toxic in zip(keys, *engine.run(ids), strict=True):
            with torch.no_grad():
                (alone,), (toxic_alone,) = network(torch.tensor([window])).probabilities()
            assert labels == pytest.approx(alone.numpy(), abs=1e-5)
            assert toxic[: len(window)] == pytest.approx(toxic_alone.numpy(), abs=1e-5)


@pytest.mark.parametrize("family", CAPTURED)
def test_the_captured_pass_reads_no_value_on_the_host(moderator, tmp_path, family):
    # A meta tensor has no values, so reading one fails as it would in a capture.
    network = tiny_network(tmp_path, family)
    engine = TorchEngine(moderator.version, "cpu", network)
    network.to("meta")
    assert engine._forward(torch.zeros(4, 16, dtype=torch.int64, device="meta")).is_meta


@pytest.mark.parametrize("size", [8, 126, 200])
def test_every_batch_fits_a_graph(moderator, tmp_path, size):
    manifest = moderator.version.manifest.model_copy(
        update={"windowing": Windowing(size=size, overlap=0)}
    )
    version = replace(moderator.version, manifest=manifest)
    engine = TorchEngine(version, "cpu", tiny_network(tmp_path, "bert"))
    shapes = engine.shapes()
    windows = [(None, [0] * length) for length in range(3, size + 3) for _ in range(100)]
    for _, ids in batch_by_length(windows, engine.token_budget, engine.width):
        assert any(rows >= len(ids) and width == ids.shape[1] for rows, width in shapes)
    assert max(width for _, width in shapes) == size + 2


def test_threads_can_share_it(in_torch):
    groups = [mixed_posts(5, seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(in_torch.score, groups)) == list(map(in_torch.score, groups))


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_never_falls_back_to_the_cpu():
    with pytest.raises(MadstreamError, match="no CUDA device"):
        Moderator.load(device="cuda")
