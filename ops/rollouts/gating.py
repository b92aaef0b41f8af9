"""Run the gate on two versions as they would be served, under the platform's policy."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from madstream.models.moderator import Moderator
from madstream.ops.settings import GateSettings
from madstream.stream.policy import Policy
from madstream.training.corpora.corpus import Example
from madstream.training.evaluation.gate import Check, Tolerances, compare
from madstream.training.evaluation.predictions import predict


def run_gate(
    live: Path,
    candidate: Path,
    sets: Mapping[str, Sequence[Example]],
    settings: GateSettings,
    warn: Callable[[str], object],
) -> list[Check]:
    decide = Policy(settings, warn).apply
    before, after = (
        partial(predict, Moderator.load(folder, **settings.engine), decide=decide)
        for folder in (live, candidate)
    )
    allowed = Tolerances(settings.max_f1_drop, settings.max_false_flag_rise)
    return compare(before, after, sets, allowed)


def summary(checks: Sequence[Check]) -> str:
    """Say in one line what the gate found, for the history."""
    if failed := [check for check in checks if not check.passed]:
        return "failed the gate: " + "; ".join(map(str, failed))
    return "passed the gate: " + "; ".join(map(str, checks)) if checks else "no gate"
