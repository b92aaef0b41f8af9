"""Try a policy on a file's posts: what each rule does, and the threshold that meets a goal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np

from madstream.messages.decision import Action, Decision
from madstream.messages.event import Event
from madstream.messages.verdict import Verdict
from madstream.stream.policy import Policy

ACTIONS: tuple[Action, ...] = get_args(Action)
NO_RULE = "(no rule)"

_QUEUED = ("review", "hide")
_THRESHOLDS = [step / 100 for step in range(1, 101)]


class Goals(NamedTuple):
    precision: float | None = None
    reviews_a_day: int | None = None
    posts_a_day: int | None = None


@dataclass(frozen=True)
class Setting:
    """What an `abusive_threshold` does to the queue. What the labels cannot tell is None."""

    threshold: float
    share: float  # of the posts
    reviews_a_day: int | None
    precision: float | None
    recall: float | None


class PolicyTrial:
    """Decide on each post with `decide`, and then ask for the results."""

    def __init__(self, policy: Policy, goals: Goals) -> None:
        self._policy, self._goals = policy, goals
        self._by_rule = Counter[tuple[str, Action]]()
        self._totals = Counter[Action]()
        # A threshold sees only whether a post reaches it, so its two ends tell every other value.
        is_sought = goals.precision is not None or goals.reviews_a_day is not None
        self._ends = [policy.with_abusive_threshold(at) for at in (0, 1) if is_sought]
        self._queued: list[tuple[float, ...]] = []

    def decide(self, event: Event, verdict: Verdict) -> Decision:
        decision = self._policy.apply(event.shown, verdict, event.community)
        rules = {reason["rule"] for reason in decision.reasons} or {NO_RULE}
        self._by_rule.update((rule, decision.action) for rule in rules)
        self._totals[decision.action] += 1
        ends = (one.apply(event.shown, verdict, event.community) for one in self._ends)
        self._queued.append((verdict.abuse, *(one.action in _QUEUED for one in ends)))
        return decision

    def results(self, truth: Sequence[bool | None] | None) -> dict[str, Any]:
        """`truth` says of each post whether it is abusive, where its label tells."""
        rules: dict[str, dict[Action, int]] = {}
        for (rule, action), count in self._by_rule.most_common():
            rules.setdefault(rule, dict.fromkeys(ACTIONS, 0))[action] = count
        goals, settings = self._goals, self._settings(truth) if self._ends else []
        met = {}
        if (least := goals.precision) is not None:
            met["precision"] = [one for one in settings if (one.precision or 0) >= least]
        if (most := goals.reviews_a_day) is not None:
            met["reviews_a_day"] = [one for one in settings if (one.reviews_a_day or 0) <= most]
        return {
            "digest": self._policy.digest,
            "actions": {action: self._totals[action] for action in ACTIONS},
            "rules": rules,
            # The lowest, which finds the most.
            "thresholds": {goal: vars(found[0]) if found else None for goal, found in met.items()},
        }

    def _settings(self, truth: Sequence[bool | None] | None) -> list[Setting]:
        abuse, if_reached, if_missed = np.array(self._queued).T
        known = np.array(truth or [None] * len(abuse), float)
        daily, settings = self._goals.posts_a_day, []
        for threshold in _THRESHOLDS:
            queued = np.where(abuse >= threshold, if_reached, if_missed) > 0
            share, hits = float(queued.mean()), int((known[queued] == 1).sum())
            judged, abusive = int((known[queued] >= 0).sum()), int((known == 1).sum())
            precision = round(hits / judged, 4) if judged else None
            recall = round(hits / abusive, 4) if abusive else None
            reviews = round(share * daily) if daily else None
            settings.append(Setting(threshold, round(share, 4), reviews, precision, recall))
        return settings
