"""Early stopping, and training in several processes."""

import json
import os
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
import torch
from torch import nn

from madstream.models.version import Version
from madstream.ops.local.processes import MADSTREAM, free_port
from madstream.training.fitting.batches import Row, collate
from madstream.training.fitting.early_stopping import watched
from madstream.training.fitting.trainer import fit
from madstream.training.recipe import Schedule, Stopping
from tests.support.encoders import write_encoder
from tests.support.made_up import write_corpora

pytestmark = pytest.mark.slow


class Pull(nn.Module):
    """Pulls one weight towards each row's first id."""

    def __init__(self, stop_at=None):
        super().__init__()
        self.weight, self.steps, self.stop_at = nn.Parameter(torch.zeros(())), 0, stop_at

    def forward(self, batch, _):
        self.steps += self.training
        if self.steps == self.stop_at:
            raise KeyboardInterrupt
        return ((self.weight - torch.from_numpy(batch["ids"].astype(np.float32))) ** 2).mean()


def test_training_stops_past_the_best_dev_loss_and_resumes_exactly(tmp_path):
    schedule = Schedule(epochs=1, learning_rate=0.1, warmup=0, checkpoint_steps=4)

    def run(name, stop_at=None):
        pull = Pull(stop_at)
        objective = watched(pull, [Row([1])], Stopping(steps=2, patience=3), schedule)
        fit(objective, lambda _: [collate([Row([9])])] * 100, schedule, tmp_path / name, "")
        return pull.weight.item(), pull.steps

    # Training pulls it 0.1 a step towards 9, and the dev split wants 1.
    best, steps = run("whole.pt")
    assert (best, steps) == (pytest.approx(1, abs=0.06), 10 + 3 * 2)
    with pytest.raises(KeyboardInterrupt):
        run("stopped.pt", stop_at=14)
    assert run("stopped.pt") == (best, 4)
    assert run("stopped.pt") == (best, 0)


def test_two_processes_share_each_batch_and_write_one_version(tmp_path):
    data = write_corpora(tmp_path / "data")
    encoder = write_encoder(tmp_path / "encoder", "bert", layers=1)
    recipe = {"encoder": str(encoder), "corpora": ["hatexplain"], "epochs": 6}
    # Each epoch ends in a batch of one post, which leaves a process with none.
    recipe |= {"learning_rate": 5e-3, "batch_size": 23, "early_stopping": {"steps": 20}}
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    # What `accelerate launch` sets.
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2"}
    shared |= {"LOCAL_WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    with ExitStack() as stack:
        processes = []
        for rank in "01":
            own = {"RANK": rank, "LOCAL_RANK": rank, "CUDA_VISIBLE_DEVICES": ""}
            command = [*MADSTREAM, "train", "recipe.json", "--data", data]
            processes.append(
                subprocess.Popen(
                    command, cwd=tmp_path, env=os.environ | shared | own, stdout=subprocess.PIPE
                )
            )
            stack.callback(processes[-1].kill)
        first, second = (process.communicate(timeout=200)[0] for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert (b"label_f1" in first, second) == (True, b"")
    metrics = Version.open(tmp_path / "runs/recipe/version").manifest.metrics
    assert metrics["hatexplain"]["label_f1"] > 0.9
