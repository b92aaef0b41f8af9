"""From moderators' decisions to a published candidate: split, fine-tune, gate, publish."""

import hashlib
import json
import random
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from madstream.messages.errors import needs_extra
from madstream.messages.outputs import LabeledPost
from madstream.messages.readable import Readable
from madstream.messages.text import encode_text
from madstream.models.moderator import Moderator
from madstream.models.version import Version
from madstream.ops.erasing.erasures import author_of, read_erasures
from madstream.ops.rollouts.gating import run_gate, summary
from madstream.ops.rollouts.repository import Repository
from madstream.ops.rollouts.role_changes import smoke_test
from madstream.ops.settings import RefreshSettings
from madstream.stream.kafka.clients import follow, read_until
from madstream.training.corpora.corpus import NORMAL, Example
from madstream.training.evaluation.gate import Check
from madstream.training.evaluation.splits import evaluate

HELD_OUT, GENERATED = "held-out reviews", "generated sentences"
MOST_TRAFFIC = 6000

_ONE_HELD_OUT_IN = 5
_FEWEST_OF_A_KIND = 5  # among those held out
_GENERATED_POSTS = 3000


@dataclass(frozen=True)
class Outcome:
    message: str
    checks: list[Check] = field(default_factory=list)


def refresh(
    repository: Repository,
    reviews: Sequence[Example],
    traffic: Callable[[], Sequence[str]],
    evaluation: Mapping[str, Sequence[Example]],
    settings: RefreshSettings,
    say: Callable[[str], object],
) -> Outcome:
    """Publish a candidate, unless the reviews are too few or not new, or the gate refuses it."""
    reviews = reviews[-settings.max_reviews :]
    taught, held_out = split(reviews)
    if shortage := _shortage(reviews, held_out, settings.min_reviews):
        return Outcome(f"too few reviews: {shortage}; nothing has changed")
    with repository.alone("refresh"), tempfile.TemporaryDirectory(prefix="refresh-") as scratch:
        _, rollout, history = repository.read()
        origin = f"{len(reviews):,} reviews ({_fingerprint(reviews)})"
        source = f"refreshed from version {rollout.live} with {origin}"
        for event in history:
            if event.note.startswith(source) or (
                event.version == rollout.live and origin in event.note
            ):
                return Outcome(f"no new reviews since version {event.version}; nothing has changed")

        with needs_extra("refresh", "train"):  # only now, since torch takes seconds to import
            from madstream.training.refresh.candidate import refreshed
            from madstream.training.synthesis.templates import generate

        live = Version.open(repository.folder(rollout.live))
        reviewed = {example.text for example in reviews}
        recent = [text for text in dict.fromkeys(traffic()) if text not in reviewed]
        random.Random(0).shuffle(recent)
        say(
            f"fine-tuning version {rollout.live} on {len(taught):,} reviews, with "
            f"{len(held_out):,} held out and {len(recent):,} recent posts to rehearse on"
        )
        candidate = refreshed(live, taught, held_out, recent, Path(scratch), say)

        # Their spans are left out: a template marks only the words that it was written to show.
        made_up = {
            name: [
                replace(example, spans=None)
                for example in generate(_GENERATED_POSTS, random.Random(1), languages)
            ]
            for name, languages in _languages_to_check(live, candidate).items()
        }
        lenient = {"max_false_flag_rise": settings.max_held_out_false_flag_rise}
        versions = live.folder, candidate.folder
        checks = run_gate(*versions, {HELD_OUT: held_out}, settings.model_copy(update=lenient), say)
        checks += run_gate(*versions, {**made_up, **evaluation}, settings, say)
        if not all(check.passed for check in checks):
            return Outcome(f"the candidate {summary(checks)}; nothing has changed", checks)
        metrics = evaluate(Moderator.load(candidate.folder), {HELD_OUT: held_out})
        candidate.amended(metrics=metrics)
        number = repository.publish(candidate.folder, smoke_test, f"{source}; {summary(checks)}")
    return Outcome(f"published version {number}", checks)


def _languages_to_check(live: Version, candidate: Version) -> dict[str, Sequence[str]]:
    """Name a set of generated posts for the first encoder, and for the second if it has changed."""
    sets: dict[str, Sequence[str]] = {GENERATED: ["en", *live.manifest.languages]}
    if live.second and candidate.second and live.second.id != candidate.second.id:
        sets[f"{GENERATED}, other languages"] = live.second.manifest.languages
    return sets


def split(reviews: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Hold out by the text's hash, so that no refresh is judged on what an earlier one learnt."""
    parts: tuple[list[Example], list[Example]] = [], []
    for review in reviews:
        digest = hashlib.sha256(encode_text(" ".join(review.text.casefold().split()))).digest()
        parts[int.from_bytes(digest) % _ONE_HELD_OUT_IN == 0].append(review)
    return parts


def recent_traffic(settings: RefreshSettings) -> Iterator[str]:
    """Yield the texts at the end of the labeled topic, but for those that are erased."""
    erased = read_erasures(settings)
    with follow(settings, settings.labeled_topic, MOST_TRAFFIC, spread=True) as consumer:
        for record in read_until(consumer):
            with suppress(ValueError):
                post = LabeledPost.model_validate(json.loads(record.value or b""))
                time = record.timestamp / 1000
                if not erased.covers(post.id, post.text, author_of(post), time, post.source):
                    yield Readable(post.text, post.parts).text


def _shortage(reviews: Sequence[Example], held_out: Sequence[Example], fewest: int) -> str | None:
    if len(reviews) < fewest:
        return f"there are {len(reviews):,}, and --min-reviews is {fewest:,}"
    harmless = sum(example.labels == NORMAL for example in held_out)
    if min(harmless, len(held_out) - harmless) < _FEWEST_OF_A_KIND:
        return (
            f"the held-out fifth has {harmless:,} harmless and {len(held_out) - harmless:,} "
            f"abusive posts, and the gate needs {_FEWEST_OF_A_KIND} of each"
        )
    return None


def _fingerprint(reviews: Sequence[Example]) -> str:
    facts = sorted(json.dumps([e.text, sorted(e.labels), e.spans]) for e in reviews)
    return hashlib.sha256("".join(facts).encode()).hexdigest()[:12]
