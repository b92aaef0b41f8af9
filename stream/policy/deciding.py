"""The policy: a community's rules, then the common ones, and then the settings."""

import asyncio
import logging
from collections.abc import Callable
from copy import copy
from typing import NamedTuple, NoReturn, Self

import structlog

from madstream.messages.decision import SELF_HARM, Decision
from madstream.messages.errors import MadstreamError
from madstream.messages.event import Event
from madstream.messages.verdict import HARMLESS, LIKELY, Findings
from madstream.stream.policy.definition import Definition, Layer, merged, read_definition, stamps
from madstream.stream.policy.flagging import Flagging, Outcome, scored
from madstream.stream.policy.placing import as_sent
from madstream.stream.policy.rules import ABUSE, Rule
from madstream.stream.policy.terms import Pieces
from madstream.stream.settings import PolicySettings

log = structlog.get_logger()

_LOG_WARNING = logging.getLogger(__package__).warning
_LOOK_EVERY_SECONDS = 1


class _Standard(NamedTuple):
    """What holds in one community."""

    rules: tuple[Rule, ...]
    flagging: Flagging

    @classmethod
    def of(cls, layers: list[Layer]) -> Self:
        layer = merged(layers)
        for rule in layer.rules:
            _ = rule.listed  # which refuses a bad term
        return cls(layer.rules, Flagging(layer))

    @property
    def needs_heads(self) -> bool:
        return bool(self.rules or self.flagging.thresholds or self.flagging.allows_swearing)


class _Compiled:
    def __init__(self, definition: Definition) -> None:
        self.definition, self.digest = definition, definition.digest
        common, communities, _ = definition
        self.common = _Standard.of(common)
        self.communities = {name: _Standard.of([*common, own]) for name, own in communities.items()}


class Policy:
    """Raises MadstreamError for a bad file or list of terms.

    Where a model lacks the head that a rule needs, the other rules decide, and `warn` gets one line
    for that model version.
    """

    def __init__(
        self,
        settings: PolicySettings | None = None,
        warn: Callable[[str], object] = _LOG_WARNING,
    ) -> None:
        self.is_stale = False  # whether its files have changed to something invalid
        self._settings = settings or PolicySettings()
        self._compiled = self._compile()
        self._warn = warn
        self._warned: set[tuple[int, str]] = set()

    @property
    def digest(self) -> str:
        return self._compiled.digest

    @property
    def needs_heads(self) -> bool:
        """Whether a setting depends on a score or a target, which not every version gives."""
        return self._compiled.common.needs_heads

    def with_abusive_threshold(self, threshold: float) -> Self:
        """Return a policy that has this one, wherever no community sets its own."""
        other, definition = copy(self), self._compiled.definition
        layers = [*definition.common, Layer(abusive_threshold=threshold)]
        other._compiled = _Compiled(definition._replace(common=layers))
        return other

    def apply(self, text: str, verdict: Findings, community: str | None = None) -> Decision:
        """Decide on the model's verdict about `text`."""
        compiled = self._compiled
        standard = compiled.communities.get((community or "").casefold(), compiled.common)
        pieces, outcome = Pieces(text), None
        if standard.needs_heads:
            scores = verdict.scores.by_name | verdict.category_scores
            self._check_heads(standard, verdict, scores)
            outcome = _by_rules(standard.rules, pieces, verdict, scores)
        action, reasons = outcome or standard.flagging.decide(pieces, verdict)
        return Decision.of(verdict, action, reasons, compiled.digest)

    def decide(self, event: Event, verdict: Findings) -> Decision:
        """Decide on a verdict about what the post shows. Offsets then index it as it was sent."""
        return as_sent(self.apply(event.shown, verdict, event.community), event)

    async def watch(self) -> NoReturn:
        """Take changed files once two looks agree, so that one is not read as it is written."""
        seen = taken = refusal = None
        while True:
            await asyncio.sleep(_LOOK_EVERY_SECONDS)
            before, seen = seen, await asyncio.to_thread(stamps, self._compiled.definition.files)
            if before != seen or (seen == taken and not refusal):
                continue
            try:
                compiled = await asyncio.to_thread(self._compile)
            except MadstreamError as error:
                if refusal != str(error):
                    log.error("the policy is invalid, so the old one stays", cause=str(error))
                refusal = str(error)
            else:
                if compiled.digest != self.digest:
                    log.info("policy changed", digest=compiled.digest)
                self._compiled, taken, refusal = compiled, seen, None
            self.is_stale = refusal is not None

    def _compile(self) -> _Compiled:
        return _Compiled(read_definition(self._settings))

    def _check_heads(
        self, standard: _Standard, verdict: Findings, scores: dict[str, float]
    ) -> None:
        flagging = standard.flagging
        unscored = {name: f"{name}_threshold" for name in flagging.thresholds if name not in scores}
        for rule in standard.rules:
            unscored |= {n: f"the rule {rule.name!r}" for n in rule.score_names if n not in scores}
        idle = list(unscored.values())
        if verdict.categories is None:
            head, idle = "categories", idle + ["allow_swearing"] * flagging.allows_swearing
        elif unscored:
            head = f"score for {', '.join(unscored)} (it has {', '.join(scores)})"
        else:
            is_aimless = verdict.target is None and verdict.label != HARMLESS
            head, idle = "target", ["allow_swearing"] * (flagging.allows_swearing and is_aimless)
        if idle and (key := (verdict.model.version, head)) not in self._warned:
            self._warned.add(key)
            self._warn(
                f"model {verdict.model.name} version {verdict.model.version} gives no {head}, so "
                f"the policy decides without {', '.join(idle)}: use a model with that head"
            )


def _by_rules(
    rules: tuple[Rule, ...], pieces: Pieces, verdict: Findings, scores: dict[str, float]
) -> Outcome | None:
    """The first that applies decides. Somebody in danger must be seen, and so is never hidden."""
    scores = scores | {ABUSE: round(verdict.abuse, 4)}
    for rule in rules:
        if reasons := rule.reasons(pieces, verdict, scores):
            is_about_it = SELF_HARM in rule.scores
            if rule.action == "hide" and (is_about_it or scores.get(SELF_HARM, 0) >= LIKELY):
                at = min(LIKELY, rule.scores.get(SELF_HARM, LIKELY))
                return "review", [*reasons, scored(SELF_HARM, SELF_HARM, scores[SELF_HARM], at)]
            return rule.action, reasons
    return None
