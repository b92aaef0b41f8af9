"""Move a decision's offsets from the text that a post shows to the text as it was sent."""

from madstream.messages.decision import Decision
from madstream.messages.event import Event
from madstream.models.text.spans import spans_of
from madstream.stream.policy.terms import placed


def as_sent(decision: Decision, event: Event) -> Decision:
    if not (readable := event.readable):
        return decision
    for number, reason in enumerate(decision.reasons):
        if "start" in reason:
            (place,) = readable.as_sent([(reason["start"], reason["end"])])
            decision.reasons[number] = placed(reason, event.text, *place or (0, 0))
    if decision.spans:
        places = readable.as_sent((span.start, span.end) for span in decision.spans)
        found = zip(places, decision.spans, strict=True)
        decision.spans = spans_of(event.text, sorted((*at, span.score) for at, span in found if at))
    return decision
